"""A `Scene` on disk: `NAME.mask.png`, `NAME.overlay.png` and `NAME.json`."""

import hashlib
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from sceneparse.data.files import json_bytes, read_json, replacing, walk, write_json
from sceneparse.data.masks import decode_segmentation, encode_pixels, mask_png, read_mask, run_lengths
from sceneparse.scene.description import Relation
from sceneparse.scene.objects import Objects, window
from sceneparse.scene.scene import Answer, GroundedMention, Scene

FORMAT_VERSION = 1


def result_files(stem: Path) -> tuple[Path, Path, Path]:
    """The mask, overlay and JSON files of the result called `stem`."""
    return Path(f"{stem}.mask.png"), Path(f"{stem}.overlay.png"), Path(f"{stem}.json")


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, by which a result knows its photo."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def scene_to_json(scene: Scene) -> dict[str, Any]:
    """Everything in a scene but its class mask and photo."""
    shape = scene.mask.shape
    return {
        "format_version": FORMAT_VERSION,
        "width": shape[1],
        "height": shape[0],
        "classes": list(scene.classes),
        "scene_type": scene.scene_type,
        "scene_types": scene.scene_types,
        "presence": scene.presence,
        "counts": scene.counts,
        "captions": list(scene.captions),
        "mentions": [asdict(mention) for mention in scene.mentions],
        "relations": [asdict(relation) for relation in scene.relations],
        "unmentioned": scene.unmentioned,
        "objects": [
            {**item._asdict(), "mask": run_lengths(scene.objects, row, shape)}
            for row, item in enumerate(scene.objects)
        ],
        "answers": [
            {**vars(answer), "region": None if answer.region is None else encode_pixels(answer.region)}
            for answer in scene.answers
        ],
    }


def write_scene(scene: Scene, stem: str | os.PathLike[str], source: dict[str, str] | None = None) -> None:
    """Writes a scene's three files. A result whose JSON file has a `format_version` is whole.

    Args:
        source: the photo's `path` and `sha256` and the `model`'s fingerprint, as `sceneparse parse` records.
    """
    mask_file, overlay_file, json_file = result_files(Path(stem))
    content = {**scene_to_json(scene), "source": source}
    # All three are written before any is moved, innermost first, so a full disk leaves the old result.
    with replacing(json_file) as new_json:
        new_json.write_bytes(json_bytes(content))
        with replacing(mask_file) as new_mask:
            new_mask.write_bytes(mask_png(scene.mask))
            with replacing(overlay_file) as new_overlay:
                scene.overlay().save(new_overlay, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
                if scene.answers:  # They cannot be made again, so they stay on disk throughout.
                    write_json(json_file, {key: content[key] for key in ("source", "answers")})
                else:
                    json_file.unlink(missing_ok=True)


def find_results(folder: Path) -> Iterator[tuple[Path, Any]]:
    """The path and content of each result of `parse` or `pursue` under a folder. Other JSON is ignored."""
    for path in walk(folder):
        if path.suffix == ".json":
            try:
                content = read_json(path)
            except ValueError:
                if result_files(path.with_suffix(""))[1].exists():
                    raise
                continue
            if isinstance(content, dict) and {"format_version", "objects"} <= content.keys():
                _check_version(path, content)
                yield path, content


def _check_version(path: str | os.PathLike[str], content: Any) -> None:
    with naming_result(path):
        newer = content["format_version"] > FORMAT_VERSION
    if newer:
        raise ValueError(f"{path}: written by a newer sceneparse; upgrade to read it")


@contextmanager
def naming_result(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turns a missing or wrong field within the block into a ValueError that names the result."""
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{path}: not a parse result: missing or wrong {error}") from error


def objects_from_json(items: list[Any], shape: tuple[int, int]) -> Objects:
    """Some of a result's `objects`, with their masks."""
    boxes = np.array([item["box"] for item in items])
    crops = [
        decode_segmentation(item["mask"], shape)[window(box, shape)].copy()
        for item, box in zip(items, boxes, strict=True)
    ]
    return Objects(boxes, [item["label"] for item in items], [item["score"] for item in items], crops)


def answers_from_json(content: Any) -> tuple[Answer, ...]:
    """A result's `answers`."""
    return tuple(
        Answer(
            item["kind"],
            item["label"],
            int(item["value"]),
            item["region"] and decode_segmentation(item["region"], tuple(item["region"]["size"])),
        )
        for item in content.get("answers", ())
    )


def read_scene(path: str | os.PathLike[str]) -> Scene:
    """Reads a scene from its JSON file and the mask beside it."""
    content = read_json(path)
    _check_version(path, content)
    with naming_result(path):
        shape = (content["height"], content["width"])
        return Scene(
            tuple(content["classes"]),
            read_mask(result_files(Path(path).with_suffix(""))[0], shape),
            objects_from_json(content["objects"], shape),
            content["presence"],
            content["scene_types"],
            tuple(content["captions"]),
            tuple(
                GroundedMention(**{**mention, "objects": tuple(map(tuple, mention["objects"]))})
                for mention in content["mentions"]
            ),
            tuple(Relation(**relation) for relation in content["relations"]),
            tuple(map(tuple, content["unmentioned"])),
            answers=answers_from_json(content),
        )

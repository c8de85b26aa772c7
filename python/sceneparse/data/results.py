"""A `Scene` on disk: `NAME.mask.png`, `NAME.overlay.png` and `NAME.json`."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pycocotools import mask as rle

from sceneparse.data.coco import decode_segmentation
from sceneparse.data.files import read_json, replacing, write_json
from sceneparse.data.images import read_mask
from sceneparse.scene.description import Relation
from sceneparse.scene.drawing import voc_palette
from sceneparse.scene.objects import Objects, window
from sceneparse.scene.scene import GroundedMention, Scene

FORMAT_VERSION = 1


def result_files(stem: Path) -> tuple[Path, Path, Path]:
    """The mask, overlay and JSON files of the result called `stem`."""
    return Path(f"{stem}.mask.png"), Path(f"{stem}.overlay.png"), Path(f"{stem}.json")


def run_lengths(objects: Objects, row: int, shape: tuple[int, ...]) -> dict[str, Any]:
    """An object's mask as COCO's compressed run lengths, in time that depends on its box and not the photo."""
    rows, columns = window(objects.xyxy[row], shape)
    x, y = np.nonzero(np.diff(objects.crop(row, shape).T, axis=1, prepend=False, append=False))
    turns = (x + columns.start) * shape[0] + y + rows.start
    counts = np.diff(turns, prepend=0, append=shape[0] * shape[1]).tolist()
    packed = rle.frPyObjects({"size": list(shape[:2]), "counts": counts}, *shape[:2])
    return {"size": list(shape[:2]), "counts": packed["counts"].decode("ascii")}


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
    }


def write_scene(scene: Scene, stem: str | os.PathLike[str]) -> None:
    """Writes a scene's three files. The JSON comes last, so a result that has one is whole."""
    mask_file, overlay_file, json_file = result_files(Path(stem))
    json_file.unlink(missing_ok=True)
    mask = Image.fromarray(scene.mask)
    mask.putpalette(voc_palette().tobytes())
    for path, picture in ((mask_file, mask), (overlay_file, scene.overlay())):
        with replacing(path) as temporary:
            picture.save(temporary, "PNG", compress_level=1)
    write_json(json_file, scene_to_json(scene))


def read_scene(path: str | os.PathLike[str]) -> Scene:
    """Reads a scene from its JSON file and the mask beside it."""
    content = read_json(path)
    try:
        if content["format_version"] > FORMAT_VERSION:
            raise ValueError(f"{path}: written by a newer sceneparse; upgrade to read it")
        shape, items = (content["height"], content["width"]), content["objects"]
        boxes = np.array([item["box"] for item in items])
        crops = [
            decode_segmentation(item["mask"], shape)[window(box, shape)].copy()
            for item, box in zip(items, boxes, strict=True)
        ]
        return Scene(
            tuple(content["classes"]),
            read_mask(result_files(Path(path).with_suffix(""))[0], shape),
            Objects(boxes, [item["label"] for item in items], [item["score"] for item in items], crops),
            content["presence"],
            content["scene_types"],
            tuple(content["captions"]),
            tuple(
                GroundedMention(**{**mention, "objects": tuple(map(tuple, mention["objects"]))})
                for mention in content["mentions"]
            ),
            tuple(Relation(**relation) for relation in content["relations"]),
            tuple(map(tuple, content["unmentioned"])),
        )
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path}: not a parse result: missing or wrong {error}") from error

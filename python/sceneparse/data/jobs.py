"""The plan of a run: each photo with its captions, and a name for its result that is no one else's."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from sceneparse.data.captions import read_sidecar
from sceneparse.data.files import read_json, write_json
from sceneparse.data.images import find_images_and_masks
from sceneparse.data.matching import absolute, caption_files, match_captions, note
from sceneparse.data.results import (
    FORMAT_VERSION,
    answers_from_json,
    file_digest,
    naming_result,
    result_files,
)
from sceneparse.scene.scene import Answer


@dataclass(frozen=True, slots=True)
class Job:
    """One photo to parse. Paths are absolute, so any process that sees the same files can do it.

    Attributes:
        stem: the result's files are this with `.json`, `.mask.png` and `.overlay.png`.
        fault: why the photo's captions could not be read, if they could not.
    """

    image: Path
    captions: tuple[str, ...]
    stem: Path
    fault: str | None = None

    def source(self, model: str) -> dict[str, str]:
        """What the result records of its making, given the model's fingerprint."""
        return {"path": str(self.image), "sha256": file_digest(self.image), "model": model}

    def reuse(self, source: dict[str, str]) -> bool:
        """Whether a whole result of this photo, captions and model exists. A moved photo is noted in it."""
        *pictures, json_file = result_files(self.stem)
        try:
            content = read_json(json_file)
            made = (
                {**content["source"], "path": source["path"]},
                content["captions"],
                content["format_version"],
            )
            if made != (source, list(self.captions), FORMAT_VERSION) or not all(map(_is_whole, pictures)):
                return False
        except (OSError, ValueError, KeyError, TypeError):
            return False
        if content["source"] != source:
            write_json(json_file, {**content, "source": source})
        return True

    def earlier(self, source: dict[str, str]) -> dict[str, Any]:
        """The content of this photo's earlier result; empty if it has none, or has changed since."""
        try:
            content: dict[str, Any] = read_json(result_files(self.stem)[2])
            return content if content["source"]["sha256"] == source["sha256"] else {}
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return {}

    def answers(self, source: dict[str, str]) -> tuple[Answer, ...]:
        """What a person said about this photo in its earlier result. A new result must not lose that."""
        content = self.earlier(source)
        with naming_result(result_files(self.stem)[2]):
            return answers_from_json(content)


def _is_whole(png: Path) -> bool:
    """A power cut can keep a file's name and lose its end."""
    with png.open("rb") as file:
        file.seek(-8, os.SEEK_END)
        return file.read(4) == b"IEND"


def plan_jobs(
    inputs: Iterable[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    *,
    captions: Sequence[str] = (),
    captions_file: str | os.PathLike[str] | None = None,
    find_captions: bool = True,
) -> list[Job]:
    """A job for each photo that is named or lies under a named folder. Nothing is written.

    Args:
        captions: said of every photo.
        captions_file: says which captions belong to which photo.
        find_captions: without either of those, use a folder's `metadata.jsonl` or the like; and for a photo
            that still has no caption, the text file beside it.
    """
    photos: dict[Path, str] = {}
    in_folders: dict[Path, str] = {}
    for given in inputs:
        if (path := absolute(given)).is_dir():
            masks = find_images_and_masks(path)
            note([mask.name for mask in masks.values() if mask], f"{given}: pictures taken for masks")
            found = {image: image.relative_to(path).as_posix() for image in masks}
            if not found:
                raise ValueError(f"{given}: no photos found")
            in_folders |= found
        else:
            found = {path: path.name}
        for image, name in found.items():
            photos.setdefault(image, name)
    files = [Path(captions_file)] if captions_file else []
    if find_captions and not files and not captions:
        files = caption_files(in_folders)
    said = match_captions(files, photos, discovered=not captions_file)
    jobs = []
    for image, stem in name_results(photos, absolute(out)).items():
        own, fault = (*captions, *(said[image].captions if image in said else ())), None
        if find_captions and not own and (sidecar := image.with_suffix(".txt")) not in files:
            try:
                own = read_sidecar(sidecar)
            except (OSError, ValueError) as error:
                fault = str(error)
        jobs.append(Job(image, own, stem, fault))
    if files or (find_captions and len(jobs) > 1):
        note([photos[job.image] for job in jobs if not job.captions], "photos with no caption")
    return jobs


def name_results(photos: Mapping[Path, str], out: Path) -> dict[Path, Path]:
    """The stem of each photo's result under `out`, given its name within its input folder.

    It is the name without its extension, unless another photo, another photo's result or some other file
    has a claim to that. A photo keeps the name that an earlier run gave it.
    """
    stems: dict[Path, Path] = {}
    taken: set[str] = set()

    def take(image: Path, stem: Path) -> None:
        if _key(stem) not in taken and not any(file in photos for file in result_files(stem)):
            stems[image] = stem
            taken.add(_key(stem))

    tops = {_key(path.name.removesuffix(".json")) for path in out.glob("*")}
    for image, name in photos.items() if tops else ():
        choices = (out / each for each in _endings(image, name) if _key(each.partition("/")[0]) in tops)
        if earlier := next((stem for stem in choices if _made_from(stem, image, photos)), None):
            take(image, earlier)
    for rank in count():
        wishes = {
            image: out / _choice(image, name, rank) for image, name in photos.items() if image not in stems
        }
        if not wishes:
            break
        rivals = Counter(map(_key, wishes.values()))
        for image, stem in wishes.items():
            alone = rivals[_key(stem)] == 1 or rank >= 2 * len(image.parts)
            if alone and (_is_free(stem) or _made_from(stem, image, photos)):
                take(image, stem)
    return {image: stems[image] for image in photos}


def _choice(image: Path, name: str, rank: int) -> str:
    """`a`, `a.jpg`, `folder/a`, `folder/a.jpg` and so on up to the root, then `a.jpg-N`."""
    depth = len(PurePosixPath(name).parts) + rank // 2
    if depth >= len(image.parts):
        return f"{name}-{rank}"
    return "/".join((*image.parts[-depth:-1], image.name if rank % 2 else image.stem))


def _endings(image: Path, name: str) -> Iterator[str]:
    """The names that a photo's result may have from a run that was given it, or any folder above it."""
    yield _choice(image, name, 0)
    yield from (_choice(image, image.name, rank) for rank in range(2 * len(image.parts) - 2))


def _key(stem: Path | str) -> str:
    """Names that some file systems take for the same have the same key."""
    return unicodedata.normalize("NFC", str(stem)).casefold()


def _is_free(stem: Path) -> bool:
    """Whether nothing is there but the remains of a result, whose overlay is the first file to appear."""
    mask, overlay, json_file = map(os.path.lexists, result_files(stem))
    if not overlay:
        return not (mask or json_file)
    try:
        return not json_file or not read_json(result_files(stem)[2])
    except (OSError, ValueError) as error:
        return isinstance(error, ValueError)


def _made_from(stem: Path, image: Path, photos: Mapping[Path, str]) -> bool:
    """Whether the result there is of this photo, at this path or at one where this run does not look."""
    try:
        source = read_json(result_files(stem)[2])["source"]
        then = Path(source["path"])
        if then == image or then in photos or "model" not in source:
            return then == image and "model" in source
        return then.resolve() == image.resolve() or bool(source["sha256"] == file_digest(image))
    except (OSError, ValueError, KeyError, TypeError):
        return False

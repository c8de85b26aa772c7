"""One result on its way into an export."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from PIL import Image

from sceneparse.data.files import json_bytes
from sceneparse.data.images import opened, orientation, read_image
from sceneparse.data.results import file_digest, naming_result, objects_from_json
from sceneparse.scene.objects import Objects

_SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png"}


@dataclass(frozen=True)
class Item:
    """A result's JSON file, and the parts of it that are exported.

    Attributes:
        name: its path within the results, without `.json`.
        entries: the JSON of its objects that are exported.
        source: the JSON of where its photo is; None if it was not made from a file.
        copied: the photo is to be copied into the export.
    """

    path: Path
    name: str
    shape: tuple[int, int]
    classes: tuple[str, ...]
    captions: tuple[str, ...]
    entries: list[Any]
    source: dict[str, str] | None
    copied: bool

    @classmethod
    def of(cls, path: Path, content: Any, results: Path, min_score: float, *, copied: bool) -> Self:
        """From the `content` of the file at `path`, which lies under `results`."""
        return cls(
            path,
            path.relative_to(results).with_suffix("").as_posix(),
            (content["height"], content["width"]),
            tuple(content["classes"]),
            tuple(content["captions"]),
            [entry for entry in content["objects"] if entry["score"] >= min_score],
            content.get("source"),
            copied,
        )

    def objects(self) -> Objects:
        """The exported objects, with their masks."""
        with naming_result(self.path):
            return objects_from_json(self.entries, self.shape)

    def place_photo(self, folder: Path, *, jpeg: bool = False) -> str:
        """Copies the photo into `folder`, if it is to be copied, and returns its file name there.

        Tools disagree about EXIF rotation and rarer formats, so any but a plain JPEG or PNG is converted.
        """
        photo = Path(self.source["path"]) if self.source else None
        if not self.copied:
            own = photo.suffix if photo else ".jpg"
            return self.name.removesuffix(own) + own
        if not (self.source and photo and photo.is_file()):
            raise ValueError(
                f"{self.path}: no photo at {photo}; parse again where it is now, or use --no-photos"
            )
        if file_digest(photo) != self.source["sha256"]:
            raise ValueError(f"{self.path}: its photo {photo} has changed; parse it again")
        with opened(photo) as image:
            plain = orientation(image) == 1 and image.mode in ("RGB", "L")
            suffix = _SUFFIXES.get(image.format or "") if plain else None
        kept = suffix == ".jpg" or (suffix is not None and not jpeg)
        target = folder / f"{self.name}{suffix if kept else '.jpg'}"
        target.parent.mkdir(parents=True, exist_ok=True)
        if kept:
            shutil.copyfile(photo, target)
        else:
            Image.fromarray(read_image(photo)).save(target, "JPEG", quality=95)
        return target.relative_to(folder).as_posix()

    def note_captions(self, folder: Path, file_name: str) -> None:
        """Adds the captions, if there are any, to the `metadata.jsonl` of `folder`."""
        if self.captions:
            with (folder / "metadata.jsonl").open("ab") as file:
                file.write(json_bytes({"file_name": file_name, "captions": self.captions}))

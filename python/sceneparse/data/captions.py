"""Files of captions: COCO JSON, JSON Lines and CSV."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sceneparse.data.files import read_json

_CAPTION_KEYS = ("caption", "captions", "text")


@dataclass
class Captioned:
    """What a captions file says about one photo."""

    captions: list[str] = field(default_factory=list)
    scene_type: str | None = None


def read_captions(path: Path) -> dict[str, Captioned]:
    """The captions of each photo, by its `file_name` with forward slashes. Repeated names add up."""
    photos: dict[str, Captioned] = {}
    try:
        for place, row in _rows(path):
            if not isinstance(row, dict) or not isinstance(row.get("file_name"), str):
                raise ValueError(f"{path}: {place} has no file_name")
            keys = [key for key in _CAPTION_KEYS if key in row]
            if not keys and "scene_type" not in row:
                raise ValueError(f"{path}: {place} has none of {', '.join(_CAPTION_KEYS)}")
            photo = photos.setdefault(row["file_name"].strip().replace("\\", "/"), Captioned())
            photo.scene_type = row.get("scene_type") or photo.scene_type
            for key in keys:
                texts = row[key] if isinstance(row[key], list) else [row[key] or ""]
                if not all(isinstance(text, str) for text in texts):
                    raise ValueError(f"{path}: {place}: {key} must be text or a list of texts")
                photo.captions += [text.strip() for text in texts if text.strip()]
    except (UnicodeDecodeError, csv.Error) as error:
        raise ValueError(f"{path}: not a UTF-8 table of captions: {error}") from error
    return photos


def _rows(path: Path) -> Iterator[tuple[str, Any]]:
    if path.suffix.lower() == ".json":
        yield from _coco_rows(path)
        return
    with path.open(encoding="utf-8-sig", newline="") as file:
        if path.suffix.lower() == ".csv":
            yield from ((f"row {number}", row) for number, row in enumerate(csv.DictReader(file), 2))
            return
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield f"line {number}", json.loads(line)
            except json.JSONDecodeError as error:
                raise ValueError(f"{path}: line {number} is not JSON: {error.msg}") from error


def _coco_rows(path: Path) -> Iterator[tuple[str, Any]]:
    content = read_json(path)
    try:
        names = {image["id"]: image["file_name"] for image in content["images"]}
        for number, note in enumerate(content["annotations"]):
            yield f"annotation {number}", {"file_name": names[note["image_id"]], "caption": note["caption"]}
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path}: not a COCO captions file: missing or wrong {error}") from error


def read_sidecar(path: Path) -> tuple[str, ...]:
    """The captions in a text file, one a line; none if there is no such file."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines() if path.is_file() else []
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    return tuple(line.strip() for line in lines if line.strip())

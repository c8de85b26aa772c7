"""YOLO segmentation: a polygon for each object, in fractions of the photo."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import yaml

from sceneparse.data.exports.item import Item
from sceneparse.data.files import write_bytes
from sceneparse.scene.objects import window
from sceneparse.scene.outlines import outline


def write_yolo(items: Iterable[Item], folder: Path) -> None:
    """Writes `images`, `labels` and `data.yaml`. YOLO has no background, so ids are class indices less 1."""
    classes: tuple[str, ...] = ()
    for item in items:
        objects, classes, lines = item.objects(), item.classes, []
        for row, label in enumerate(objects.labels):
            rows, columns = window(objects.xyxy[row], item.shape)
            corners = (
                np.add(outline(objects.crop(row, item.shape)), (columns.start, rows.start)) / item.shape[::-1]
            )
            if len(corners):
                lines.append(
                    f"{classes.index(label) - 1} {' '.join(f'{value:.6f}' for value in corners.flat)}\n"
                )
        write_bytes(folder / "labels" / f"{item.name}.txt", "".join(lines).encode())
        item.note_captions(folder, f"images/{item.place_photo(folder / 'images')}")
    settings = {"train": "images", "val": "images", "names": dict(enumerate(classes[1:]))}
    write_bytes(folder / "data.yaml", yaml.safe_dump(settings, allow_unicode=True, sort_keys=False).encode())

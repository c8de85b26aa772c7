"""Results as data sets for other tools, each of which `read_dataset` reads back."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal

from sceneparse._progress import progress
from sceneparse.data.exports.coco import write_coco
from sceneparse.data.exports.item import Item
from sceneparse.data.exports.voc import write_voc
from sceneparse.data.exports.yolo import write_yolo
from sceneparse.data.files import rebuilding
from sceneparse.data.results import find_results, naming_result
from sceneparse.scene.scene import LIKELY


def export(
    results: str | os.PathLike[str],
    out: str | os.PathLike[str],
    format: Literal["coco", "voc", "yolo"],
    *,
    min_score: float = LIKELY,
    photos: bool = True,
    ids_from: str | os.PathLike[str] | None = None,
) -> int:
    """Writes a folder of `parse` results as a data set, and returns the number of photos.

    Args:
        out: a new folder, or an earlier export, which is replaced once the new one is whole.
        min_score: objects of lower probability are left out.
        photos: copy the photos too, upright and as JPEG or PNG.
        ids_from: a COCO file whose image and category ids to use, for scoring against it.
    """
    writers: dict[str, Callable[[Iterable[Item], Path], None]] = {
        "coco": partial(write_coco, ids_from=Path(ids_from) if ids_from else None),
        "voc": write_voc,
        "yolo": write_yolo,
    }
    if format not in writers or (ids_from and format != "coco"):
        raise ValueError(
            f"the format must be {'coco, to take ids' if ids_from else 'coco, voc or yolo'}, got {format!r}"
        )
    if not 0 <= min_score <= 1:
        raise ValueError(f"min_score must be from 0 to 1, got {min_score}")
    count = 0

    def items() -> Iterator[Item]:
        nonlocal count
        first = None
        for path, content in progress(find_results(Path(results)), "exporting"):
            with naming_result(path):
                item = Item.of(path, content, Path(results), min_score, copied=photos)
            first = first or item
            if item.classes != first.classes:
                raise ValueError(
                    f"{path}: has other classes than {first.path}; export each model's results apart"
                )
            count += 1
            yield item
        if not count:
            raise ValueError(f"{results}: no results of `sceneparse parse` found")

    with rebuilding(Path(out), f"{format} export") as folder:
        writers[format](items(), folder)
    return count

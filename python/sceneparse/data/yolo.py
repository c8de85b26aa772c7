"""YOLO's text files of boxes or polygons, in `labels` beside `images`, or beside each photo."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from sceneparse.data.annotations import Annotation, find_classes, paint, unlabel_blanks
from sceneparse.data.captions import holds_boxes
from sceneparse.data.files import read_lines, read_text
from sceneparse.data.images import image_shape
from sceneparse.data.sample import Sample
from sceneparse.scene.truth import Truth
from sceneparse.scene.vocabulary import Vocabulary

_NAME_FILES = ("data.yaml", "dataset.yaml", "*.yaml", "*.yml", "*.names", "classes.txt", "labels/classes.txt")


def read_yolo(folder: Path, images: Sequence[Path], vocabulary: Vocabulary) -> list[Sample]:
    """Those of the photos under `folder` that have a YOLO file."""
    files = {image: path for image in images if (path := _label_file(folder, image))}
    widths = {image: {len(line.split()) for line in read_lines(path)} for image, path in files.items()}
    if not any(widths.values()):
        return []
    values = _class_values(folder, vocabulary)
    # A row of a box has five numbers, or six with its score. A polygon has at least three corners.
    has_masks = any(width > 6 for own in widths.values() for width in own)
    samples = []
    for image, path in files.items():
        has_mask = has_masks and all(width > 6 for width in widths[image])
        truth = partial(_truth, image, path, values, vocabulary.names, has_mask)
        samples.append(Sample(image, truth=truth, has_mask=has_mask, has_boxes=True))
    return unlabel_blanks(folder, samples, {image for image, own in widths.items() if not own})


def _label_file(folder: Path, image: Path) -> Path | None:
    beside = image.with_suffix(".txt")
    inner = beside.relative_to(folder.parent).parts
    for depth in range(len(inner) - 1):
        if inner[depth] == "images":
            path = folder.parent.joinpath(*inner[:depth], "labels", *inner[depth + 1 :])
            if path.is_file():
                return path
    return beside if beside.is_file() and (not (lines := read_lines(beside)) or holds_boxes(lines)) else None


def _class_values(folder: Path, vocabulary: Vocabulary) -> dict[int, int]:
    """The class of each YOLO id, by the data set's own list of names. With none, id 0 is the first class."""
    places = (
        [folder, folder.parent] if folder.name in ("images", "train", "val", "valid", "test") else [folder]
    )
    for path in (path for place in places for pattern in _NAME_FILES for path in sorted(place.glob(pattern))):
        try:
            listed = (
                yaml.safe_load(read_text(path))
                if path.suffix in (".yaml", ".yml")
                else {"names": read_lines(path)}
            )
            if not isinstance(listed, dict) or "names" not in listed:
                continue
            names = listed["names"] if isinstance(listed["names"], dict) else dict(enumerate(listed["names"]))
            ids = [int(number) for number in names]
        except (yaml.YAMLError, TypeError, ValueError) as error:
            raise ValueError(f"{path}: cannot read the class names: {error}") from error
        # Our own class files, often also called classes.txt, have synonyms after a colon.
        categories = [str(name).partition(":")[0] for name in names.values()]
        return dict(zip(ids, find_classes(path, categories, vocabulary), strict=True))
    return {number: number + 1 for number in range(len(vocabulary) - 1)}


def _truth(image: Path, path: Path, values: dict[int, int], names: tuple[str, ...], has_mask: bool) -> Truth:
    shape, annotations = image_shape(image), []
    try:
        for line in read_lines(path):
            number, *rest = map(float, line.split())
            if number not in values:
                raise ValueError(
                    f"{number:g} is an unknown class: ids run from {min(values)} to {max(values)}"
                )
            pairs = np.array(rest[: len(rest) // 2 * 2]).reshape(-1, 2)
            if len(pairs) < 2 or not (np.abs(pairs - 0.5) <= 1).all():
                raise ValueError(
                    f"a row is a class, then a box or polygon in fractions of the photo: {line[:60]!r}"
                )
            corners = pairs if len(pairs) > 2 else pairs[0] + pairs[1] * [[-0.5], [0.5]]
            corners = corners.clip(0, 1) * shape[::-1]
            (x0, y0), (x1, y1) = corners.min(0).tolist(), corners.max(0).tolist()
            if value := values[int(number)]:
                annotations.append(Annotation(value, (x0, y0, x1, y1), ([corners.ravel().tolist()],)))
        return paint(annotations, shape, names, masks=has_mask)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error

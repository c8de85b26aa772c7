"""Data sets in the PASCAL VOC layout."""

from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from sceneparse.data.captions import read_sidecar
from sceneparse.data.images import find_images, image_shape, read_mask
from sceneparse.data.sample import Sample
from sceneparse.scene.objects import Objects, Pixels, window
from sceneparse.scene.truth import VOID, Truth
from sceneparse.scene.vocabulary import Vocabulary


def read_voc(folder: Path, vocabulary: Vocabulary, split: str | None, default_split: str) -> list[Sample]:
    """The photos of `JPEGImages`, with the masks and boxes that each has.

    Args:
        split: a list in `ImageSets`, or "all".
        default_split: the list to take when `split` is None and the folder has lists.
    """
    photos = folder / "JPEGImages"
    images = {path.relative_to(photos).with_suffix("").as_posix(): path for path in find_images(photos)}
    values = _mask_values(vocabulary)
    samples = []
    for stem in _listed(folder, split, default_split) or images:
        if stem not in images:
            raise ValueError(f"{photos}: the listed photo {stem} is missing")
        mask, boxes, instances = (
            path if (path := folder / part / f"{stem}{suffix}").is_file() else None
            for part, suffix in (
                ("SegmentationClass", ".png"),
                ("Annotations", ".xml"),
                ("SegmentationObject", ".png"),
            )
        )
        truth = partial(_truth, images[stem], mask, boxes, instances, vocabulary, values)
        samples.append(Sample(images[stem], truth=truth, has_mask=bool(mask), has_boxes=bool(boxes)))
    return samples


def _listed(folder: Path, split: str | None, default_split: str) -> list[str]:
    """The photo names of a split; none if the whole folder is meant."""
    lists = {
        path.stem: path
        for task in ("Main", "Segmentation")
        for path in (folder / "ImageSets" / task).glob("*.txt")
    }
    if split == "all" or not lists or (split is None and list(lists) == ["default"]):
        return []
    name = split or default_split
    if name not in lists:
        known = ", ".join(sorted(other for other in lists if "_" not in other))
        raise ValueError(f"{folder}: no split list {name}.txt; choose --split from {known}, all")
    if not (stems := read_sidecar(lists[name])):
        raise ValueError(f"{lists[name]}: the split is empty")
    return list(stems)


def _mask_values(vocabulary: Vocabulary) -> list[int]:
    """The class index of each mask value. With COCO's classes, a VOC folder still holds VOC's values."""
    if vocabulary.names == Vocabulary.load("coco80").names:
        return [vocabulary.find(name) or 0 for name in Vocabulary.load("voc20").names]
    return list(range(len(vocabulary)))


def _truth(
    image: Path,
    mask_file: Path | None,
    boxes_file: Path | None,
    instances_file: Path | None,
    vocabulary: Vocabulary,
    values: list[int],
) -> Truth:
    shape = image_shape(image)
    mask = _class_mask(mask_file, shape, values) if mask_file else None
    if boxes_file is None:
        return Truth(mask)
    boxes, difficult = _boxes(boxes_file, vocabulary)
    if instances_file:
        # The Nth object of the XML file has the value N.
        instances = read_mask(instances_file, shape)
        crops = [instances[window(box, shape)] == number for number, box in enumerate(boxes.xyxy, 1)]
        boxes = Objects(boxes.xyxy, boxes.labels, crops=crops)
    return Truth(mask, boxes[~np.array(difficult, dtype=np.bool_)], boxes[np.flatnonzero(difficult)])


def _class_mask(path: Path, shape: tuple[int, int], values: list[int]) -> Pixels:
    mask = read_mask(path, shape)
    if (unknown := mask[(mask >= len(values)) & (mask != VOID)]).size:
        raise ValueError(
            f"{path}: mask value {unknown[0]} is an unknown class: classes run from 0 to {len(values) - 1}"
        )
    return np.array(values + [VOID] * (256 - len(values)), dtype=np.uint8)[mask]


def _boxes(path: Path, vocabulary: Vocabulary) -> tuple[Objects, list[bool]]:
    boxes, labels, difficult = [], [], []
    try:
        for item in ElementTree.parse(path).getroot().findall("object"):
            name = item.findtext("name", "").strip()
            if not (index := vocabulary.find(name)):
                raise ValueError(f"unknown class {name!r}")
            x0, y0, x1, y1 = (
                float(item.findtext(f"bndbox/{edge}", "")) for edge in ("xmin", "ymin", "xmax", "ymax")
            )
            boxes.append((max(x0 - 1, 0), max(y0 - 1, 0), x1, y1))  # VOC counts pixels from 1, ends included.
            labels.append(vocabulary.names[index])
            difficult.append(item.findtext("difficult", "0").strip() == "1")
        return Objects(boxes, labels), difficult
    except (ElementTree.ParseError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from error

"""Data sets in the PASCAL VOC layout, which CVAT's "Segmentation mask" export also has."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy import ndimage

from sceneparse.data.annotations import class_value, find_classes, unlabel_blanks
from sceneparse.data.files import read_lines, walk
from sceneparse.data.images import find_images, image_shape
from sceneparse.data.masks import read_codes, read_mask, voc_colours
from sceneparse.data.matching import note
from sceneparse.data.sample import Sample
from sceneparse.scene.drawing import Colour, voc_palette
from sceneparse.scene.objects import Objects, Pixels, window
from sceneparse.scene.truth import VOID, Truth
from sceneparse.scene.vocabulary import Vocabulary

# Older versions of LabelMe add "PNG" to the name of a folder of masks.
_PARTS = (("SegmentationClass", ".png"), ("Annotations", ".xml"), ("SegmentationObject", ".png"))


@dataclass(frozen=True)
class Legend:
    """What the masks and labels of a folder mean.

    Attributes:
        values: the class index of each mask value.
        colours: the mask value of each colour; None for VOC's.
        declared: the labels of the folder's `labelmap.txt`, if it has one.
    """

    vocabulary: Vocabulary
    values: tuple[int, ...]
    colours: Mapping[Colour, int] | None = None
    declared: tuple[str, ...] = ()

    def class_mask(self, path: Path, shape: tuple[int, int]) -> Pixels:
        """The class index of each pixel of a mask file."""
        mask, count = read_mask(path, shape, self.colours), len(self.values)
        if (unknown := mask[(mask >= count) & (mask != VOID)]).size:
            raise ValueError(
                f"{path}: mask value {unknown[0]} is an unknown class: classes run from 0 to {count - 1}"
            )
        return np.array(self.values + (VOID,) * (256 - count), dtype=np.uint8)[mask]


def read_legend(folder: Path, vocabulary: Vocabulary, *, voc: bool) -> Legend:
    """A folder's `labelmap.txt` of `name:R,G,B::` lines, or LabelMe's `class_names.txt`.

    With neither, the Nth class is mask value N, but a `voc` folder holds VOC's values for COCO's classes.
    """
    if names := read_lines(path := folder / "class_names.txt"):
        return Legend(vocabulary, tuple(find_classes(path, names, vocabulary)), None, names)
    path = folder / "labelmap.txt"
    if lines := [line for line in read_lines(path) if not line.startswith("#")]:
        try:
            rows = [line.rsplit(":", 3)[:2] for line in lines]
            names = tuple(name for name, _ in rows)
            shades = [
                tuple(map(int, shade.split(",") if shade else voc_palette()[value % VOID]))
                for value, (_, shade) in enumerate(rows)
            ]
            colours = {(red, green, blue): value for value, (red, green, blue) in enumerate(shades)}
        except ValueError:
            raise ValueError(f"{path}: each line must be `name:R,G,B::`") from None
        if len(colours) < len(names) or len(names) >= VOID:
            raise ValueError(f"{path}: labels need colours of their own, and there may be {VOID - 1} at most")
        values = find_classes(path, names, vocabulary)
        void = {shade: VOID for shade, value in voc_colours().items() if value == VOID}
        return Legend(vocabulary, (*values, 0), {(0, 0, 0): len(values)} | void | colours, names)
    if voc and vocabulary.names == Vocabulary.load("coco80").names:
        return Legend(
            vocabulary, tuple(vocabulary.find(name) or 0 for name in Vocabulary.load("voc20").names)
        )
    return Legend(vocabulary, tuple(range(len(vocabulary))))


def read_voc(
    folder: Path, vocabulary: Vocabulary | None, split: str | None, default_split: str
) -> tuple[list[Sample], Path]:
    """The photos with the masks and boxes that each has, and the folder that they are in.

    Args:
        split: a list in `ImageSets`, or "all".
        default_split: the list to take when `split` is None and the folder has lists.
    """
    photos = next(place for place in (folder / "JPEGImages", folder / "images", folder) if place.is_dir())
    images = {
        _stem(path, photos): path
        for path in find_images(photos)
        if not path.relative_to(folder).parts[0].startswith("Segmentation")
    }
    if not images:
        raise ValueError(f"{folder}: no photos found; put them in {folder / 'JPEGImages'}")
    stems = _listed(folder, split, default_split) or list(images)
    if missing := [stem for stem in stems if stem not in images]:
        raise ValueError(f"{photos}: the listed photo {missing[0]} is missing")
    if vocabulary is None:
        return [Sample(images[stem]) for stem in stems], photos
    masks, boxes, instances = (
        {
            _stem(path, place): path
            for place in (folder / part, folder / f"{part}PNG")
            if place.is_dir()
            for path in walk(place)
            if path.suffix.lower() == suffix
        }
        for part, suffix in _PARTS
    )
    note([stem for stem in masks if stem not in images], f"{folder}: masks that match no photo")
    legend, samples, blank = read_legend(folder, vocabulary, voc=True), [], set()
    for stem in stems:
        image, mask, xml, instance = images[stem], masks.get(stem), boxes.get(stem), instances.get(stem)
        if legend.declared:  # An annotation tool wrote this, with a file for each photo, drawn on or not.
            painted = mask is not None and legend.class_mask(mask, image_shape(image)).any()
            boxed = xml is not None and len(_boxes(xml, legend)[0]) > 0
            if painted != boxed:
                mask, instance, xml = (mask, instance, None) if painted else (None, None, xml)
            elif not painted and (mask or xml):
                blank.add(image)
        truth = partial(_truth, image, mask, xml, instance, legend)
        samples.append(
            Sample(image, truth=truth, has_mask=bool(mask), has_boxes=bool(xml or (mask and instance)))
        )
    return unlabel_blanks(folder, samples, blank), photos


def _stem(path: Path, folder: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix()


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
    chosen = (
        [name]
        if name in lists or name != "trainval"
        else [part for part in ("train", "val") if part in lists]
    )
    if not chosen or chosen[0] not in lists:
        known = ", ".join(sorted(other for other in lists if "_" not in other))
        raise ValueError(f"{folder}: no split list {name}.txt; choose --split from {known}, all")
    if not (stems := [stem for part in chosen for stem in read_lines(lists[part])]):
        raise ValueError(f"{lists[chosen[0]]}: the split is empty")
    return list(dict.fromkeys(stems))


def _truth(
    image: Path, mask_file: Path | None, xml: Path | None, instances_file: Path | None, legend: Legend
) -> Truth:
    shape = image_shape(image)
    mask = legend.class_mask(mask_file, shape) if mask_file else None
    if xml is None:
        if mask is None or instances_file is None:
            return Truth(mask)
        return Truth(mask, _instances(instances_file, mask, legend.vocabulary.names))
    boxes, ignored, numbers = _boxes(xml, legend)
    if instances_file:
        instances = read_mask(instances_file, shape)
        crops = [
            instances[window(box, shape)] == number for number, box in zip(numbers, boxes.xyxy, strict=True)
        ]
        boxes = Objects(boxes.xyxy, boxes.labels, crops=crops)
    return Truth(mask, boxes[~np.array(ignored, dtype=np.bool_)], boxes[np.flatnonzero(ignored)])


def _instances(path: Path, mask: Pixels, names: tuple[str, ...]) -> Objects:
    """The objects of an instance mask, each with the class that most of its pixels have."""
    codes = read_codes(path, (len(mask), len(mask[0])))[0].astype(np.int32) & 0xFFFFFF
    used = np.unique(codes[(mask != 0) & (mask != VOID)])
    numbers = np.where(np.isin(codes, used) & (codes > 0), np.searchsorted(used, codes) + 1, 0)
    boxes, labels, crops = [], [], []
    for number, place in enumerate(ndimage.find_objects(numbers), 1):
        if place is not None:
            crop = numbers[place] == number
            if (value := np.bincount(mask[place][crop]).argmax()) not in (0, VOID):
                boxes.append((place[1].start, place[0].start, place[1].stop, place[0].stop))
                labels.append(names[value])
                crops.append(crop)
    return Objects(boxes, labels, crops=crops)


def read_voc_boxes(image: Path, path: Path, legend: Legend) -> Sample | None:
    """A photo with the XML file beside it, as labelImg saves them; None if that is some other XML."""
    if b"<annotation" not in path.read_bytes():
        return None
    return Sample(image, truth=partial(_truth, image, None, path, None, legend), has_boxes=True)


def _boxes(path: Path, legend: Legend) -> tuple[Objects, list[bool], list[int]]:
    """An XML file's objects, whether each is "difficult", and its value in the instance mask."""
    boxes, labels, difficult, numbers = [], [], [], []
    try:
        for number, item in enumerate(ElementTree.parse(path).getroot().findall("object"), 1):
            name = item.findtext("name", "").strip()
            value = class_value(name, legend.vocabulary)
            if value is None and name not in legend.declared:
                raise ValueError(f"unknown class {name!r}")
            if not value or value == VOID:
                continue
            x0, y0, x1, y1 = (
                float(item.findtext(f"bndbox/{edge}", "")) for edge in ("xmin", "ymin", "xmax", "ymax")
            )
            boxes.append((max(x0 - 1, 0), max(y0 - 1, 0), x1, y1))  # VOC counts pixels from 1, ends included.
            labels.append(legend.vocabulary.names[value])
            difficult.append(item.findtext("difficult", "0").strip() == "1")
            numbers.append(number)
        return Objects(boxes, labels), difficult, numbers
    except (ElementTree.ParseError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from error

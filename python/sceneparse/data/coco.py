"""Data sets in the COCO layout: `annotations/instances_NAME.json` beside a folder `NAME`."""

import warnings
from collections import defaultdict
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as rle

from sceneparse.data.captions import Captioned, read_captions
from sceneparse.data.files import read_json
from sceneparse.data.images import image_shape
from sceneparse.data.sample import Sample
from sceneparse.scene.objects import Flags, Objects, window
from sceneparse.scene.truth import Truth
from sceneparse.scene.vocabulary import Vocabulary


def read_coco(path: Path, vocabulary: Vocabulary) -> list[Sample]:
    """The photos of an instances file, with the captions file beside it. Other categories are background."""
    content = read_json(path)
    captions_file = path.with_name(path.name.replace("instances", "captions"))
    captions = read_captions(captions_file) if captions_file != path and captions_file.is_file() else {}
    try:
        classes = {entry["id"]: vocabulary.find(entry["name"]) for entry in content["categories"]}
        if not any(classes.values()):
            raise ValueError(f"{path}: none of its categories is one of the classes {vocabulary.names[1:]}")
        notes = defaultdict(list)
        for note in content["annotations"]:
            if note["category_id"] not in classes:
                raise ValueError(f"{path}: an annotation has the unknown category id {note['category_id']}")
            if index := classes[note["category_id"]]:
                x, y, width, height = map(float, note["bbox"])
                notes[note["image_id"]].append(
                    {**note, "class": index, "xyxy": (x, y, x + width, y + height)}
                )
        has_masks = any(note.get("segmentation") for note in content["annotations"])
        folder = image_folder(path, [image["file_name"] for image in content["images"]])
        samples = []
        for image in content["images"]:
            name, own = image["file_name"], notes[image["id"]]
            has_mask = has_masks and all(note.get("segmentation") for note in own)
            said = captions.get(name, Captioned())
            stated = (image["height"], image["width"])
            samples.append(
                Sample(
                    folder / name,
                    tuple(said.captions),
                    image.get("scene_type") or coco_scene_type(name),
                    partial(_truth, path, folder / name, stated, own, vocabulary.names, has_mask),
                    has_mask=has_mask,
                    has_boxes=True,
                    seen_by_detector="train2017" in image.get("coco_split", path.name),
                )
            )
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path}: not a COCO instances file: missing or wrong {error}") from error
    return samples


def image_folder(path: Path, names: list[str]) -> Path:
    """The folder that holds the photos `names` of the annotation or captions file at `path`."""
    split, root = path.stem.partition("_")[2], path.absolute().parent.parent
    places = [
        root / split,
        root / "images" / split,
        path.parent,
        path.parent / "images",
        root / "images",
        root,
    ]
    for place in places:
        if any((place / name).is_file() for name in names[:20]):
            return place
    raise ValueError(f"{path}: its photos are neither in {places[0]} nor beside it")


@cache
def _scene_types() -> dict[str, str]:
    types = read_json(Path(__file__).with_name("scene_types.json"))["types"]
    return {f"{number:012d}.jpg": name for name, numbers in types.items() for number in numbers}


def coco_scene_type(file_name: str) -> str | None:
    """The model-labelled scene type of a COCO 2017 photo, for the photos that have one."""
    return _scene_types().get(file_name)


def decode_segmentation(segmentation: Any, shape: tuple[int, int]) -> Flags:
    """The pixels of COCO polygons or of either form of run lengths."""
    if isinstance(segmentation, list):
        polygons = [polygon for polygon in segmentation if len(polygon) >= 6]
        if not polygons:
            return np.zeros(shape, dtype=np.bool_)
        segmentation = rle.merge(rle.frPyObjects(polygons, *shape))
    elif tuple(segmentation["size"]) != shape:
        raise ValueError(f"run lengths of size {segmentation['size']}")
    elif isinstance(segmentation["counts"], list):
        segmentation = rle.frPyObjects(segmentation, *shape)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # pycocotools predates NumPy 2's __array__.
        return np.asarray(rle.decode(segmentation), dtype=np.bool_)


def _truth(
    path: Path, image: Path, stated: tuple[int, int], notes: list[Any], names: tuple[str, ...], has_mask: bool
) -> Truth:
    shape = image_shape(image)
    if shape != stated:
        raise ValueError(f"{path}: {image.name} is {shape[1]}x{shape[0]}, not {stated[1]}x{stated[0]}")
    try:
        boxes = Objects([note["xyxy"] for note in notes], [names[note["class"]] for note in notes])
        mask = None
        if has_mask:
            windows = [window(box, shape) for box in boxes.xyxy]
            pixels = [decode_segmentation(note["segmentation"], shape) for note in notes]
            mask = np.zeros(shape, dtype=np.uint8)
            for row in np.argsort([-int(part.sum()) for part in pixels], kind="stable"):
                mask[pixels[row]] = notes[row]["class"]
            crops = [part[place].copy() for part, place in zip(pixels, windows, strict=True)]
            boxes = Objects(boxes.xyxy, boxes.labels, crops=crops)
    except Exception as error:  # pycocotools raises plain Exception.
        raise ValueError(f"{path}: bad annotation for {image.name}: {error}") from error
    crowd = np.array([bool(note.get("iscrowd")) for note in notes], dtype=np.bool_)
    return Truth(mask, boxes[~crowd], boxes[crowd])

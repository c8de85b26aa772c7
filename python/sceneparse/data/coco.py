"""Data sets in the COCO layout: `annotations/instances_NAME.json` beside a folder `NAME` or `images`."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from sceneparse.data.annotations import Annotation, find_classes, paint, unlabel_blanks
from sceneparse.data.files import read_json
from sceneparse.data.images import check_shape, image_shape
from sceneparse.data.sample import Sample
from sceneparse.scene.truth import Truth
from sceneparse.scene.vocabulary import Vocabulary


def read_coco(path: Path, content: Any, vocabulary: Vocabulary | None) -> tuple[list[Sample], Path]:
    """The photos of the instances file at `path`, which holds `content`, and the folder that they are in."""
    try:
        names = [image["file_name"].replace("\\", "/") for image in content["images"]]
        folder, samples, blank = image_folder(path, names), [], set()
        if vocabulary is None:
            return [Sample(folder / name) for name in names], folder
        drawn = _drawn(path, content, vocabulary)
        has_masks = any(annotation.parts for own in drawn.values() for annotation in own)
        for name, image in zip(names, content["images"], strict=True):
            own = [annotation for annotation in drawn[str(image["id"])] if annotation.value]
            has_mask = has_masks and all(annotation.parts for annotation in own)
            stated = (image["height"], image["width"]) if image.get("height") else None
            samples.append(
                Sample(
                    folder / name,
                    scene_type=image.get("scene_type") or coco_scene_type(name),
                    truth=partial(_truth, path, folder / name, stated, own, vocabulary.names, has_mask),
                    has_mask=has_mask,
                    has_boxes=True,
                    seen_by_detector="train2017" in image.get("coco_split", path.name),
                )
            )
            if not drawn[str(image["id"])]:
                blank.add(folder / name)
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise ValueError(f"{path}: not a COCO instances file: missing or wrong {error}") from error
    return unlabel_blanks(path, samples, blank), folder


def _drawn(path: Path, content: Any, vocabulary: Vocabulary) -> dict[str, list[Annotation]]:
    """The annotations of each image id."""
    categories = content["categories"]
    values = find_classes(path, [str(entry["name"]) for entry in categories], vocabulary)
    classes = {str(entry["id"]): value for entry, value in zip(categories, values, strict=True)}
    drawn = defaultdict(list)
    # CVAT marks every brushed mask as a crowd.
    has_crowds = not all(entry.get("iscrowd") for entry in content["annotations"])
    for entry in content["annotations"]:
        if (category := str(entry["category_id"])) not in classes:
            raise ValueError(f"{path}: an annotation has the unknown category id {category}")
        drawn[str(entry["image_id"])].append(_annotation(entry, classes[category], has_crowds))
    return drawn


def _annotation(entry: Any, value: int, has_crowds: bool) -> Annotation:
    segmentation, box = entry.get("segmentation"), None
    if bbox := (entry.get("bbox") if segmentation else entry["bbox"]):
        box = (bbox[0], bbox[1], bbox[0] + bbox[2], bbox[1] + bbox[3])
    return Annotation(
        value, box, (segmentation,) if segmentation else (), has_crowds and bool(entry.get("iscrowd"))
    )


def image_folder(path: Path, names: Sequence[str]) -> Path:
    """The folder that holds the photos `names` of the annotation or captions file at `path`."""
    split, here = path.stem.partition("_")[2], path.absolute().parent
    root = here.parent
    places = [root / split, root / "images" / split] if split else []
    places += [here, here / "images", here / "JPEGImages", here / "data", root / "images", root]
    sampled = names[:: len(names) // 50 + 1]
    found = [sum((place / name).is_file() for name in sampled) for place in places]
    if not max(found):
        raise ValueError(f"{path}: its photos are neither beside it nor in {places[0]} or {root / 'images'}")
    return places[found.index(max(found))]


@cache
def _scene_types() -> dict[str, str]:
    types = read_json(Path(__file__).with_name("scene_types.json"))["types"]
    return {f"{number:012d}.jpg": name for name, numbers in types.items() for number in numbers}


def coco_scene_type(file_name: str) -> str | None:
    """The model-labelled scene type of a COCO 2017 photo, for the photos that have one."""
    return _scene_types().get(file_name)


def _truth(
    path: Path,
    image: Path,
    stated: tuple[int, int] | None,
    annotations: list[Annotation],
    names: tuple[str, ...],
    has_mask: bool,
) -> Truth:
    shape = image_shape(image)
    check_shape(stated or shape, shape, f"{path}: the entry for {image.name}")
    try:
        return paint(annotations, shape, names, masks=has_mask)
    except Exception as error:  # pycocotools raises plain Exception.
        raise ValueError(f"{path}: bad annotation for {image.name}: {error}") from error

"""CVAT's own export, "CVAT for images 1.1", which is read as the COCO file that it stands for."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from sceneparse.data.annotations import ellipse_outline
from sceneparse.data.masks import run_lengths
from sceneparse.scene.objects import Floats, Objects


def cvat_as_coco(path: Path) -> dict[str, Any]:
    """An instances file with the same photos and shapes. Points, lines and tags are left out."""
    try:
        root = ElementTree.parse(path).getroot()
        if root.tag != "annotations" or root.find("image") is None:
            raise ValueError('it lists no images; export as "CVAT for images 1.1"')
        images, annotations = [], []
        for number, image in enumerate(root.findall("image")):
            shape = int(image.attrib["height"]), int(image.attrib["width"])
            images.append(
                {"id": number, "file_name": image.attrib["name"], "height": shape[0], "width": shape[1]}
            )
            annotations += [{"image_id": number, **entry} for entry in _objects(image, shape)]
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise ValueError(f"{path}: not a CVAT export that can be read: {error}") from error
    names = [name.text for name in root.findall("meta//labels/label/name")]
    names += [entry["category_id"] for entry in annotations]
    categories = [{"id": name, "name": name} for name in dict.fromkeys(names)]
    return {"images": images, "annotations": annotations, "categories": categories}


def _objects(image: ElementTree.Element, shape: tuple[int, int]) -> list[dict[str, Any]]:
    """A photo's annotations. The outlines of one group and label are one object."""
    entries: list[dict[str, Any]] = []
    groups: dict[tuple[str, str], list[list[float]]] = {}
    for number, item in enumerate(image):
        label = item.get("label", "")
        if item.tag == "mask":
            entries.append({"category_id": label, "segmentation": _brushed(item, shape)})
        elif item.tag == "box":
            low, high = (corners := _outline(item)).min(0), corners.max(0)
            entries.append({"category_id": label, "bbox": [*low.tolist(), *(high - low).tolist()]})
        elif item.tag in ("polygon", "ellipse"):
            group = item.get("group_id") or f"alone {number}"
            groups.setdefault((label, group), []).append(_outline(item).ravel().tolist())
    return entries + [{"category_id": label, "segmentation": parts} for (label, _), parts in groups.items()]


def _outline(item: ElementTree.Element) -> Floats:
    """(corners, 2) of a polygon, or of a box or ellipse turned clockwise about its centre."""
    if item.tag == "polygon":
        return np.array([point.split(",") for point in item.attrib["points"].split(";")], dtype=np.float64)
    if item.tag == "box":
        x0, y0, x1, y1 = (float(item.attrib[name]) for name in ("xtl", "ytl", "xbr", "ybr"))
        corners = np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])
    else:
        corners = ellipse_outline(*(float(item.attrib[name]) for name in ("cx", "cy", "rx", "ry")))
    angle, centre = np.radians(float(item.get("rotation", 0))), corners.mean(0)
    turn = np.array([(np.cos(angle), np.sin(angle)), (-np.sin(angle), np.cos(angle))])
    return np.asarray((corners - centre) @ turn + centre)


def _brushed(item: ElementTree.Element, shape: tuple[int, int]) -> dict[str, Any]:
    """A mask's runs, which go along the rows of its own box, as COCO's run lengths."""
    left, top, width, height = (int(item.attrib[name]) for name in ("left", "top", "width", "height"))
    runs = [int(run) for run in item.attrib["rle"].split(",")]
    if sum(runs) != width * height or not (0 < width <= shape[1] + 1 and 0 < height <= shape[0] + 1):
        raise ValueError(f"a mask of {item.get('label')} does not fit its box")
    patch = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    patch = patch[: shape[0] - top, : shape[1] - left]
    box = (left, top, left + patch.shape[1], top + len(patch))
    return run_lengths(Objects([box], [""], crops=[patch]), 0, shape)

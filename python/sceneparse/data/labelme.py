"""LabelMe's `NAME.json` beside a photo."""

import base64
import io
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pycocotools import mask as rle

from sceneparse.data.annotations import Annotation, box_polygon, class_value, ellipse_outline, paint
from sceneparse.data.files import read_json
from sceneparse.data.images import check_shape, image_shape
from sceneparse.data.sample import Sample
from sceneparse.scene.truth import Truth
from sceneparse.scene.vocabulary import Vocabulary

_NO_AREA = ("point", "points", "line", "linestrip")


def read_labelme(image: Path, path: Path, vocabulary: Vocabulary) -> Sample | None:
    """The photo with its shapes; None if it has none or is not LabelMe's. Rectangles alone are boxes."""
    content = read_json(path)
    if not isinstance(content, dict) or "shapes" not in content:
        return None
    try:
        shapes = _shapes(content)
        if unknown := [item["label"] for item in shapes if class_value(item["label"], vocabulary) is None]:
            raise ValueError(
                f"{path}: unknown class {unknown[0]!r}; the classes are {', '.join(vocabulary.names[1:])}"
            )
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path}: not a LabelMe file: missing or wrong {error}") from error
    if not shapes:
        return None
    has_mask = any(item.get("shape_type") != "rectangle" for item in shapes)
    # The file is read again when wanted, since it usually holds a copy of the photo.
    return Sample(
        image, truth=partial(_truth, image, path, vocabulary, has_mask), has_mask=has_mask, has_boxes=True
    )


def _shapes(content: Any) -> list[Any]:
    return [item for item in content["shapes"] if item.get("shape_type") not in _NO_AREA]


def _truth(image: Path, path: Path, vocabulary: Vocabulary, has_mask: bool) -> Truth:
    content, shape = read_json(path), image_shape(image)
    if content.get("imageHeight") and content.get("imageWidth"):
        check_shape((content["imageHeight"], content["imageWidth"]), shape, f"{path}: the drawing")
    groups = defaultdict(list)
    try:
        for number, item in enumerate(_shapes(content)):
            group = -1 - number if item.get("group_id") is None else item["group_id"]
            groups[class_value(item["label"], vocabulary) or 0, group].append(_segmentation(item, shape))
        annotations = [Annotation(value, parts=tuple(parts)) for (value, _), parts in groups.items()]
        return paint(annotations, shape, vocabulary.names, masks=has_mask)
    except (KeyError, TypeError, IndexError, ValueError, OSError) as error:
        raise ValueError(f"{path}: bad shape: {error}") from error


def _segmentation(item: Any, shape: tuple[int, int]) -> Any:
    """A shape as COCO polygons or run lengths."""
    points, kind = (
        np.array(item["points"], dtype=np.float64).reshape(-1, 2),
        item.get("shape_type") or "polygon",
    )
    if kind in ("polygon", "oriented_rectangle", "rotation"):
        return [points.ravel().tolist()]
    if kind == "rectangle":
        return box_polygon(*points.min(0), *points.max(0))
    if kind == "circle":
        radius = float(np.linalg.norm(points[1] - points[0]))
        return [ellipse_outline(points[0, 0], points[0, 1], radius, radius).ravel().tolist()]
    if kind == "mask":
        patch = Image.open(io.BytesIO(base64.b64decode(item["mask"])), formats=["PNG"]).convert("L")
        page = Image.new("L", shape[::-1])
        page.paste(patch, (int(points[0, 0]), int(points[0, 1])))
        return rle.encode(np.asfortranarray(np.asarray(page) > 0, dtype=np.uint8))
    raise ValueError(f"unknown shape_type {kind!r}")

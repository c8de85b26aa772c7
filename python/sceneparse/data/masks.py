"""Masks on disk: pictures of class values or colours, COCO run lengths, and polygons."""

import io
import warnings
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from pycocotools import mask as rle

from sceneparse.data.images import check_shape, opened
from sceneparse.scene.drawing import Colour, voc_palette
from sceneparse.scene.objects import Flags, Integers, Objects, Pixels, window
from sceneparse.scene.truth import VOID

_RGB = 1 << 24
"""Added to the codes of colours, which sets them apart from grey values and palette indices."""


@cache
def voc_colours() -> dict[Colour, int]:
    """The mask value of each of VOC's colours. White is void too."""
    colours = {(red, green, blue): value for value, (red, green, blue) in enumerate(voc_palette().tolist())}
    return colours | {(255, 255, 255): VOID}


def read_mask(path: Path, shape: tuple[int, int], colours: Mapping[Colour, int] | None = None) -> Pixels:
    """The (height, width) values of a mask, which must have its photo's `shape`.

    A colour picture is read through `colours`, by default VOC's. So is a palette picture that shows only
    those colours, since programs that shrink PNG files renumber the palette.
    """
    colours = colours or voc_colours()
    codes, shown = read_codes(path, shape)
    used = np.unique(codes).tolist()
    if shown and len(set(shown.values())) == len(used) and all(shade in colours for shade in shown.values()):
        values = [colours[shown[code]] for code in used]
    elif used[0] < _RGB:
        values = used
    elif odd := [shade for shade in shown.values() if len(set(shade)) > 1 and shade not in colours]:
        raise ValueError(
            f"{path}: the colour {odd[0]} is no class's; was the mask smoothed or saved as JPEG?"
        )
    elif all(len(set(shade)) == 1 for shade in shown.values()):
        values = [shown[code][0] for code in used]
    else:
        raise ValueError(f"{path}: the mask mixes class colours with greys; was it smoothed?")
    if not 0 <= min(values) <= max(values) <= VOID:
        raise ValueError(f"{path}: mask values run from {min(values)} to {max(values)}, not from 0 to {VOID}")
    if values == used:
        return codes.astype(np.uint8)
    return np.array(values, dtype=np.uint8)[np.searchsorted(used, codes)]


def read_codes(path: Path, shape: tuple[int, int]) -> tuple[Integers, dict[int, Colour]]:
    """A number for each pixel of a mask, and the colour of each number used; none for a grey picture."""
    with opened(path) as file:
        image = ImageOps.exif_transpose(file)
    check_shape(image.size[::-1], shape, f"{path}: the mask")
    if image.mode == "P":
        palette = np.array([*(image.getpalette() or ()), *[0] * 768])
        used = np.flatnonzero(image.histogram()).tolist()
        return np.asarray(image), {code: tuple(palette[3 * code : 3 * code + 3].tolist()) for code in used}
    if len(image.getbands()) == 1:
        return np.asarray(image).astype(np.uint8 if image.mode in "1L" else np.int32), {}
    rgba = np.asarray(image.convert("RGBA"), dtype=np.int32)
    codes = _RGB + (rgba[..., 0] << 16 | rgba[..., 1] << 8 | rgba[..., 2]) * (rgba[..., 3] > 0)
    return codes, {
        code: (code >> 16 & 255, code >> 8 & 255, code & 255) for code in np.unique(codes).tolist()
    }


def mask_png(mask: Pixels) -> bytes:
    """A palette PNG of a mask's values, in VOC's colours."""
    picture, file = Image.fromarray(mask), io.BytesIO()
    picture.putpalette(voc_palette().tobytes())
    picture.save(file, "PNG", compress_level=1)
    return file.getvalue()


def run_lengths(objects: Objects, row: int, shape: tuple[int, ...]) -> dict[str, Any]:
    """An object's mask as COCO's compressed run lengths, in time that depends on its box, not the photo."""
    rows, columns = window(objects.xyxy[row], shape)
    x, y = np.nonzero(np.diff(objects.crop(row, shape).T, axis=1, prepend=False, append=False))
    # A run that leaves the foot of one column and enters the head of the next is one run.
    turns, times = np.unique((x + columns.start) * shape[0] + y + rows.start, return_counts=True)
    size = shape[0] * shape[1]
    counts = np.diff(turns[(times == 1) & (turns < size)], prepend=0, append=size).tolist()
    packed = rle.frPyObjects({"size": list(shape[:2]), "counts": counts}, *shape[:2])
    return {"size": list(shape[:2]), "counts": packed["counts"].decode("ascii")}


def encode_pixels(pixels: Flags) -> dict[str, Any]:
    """A mask as COCO's compressed run lengths."""
    whole = Objects([(0, 0, *pixels.shape[::-1])], [""], crops=[pixels])
    return run_lengths(whole, 0, pixels.shape)


def decode_segmentation(segmentation: Any, shape: tuple[int, int]) -> Flags:
    """The pixels of COCO polygons or of either form of run lengths. Parts with no area add nothing."""
    if isinstance(segmentation, list):
        parts = [segmentation] if segmentation and np.isscalar(segmentation[0]) else segmentation
        corners = [np.asarray(part, dtype=np.float64).ravel() for part in parts]
        if not all((np.abs(part) <= 100 * max(shape)).all() for part in corners):
            raise ValueError("a polygon has a corner far outside the photo")
        polygons = [part.tolist() for part in corners if len(part) >= 6]
        if any(len(polygon) % 2 for polygon in polygons):
            raise ValueError("a polygon has an odd number of coordinates")
        if not polygons:
            return np.zeros(shape, dtype=np.bool_)
        segmentation = rle.merge(rle.frPyObjects(polygons, *shape))
    else:
        check_shape(tuple(segmentation["size"]), shape, "a run-length mask")
        if isinstance(counts := segmentation["counts"], list):
            if min(counts, default=0) < 0 or sum(counts) != shape[0] * shape[1]:
                raise ValueError("run lengths do not add up to the photo's size")
            segmentation = rle.frPyObjects(segmentation, *shape)
    # pycocotools predates NumPy 2's __array__.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return np.asarray(rle.decode(segmentation), dtype=np.bool_)


def bounding_box(pixels: Flags) -> tuple[float, float, float, float]:
    """The smallest x0, y0, x1, y1 that holds the pixels; zeros if there are none."""
    columns, rows = np.flatnonzero(pixels.any(0)).tolist(), np.flatnonzero(pixels.any(1)).tolist()
    return (columns[0], rows[0], columns[-1] + 1, rows[-1] + 1) if rows else (0, 0, 0, 0)

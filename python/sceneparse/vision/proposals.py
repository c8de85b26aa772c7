"""Candidate objects from class scores alone, for the classes that no detector knows."""

import numpy as np
from scipy import ndimage

from sceneparse.scene.objects import Flags, Floats, Integers
from sceneparse.scene.resampling import interpolation, stretch
from sceneparse.vision.shape_head import SIDE

_FAINTEST = 0.03
_ZOOM = 2
_MOST = 12
_FRAGMENTS = 0.12
"""A blob's score falls by this power of its size, for a small one beside a large one is often a fragment."""


def blobs(pixels: Flags) -> tuple[Floats, list[Flags]]:
    """The xyxy box of each connected part of a mask, and the part cut to its box."""
    parts = ndimage.label(pixels, np.ones((3, 3)))[0]
    places = ndimage.find_objects(parts)
    boxes = [(x.start, y.start, x.stop, y.stop) for y, x in places]
    crops = [parts[place] == number for number, place in enumerate(places, 1)]
    return np.array(boxes, dtype=np.float64).reshape(-1, 4), crops


def propose(scores: Floats, classes: Integers) -> tuple[Floats, Integers, Floats]:
    """The blobs of each of `classes` in (rows, columns, classes) scores.

    A class is cut at half its own peak, so a faint one still has a candidate that a caption can confirm.

    Returns:
        Their boxes in grid cells, their classes and their scores.
    """
    boxes, kinds, chances = [np.zeros((0, 4))], [], []
    peaks = scores.max((0, 1))
    for index in classes[peaks[classes] > _FAINTEST]:
        heat = stretch(scores[..., index], (scores.shape[0] * _ZOOM, scores.shape[1] * _ZOOM))
        found, crops = blobs(heat > heat.max() / 2)
        sizes = np.array([crop.sum() for crop in crops])
        largest = np.argsort(-sizes, kind="stable")[:_MOST]
        for row in largest:
            x0, y0, x1, y1 = found[row].astype(int)
            chance = min(heat[y0:y1, x0:x1][crops[row]].mean(), 1)
            chances.append(chance * (sizes[row] / sizes.max()) ** _FRAGMENTS)
        boxes.append(found[largest] / _ZOOM)
        kinds += [index] * len(largest)
    return np.vstack(boxes), np.array(kinds, dtype=np.intp), np.array(chances, dtype=np.float64)


def score_crops(scores: Floats, boxes: Floats, classes: Integers) -> Floats:
    """(boxes, SIDE, SIDE) score of each box's own class within it. Boxes are in grid cells."""
    x0, y0, x1, y1 = boxes.T
    down, across = interpolation(SIDE, scores.shape[0], y0, y1), interpolation(SIDE, scores.shape[1], x0, x1)
    return np.asarray(down @ scores.transpose(2, 0, 1)[classes] @ across.transpose(0, 2, 1))

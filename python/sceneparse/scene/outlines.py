"""Masks as polygons."""

import numpy as np
from scipy.spatial import KDTree
from skimage.measure import approximate_polygon, find_contours

from sceneparse.scene.objects import Flags, Floats

_LEVEL = 0.55
"""Corners lie just inside the mask, so that readers which round them down to pixels don't widen it."""
_TOLERANCE = 0.3
"""Pixels. An outline starts at least 0.31 from every pixel's centre, so none changes sides."""


def outline(mask: Flags) -> Floats:
    """(corners, 2) x, y of one polygon that holds just the centres of a mask's pixels, by the even-odd rule.

    Separate parts and holes are joined by cuts of no width, each the shortest way to the outline so far.
    """
    rings = [
        approximate_polygon(ring, _TOLERANCE)[:-1, ::-1] - 0.5
        for ring in find_contours(np.pad(mask, 1), _LEVEL)
    ]
    polygon, *others = sorted(rings, key=len, reverse=True) or [np.zeros((0, 2))]
    for ring in others:
        distances, starts = KDTree(ring).query(polygon)
        at = int(distances.argmin())
        detour = np.roll(ring, -starts[at], 0)
        polygon = np.concatenate([polygon[: at + 1], detour, detour[:1], polygon[at:]])
    return np.asarray(polygon)

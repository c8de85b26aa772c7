"""The 1,036 windows that can be asked about, and the true answers for a known scene."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike

from sceneparse._core import pursuit as _core
from sceneparse.scene.objects import Flags, Floats, Integers, box_area, box_intersection

ANNOCELLS = 1036
FINEST = 29
"""The finest annocells form a square of this many a side. They carry the table annobits."""

WINDOWS: Floats = np.array([_core.window(annocell) for annocell in range(ANNOCELLS)])
"""(annocells, 4) xyxy in the unit square, which is the photo padded at the right or below."""

SIDES: Floats = WINDOWS[:, 2] - WINDOWS[:, 0]


def extent_of(shape: tuple[int, ...]) -> tuple[float, float]:
    """The width and height in the unit square of a photo of `shape` (height, width)."""
    side = max(shape[:2])
    return shape[1] / side, shape[0] / side


def in_photo(extent: tuple[float, float]) -> Flags:
    """(annocells,) whether a window shows any of the photo, and not only padding."""
    return np.asarray((WINDOWS[:, :2] < extent).all(1))


@cache
def similarities() -> Floats:
    """(annocells, annocells) shared area over the geometric mean of the two areas."""
    areas = box_area(WINDOWS)
    return np.asarray(box_intersection(WINDOWS, WINDOWS) / np.sqrt(areas[:, None] * areas), dtype=np.float32)


@dataclass(frozen=True)
class Annobits:
    """What a window is asked: which categories are visible in it, and how large they are.

    Attributes:
        core: an object is visible in a window that holds its whole box, shrunk about its centre by this
            factor.
        scale_edges: the bounds between intervals of the visible objects' mean size over the window's side.
    """

    categories: int
    core: float
    scale_edges: tuple[float, ...]

    @cached_property
    def native(self) -> _core.Annobits:
        """The one definition that the sampler and `states` share."""
        return _core.Annobits(self.categories, self.core, self.scale_edges)

    @property
    def scales(self) -> int:
        """The number of size intervals."""
        return len(self.scale_edges) + 1

    @cached_property
    def subsets(self) -> Flags:
        """(2 ** categories, categories): the categories in each subset. Subset 0 is empty."""
        return np.asarray(np.arange(1 << self.categories)[:, None] >> np.arange(self.categories) & 1 == 1)

    def states(self, categories: ArrayLike, boxes: ArrayLike) -> Integers:
        """(annocells,) true answers as `subset * scales + scale`, given boxes in the unit square."""
        return self.native.answers(categories, boxes)

"""Labelled boxes, and the geometry of boxes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Pixels = NDArray[np.uint8]


class Object(NamedTuple):
    """One row of `Objects`. The box is (x0, y0, x1, y1) in pixels."""

    label: str
    box: tuple[float, float, float, float]
    score: float


@dataclass(frozen=True, eq=False, init=False)
class Objects:
    """Parallel arrays with one row an object. Index with an integer, a slice, flags or indices.

    Attributes:
        xyxy: (n, 4) boxes as x0, y0, x1, y1 in pixels, from the image's top left corner.
        labels: (n,) class names.
        scores: (n,) probabilities.
        crops: None, or each object's mask within the `window` of its box, at any resolution.
    """

    xyxy: Floats
    labels: NDArray[np.str_]
    scores: Floats
    crops: tuple[Flags, ...] | None

    def __init__(
        self,
        xyxy: ArrayLike = (),
        labels: ArrayLike = (),
        scores: ArrayLike | None = None,
        crops: Sequence[Flags] | None = None,
    ) -> None:
        names = np.asarray(labels, dtype=np.str_).reshape(-1)
        count = len(names)
        boxes = np.asarray(xyxy, dtype=np.float64)
        boxes = boxes.reshape(0, 4) if boxes.size == 0 else boxes
        chances = np.ones(count) if scores is None else np.asarray(scores, dtype=np.float64)
        if boxes.shape != (count, 4) or chances.shape != (count,):
            raise ValueError(
                f"{count} labels need boxes of shape ({count}, 4) and scores of shape ({count},), "
                f"got {boxes.shape} and {chances.shape}"
            )
        if not (np.isfinite(boxes).all() and (boxes[:, 2:] >= boxes[:, :2]).all()):
            raise ValueError("boxes must be finite x0, y0, x1, y1 with x0 <= x1 and y0 <= y1")
        if not ((chances >= 0) & (chances <= 1)).all():
            raise ValueError("scores must be probabilities between 0 and 1")
        if crops is not None and len(crops) != count:
            raise ValueError(f"{count} labels need {count} masks, got {len(crops)}")
        vars(self).update(
            xyxy=boxes, labels=names, scores=chances, crops=None if crops is None else tuple(crops)
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Object]:
        return (self[row] for row in range(len(self)))

    @overload
    def __getitem__(self, rows: int | np.integer[Any]) -> Object: ...
    @overload
    def __getitem__(self, rows: slice | Flags | Integers | list[int]) -> Self: ...
    def __getitem__(self, rows: Any) -> "Object | Self":
        if isinstance(rows, int | np.integer):
            x0, y0, x1, y1 = self.xyxy[rows].tolist()
            return Object(str(self.labels[rows]), (x0, y0, x1, y1), float(self.scores[rows]))
        kept = np.arange(len(self))[rows]
        crops = None if self.crops is None else [self.crops[row] for row in kept]
        return type(self)(self.xyxy[kept], self.labels[kept], self.scores[kept], crops)

    def __repr__(self) -> str:
        return f"Objects({', '.join(f'{item.label} {item.score:.2f}' for item in self)})"

    def mask(self, row: int, shape: tuple[int, ...]) -> Flags:
        """The mask of one object in an image of `shape` (height, width)."""
        mask = np.zeros(shape[:2], dtype=np.bool_)
        mask[window(self.xyxy[row], shape)] = self.crop(row, shape)
        return mask

    def crop(self, row: int, shape: tuple[int, ...]) -> Flags:
        """The part of that mask within the `window` of the object's box."""
        if self.crops is None:
            raise ValueError("these objects have boxes but no masks")
        return nearest(
            self.crops[row], tuple(span.stop - span.start for span in window(self.xyxy[row], shape))
        )


def as_array(values: Any) -> NDArray[Any]:
    """An array, also from a tensor that is on a GPU, in bfloat16 or part of a gradient's graph."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() else values
    return np.asarray(values)


def window(box: Floats, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns that a box touches in an image of `shape`: always at least one pixel."""
    x0, y0 = (int(min(max(edge, 0), size - 1)) for edge, size in zip(box[:2], shape[1::-1], strict=True))
    x1 = int(min(max(np.ceil(box[2]), x0 + 1), shape[1]))
    y1 = int(min(max(np.ceil(box[3]), y0 + 1), shape[0]))
    return slice(y0, y1), slice(x0, x1)


def nearest(labels: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """A (rows, columns) map of labels at the size `shape`."""
    if labels.shape == shape[:2]:
        return labels
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(np.intp)
        for new, old in zip(shape, labels.shape, strict=False)
    )
    return np.asarray(labels.take(rows, 0).take(columns, 1))


def box_area(xyxy: Floats) -> Floats:
    """(n,) areas of (n, 4) boxes."""
    return np.asarray((xyxy[..., 2] - xyxy[..., 0]) * (xyxy[..., 3] - xyxy[..., 1]))


def box_intersection(first: Floats, second: Floats) -> Floats:
    """(n, m) areas shared by (n, 4) and (m, 4) boxes."""
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    return np.asarray(np.maximum(high - low, 0).prod(axis=-1))


def box_iou(first: Floats, second: Floats) -> Floats:
    """(n, m) intersection over union of (n, 4) and (m, 4) boxes."""
    shared = box_intersection(first, second)
    return np.asarray(shared / np.maximum(box_area(first)[:, None] + box_area(second) - shared, 1e-12))

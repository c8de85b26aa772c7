"""Moving values between grids that lie over the same photo."""

import numpy as np
from numpy.typing import ArrayLike

from sceneparse.scene.objects import Floats


def interpolation(count: int, cells: int, start: ArrayLike = 0.0, stop: ArrayLike | None = None) -> Floats:
    """(..., count, cells) weights that read `count` even samples of [start, stop] from a row of `cells`.

    Linear interpolation, widened to average where the samples are further apart than the cells.
    """
    low = np.asarray(start, dtype=np.float32)[..., None, None]
    step = (np.asarray(cells if stop is None else stop, dtype=np.float32)[..., None, None] - low) / count
    centres = (low + step * (np.arange(count, dtype=np.float32)[:, None] + 0.5)).clip(0.5, cells - 0.5)
    distance = np.abs(centres - np.arange(0.5, cells, dtype=np.float32)) / np.maximum(step, 1)
    weights = np.maximum(1 - distance, 0)
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def stretch(maps: Floats, shape: tuple[int, ...]) -> Floats:
    """(..., rows, columns) maps at the size `shape`."""
    return np.asarray(
        interpolation(shape[0], maps.shape[-2]) @ maps @ interpolation(shape[1], maps.shape[-1]).T
    )


def box_on_grid(xyxy: Floats, shape: tuple[int, ...], grid: tuple[int, ...]) -> Floats:
    """Boxes in a photo of `shape`, in the cells of a (rows, columns) `grid` over it."""
    return np.asarray(xyxy * np.tile([grid[1] / shape[1], grid[0] / shape[0]], 2))


def paste(square: Floats, box: Floats, place: tuple[slice, slice]) -> Floats:
    """What a map over `box` gives to the pixels of `place`, each scaled by its share in the box."""
    weights = []
    for pixels, low, high in zip(place, box[1::-1], box[:1:-1], strict=True):
        cells = len(square) / max(high - low, 1e-3)
        starts = np.arange(pixels.start, pixels.stop)
        inside = (np.minimum(starts + 1, high) - np.maximum(starts, low)).clip(0).astype(np.float32)
        reading = interpolation(
            len(starts), len(square), (pixels.start - low) * cells, (pixels.stop - low) * cells
        )
        weights.append(reading * inside[:, None])
    return np.asarray(weights[0] @ square @ weights[1].T)

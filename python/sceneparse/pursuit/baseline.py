"""Detection by the classifiers alone, with no scene model: the slides' "CNN detections"."""

import numpy as np

from sceneparse.pursuit.annocells import SIDES, WINDOWS, extent_of, in_photo
from sceneparse.pursuit.answers import Weights
from sceneparse.pursuit.reading import Refiner
from sceneparse.pursuit.world import World
from sceneparse.scene.objects import Objects, box_iou

_LEAST_SCORE = 0.02
_SUPPRESSED = 0.2
_ELEVATION = 0.55


def classifiers_alone(
    world: World, shape: tuple[int, ...], answers: Weights, refine: Refiner | None = None
) -> Objects:
    """Objects from the stacked answers for all the annocells of a photo of `shape`.

    Each window proposes a box at its centre for each category, of ScaleNet's size and the category's usual
    shape. CatNet's weight is its score, discounted where the object is too small for the window to locate it.
    Each proposal, best first, is averaged with those that it overlaps, and suppresses them.
    """
    edges, extent = np.array(world.annobits.scale_edges), extent_of(shape)
    ratios = np.sqrt(np.r_[edges[0] / 2, edges] * np.r_[edges, edges[-1] * 2])
    sizes = np.exp(answers.scales @ np.log(ratios)) * SIDES
    located = answers.scales @ np.minimum(ratios / ratios[-2], 1) ** 2 * in_photo(extent)
    centres = (WINDOWS[:, :2] + WINDOWS[:, 2:]) / 2
    boxes, labels, scores = [], [], []
    for index, category in enumerate(world.categories):
        weights = answers.categories[:, index] * located
        rows = np.argsort(-weights, kind="stable")[: (weights >= _LEAST_SCORE).sum()]
        usual = np.array(
            [category.diameter, category.diameter * np.sin(_ELEVATION) + category.height * np.cos(_ELEVATION)]
        )
        half = sizes[rows, None] * usual / usual.max() / 2
        proposed = np.hstack([centres[rows] - half, centres[rows] + half]).clip(0, extent * 2)
        if refine is not None:
            proposed = refine(proposed, np.full(len(rows), index))
        near, left = box_iou(proposed, proposed) > _SUPPRESSED, np.ones(len(rows), dtype=np.bool_)
        for row in np.flatnonzero(near.diagonal()):
            if left[row]:
                group = near[row] & left
                boxes.append(np.average(proposed[group], 0, weights[rows[group]] ** 2) * max(shape[:2]))
                labels.append(category.name)
                scores.append(weights[rows[row]])
                left &= ~group
    return Objects(boxes, labels, scores)

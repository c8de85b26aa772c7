"""How well masks and boxes agree with the truth."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sceneparse.scene.objects import Floats, Integers, Objects, Pixels, box_area, box_intersection, box_iou
from sceneparse.scene.truth import VOID

COCO_OVERLAPS = tuple(np.linspace(0.5, 0.95, 10).tolist())
HIT, MISS, IGNORED = 1, 0, -1


def overlap_counts(predicted: Pixels, true: Pixels, classes: int) -> Integers:
    """(3, classes) pixels that are right, predicted and true for each class. Add these up over photos."""
    pairs = np.bincount(true.ravel().astype(np.intp) * classes + predicted.ravel(), minlength=256 * classes)
    confusion = pairs.reshape(VOID + 1, classes)[:classes]
    return np.stack([confusion.diagonal(), confusion.sum(0), confusion.sum(1)])


def class_iou(counts: NDArray[Any]) -> Floats:
    """(..., classes) IoU from (..., 3, classes) `overlap_counts`; NaN for a class absent from the truth."""
    right, predicted, true = np.moveaxis(counts, -2, 0)
    return np.where(true > 0, right / np.maximum(predicted + true - right, 1e-9), np.nan)


def mean_iou(counts: NDArray[Any]) -> Floats:
    """The mean of `class_iou` over background and the classes present in the truth."""
    return np.asarray(np.nanmean(class_iou(counts), axis=-1))


def gain_interval(before: Integers, after: Integers, draws: int = 2000) -> tuple[float, float]:
    """The 95% paired bootstrap interval of the gain in mean IoU, from (photos, 3, classes) counts."""
    photos = len(before)
    times = np.random.default_rng(0).multinomial(photos, np.full(photos, 1 / photos), draws).astype(float)
    low, high = np.percentile(
        mean_iou(np.tensordot(times, after, 1)) - mean_iou(np.tensordot(times, before, 1)), [2.5, 97.5]
    )
    return float(low), float(high)


def match_objects(found: Objects, true: Objects, crowds: Objects, overlaps: Sequence[float]) -> Integers:
    """(overlaps, found) HIT, MISS or IGNORED, by COCO's rules.

    In order of score, each box takes the free true object of its class that it overlaps most. A box that gets
    none but lies within a crowd of its class is ignored.
    """
    iou = box_iou(found.xyxy, true.xyxy) * (found.labels[:, None] == true.labels)
    inside = box_intersection(found.xyxy, crowds.xyxy) / np.maximum(box_area(found.xyxy), 1e-12)[:, None]
    in_crowd = (inside * (found.labels[:, None] == crowds.labels)).max(1, initial=0)
    outcome = np.where(in_crowd >= np.array(overlaps)[:, None], IGNORED, MISS)
    order = np.argsort(-found.scores, kind="stable")
    for level, needed in enumerate(overlaps):
        free = np.ones(len(true))
        for row in order[iou[order].max(1, initial=0) >= needed]:
            best = np.argmax(iou[row] * free)
            if iou[row, best] * free[best] >= needed:
                outcome[level, row], free[best] = HIT, 0
    return outcome


def precision_recall(scores: Floats, outcome: Integers, total: int) -> tuple[Floats, Floats]:
    """Precision and recall after each box that is not ignored, in order of score, given `total` objects."""
    ranked = outcome[np.argsort(-scores, kind="stable")]
    hits = np.cumsum(ranked[ranked != IGNORED])
    return hits / np.arange(1, len(hits) + 1), hits / total


def average_precision(scores: Floats, outcome: Integers, total: int) -> float:
    """COCO's area under the precision-recall curve: the best precision at 101 levels of recall."""
    precision, recall = precision_recall(scores, outcome, total)
    best = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
    return float(best[np.searchsorted(recall, np.linspace(0, 1, 101))].mean())


class DetectionScores:
    """Collects photos' boxes, and gives their average precision at each of some overlaps."""

    def __init__(self, overlaps: Sequence[float] = COCO_OVERLAPS) -> None:
        self.overlaps = overlaps
        self._scores: dict[str, list[Floats]] = defaultdict(list)
        self._outcomes: dict[str, list[Integers]] = defaultdict(list)
        self._totals: dict[str, int] = defaultdict(int)

    def add(self, found: Objects, true: Objects, crowds: Objects) -> None:
        """Scores one photo."""
        outcome = match_objects(found, true, crowds, self.overlaps)
        for label in map(str, {*found.labels, *true.labels}):
            self._scores[label].append(found.scores[found.labels == label])
            self._outcomes[label].append(outcome[:, found.labels == label])
            self._totals[label] += int((true.labels == label).sum())

    def ranking(self, label: str) -> tuple[Floats, Integers, int]:
        """A class's (boxes,) scores, their (overlaps, boxes) outcomes, and its number of true objects."""
        return np.concatenate(self._scores[label]), np.hstack(self._outcomes[label]), self._totals[label]

    def by_class(self) -> dict[str, Floats]:
        """The (overlaps,) average precisions of each class that has a true object."""
        rankings = {label: self.ranking(label) for label, total in sorted(self._totals.items()) if total}
        return {
            label: np.array([average_precision(scores, outcome, total) for outcome in outcomes])
            for label, (scores, outcomes, total) in rankings.items()
        }

    def mean(self) -> Floats:
        """(overlaps,) average precision, averaged over classes; NaN with no true objects."""
        rows = list(self.by_class().values())
        return np.asarray(np.mean(rows, axis=0)) if rows else np.full(len(self.overlaps), np.nan)

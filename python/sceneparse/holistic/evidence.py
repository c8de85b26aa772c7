"""From what the frozen networks saw, through the trained heads, to `Evidence`."""

from dataclasses import dataclass

import numpy as np

from sceneparse.holistic.sight import Sight
from sceneparse.scene.evidence import Evidence, pooling
from sceneparse.scene.objects import Floats, Integers, Objects, window
from sceneparse.scene.resampling import box_on_grid, paste, stretch
from sceneparse.scene.vocabulary import Vocabulary
from sceneparse.vision.class_head import ClassHead
from sceneparse.vision.proposals import propose, score_crops
from sceneparse.vision.shape_head import ShapeHead

THRESHOLD = 0.05
"""A candidate above this score is always considered. One below it needs a caption to name its class."""

MAX_CANDIDATES = 150
_RESERVES = 3


@dataclass(frozen=True)
class Heads:
    """The trained heads.

    Attributes:
        shape_head: None if training had no use for one; a box's shape is then its class's scores.
        detectable: the indices of the classes that the model's detector knows.
    """

    vocabulary: Vocabulary
    class_head: ClassHead
    shape_head: ShapeHead | None
    detectable: tuple[int, ...]

    def evidence(self, sight: Sight) -> Evidence:
        """Scores the photo, and gives each candidate box a shape."""
        scores = self.class_head.scores(sight.features) if sight.scores is None else sight.scores
        boxes, classes, chances = self._detections(sight)
        sought = np.zeros(len(self.vocabulary), dtype=np.bool_)
        sought[[*classes, *(self.detectable if sight.detections is not None else ())]] = True
        blob_boxes, blob_classes, blob_chances = propose(scores, np.flatnonzero(~sought)[1:])
        detected = np.arange(len(classes) + len(blob_classes)) < len(classes)
        boxes = np.vstack([boxes, box_on_grid(blob_boxes, scores.shape, sight.shape)])
        classes, chances = np.append(classes, blob_classes), np.append(chances, blob_chances)

        shapes = score_crops(scores, box_on_grid(boxes, sight.shape, scores.shape), classes)
        shapes /= shapes.max((1, 2), keepdims=True, initial=1e-6)
        if self.shape_head and detected.any():
            cells = box_on_grid(boxes[detected], sight.shape, sight.features.shape)
            shapes[detected] = self.shape_head.shapes(sight.features, cells, classes[detected])

        segments = sight.regions.segments
        pixel_scores = stretch(scores.transpose(2, 0, 1), segments.shape).reshape(scores.shape[2], -1)
        return Evidence(
            sight.shape,
            scores,
            sight.regions,
            pooling(segments) @ pixel_scores.T,
            Objects(boxes, np.array(self.vocabulary.names)[classes], chances),
            classes,
            detected,
            sought,
            shapes,
            _coverage(segments, box_on_grid(boxes, sight.shape, segments.shape), shapes),
        )

    def _detections(self, sight: Sight) -> tuple[Floats, Integers, Floats]:
        """The detections of our classes that pass the threshold, and each class's next few in reserve."""
        found = sight.detections or Objects()
        indices = {label: self.vocabulary.find(label) or 0 for label in set(found.labels)}
        classes = np.array([indices[label] for label in found.labels], dtype=np.intp)
        boxes = found.xyxy.clip(0, sight.shape[::-1] * 2)
        usable = (classes > 0) & (boxes[:, 2:] > boxes[:, :2]).all(1)
        order = np.flatnonzero(usable)[np.argsort(-found.scores[usable], kind="stable")]
        kept = order[(found.scores[order] >= THRESHOLD) | (rank_in_class(classes[order]) < _RESERVES)]
        kept = kept[:MAX_CANDIDATES]
        return boxes[kept], classes[kept], found.scores[kept]


def rank_in_class(classes: Integers) -> Integers:
    """For each entry, how many earlier ones have its class."""
    order = np.argsort(classes, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return ranks


def _coverage(segments: Integers, boxes: Floats, shapes: Floats) -> Floats:
    sizes = np.bincount(segments.ravel())
    coverage = np.zeros((len(boxes), len(sizes)), dtype=np.float32)
    for row, (box, shape) in enumerate(zip(boxes, shapes, strict=True)):
        place = window(box, segments.shape)
        coverage[row] = np.bincount(segments[place].ravel(), paste(shape, box, place).ravel(), len(sizes))
    return np.asarray(coverage / sizes.astype(np.float32))

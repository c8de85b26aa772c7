"""What a photo's annotations say about the variables of its CRF."""

from dataclasses import dataclass

import numpy as np

from sceneparse.holistic.training.shapes import mask_blobs
from sceneparse.scene.evidence import Evidence
from sceneparse.scene.objects import Floats, Integers, Pixels, box_iou, nearest
from sceneparse.scene.scores import IGNORED, MISS, match_objects
from sceneparse.scene.truth import VOID, Truth


@dataclass(frozen=True, eq=False)
class Targets:
    """The true values, as far as they are known.

    Attributes:
        mask: the class mask at the size of the segment map.
        shares: (segments, classes) share of each segment that each class covers.
        boxes: (candidates,) HIT, MISS or IGNORED.
        overlaps: (candidates,) the best IoU with a true object of the class.
        presence: (classes,) HIT or MISS.
        scene: the index of the scene type, or -1.
    """

    mask: Pixels
    shares: Floats
    boxes: Integers
    overlaps: Floats
    presence: Integers
    scene: int


def targets_of(evidence: Evidence, mask: Pixels, truth: Truth, names: tuple[str, ...], scene: int) -> Targets:
    """Reads the targets off a class mask of any size, and the true objects if `truth` has them."""
    segments, found = evidence.regions.segments, evidence.candidates
    true = mask_blobs(mask, names) if truth.objects is None else truth.objects
    mask = nearest(mask, segments.shape)
    pairs = segments.astype(np.intp) * (VOID + 1) + mask
    table = np.bincount(pairs.ravel(), minlength=(VOID + 1) * len(evidence.segment_scores)).reshape(
        -1, VOID + 1
    )
    shares = (table[:, : len(names)] / table.sum(1, keepdims=True)).astype(np.float32)

    outcome = match_objects(found, true, truth.crowds, [0.5])[0]
    if truth.objects is None:
        # A mask does not part objects that touch, so a box on its class's pixels may be right after all.
        on_class = (evidence.coverage * shares.T[evidence.classes]).sum(1) > 0.3 * evidence.coverage.sum(1)
        outcome[(outcome == MISS) & on_class] = IGNORED
    overlaps = (box_iou(found.xyxy, true.xyxy) * (found.labels[:, None] == true.labels)).max(1, initial=0)
    presence = np.isin(names, [*true.labels, *truth.crowds.labels]).astype(np.intp)
    return Targets(mask, shares, outcome, overlaps, presence, scene)

"""What the classifiers are shown of a class, of a box, and of a pair of boxes."""

import numpy as np
from scipy.special import logit

from sceneparse.holistic.claims import Claims
from sceneparse.holistic.evidence import THRESHOLD, rank_in_class
from sceneparse.scene.evidence import Evidence
from sceneparse.scene.objects import Floats, Integers, box_area, box_intersection, box_iou

_PAIRED = 5


def log_odds(chances: Floats) -> Floats:
    """The logit, kept finite."""
    return np.asarray(logit(np.clip(chances, 1e-3, 1 - 1e-3)))


def choose_candidates(evidence: Evidence, cardinality: Floats, cap: int | None) -> Integers:
    """The boxes that pass the threshold, and for a mentioned class as many as its cardinality asks for.

    `cap` limits the boxes of a class; the paper's is 3.
    """
    order = np.argsort(-evidence.candidates.scores, kind="stable")
    classes = evidence.classes[order]
    rank = rank_in_class(classes)
    wanted = (evidence.candidates.scores[order] >= THRESHOLD) | (rank < np.ceil(cardinality)[classes])
    return order[wanted & (rank < (cap or len(order)))]


def _best_box(evidence: Evidence) -> Floats:
    """(classes,) the log-odds of each class's best candidate."""
    best = np.zeros(len(evidence.sought))
    np.maximum.at(best, evidence.classes, evidence.candidates.scores)
    return log_odds(best)


def presence_features(evidence: Evidence) -> Floats:
    """(classes, features) how strongly the class scores and the detector see each class."""
    peak = evidence.scores.max((0, 1))
    area = evidence.regions.areas @ evidence.segment_scores
    sure_area = evidence.regions.areas @ evidence.segment_scores**3
    columns = [_best_box(evidence) - 1, log_odds(peak), np.log(area + 1e-4), np.log(sure_area + 1e-5)]
    return np.stack([*columns, np.full(len(peak), evidence.blur)], 1)


def support_features(evidence: Evidence, seen: Floats, claims: Claims) -> Floats:
    """(classes, features) for whether a mentioned class is there, given the log-odds `seen` of any class.

    The last is the largest thing that the captions leave out, which is what a wrong word was meant for.
    """
    unsaid = (claims.silence * (seen > 0) * (evidence.regions.areas @ evidence.segment_scores)).max()
    ones, best = np.ones(len(seen)), evidence.sought * _best_box(evidence)
    return np.stack(
        [seen, ones, seen * evidence.blur, ~evidence.sought, best, ones * np.log1p(100 * unsaid)], 1
    )


def box_features(evidence: Evidence, boxes: Integers, claims: Claims) -> Floats:
    """(boxes, features) for boxes in order of score.

    The paper's three (score, cardinality, size), then whether the captions leave the class out, how well the
    class scores agree, and how far a better box of the class already covers this one.
    """
    found, classes, coverage = evidence.candidates[boxes], evidence.classes[boxes], evidence.coverage[boxes]
    agreement = (coverage * evidence.segment_scores.T[classes]).sum(1) / (coverage.sum(1) + 1e-6)
    earlier = np.tril(classes[:, None] == classes, -1)
    covered = (box_iou(found.xyxy, found.xyxy) * earlier * found.scores).max(1, initial=0)
    columns = [
        log_odds(found.scores),
        np.log1p(claims.cardinality[classes]),
        np.log(box_area(found.xyxy) / np.prod(evidence.shape) + 1e-4),
        claims.silence[classes],
        log_odds(agreement),
        covered,
        np.log1p(rank_in_class(classes)),
        evidence.detected[boxes],
        np.full(len(boxes), evidence.blur),
    ]
    return np.stack(columns, 1)


def related_pairs(evidence: Evidence, boxes: Integers, claims: Claims) -> dict[str, Integers]:
    """For each stated preposition, (pairs, 2) positions in `boxes` of the best subjects and objects."""
    labels, mentions = evidence.candidates.labels[boxes], claims.description.mentions
    triples = {
        (mentions[relation.subject].label, relation.preposition, mentions[relation.object].label)
        for relation in claims.description.relations
    }
    pairs: dict[str, list[tuple[int, int]]] = {}
    for subject, preposition, target in sorted(triples):
        firsts, seconds = (np.flatnonzero(labels == label)[:_PAIRED].tolist() for label in (subject, target))
        if both := [(first, second) for first in firsts for second in seconds if first != second]:
            pairs.setdefault(preposition, []).extend(both)
    return {preposition: np.array(both) for preposition, both in pairs.items()}


def pair_features(evidence: Evidence, pairs: Integers) -> Floats:
    """(pairs, features) for (pairs, 2) candidates: scores, gaps between sides, offsets and overlap."""
    xyxy = evidence.candidates.xyxy / (evidence.shape[::-1] * 2)
    first, second = xyxy[pairs[:, 0]], xyxy[pairs[:, 1]]
    scores = log_odds(evidence.candidates.scores[pairs])
    gaps = np.maximum(first[:, :2], second[:, :2]) - np.minimum(first[:, 2:], second[:, 2:])
    offsets = (first[:, :2] + first[:, 2:] - second[:, :2] - second[:, 2:]) / 2
    shared = box_intersection(xyxy, xyxy)[pairs[:, 0], pairs[:, 1]]
    overlaps = shared[:, None] / (box_area(xyxy)[pairs] + 1e-9)
    return np.hstack([scores.min(1, keepdims=True), scores.max(1, keepdims=True), gaps, offsets, overlaps])

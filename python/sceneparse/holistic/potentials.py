"""The potentials of the holistic CRF, each under its name in section 4 of Fidler et al. (2013).

Each is a function that adds factors to a photo's graph, declared with its weights. The same function builds
the graph for parsing and for learning. Those marked "beyond the paper" are ours.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from sceneparse.holistic.cues import Cues
from sceneparse.holistic.features import log_odds
from sceneparse.holistic.variables import Variables
from sceneparse.holistic.weights import Weigh, Weight
from sceneparse.scene.objects import Floats, box_iou

Adder = Callable[[Variables, Cues, Weigh], None]


@dataclass(frozen=True)
class Potential:
    """A kind of potential: the function that adds its factors, and the weights that they share."""

    add: Adder
    weights: dict[str, Weight]


POTENTIALS: dict[str, Potential] = {}

# Tables of a binary variable, and of a pair indexed [first is on][second is on].
_OFF, _ON = np.eye(2)
_FIRST_ALONE, _BOTH = np.outer(_ON, _OFF), np.outer(_ON, _ON)

_PLAIN = 3.5
"""The log-odds that a class reaches somewhere in a photo that plainly shows it."""
_FAMILIAR = 2e-3
"""The share of the training pixels at which the head half knows a class."""


def _potential(name: str, **weights: Weight) -> Callable[[Adder], Adder]:
    def register(add: Adder) -> Adder:
        POTENTIALS[name] = Potential(add, weights)
        return add

    return register


def _link(prior: float) -> Weight:
    """The weight of a link that draws two variables together."""
    return Weight(prior, pull=30, lowest=0)


def _sigma(margins: Floats) -> Floats:
    return np.asarray(expit(1.5 * margins))


def _when_on(values: Floats) -> Floats:
    return np.asarray(values[:, None] * _ON)


def log_scores(scores: Floats) -> Floats:
    """The logarithm of class scores, with a floor: a head is never as sure as it says."""
    return np.asarray(np.log(scores + 2e-3))


# 4.1 Segmentation


@_potential("segment unary", score=Weight(0.85, pull=10), bias=Weight(0, by_class=True, pull=10))
def segment_unary(v: Variables, cues: Cues, w: Weigh) -> None:
    """phi_s(x_i | I): the class scores, averaged in the segment."""
    scores = log_scores(cues.evidence.segment_scores[:, cues.labels])
    v.graph.add_unaries(v.segments, w("score", scores) + w("bias", 1.0 * (cues.labels > 0), cues.labels))


@_potential("super-segments", score=Weight(0.3), gamma=_link(0.1))
def super_segments(v: Variables, cues: Cues, w: Weigh) -> None:
    """phi_s(y_j | I), and the P^n link phi(x_i, y_j) = -gamma where the two differ."""
    regions = cues.evidence.regions
    scores = regions.parent_means(cues.evidence.segment_scores[:, cues.labels])
    v.graph.add_unaries(v.super_segments, w("score", log_scores(scores)))
    links = np.stack([v.segments, v.super_segments[regions.parents]], 1)
    v.graph.add_potts(links, w("gamma", np.ones(len(links))))


@_potential("neighbours", colour=_link(0.45), features=_link(0.05), both=_link(0.3))
def neighbours(v: Variables, cues: Cues, w: Weigh) -> None:
    """Beyond the paper: touching segments agree, unless an edge in colour or features parts them."""
    regions = cues.evidence.regions
    colour, features = np.exp(-regions.contrasts.T * [[1.5], [1.5]])
    strengths = w("colour", regions.lengths * colour) + w("features", regions.lengths * features)
    v.graph.add_potts(v.segments[regions.edges], strengths + w("both", regions.lengths * colour * features))


# 4.2 Class presence


@_potential("presence statistics", bias=Weight(0), frequency=Weight(0), seen=Weight(1), gate=Weight(0))
def presence_statistics(v: Variables, cues: Cues, w: Weigh) -> None:
    """phi(z_k): how often the class occurs. Beyond the paper: how well it is seen anywhere in this photo."""
    frequency = _when_on(log_odds(cues.statistics.frequency[1:]))
    v.graph.add_unaries(
        v.presence, w("bias", _ON) + w("frequency", frequency) + w("seen", _when_on(cues.seen[1:]))
    )
    unseen = np.logaddexp(0, -cues.seen[cues.labels]) * (cues.labels > 0)
    v.graph.add_unaries(v.segments, w("gate", -unseen))


@_potential("class-segment", eta=_link(0.5))
def class_segment(v: Variables, cues: Cues, w: Weigh) -> None:
    """phi(y_j, z_k) = -eta where y_j = k and z_k = 0. Pairs in which y_j = k has no support are left out."""
    scores = cues.evidence.regions.parent_means(cues.evidence.segment_scores[:, cues.labels[1:]])
    parent, label = np.nonzero(scores > 0.01)
    tables = np.broadcast_to(-_FIRST_ALONE, (len(parent), 2, 2))
    v.graph.add_label_switches(
        v.super_segments[parent], v.presence[cues.labels[1:][label] - 1], label + 1, w("eta", tables)
    )


@_potential(
    "presence from text",
    mentioned=Weight(2, by_class=True),
    cardinality=Weight(0.5, by_class=True),
    not_mentioned=Weight(1, by_class=True),
    denied=Weight(6),
)
def presence_from_text(v: Variables, cues: Cues, w: Weigh) -> None:
    """phi_ment(z_k | T), the mean cardinality where z_k = 1, and phi_notment, a bias where z_k = 0."""
    claims, classes = cues.claims, np.arange(1, len(cues.seen))[:, None]
    v.graph.add_unaries(
        v.presence,
        w("mentioned", _when_on(1.0 * claims.mentioned[1:]), classes)
        + w("cardinality", _when_on(claims.cardinality[1:].clip(max=3)), classes)
        + w("not_mentioned", claims.silence[1:, None] * _OFF, classes)
        + w("denied", claims.denied[1:, None] * _OFF),
    )


@_potential(
    "segments from text",
    mentioned=Weight(0),
    faint=Weight(0.45),
    surprise=Weight(0),
    supported=Weight(0),
    silence=Weight(0.8),
    omitted=Weight(0),
    trusted=Weight(0.7),
    denied=Weight(6),
)
def segments_from_text(v: Variables, cues: Cues, w: Weigh) -> None:
    """Beyond the paper: captions speak to every segment, for one z_k cannot outvote hundreds of them.

    A mention counts by how rare the class is, and by how far it falls short of being plainly seen. Silence
    counts by how seldom captions leave it out. It is heeded little where the class is plainly seen, or where
    the captions name what is not there.
    """
    claims, labels = cues.claims, cues.labels
    surprise = -np.sqrt(claims.share) * np.log(cues.statistics.frequency)
    omitted = (claims.silence * np.log(cues.statistics.omission))[labels]
    shortfall = _PLAIN - log_odds(cues.evidence.segment_scores.max(0))
    heeded = cues.trust**3 * _sigma(shortfall[labels] - 1)
    v.graph.add_unaries(
        v.segments,
        w("mentioned", 1.0 * claims.mentioned[labels])
        + w("faint", (claims.mentioned * (1 - cues.doubt) * shortfall)[labels])
        + w("surprise", surprise[labels])
        + w("supported", (surprise * (1 - cues.doubt))[labels])
        + w("silence", -heeded * claims.silence[labels])
        + w("omitted", omitted)
        + w("trusted", omitted * heeded)
        + w("denied", -1.0 * claims.denied[labels]),
    )


# 4.3 Object detection


@_potential("candidate score", bias=Weight(0), margin=Weight(1), sigma=Weight(0, by_class=True))
def candidate_score(v: Variables, cues: Cues, w: Weigh) -> None:
    """phi_BBox(b_l | I, T) = sigma(r_l), for the rescored r_l. Sigma saturates, so r_l itself is added."""
    sigma = w("sigma", _when_on(_sigma(cues.box_margins)), cues.box_classes[:, None])
    v.graph.add_unaries(v.boxes, w("bias", _ON) + w("margin", _when_on(cues.box_margins)) + sigma)


@_potential("class-detection", alpha=Weight(3), explained=Weight(1))
def class_detection(v: Variables, cues: Cues, w: Weigh) -> None:
    """phi_BClass(b_l, z_k) = -alpha where a box is on and its class is absent.

    z_k's own evidence has already seen these boxes, so what they tell it by the link is taken back.
    """
    told = np.bincount(cues.box_classes, np.logaddexp(0, cues.box_margins).clip(max=3), len(cues.seen))
    v.graph.add_unaries(v.presence, w("explained", _when_on(-1.0 * told[1:])))
    tables = np.broadcast_to(-_FIRST_ALONE, (len(v.boxes), 2, 2))
    v.graph.add_tables(np.stack([v.boxes, v.presence[cues.box_classes - 1]], 1), w("alpha", tables))


@_potential("box overlap", same_class=Weight(2), other_class=Weight(2))
def box_overlap(v: Variables, cues: Cues, w: Weigh) -> None:
    """Beyond the paper: two boxes in one place are seldom two objects."""
    xyxy, classes = cues.evidence.candidates.xyxy[cues.boxes], cues.box_classes
    same = classes[:, None] == classes
    excess = np.triu(box_iou(xyxy, xyxy) - np.where(same, 0.4, 0.7), 1)
    pairs = np.argwhere(excess > 0)
    alike, tables = same[*pairs.T][:, None, None], -excess[*pairs.T][:, None, None] * _BOTH
    v.graph.add_tables(
        v.boxes[pairs], w("same_class", tables * alike / 0.6) + w("other_class", tables * ~alike / 0.3)
    )


def box_support(cues: Cues, chances: Floats) -> Floats:
    """(segments, labels) how far a detector's box of each class covers each segment, if right by `chances`.

    A blob of the class scores would only repeat them.
    """
    support = np.zeros((len(cues.labels), len(cues.evidence.segment_scores)))
    np.maximum.at(
        support,
        np.searchsorted(cues.labels, cues.box_classes),
        (chances * cues.evidence.detected[cues.boxes])[:, None] * cues.evidence.coverage[cues.boxes],
    )
    return support.T


@_potential(
    "shape prior",
    joint=Weight(0.2, by_class=True, pull=1000),
    size=Weight(0.4, pull=1000),
    inside=Weight(1, by_class=True),
    outside=Weight(0.2, by_class=True),
    overrule=Weight(0),
    unfamiliar=Weight(2, pull=30),
)
def shape_prior(v: Variables, cues: Cues, w: Weigh) -> None:
    """phi_sh(x_i, b_l | I): a box that is on draws the segments under its shape to its class.

    Segments do not err independently, so a large box's links are weakened to sum to no more than a few
    segments' worth. The rest of its pull acts one way, from the rescored box to its segments. A sure box
    overrules the class scores, the more so for a class of which the head has seen little.
    """
    coverage = cues.evidence.coverage[cues.boxes]
    strength = np.where(coverage > 0.3, coverage, 0)
    strength /= np.sqrt(np.maximum(strength.sum(1, keepdims=True), 1))
    box, segment = np.nonzero(strength)
    classes = cues.box_classes[box]
    joint = w("joint", strength[box, segment, None, None] * _BOTH, classes[:, None, None])
    v.graph.add_label_switches(v.segments[segment], v.boxes[box], v.label_of[classes], joint)
    v.graph.add_unaries(v.boxes, w("size", _when_on(-0.3 * strength.sum(1))))

    support = box_support(cues, expit(cues.box_margins))
    outside = np.log(support + 0.03) * cues.evidence.sought[cues.labels]
    dissent = -(support**2) * log_scores(cues.evidence.segment_scores[:, cues.labels])
    v.graph.add_unaries(
        v.segments,
        w("inside", support, cues.labels)
        + w("outside", outside, cues.labels)
        + w("overrule", dissent)
        + w("unfamiliar", dissent / (1 + cues.statistics.area[cues.labels] / _FAMILIAR)),
    )


@_potential("cardinality", zeta_1=Weight(1), zeta_2=Weight(0.5), too_few=Weight(0.5), too_many=Weight(0.1))
def cardinality(v: Variables, cues: Cues, w: Weigh) -> None:
    """phi_card-1 and phi_card-2: no box on where the text has one, and one box on where it has two.

    The mean cardinality is rounded. Beyond the paper: each box short of, or over, a stated number.
    """
    for index in np.intersect1d(np.flatnonzero(cues.claims.mentioned), cues.box_classes):
        boxes = v.boxes[cues.box_classes == index]
        count, mean, stated = (
            np.arange(len(boxes) + 1.0),
            cues.claims.cardinality[index],
            cues.claims.stated[index],
        )
        v.graph.add_cardinality(
            boxes,
            w("zeta_1", -1.0 * (count == 0) * (mean >= 0.5))
            + w("zeta_2", -1.0 * (count == 1) * (mean >= 1.5))
            + w("too_few", (count - stated).clip(max=0))
            + w("too_many", (stated - count).clip(-3, 0) * (stated > 0)),
        )


@_potential("prepositions", related=Weight(0), margin=Weight(0.1))
def prepositions(v: Variables, cues: Cues, w: Weigh) -> None:
    """phi_prep(b_l | T): the box's best score, as subject or object, under a stated relation."""
    related = np.isfinite(cues.relation_margins)
    margins = _when_on(cues.relation_margins[related])
    v.graph.add_unaries(v.boxes[related], w("related", _ON) + w("margin", margins))


# 4.4 Scene


@_potential("scene from text", sigma=Weight(5))
def scene_from_text(v: Variables, cues: Cues, w: Weigh) -> None:
    """phi_Scene(s = u | T) = sigma(t_u)."""
    if len(v.scene) and cues.scene_margins is not None:
        v.graph.add_unaries(v.scene, w("sigma", _sigma(cues.scene_margins)[None]))


@_potential("scene-class", frequency=Weight(1), occurrence=Weight(2), tau=Weight(1))
def scene_class(v: Variables, cues: Cues, w: Weigh) -> None:
    """phi_SC(s, z_k) where z_k = 1: how often the class occurs in that type, or -tau if never."""
    if len(v.scene):
        types = cues.scene_types
        v.graph.add_unaries(v.scene, w("frequency", np.log(types.frequency)[None]))
        occurrence = types.occurrence.T[1:, :, None]
        tables = w("occurrence", occurrence * _ON) + w("tau", (occurrence == 0) * -_ON)
        v.graph.add_tables(np.stack(np.broadcast_arrays(v.scene, v.presence), 1), tables)


WEIGHTS = {
    f"{name}: {key}": weight for name, kind in POTENTIALS.items() for key, weight in kind.weights.items()
}

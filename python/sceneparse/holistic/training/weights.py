"""Learning the CRF's weights by the primal-dual method with the holistic loss, and then the painter's."""

from collections.abc import Mapping, Sequence

import numpy as np

from sceneparse._progress import counter, progress
from sceneparse.graph import Example, FactorGraph, fit
from sceneparse.holistic import crf
from sceneparse.holistic.cues import Cues
from sceneparse.holistic.painting import PAINTING, PAINTING_WEIGHTS, pixel_logits, pixel_terms
from sceneparse.holistic.potentials import WEIGHTS
from sceneparse.holistic.training.classifiers import Case
from sceneparse.holistic.training.targets import Targets
from sceneparse.holistic.training.workers import Workers
from sceneparse.holistic.weights import Layout
from sceneparse.scene.objects import Floats, Integers
from sceneparse.scene.scores import IGNORED
from sceneparse.scene.truth import VOID

# The pull to the prior on shared weights, on their changes for blur, and on their changes for a class.
_L2 = np.array([3.0, 10.0, 50.0])
# A margin makes beliefs overconfident, so the loss counts for little beside the likelihood.
_LOSS = 0.1
_PIXELS_A_PHOTO, _PIXEL_L2 = 300, 600
_SEGMENTS_A_PHOTO = 16
_OBJECT_FAVOUR, _RARITY = 1.2, 0.25


def _majority(shares: Floats, labels: Integers) -> Integers:
    """The position in `labels` of each region's main class; -1 where it is mostly void or has no label."""
    own = shares[:, labels]
    return np.where((own.max(1) >= shares.max(1)) & (shares.sum(1) > 0.4), own.argmax(1), -1)


def _favour(cues: Cues) -> Floats:
    """(labels,) how much more often than background each label is sampled. Mean IoU rewards this leaning."""
    return np.where(cues.labels > 0, _OBJECT_FAVOUR * cues.statistics.frequency[cues.labels] ** -_RARITY, 1)


def _sample(truth: Integers, cues: Cues, random: np.random.Generator) -> Integers:
    """A few of the segments whose label is known, by area, with objects favoured over the background.

    Given all its true neighbours a segment is easy to label, so a fully labelled photo teaches strong links
    between segments, which then spread the head's errors. Summing out most segments teaches good marginals.
    """
    known = np.flatnonzero(truth >= 0)
    priority = cues.evidence.regions.areas[known] * _favour(cues)[truth[known]]
    return known[random.random(len(known)) < priority * _SEGMENTS_A_PHOTO]


def example(cues: Cues, targets: Targets, layout: Layout, random: np.random.Generator) -> Example:
    """A photo's CRF with its true labels and the holistic loss. What is not annotated is summed out.

    The loss is a sum: wrong pixels for segments, IoU for boxes, and 0-1 for presence and scene type.
    """
    v = crf.build(cues, layout.weigher)
    labels = np.full(v.graph.num_variables, -1)
    labels[v.presence], labels[v.boxes] = targets.presence[1:], targets.boxes[cues.boxes]
    labels[v.scene] = targets.scene
    overlaps, judged = targets.overlaps[cues.boxes], targets.boxes[cues.boxes] != IGNORED
    losses = [
        (v.presence, 1 - np.eye(2)[targets.presence[1:]]),
        (
            v.boxes[judged],
            np.stack([overlaps, 1 - overlaps], 1)[judged] * (1 - np.eye(2)[labels[v.boxes[judged]]]),
        ),
    ]
    if targets.scene >= 0:
        losses.append((v.scene, 1 - np.eye(len(cues.scene_types.names))[[targets.scene]]))
    truth = _majority(targets.shares, cues.labels)
    known = _sample(truth, cues, random)
    labels[v.segments[known]] = truth[known]
    shares = targets.shares[known][:, cues.labels]
    losses.append((v.segments[known], shares.max(1, keepdims=True) - shares))
    return Example(v.graph, labels, [(variables, _LOSS * costs) for variables, costs in losses])


def learn_crf(
    cases: Sequence[Case], cues: Sequence[Cues], classes: int, workers: Workers | None = None
) -> dict[str, Floats]:
    """The weights of the potentials."""
    layout = Layout(WEIGHTS, classes)
    # Each example has its own random stream, so it is the same wherever it is built.
    items = [(cues[i], case.targets, layout, np.random.default_rng(i)) for i, case in enumerate(cases)]
    examples = (workers or Workers()).objective(lambda item: example(*item), items, crf.COUNTING)
    with counter("learning weights") as tick:
        result = fit(
            examples,
            layout.prior,
            l2=_L2[layout.slots] * layout.pull,
            prior=layout.prior,
            lower_bounds=layout.lowest,
            max_iterations=40,
            tolerance=1e-4,
            callback=lambda _: tick(),
        )
    return layout.named(result.weights)


def learn_painting(
    cases: Sequence[Case], cues: Sequence[Cues], weights: Mapping[str, Floats], classes: int
) -> dict[str, Floats]:
    """The painter's weights: a logistic regression on a sample of each masked photo's pixels."""
    layout, random, examples = Layout(PAINTING_WEIGHTS, classes), np.random.default_rng(0), []
    for case, cue in progress(zip(cases, cues, strict=True), "learning boundaries", len(cases)):
        if case.guessed:
            continue
        position = np.full(VOID + 1, -1)
        position[cue.labels] = np.arange(len(cue.labels))
        pixels = random.integers(case.targets.mask.size, size=4 * _PIXELS_A_PHOTO)
        truth = position[case.targets.mask.ravel()[pixels]]
        kept = 4 * random.random(len(pixels)) < _favour(cue)[truth]
        pixels, truth = pixels[kept], truth[kept]
        terms = pixel_terms(cue, crf.infer(cue, weights))
        sampled = {name: maps[:, *np.unravel_index(pixels, maps.shape[1:])].T for name, maps in terms.items()}
        graph = FactorGraph()
        graph.add_unaries(
            graph.add_variables(len(pixels), len(cue.labels)),
            pixel_logits(sampled, layout.weigher(PAINTING, cue.evidence.blur)),
        )
        examples.append(Example(graph, truth))
    if not examples:
        return layout.named(layout.prior)
    return layout.named(fit(examples, layout.prior, l2=_PIXEL_L2, prior=layout.prior, tolerance=1e-4).weights)


def learn_weights(
    cases: Sequence[Case], cues: Sequence[Cues], classes: int, workers: Workers | None = None
) -> dict[str, Floats]:
    """The CRF's weights and the painter's."""
    weights = learn_crf(cases, cues, classes, workers)
    return weights | learn_painting(cases, cues, weights, classes)

"""Scoring a model on a data set, under several conditions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from sceneparse._progress import progress
from sceneparse.data.cache import fingerprint
from sceneparse.data.images import image_shape, read_image, thumbnail
from sceneparse.data.sample import Sample
from sceneparse.holistic.assembly import paint, scored_objects
from sceneparse.holistic.crf import infer
from sceneparse.holistic.painting import Guide, pixel_chances
from sceneparse.holistic.parser import Parser
from sceneparse.holistic.sight import Sight
from sceneparse.report.conditions import Condition
from sceneparse.scene.description import Description
from sceneparse.scene.evidence import Evidence
from sceneparse.scene.objects import Integers, Objects, Pixels, nearest
from sceneparse.scene.resampling import stretch
from sceneparse.scene.scores import DetectionScores, overlap_counts
from sceneparse.scene.truth import Truth
from sceneparse.vision.threads import serial_blas, side_by_side

DETECTOR = "detector alone"


@dataclass(frozen=True, eq=False)
class Trial:
    """An annotated photo that the networks have seen."""

    sample: Sample
    image: Pixels
    truth: Truth
    description: Description
    sight: Sight
    evidence: Evidence


def trials(parser: Parser, samples: Sequence[Sample], side: int | None = None) -> Iterator[Trial]:
    """The annotated samples, reduced to `side` pixels if that is given. Network outputs are cached."""
    annotated = [sample for sample in samples if sample.has_mask or sample.has_boxes]

    def look(sample: Sample) -> tuple[Pixels, Sight]:
        image = read_image(sample.image)
        image = thumbnail(image, side) if side else image
        return image, parser.networks.recall(fingerprint(image), image.shape, image.view, detect=True)

    # All the networks' work comes first, so that it does not take the cores from whoever reads the trials.
    looks = side_by_side(lambda sample: look(sample)[1].shape, annotated)
    list(progress(looks, "running the networks", len(annotated)))
    for sample in progress(annotated, "evaluating"):
        (image, sight), truth = look(sample), sample.truth()
        if side:
            truth = truth.resized(sight.shape, image_shape(sample.image))
        yield Trial(
            sample, image, truth, parser.read(sample.captions), sight, parser.model.heads.evidence(sight)
        )


@dataclass
class Evaluation:
    """The raw scores of each condition.

    Attributes:
        pixels: each masked photo's `overlap_counts`.
        boxes: with the detector's own under DETECTOR.
        scene_types: whether the scene type was right, for each photo that has one.
    """

    classes: tuple[str, ...]
    photos: int = 0
    captioned: int = 0
    pixels: dict[str, list[Integers]] = field(default_factory=lambda: defaultdict(list))
    boxes: dict[str, DetectionScores] = field(default_factory=lambda: defaultdict(DetectionScores))
    scene_types: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))


@serial_blas
def evaluate(
    parser: Parser, samples: Sequence[Sample], conditions: Mapping[str, Condition], side: int | None = None
) -> Evaluation:
    """Parses each annotated sample under each condition, and scores the results."""
    names = parser.vocabulary.names
    result = Evaluation(names)
    for trial in trials(parser, samples, side):
        truth, counts = trial.truth, trial.truth.counts(names)
        assert counts is not None
        result.photos += 1
        result.captioned += bool(trial.sample.captions)
        guide, known = Guide(trial.image, trial.evidence.regions.segments.shape), {}
        for name, condition in conditions.items():
            told = condition.told(trial.description, counts, names)
            key = (told, condition.off, condition.crf, condition.drop)
            if key not in known:
                known[key] = _parse(parser, trial, guide, told, condition)
            mask, objects, scene_type = known[key]
            if truth.mask is not None:
                result.pixels[name].append(
                    overlap_counts(nearest(mask, truth.mask.shape), truth.mask, len(names))
                )
            if truth.objects is not None and objects is not None:
                result.boxes[name].add(objects, truth.objects, truth.crowds)
            if trial.sample.scene_type and scene_type:
                result.scene_types[name].append(scene_type == trial.sample.scene_type)
        if truth.objects is not None and (found := parser.networks.own_detections(trial.image)) is not None:
            labels = [names[parser.vocabulary.find(label) or 0] for label in found.labels]
            result.boxes[DETECTOR].add(Objects(found.xyxy, labels, found.scores), truth.objects, truth.crowds)
    if not result.photos:
        raise ValueError("nothing to score: no photo has a mask or boxes")
    return result


def _parse(
    parser: Parser, trial: Trial, guide: Guide, told: Description, condition: Condition
) -> tuple[Pixels, Objects | None, str | None]:
    allowed = np.ones(len(parser.vocabulary), dtype=np.bool_)
    if condition.drop and trial.description.captions:
        allowed[1:] = trial.description.counts(parser.vocabulary).sum(0)[1:] > 0
    if not condition.crf:
        scores = trial.evidence.scores * allowed
        labels = np.flatnonzero(scores.max((0, 1)) >= scores.max(2).min())
        best = stretch(scores.transpose(2, 0, 1)[labels], guide.shape).argmax(0)
        return labels.astype(np.uint8)[best], None, None

    weights, off = parser.model.weights, condition.off
    cues = parser.cues(trial.evidence, told, off)
    beliefs = infer(cues, weights, off)
    objects = None if "candidate score" in off else scored_objects(cues, beliefs, parser.vocabulary.names)[0]
    if condition.drop and objects is not None:
        chances = (pixel_chances(cues, beliefs, weights) + 1e-30) * allowed[cues.labels, None, None]
        mask = cues.labels.astype(np.uint8)[guide.likeliest(chances / chances.sum(0))]
        return mask, objects[np.isin(objects.labels, np.array(parser.vocabulary.names)[allowed])], None
    types = cues.scene_types.names
    return (
        paint(cues, beliefs, guide, weights, off),
        objects,
        types[beliefs.scene.argmax()] if types else None,
    )

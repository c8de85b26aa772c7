"""A photo's CRF, given what a person has said about its classes and regions."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from sceneparse.holistic import crf
from sceneparse.holistic.cues import Cues
from sceneparse.holistic.errors import Errors
from sceneparse.holistic.features import log_odds
from sceneparse.holistic.variables import Variables
from sceneparse.holistic.weights import applying
from sceneparse.scene.evidence import segment_cosines
from sceneparse.scene.objects import Flags, Floats, Integers

# Log-odds: of what is stated, and the most by which a class is lifted to find it once it is said to be there.
_CERTAIN, _MOST_LIFT = 7.0, 4.0
_SAME = 0.5
"""The IoU from which a box and a region are one object."""
_GAIN = 0.8
"""Neighbours that move together draw each other further, so a unary is less than the change that it makes."""


class Statement(NamedTuple):
    """A class is present or not, with at least `number` of its boxes right, or exactly so many."""

    present: bool
    number: int
    exact: bool


class Posterior:
    """The beliefs, which each answer updates from the last messages.

    Attributes:
        cues: the photo's, with the statements taken as true.
        statements: what is known of each class, by index.
    """

    def __init__(
        self,
        cues: Callable[[Integers], Cues],
        features: Floats,
        weights: Mapping[str, Floats],
        classes: int,
        off: Collection[str] = (),
    ) -> None:
        """`cues` takes the (classes,) least number of boxes that each class must be given."""
        self._cues_for, self._features, self._weights, self._off = cues, features, weights, off
        self._errors: dict[int, Errors] = {}
        self._box_answers: dict[int, bool] = {}
        self.statements: dict[int, Statement] = {}
        self.cues = cues(np.zeros(classes, dtype=np.intp))
        self.beliefs = self._untold = crf.infer(self.cues, weights, off)

    def odds(self, index: int) -> Floats:
        """(segments,) the log-odds of a class."""
        if index not in self.cues.labels:
            return log_odds(self.cues.evidence.segment_scores[:, index])
        chances = self.beliefs.segments[:, self.cues.labels == index].ravel()
        return np.asarray(logit(chances.clip(1e-5, 1 - 1e-5)), dtype=np.float32)

    def errors(self, index: int) -> Errors:
        """How far those may be from the truth."""
        if index not in self._errors:
            evidence = self.cues.evidence
            boxes = evidence.coverage[(evidence.classes == index) & evidence.detected]
            self._errors[index] = Errors.untold(self._cosines, boxes)
        return self._errors[index]

    def tell_count(self, index: int, count: int, *, exact: bool) -> None:
        """A class has `count` objects, or at least so many."""
        known = self.statements.get(index)
        if exact or not known or not 0 < count <= known.number:
            self.statements[index] = Statement(count > 0, count, exact or not count)
        self._update()

    def tell_region(self, index: int, region: Flags, answer: bool) -> None:
        """Most of a region, on the grid of the segments, is of a class or is not."""
        if answer and not ((known := self.statements.get(index)) and known.present):
            self.statements[index] = Statement(True, 0, False)
            self._update()
        evidence, areas = self.cues.evidence, self.cues.evidence.regions.areas
        inside = np.bincount(evidence.regions.segments[region], minlength=len(areas)) / region.size
        if inside.any():
            weights = (inside / inside.sum()).astype(np.float32)
            self._errors[index] = self.errors(index).told(weights, self.odds(index), answer)
            shared = evidence.coverage @ inside
            matching = shared > _SAME * (evidence.coverage @ areas + inside.sum() - shared)
            self._box_answers |= dict.fromkeys(np.flatnonzero(matching & (evidence.classes == index)), answer)
        self._update()

    @cached_property
    def _cosines(self) -> Floats:
        return segment_cosines(self.cues.evidence.regions.segments, self._features)

    def _update(self) -> None:
        least = np.zeros(len(self.cues.seen), dtype=np.intp)
        least[list(self.statements)] = [
            max(known.number, known.present) for known in self.statements.values()
        ]
        cues = self._cues_for(least)
        if np.array_equal(cues.labels, self.cues.labels) and np.array_equal(cues.boxes, self.cues.boxes):
            warm = self.beliefs
        else:
            warm = self._untold = crf.infer(cues, self._weights, self._off)
        shifts = np.zeros_like(cues.evidence.segment_scores)
        for index, errors in self._errors.items():
            shifts[:, index] = _GAIN * errors.mean
        box_shifts = self._box_shifts(cues, shifts)
        self.cues = self._stated(cues, log_odds(self._untold.boxes) + box_shifts)

        v = crf.build(self.cues, applying(self._weights), self._off)
        v.graph.add_unaries(v.segments, shifts[:, cues.labels])
        stated = np.sign(self.cues.box_margins - cues.box_margins)
        v.graph.add_unaries(v.boxes, np.outer(np.where(stated, _CERTAIN * stated, box_shifts), [0, 1]))
        self._add_presence(v)
        self.beliefs = crf.solve(v, warm)

    def _box_shifts(self, cues: Cues, shifts: Floats) -> Floats:
        """A box moves with its segments. One that fits an answered region takes the answer as its own."""
        coverage = cues.evidence.coverage[cues.boxes]
        moves = (coverage * shifts.T[cues.box_classes]).sum(1) / (coverage.sum(1) + 1e-6)
        for row, box in enumerate(cues.boxes):
            if box in self._box_answers:
                moves[row] = max(moves[row], _MOST_LIFT) if self._box_answers[box] else -2 * _CERTAIN
        return np.asarray(moves)

    def _stated(self, cues: Cues, box_odds: Floats) -> Cues:
        """The cues, given the statements: so many of the likeliest boxes are right and, if exact, no more."""
        margins, seen, doubt = cues.box_margins.copy(), cues.seen.copy(), cues.doubt.copy()
        silence, numbers = cues.claims.silence.copy(), cues.numbers.copy()
        for index, (present, count, exact) in self.statements.items():
            rows = np.flatnonzero(cues.box_classes == index)
            rows = rows[np.argsort(-box_odds[rows], kind="stable")]
            margins[rows[:count]] = np.maximum(margins[rows[:count]] + 1, _CERTAIN / 2)
            if exact:
                margins[rows[count:]] = np.minimum(margins[rows[count:]] - 1, -_CERTAIN / 2)
            seen[index], doubt[index], silence[index] = _CERTAIN if present else -_CERTAIN, not present, 0
            numbers[index] = count if exact else max(count, numbers[index])
        claims = replace(cues.claims, silence=silence, denied=cues.claims.denied & (seen < _CERTAIN))
        return replace(cues, claims=claims, box_margins=margins, seen=seen, doubt=doubt, numbers=numbers)

    def _add_presence(self, v: Variables) -> None:
        cues = self.cues
        lifts = np.zeros(len(cues.seen))
        for index, (present, count, _) in self.statements.items():
            v.graph.add_unaries(v.presence[[index - 1]], [-np.inf, 0] if present else [0, -np.inf])
            if not present:
                lifts[index] = -np.inf
                v.graph.add_unaries(v.boxes[cues.box_classes == index], [0, -np.inf])
            elif count and not cues.claims.mentioned[index]:  # A mention has lifted it already.
                peak = log_odds(cues.evidence.segment_scores[:, index].max())
                lifts[index] = np.clip(1 - peak, 0, 1 if cues.evidence.sought[index] else _MOST_LIFT)
        v.graph.add_unaries(np.append(v.segments, v.super_segments), lifts[cues.labels])

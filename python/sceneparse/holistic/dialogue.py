"""Asking about a photo, and taking answers and corrections, without running the networks again."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np
from PIL import Image
from scipy.special import logit

from sceneparse.graph.questions import most_informative
from sceneparse.holistic import crf
from sceneparse.holistic.assembly import assemble, paint
from sceneparse.holistic.cues import Cues
from sceneparse.holistic.model import Model
from sceneparse.holistic.painting import Guide
from sceneparse.holistic.questions import Question, open_questions
from sceneparse.holistic.variables import Variables
from sceneparse.holistic.weights import applying
from sceneparse.scene import drawing
from sceneparse.scene.description import Description
from sceneparse.scene.objects import Flags, Integers, Pixels, nearest
from sceneparse.scene.scene import Scene

# Log-odds. A region is only mostly one class, so its answer sways its segments rather than fixing them.
_CERTAIN, _ANSWER = 7.0, 2.0

_LEAST_WORTH = 5e-3
_SAME_REGION = 0.6


class Dialogue:
    """A scene that improves as it is told more. Make one with `Parser.dialogue`.

    Unlike a caption, which may be wrong, an answer is believed. A later one overrules an earlier one.

    Attributes:
        scene: the scene, given everything so far.
    """

    def __init__(
        self,
        photo: Pixels,
        model: Model,
        cues: Callable[[Integers], Cues],
        read: Callable[[str], Description],
        off: Collection[str] = (),
    ) -> None:
        """`cues` takes the (classes,) least number of boxes that each class must be given."""
        self._photo, self._model, self._cues_for, self._read, self._off = photo, model, cues, read, off
        self._names = model.vocabulary.names
        self._counts: dict[int, tuple[int, bool]] = {}
        self._regions: list[tuple[Question, bool]] = []
        self._asked: set[Question] = set()
        self._cues = cues(np.zeros(len(self._names), dtype=np.intp))
        self._guide = Guide(photo, self._cues.evidence.regions.segments.shape)
        self._beliefs = self._untold = crf.infer(self._cues, model.weights, off)
        self.scene = self._show(self._cues)

    def questions(self) -> list[Question]:
        """The open questions that have not been answered or skipped."""
        return [
            question
            for question in open_questions(self._cues, self._beliefs, self._names)
            if question not in self._asked and not self._settled(question)
        ]

    def ask(self) -> Question | None:
        """The question whose answer is expected to remove most uncertainty; None if none is worth asking."""
        questions = self.questions()
        best = most_informative([question.worth for question in questions], least=_LEAST_WORTH)
        return questions[best[0]] if best else None

    def tell(self, question: Question, answer: bool | int | None) -> Scene:
        """Takes the answer to a question, or None to skip it, and returns the updated scene."""
        if not (index := self._model.vocabulary.find(question.label)):
            raise ValueError(f"unknown class {question.label!r}")
        if answer is not None:
            counted = question.kind == "count"
            if (
                not isinstance(answer, int | np.integer | np.bool_)
                or answer < 0
                or (answer > 1 and not counted)
            ):
                raise ValueError(
                    f"{question.text!r} takes {'a number' if counted else 'True or False'}, not {answer!r}"
                )
            if question.kind == "region":
                self._regions.append((question, bool(answer)))
            if question.kind != "region" or answer:
                self._state(index, int(answer), exact=counted)
        self._asked.add(question)
        return self._update()

    def correct(self, sentence: str) -> Scene:
        """Takes a sentence such as "there is no dog" or "there are three sheep". Returns the new scene."""
        description, vocabulary = self._read(sentence), self._model.vocabulary
        if not description.mentions:
            raise ValueError(f"{sentence!r} names none of the model's classes")
        counts, stated = description.counts(vocabulary)[0], {}
        for mention in description.mentions:
            index = self._names.index(mention.label)
            if mention.negated and mention.position:
                raise ValueError(f"cannot remove one {mention.label} by its place; say how many there are")
            stated[index] = (int(counts[index]), mention.exact)
        for index, (count, exact) in stated.items():
            self._state(index, count, exact=exact)
        return self._update()

    def region(self, question: Question) -> Flags:
        """(height, width) the pixels that a region question is about."""
        segments = self._cues.evidence.regions.segments
        return nearest(np.isin(segments, question.segments), self._photo.shape)

    def picture(self, question: Question) -> Image.Image:
        """The photo above the question, with the region marked if it has one."""
        picture, _ = drawing.canvas(self._photo)
        drawing.draw_mask(picture, self.region(question).astype(np.uint8), [(0, 0, 0), (255, 220, 0)])
        return drawing.add_captions(picture, Description((question.text,)), {})

    def _state(self, index: int, count: int, *, exact: bool) -> None:
        """Notes that a class has `count` objects, or at least so many if that is news."""
        if exact or not 0 < count <= self._counts.get(index, (0, False))[0]:
            self._counts[index] = (count, exact or not count)

    def _settled(self, question: Question) -> bool:
        index = self._names.index(question.label)
        if question.kind != "region":
            return index in self._counts and (question.kind == "presence" or self._counts[index][1])
        segments = set(question.segments)
        return any(
            len(segments.intersection(old.segments)) > _SAME_REGION * len(segments.union(old.segments))
            for old, answer in self._regions
            if answer or old.label == question.label
        )

    def _update(self) -> Scene:
        least = np.zeros(len(self._names), dtype=np.intp)
        least[list(self._counts)] = [count for count, _ in self._counts.values()]
        cues = self._cues_for(least)
        if np.array_equal(cues.labels, self._cues.labels) and np.array_equal(cues.boxes, self._cues.boxes):
            warm = self._beliefs
        else:
            warm = self._untold = crf.infer(cues, self._model.weights, self._off)
        self._cues = cues
        told = _with_counts(cues, self._untold, self._counts)
        variables = crf.build(told, applying(self._model.weights), self._off)
        self._add_answers(variables, cues, told)
        self._beliefs = crf.solve(variables, warm)
        self.scene = self._show(told)
        return self.scene

    def _add_answers(self, v: Variables, cues: Cues, told: Cues) -> None:
        labels = np.zeros(len(cues.labels))
        for index, (count, _) in self._counts.items():
            v.graph.add_unaries(v.presence[[index - 1]], [-np.inf, 0] if count else [0, -np.inf])
            if not count:
                labels[cues.labels == index] = -np.inf
                v.graph.add_unaries(v.boxes[cues.box_classes == index], [0, -np.inf])
            else:  # Bayes: p(x = k | z_k = 1) = p(x = k) / p(z_k = 1).
                labels[cues.labels == index] = min(np.logaddexp(0, -cues.seen[index]), 1)
        v.graph.add_unaries(np.append(v.segments, v.super_segments), labels)
        v.graph.add_unaries(v.boxes, np.outer(np.sign(told.box_margins - cues.box_margins), [0, _CERTAIN]))
        for question, answer in self._regions:
            own = cues.labels == self._model.vocabulary.find(question.label)
            segments, sign = list(question.segments), 1 if answer else -1
            against = -sign * logit(self._untold.segments[segments][:, own].sum(1).clip(1e-6, 1 - 1e-6))
            # Enough to turn most of the region. Its surest part may hold out, and be asked about by itself.
            v.graph.add_unaries(v.segments[segments], own * sign * max(np.median(against) + 1, _ANSWER))

    def _show(self, cues: Cues) -> Scene:
        mask = paint(cues, self._beliefs, self._guide, self._model.weights, self._off)
        return assemble(self._photo, mask, cues, self._beliefs, self._names)


def _with_counts(cues: Cues, before: crf.Beliefs, counts: Mapping[int, tuple[int, bool]]) -> Cues:
    """The cues, given the counts: so many of the likeliest boxes are right and, if exact, no others."""
    margins, seen, doubt = cues.box_margins.copy(), cues.seen.copy(), cues.doubt.copy()
    silence = cues.claims.silence.copy()
    for index, (count, exact) in counts.items():
        rows = np.flatnonzero(cues.box_classes == index)
        rows = rows[np.argsort(-before.boxes[rows], kind="stable")]
        margins[rows[:count]] = np.maximum(margins[rows[:count]] + 1, _CERTAIN / 2)
        if exact:
            margins[rows[count:]] = np.minimum(margins[rows[count:]] - 1, -_CERTAIN / 2)
        seen[index], doubt[index], silence[index] = _CERTAIN if count else -_CERTAIN, not count, 0
    claims = replace(cues.claims, silence=silence, denied=cues.claims.denied & (seen < _CERTAIN))
    return replace(cues, claims=claims, box_margins=margins, seen=seen, doubt=doubt)

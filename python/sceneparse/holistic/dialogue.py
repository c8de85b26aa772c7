"""Asking about a photo, and taking answers and corrections, without running the networks again."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from sceneparse.graph.questions import most_informative
from sceneparse.holistic.assembly import assemble, paint
from sceneparse.holistic.cues import Cues
from sceneparse.holistic.model import Model
from sceneparse.holistic.painting import Guide
from sceneparse.holistic.posterior import Posterior
from sceneparse.holistic.questions import Question, open_questions
from sceneparse.scene import drawing
from sceneparse.scene.description import Description
from sceneparse.scene.objects import Flags, Floats, Integers, Pixels, nearest
from sceneparse.scene.scene import Answer, Scene
from sceneparse.vision.threads import serial_blas

_LEAST_WORTH = 1e-4


class Dialogue:
    """A scene that improves as it is told more. Make one with `Parser.dialogue`.

    Unlike a caption, which may be wrong, an answer is believed. A later one overrules an earlier one.

    Attributes:
        scene: the scene, given everything so far.
    """

    def __init__(
        self,
        photo: Pixels,
        features: Floats,
        model: Model,
        cues: Callable[[Integers], Cues],
        read: Callable[[str], Description],
        off: Collection[str] = (),
        answers: Sequence[Answer] = (),
    ) -> None:
        """`cues` takes the (classes,) least number of boxes that each class must be given."""
        self._photo, self._model, self._read, self._off = photo, model, read, off
        self._names = model.vocabulary.names
        self._posterior = Posterior(cues, features, model.weights, len(self._names), off)
        self._segments = self._posterior.cues.evidence.regions.segments
        self._guide = Guide(photo, self._segments.shape)
        self._answers: list[Answer] = []
        self._asked: set[Question] = set()
        self._take(answers)

    @serial_blas
    def questions(self) -> list[Question]:
        """The open questions that have not been answered or skipped."""
        return [
            question
            for question in open_questions(self._posterior, self._names)
            if question.worth > _LEAST_WORTH and question not in self._asked
        ]

    def ask(self) -> Question | None:
        """The question whose answer is expected to remove most uncertainty; None if none is worth asking."""
        questions = self.questions()
        best = most_informative([question.worth for question in questions])
        return questions[best[0]] if best else None

    def tell(self, question: Question, answer: bool | int | None) -> Scene:
        """Takes the answer to a question, or None to skip it, and returns the updated scene."""
        if not self._model.vocabulary.find(question.label):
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
            region = np.isin(self._segments, question.segments) if question.kind == "region" else None
            if region is not None and not region.any():
                raise ValueError(f"{question.text!r} names no segment of this photo")
            self._take([Answer(question.kind, question.label, int(answer), region)])
        self._asked.add(question)
        return self.scene

    def correct(self, sentence: str) -> Scene:
        """Takes a sentence such as "there is no dog" or "there are three sheep". Returns the new scene."""
        description = self._read(sentence)
        if not description.mentions:
            raise ValueError(f"{sentence!r} names none of the model's classes")
        counts, stated = description.counts(self._model.vocabulary)[0], {}
        for mention in description.mentions:
            if mention.negated and mention.position:
                raise ValueError(f"cannot remove one {mention.label} by its place; say how many there are")
            count = int(counts[self._names.index(mention.label)])
            stated[mention.label] = Answer("count" if mention.exact else "presence", mention.label, count)
        self._take(list(stated.values()))
        return self.scene

    def region(self, question: Question) -> Flags:
        """(height, width) the pixels that a region question is about."""
        return nearest(np.isin(self._segments, question.segments), self._photo.shape)

    def picture(self, question: Question) -> Image.Image:
        """The photo above the question, with the region marked if it has one."""
        picture, _ = drawing.canvas(self._photo)
        drawing.draw_mask(picture, self.region(question).astype(np.uint8), [(0, 0, 0), (255, 220, 0)])
        return drawing.add_captions(picture, Description((question.text,)), {})

    @serial_blas
    def _take(self, answers: Sequence[Answer]) -> None:
        """Answers about another model's classes change nothing, and stay on record."""
        posterior = self._posterior
        for answer in answers:
            if index := self._model.vocabulary.find(answer.label):
                if answer.region is None:
                    posterior.tell_count(index, answer.value, exact=answer.kind == "count")
                else:
                    posterior.tell_region(
                        index, nearest(answer.region, self._segments.shape), bool(answer.value)
                    )
        self._answers += answers
        mask = paint(posterior.cues, posterior.beliefs, self._guide, self._model.weights, self._off)
        scene = assemble(self._photo, mask, posterior.cues, posterior.beliefs, self._names)
        self.scene = replace(scene, answers=tuple(self._answers))

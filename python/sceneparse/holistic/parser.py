"""The parser: a photo and its captions in, a `Scene` out."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sceneparse import DEFAULT_MODEL
from sceneparse.data.images import ImageSource, read_image
from sceneparse.data.models import ModelSource
from sceneparse.holistic.cues import TEXT_RESCORING, Cues
from sceneparse.holistic.dialogue import Dialogue
from sceneparse.holistic.model import Model
from sceneparse.holistic.painting import PAINTING
from sceneparse.holistic.potentials import POTENTIALS
from sceneparse.holistic.sight import Networks, Sight
from sceneparse.scene.description import Description
from sceneparse.scene.evidence import Evidence
from sceneparse.scene.objects import Floats, Objects, Pixels
from sceneparse.scene.resampling import stretch
from sceneparse.scene.scene import Answer, Scene
from sceneparse.scene.vocabulary import Vocabulary
from sceneparse.text import CaptionReader
from sceneparse.vision.protocols import Detector, Segmenter
from sceneparse.vision.runtime import choose_device
from sceneparse.vision.threads import serial_blas

SWITCHES = (*POTENTIALS, TEXT_RESCORING, PAINTING)
"""The parts that can be switched off."""


class Parser:
    """Parses photos with a trained model. Make one with `Parser.load`."""

    def __init__(
        self,
        model: Model,
        *,
        device: str | None = None,
        max_boxes_per_class: int | None = None,
        off: Collection[str] = (),
        segmenter: Segmenter | None = None,
        detector: Detector | None = None,
    ) -> None:
        if unknown := sorted(set(off) - set(SWITCHES)):
            raise ValueError(f"cannot switch off {unknown[0]!r}: choose from {', '.join(SWITCHES)}")
        if max_boxes_per_class is not None and max_boxes_per_class < 1:
            raise ValueError(f"max_boxes_per_class is {max_boxes_per_class}, and must be at least 1")
        self.model = model
        self.networks = Networks.of(model.networks, device)
        self._cap, self._off = max_boxes_per_class, frozenset(off)
        self._segmenter, self._detector = segmenter, detector
        self._reader = CaptionReader(model.vocabulary)

    @classmethod
    def load(
        cls,
        model: ModelSource = DEFAULT_MODEL,
        *,
        device: str | None = None,
        backbone_size: int | None = None,
        detector_size: int | None = None,
        max_boxes_per_class: int | None = None,
        off: Collection[str] = (),
        segmenter: Segmenter | None = None,
        detector: Detector | None = None,
    ) -> Self:
        """Loads a shipped model by name, or a model folder. The networks load on first use.

        Args:
            device: "cpu" or "cuda"; by default CUDA when there is one.
            backbone_size, detector_size: each network sees about this many pixels squared.
                Larger is slower and finds smaller objects. By default, the sizes of training.
            max_boxes_per_class: by default there is no cap, so a crowd is kept. The paper's is 3.
            off: the names of potentials to leave out.
            segmenter, detector: your own networks, in place of the model's class scores or detector.
        """
        trained = Model.load(model, choose_device(device))
        sizes: dict[str, Any] = {"backbone_size": backbone_size, "detector_size": detector_size}
        networks = replace(
            trained.networks, **{name: size for name, size in sizes.items() if size is not None}
        )
        return cls(
            replace(trained, networks=networks),
            device=device,
            max_boxes_per_class=max_boxes_per_class,
            off=off,
            segmenter=segmenter,
            detector=detector,
        )

    @property
    def vocabulary(self) -> Vocabulary:
        """The model's classes."""
        return self.model.vocabulary

    @cached_property
    def fingerprint(self) -> str:
        """A name for the model and these settings: results differ only if it does."""
        settings, arrays = self.model.contents()
        digest = hashlib.sha256(repr((settings, self._cap, sorted(self._off))).encode())
        for array in arrays.values():
            digest.update(array.tobytes())
        return digest.hexdigest()[:32]

    def parse(
        self,
        image: ImageSource,
        captions: str | Sequence[str] | None = (),
        *,
        scores: ArrayLike | None = None,
        boxes: Objects | None = None,
    ) -> Scene:
        """Parses one photo.

        Args:
            image: a file, a PIL image or an RGB array.
            captions: what people wrote about it, if anything.
            scores: (rows, columns, classes) probabilities on any even grid, in place of the model's own.
            boxes: candidate objects in pixels, in place of the detector's.
        """
        pixels, description = read_image(image), self.read(captions)
        return self.interpret(pixels, self.look(pixels, scores=scores, boxes=boxes), description)

    def dialogue(
        self,
        image: ImageSource,
        captions: str | Sequence[str] | None = (),
        *,
        scores: ArrayLike | None = None,
        boxes: Objects | None = None,
        answers: Sequence[Answer] = (),
    ) -> Dialogue:
        """Parses one photo as `parse` does, and keeps what is needed to ask about it and to correct it.

        Give an earlier scene's `answers` to go on from there.
        """
        pixels, description = read_image(image), self.read(captions)
        return self.discuss(pixels, self.look(pixels, scores=scores, boxes=boxes), description, answers)

    def read(self, captions: str | Sequence[str] | None) -> Description:
        """The first stage of `parse`: reads the captions."""
        return self._reader.read([captions] if isinstance(captions, str) else captions or ())

    @serial_blas
    def look(self, pixels: Pixels, *, scores: ArrayLike | None = None, boxes: Objects | None = None) -> Sight:
        """The second stage of `parse`: runs the networks on an RGB array."""
        if scores is None and self._segmenter:
            scores = self._segmenter(pixels)
        if boxes is None and self._detector:
            boxes = self._detector(pixels)
        own_scores = None if scores is None else _checked_scores(scores, len(self.vocabulary))
        if not isinstance(boxes, Objects | None):
            raise TypeError(f"boxes must be sceneparse.Objects, got {type(boxes).__name__}")
        sight = self.networks.look(pixels, detect=boxes is None)
        return replace(sight, scores=own_scores, detections=sight.detections if boxes is None else boxes)

    def cues(self, evidence: Evidence, description: Description, off: Collection[str] = ()) -> Cues:
        """What the CRF is built from, with the parts in `off` left out besides."""
        return self.model.classifiers.cues(evidence, description, self._cap, self._off.union(off))

    def interpret(
        self, pixels: Pixels, sight: Sight, description: Description, answers: Sequence[Answer] = ()
    ) -> Scene:
        """The last stage of `parse`: the trained heads, the CRF and the painting."""
        return self.discuss(pixels, sight, description, answers).scene

    @serial_blas
    def discuss(
        self, pixels: Pixels, sight: Sight, description: Description, answers: Sequence[Answer] = ()
    ) -> Dialogue:
        """The dialogue about a photo that the networks have seen."""
        evidence = self.model.heads.evidence(sight)
        cues = partial(self.model.classifiers.cues, evidence, description, self._cap, self._off)
        return Dialogue(pixels, sight.features, self.model, cues, self.read, self._off, answers)


def _checked_scores(scores: ArrayLike, classes: int) -> Floats:
    grid = np.asarray(scores, dtype=np.float32)
    if grid.ndim != 3 or grid.shape[2] != classes or not grid.size:
        raise ValueError(f"scores must have shape (rows, columns, {classes}), got {grid.shape}")
    if not (grid.min() >= 0 and np.abs(grid.sum(2) - 1).max() < 0.02):
        raise ValueError(
            "scores must be probabilities that sum to 1 over the classes; apply a softmax to logits"
        )
    shrink = np.sqrt(grid.shape[0] * grid.shape[1]) / 256
    if shrink > 1:  # Finer than the segment map, so nothing is lost.
        grid = stretch(
            grid.transpose(2, 0, 1), tuple(max(int(side / shrink), 1) for side in grid.shape[:2])
        ).transpose(1, 2, 0)
    return grid

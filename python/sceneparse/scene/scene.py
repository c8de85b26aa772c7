"""A parsed photo."""

import io
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from PIL import Image

from sceneparse.scene import drawing
from sceneparse.scene.description import Description, Mention, Relation
from sceneparse.scene.objects import Flags, Objects, Pixels

LIKELY = 0.5
"""Objects of at least this probability are drawn and counted, and share out the mask's pixels."""

Kind = Literal["presence", "region", "count"]


@dataclass(frozen=True, eq=False)
class Answer:
    """What a person has said of the class `label`.

    Attributes:
        value: for a count, the number of objects. For presence, the least number, with 0 for none.
            For a region, 1 if it is mostly the class and 0 if not.
        region: its pixels, on any even grid over the photo.
    """

    kind: Kind
    label: str
    value: int
    region: Flags | None = field(default=None, repr=False)


@dataclass(frozen=True)
class GroundedMention(Mention):
    """A mention, with what the photo says of it."""

    objects: tuple[tuple[int, float], ...] = ()
    """(row of `Scene.objects`, probability that the words mean it), likeliest first."""
    doubt: float = 0.0
    """The probability that the claim is false: the class is absent or, for a negated mention, present."""
    count_doubt: float = 0.0
    """The probability that the class is present but the number is wrong."""


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """What is in a photo, where, and how sure that is.

    Attributes:
        classes: the model's class names, background first.
        mask: (height, width) index into `classes` of each pixel.
        objects: likeliest first, unlikely ones included. Each has an instance mask.
        presence: the probability that each class is in the photo.
        scene_types: the probability of each scene type; empty if the model has none.
        captions, mentions, relations: the captions and what was read from them.
        unmentioned: (row of `objects`, probability) of the prominent objects that no caption mentions.
        photo: the upright RGB photo; None for a scene read from disk.
        answers: the answers and corrections that went into it, in order.
    """

    classes: tuple[str, ...]
    mask: Pixels
    objects: Objects
    presence: dict[str, float] = field(default_factory=dict)
    scene_types: dict[str, float] = field(default_factory=dict)
    captions: tuple[str, ...] = ()
    mentions: tuple[GroundedMention, ...] = ()
    relations: tuple[Relation, ...] = ()
    unmentioned: tuple[tuple[int, float], ...] = ()
    photo: Pixels | None = None
    answers: tuple[Answer, ...] = ()

    @property
    def scene_type(self) -> str | None:
        """The likeliest scene type; None if the model has none."""
        return max(self.scene_types, key=self.scene_types.__getitem__, default=None)

    @property
    def likely_objects(self) -> Objects:
        """The objects that are more likely there than not. Rows are the same as in `objects`."""
        return self.objects[self.objects.scores >= LIKELY]

    @property
    def counts(self) -> dict[str, int]:
        """The number of likely objects of each class that has any."""
        labels, counts = np.unique(self.likely_objects.labels, return_counts=True)
        return dict(zip(labels.tolist(), counts.tolist(), strict=True))

    def object_mask(self, row: int) -> Flags:
        """(height, width) the instance mask of one of `objects`."""
        return self.objects.mask(row, self.mask.shape)

    def overlay(self) -> Image.Image:
        """The photo with its masks and likely objects, above its captions."""
        photo = np.full((*self.mask.shape, 3), 64, dtype=np.uint8) if self.photo is None else self.photo
        picture, scale = drawing.canvas(photo)
        colours = drawing.class_colours(self.classes)
        drawing.draw_mask(picture, self.mask, list(colours.values()))
        drawing.draw_boxes(picture, self.likely_objects, colours, scale)
        doubted = [mention for mention in self.mentions if mention.doubt >= LIKELY]
        return drawing.add_captions(picture, Description(self.captions, self.mentions), colours, doubted)

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.overlay().save(file, "PNG", compress_level=1)
        return file.getvalue()

    def __repr__(self) -> str:
        found = ", ".join(f"{count} {label}" for label, count in self.counts.items()) or "no objects"
        kind = f"{self.scene_type}, " if self.scene_type else ""
        return f"Scene({self.mask.shape[1]}x{self.mask.shape[0]}, {kind}{found})"

"""What annotation formats share: outlines and boxes become a `Truth`, and categories become classes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sceneparse.data.masks import bounding_box, decode_segmentation
from sceneparse.data.matching import note
from sceneparse.data.sample import Sample
from sceneparse.scene.objects import Flags, Floats, Objects, window
from sceneparse.scene.truth import VOID, Truth
from sceneparse.scene.vocabulary import Vocabulary


@dataclass(frozen=True, slots=True)
class Annotation:
    """One object, or a patch of background or void.

    Attributes:
        value: its class index, 0 or `VOID`.
        box: x0, y0, x1, y1 in pixels; by default the box around its parts.
        parts: each is COCO polygons or run lengths.
    """

    value: int
    box: tuple[float, float, float, float] | None = None
    parts: tuple[Any, ...] = ()
    crowd: bool = False

    def pixels(self, shape: tuple[int, int]) -> Flags:
        """The union of the parts, in a photo of `shape`."""
        union = np.zeros(shape, dtype=np.bool_, order="F")
        for part in self.parts:
            union |= decode_segmentation(part, shape)
        return union


def box_polygon(x0: float, y0: float, x1: float, y1: float) -> list[list[float]]:
    """A box as a COCO polygon."""
    return [[x0, y0, x1, y0, x1, y1, x0, y1]]


def ellipse_outline(x: float, y: float, across: float, down: float) -> Floats:
    """(corners, 2) of the upright ellipse with that centre and those radii."""
    angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    return np.stack([x + across * np.cos(angles), y + down * np.sin(angles)], 1)


def paint(
    annotations: Sequence[Annotation], shape: tuple[int, int], names: Sequence[str], *, masks: bool
) -> Truth:
    """The objects and, with `masks`, their class mask. The largest is painted first, under the rest."""
    patches, boxes, crops = [], [], []
    for annotation in annotations:
        if annotation.box and not masks:
            boxes.append(annotation.box)
            continue
        pixels = annotation.pixels(shape)
        extent = bounding_box(pixels)
        boxes.append(annotation.box or extent)
        crops.append(pixels[window(np.array(boxes[-1]), shape)].copy())
        place = window(np.array(extent), shape)
        patches.append((place, pixels[place].copy(), annotation.value))
    mask = np.zeros(shape, dtype=np.uint8) if masks else None
    if mask is not None:
        for place, patch, value in sorted(patches, key=lambda patch: -np.count_nonzero(patch[1])):
            mask[place][patch] = value
    values = np.array([annotation.value for annotation in annotations], dtype=np.intp)
    crowd = np.array([annotation.crowd for annotation in annotations], dtype=np.bool_)
    real = (values != 0) & (values != VOID)
    objects = Objects(boxes, [names[value] for value in values * real], crops=crops if masks else None)
    return Truth(mask, objects[real & ~crowd], objects[real & crowd])


def find_classes(path: Path, categories: Sequence[str], vocabulary: Vocabulary) -> list[int]:
    """The class of each category that a file declares. One that is no class is background."""
    found = [class_value(name, vocabulary) for name in categories]
    if not any(value not in (None, 0, VOID) for value in found):
        raise ValueError(
            f"{path}: none of its categories is one of the classes {', '.join(vocabulary.names[1:])}"
        )
    if len({*found} - {None, 0, VOID}) < len(vocabulary) - 1:  # Else the classes are a choice among them.
        unknown = [name for name, value in zip(categories, found, strict=True) if value is None]
        note(unknown, f"{path}: categories that are no class, and count as background")
    return [value or 0 for value in found]


def class_value(name: str, vocabulary: Vocabulary) -> int | None:
    """The mask value of a label in any spelling; None if it is no class."""
    value = vocabulary.find(name)
    return VOID if value is None and name.strip("_ ").lower() in ("ignore", "ignored", "void") else value


def unlabel_blanks(path: Path, samples: list[Sample], blank: Collection[Path]) -> list[Sample]:
    """Takes the photos on which nothing was drawn as unlabelled, unless they are at most one in ten.

    Tools export every photo of a task, drawn on or not. Only in a finished set does blank mean empty.
    """
    if 10 * len(blank) <= len(samples):
        return samples
    note(sorted(image.name for image in blank), f"{path}: photos with nothing drawn, taken as unlabelled")
    return [
        Sample(sample.image, sample.captions, sample.scene_type, seen_by_detector=sample.seen_by_detector)
        if sample.image in blank
        else sample
        for sample in samples
    ]

"""Training the shape head on the objects of the training photos."""

from collections.abc import Sequence

import numpy as np

from sceneparse.holistic.training.photos import Photo
from sceneparse.scene.objects import Flags, Floats, Objects, Pixels
from sceneparse.scene.resampling import box_on_grid, stretch
from sceneparse.scene.truth import VOID, Truth
from sceneparse.scene.vocabulary import Vocabulary
from sceneparse.vision.proposals import blobs
from sceneparse.vision.shape_head import SIDE, ShapeExamples

_SMALLEST_SHARE = 3e-4
_MOST_PHOTOS = 10_000


def mask_blobs(mask: Pixels, names: tuple[str, ...]) -> Objects:
    """The connected parts of a class mask, as objects. Objects that touch become one."""
    boxes: list[Floats] = [np.zeros((0, 4))]
    labels = []
    crops: list[Flags] = []
    for index in np.flatnonzero(np.bincount(mask.ravel())[1:VOID]) + 1:
        found, parts = blobs(mask == index)
        boxes.append(found)
        labels += [names[index]] * len(parts)
        crops += parts
    return Objects(np.vstack(boxes), labels, crops=crops)


def _masked_objects(truth: Truth, names: tuple[str, ...]) -> Objects:
    if truth.objects is not None and truth.objects.crops is not None:
        return truth.objects
    return Objects() if truth.mask is None else mask_blobs(truth.mask, names)


def shape_examples(photos: Sequence[Photo], vocabulary: Vocabulary) -> list[tuple[int, ShapeExamples]]:
    """The objects of each photo that has any with a mask, and the photo's fold."""
    examples = []
    for photo in [photo for photo in photos if photo.sample.has_mask][:_MOST_PHOTOS]:
        objects = _masked_objects(photo.truth(), vocabulary.names)
        objects = objects[
            np.flatnonzero(
                [crop.sum() > _SMALLEST_SHARE * np.prod(photo.shape) for crop in objects.crops or ()]
            )
        ]
        if objects.crops:
            shapes = [stretch(crop.astype(np.float32), (SIDE, SIDE)) for crop in objects.crops]
            classes = np.array([vocabulary.names.index(label) for label in objects.labels])
            boxes = box_on_grid(objects.xyxy, photo.shape, photo.features().shape)
            examples.append(
                (
                    photo.fold,
                    ShapeExamples(photo.features, boxes, classes, np.array(shapes, dtype=np.float16)),
                )
            )
    return examples

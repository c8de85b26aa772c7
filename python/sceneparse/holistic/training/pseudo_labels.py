"""The E step: unseen labels are latent variables of a photo's CRF, with its captions or boxes as evidence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sceneparse._progress import progress
from sceneparse.holistic.claims import Claims
from sceneparse.holistic.crf import infer
from sceneparse.holistic.cues import Classifiers, Statistics
from sceneparse.holistic.evidence import Heads
from sceneparse.holistic.painting import pixel_chances, prior_weights
from sceneparse.holistic.training.photos import Photo
from sceneparse.scene.description import Description
from sceneparse.scene.objects import Floats, Integers, Objects, Pixels, window
from sceneparse.scene.resampling import box_on_grid, stretch
from sceneparse.scene.vocabulary import Vocabulary
from sceneparse.vision.class_head import ClassHead
from sceneparse.vision.threads import side_by_side

_PRIOR_OMISSION, _PRIOR_AREA = 0.1, 0.5
_SURE, _MOST_LOOKED_AT = 0.7, 3000


class Labeller:
    """The heads so far, in a CRF with the prior weights."""

    def __init__(self, heads: Heads, statistics: Statistics) -> None:
        self.heads = heads
        self._classifiers = Classifiers.unfitted(heads.vocabulary, statistics)
        self._weights = prior_weights(len(heads.vocabulary))

    def shares(self, photo: Photo) -> Floats:
        """(rows, columns, classes) the expected share of each class in each patch of a photo with no mask."""
        labels, chances, grid = self._chances(photo)
        shares = np.zeros((*grid, len(self.heads.vocabulary)), dtype=np.float32)
        # Squaring leans on the likelier label, or the head would only learn its own doubts back.
        shares[..., labels] = stretch(chances, grid).transpose(1, 2, 0) ** 2
        return np.asarray(shares / shares.sum(2, keepdims=True))

    def mask(self, photo: Photo) -> Pixels:
        """Its likeliest mask, at the size of its segment map."""
        labels, chances, _ = self._chances(photo)
        return np.asarray(labels.astype(np.uint8)[chances.argmax(0)])

    def _chances(self, photo: Photo) -> tuple[Integers, Floats, tuple[int, int]]:
        truth = photo.truth()
        sight, description = photo.sight(detect=truth.objects is None), photo.description
        if truth.objects is not None:
            boxes = Objects(
                np.vstack([truth.objects.xyxy, truth.crowds.xyxy]),
                [*truth.objects.labels, *truth.crowds.labels],
            )
            scores = self._within(boxes, photo.shape, self.heads.class_head.scores(sight.features))
            sight, description = replace(sight, detections=truth.objects, scores=scores), Description()
        cues = self._classifiers.cues(self.heads.evidence(sight), description)
        return (
            cues.labels,
            pixel_chances(cues, infer(cues, self._weights), self._weights),
            sight.features.shape[:2],
        )

    def _within(self, boxes: Objects, shape: tuple[int, int], scores: Floats) -> Floats:
        """Class probabilities, given that each class is only inside its own boxes."""
        allowed = np.zeros(scores.shape, dtype=np.bool_)
        allowed[..., 0] = True
        for box, label in zip(box_on_grid(boxes.xyxy, shape, scores.shape), boxes.labels, strict=True):
            allowed[(*window(box, scores.shape), self.heads.vocabulary.names.index(label))] = True
        kept = (scores + 0.02) * allowed
        return np.asarray(kept / kept.sum(2, keepdims=True))


def plainly_seen(head: ClassHead, photos: Sequence[Photo]) -> list[tuple[Description, Floats]]:
    """Some photos' captions, and the (classes,) share of each photo where the head is sure of a class."""
    captioned = [photo for photo in photos if photo.description.captions]
    some = captioned[:: len(captioned) // _MOST_LOOKED_AT + 1]

    def look(photo: Photo) -> tuple[Description, Floats]:
        return photo.description, (head.scores(photo.features()) > _SURE).mean((0, 1))

    return list(progress(side_by_side(look, some), "finding what captions omit", len(some)))


def omission_rates(photos: Sequence[tuple[Description, Floats]], vocabulary: Vocabulary) -> Floats:
    """(classes,) how often captions leave out each class, from photos' captions and (classes,) areas.

    Areas weigh the count, because large objects are seldom left out. The rate is scaled to five captions.
    """
    total, omitted = (
        np.full(len(vocabulary), _PRIOR_AREA),
        np.full(len(vocabulary), _PRIOR_AREA * _PRIOR_OMISSION),
    )
    strengths = [1.0]
    for description, areas in photos:
        if (silence := Claims.of(description, vocabulary).silence).any():
            strengths.append(silence.max())
        if description.captions:
            total, omitted = total + areas, omitted + areas * (silence > 0)
    return np.asarray((omitted / total) ** (1 / np.mean(strengths)))

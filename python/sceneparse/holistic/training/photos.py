"""The training photos, read once and then recalled from the feature cache."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sceneparse._progress import progress
from sceneparse.data.cache import fingerprint
from sceneparse.data.images import image_shape, read_image, thumbnail
from sceneparse.data.sample import Sample
from sceneparse.holistic.sight import Networks, Sight
from sceneparse.scene.description import Description
from sceneparse.scene.objects import Flags, Floats, Integers, Objects, Pixels
from sceneparse.scene.truth import VOID, Truth
from sceneparse.scene.vocabulary import Vocabulary
from sceneparse.text import CaptionReader
from sceneparse.vision.backbone import FeatureMap

FOLDS = 3
NO_FOLD = -1

_MOST_HELD_BACK = 1200
_MOST_THUMBNAILS = 320
_THUMBNAIL_SIDE = 96


@dataclass(frozen=True, eq=False)
class Photo:
    """A sample, ready for training.

    Attributes:
        key: the fingerprint of its pixels.
        truth_key: the fingerprint of its annotations.
        counts: (classes,) objects of each class; None if it has neither mask nor boxes.
        areas: (classes,) each class's share of the mask; None with no mask.
        fold: the heads of this fold never see the photo, and score it for the CRF to learn from.
        side: if set, the photo is reduced to this many pixels.
    """

    sample: Sample
    networks: Networks
    key: str
    truth_key: str
    shape: tuple[int, int]
    description: Description
    counts: Integers | None
    areas: Floats | None
    fold: int = NO_FOLD
    side: int | None = None

    def pixels(self) -> Pixels:
        """The photo."""
        image = read_image(self.sample.image)
        return thumbnail(image, self.side) if self.side else image

    def features(self) -> FeatureMap:
        """The backbone's features."""
        return self.networks.recall_features(self.key, self.pixels)

    def sight(self, *, detect: bool) -> Sight:
        """Its features and regions, and its detections if asked for."""
        return self.networks.recall(self.key, self.shape, self.pixels, detect=detect)

    def shown(self, vocabulary: Vocabulary) -> Flags:
        """(classes,) those that its annotations show or, if it has none, that its captions mention."""
        counts = self.description.counts(vocabulary).sum(0) if self.counts is None else self.counts
        return np.asarray(counts > 0)

    def truth(self) -> Truth:
        """Its annotations, at its size."""
        truth = self.sample.truth()
        return truth.resized(self.shape, image_shape(self.sample.image)) if self.side else truth


def prepare(samples: Sequence[Sample], vocabulary: Vocabulary, networks: Networks, seed: int) -> list[Photo]:
    """Checks every photo and annotation, reads the captions and deals out the folds.

    The same photo in two sources is used once, with the richer annotation and the captions of both.
    """
    found: dict[str, Photo] = {}
    for sample in progress(samples, "checking photos"):
        image, truth = read_image(sample.image), sample.truth()
        areas = None
        if truth.mask is not None:
            areas = np.bincount(truth.mask.ravel(), minlength=VOID)[: len(vocabulary)] / truth.mask.size
        key, shape = fingerprint(image), (image.shape[0], image.shape[1])
        photo = Photo(
            sample,
            networks,
            key,
            _fingerprint(truth),
            shape,
            Description(),
            truth.counts(vocabulary.names),
            areas,
        )
        if twin := found.get(key):
            captions = tuple(dict.fromkeys(twin.sample.captions + sample.captions))
            photo = max(twin, photo, key=lambda one: (one.sample.has_mask, one.sample.has_boxes))
            photo = replace(photo, sample=replace(photo.sample, captions=captions))
        found[key] = photo
    photos = [photo for photo in found.values() if photo.counts is not None or photo.sample.captions]
    descriptions = CaptionReader(vocabulary).read_many([photo.sample.captions for photo in photos])
    folds = _deal_folds(photos, networks.detector is not None, np.random.default_rng(seed))
    return [
        replace(photo, description=description, fold=fold)
        for photo, description, fold in zip(photos, descriptions, folds, strict=True)
    ]


def _fingerprint(truth: Truth) -> str:
    boxes = [
        [*objects, *map(fingerprint, objects.crops or ())]
        for objects in (truth.objects or Objects(), truth.crowds)
    ]
    return fingerprint(np.array(repr((boxes, truth.mask is not None and fingerprint(truth.mask)))))


def _deal_folds(photos: Sequence[Photo], detecting: bool, random: np.random.Generator) -> list[int]:
    """Holds back the best annotated photos, spreading each class's over the folds."""
    usable = [row for row in random.permutation(len(photos)) if photos[row].counts is not None]
    unseen = [row for row in usable if not (detecting and photos[row].sample.seen_by_detector)]
    rows = unseen if len(unseen) >= min(len(usable), 100) else usable
    rows.sort(key=lambda row: -(2 * photos[row].sample.has_boxes + photos[row].sample.has_mask))
    folds = [NO_FOLD] * len(photos)
    if rows := rows[:_MOST_HELD_BACK]:
        present = np.array([photos[row].counts for row in rows]) > 0
        rarest = np.where(present, present.sum(0), np.inf).argmin(1)
        for turn, place in enumerate(np.lexsort((rarest, [photos[row].sample.has_mask for row in rows]))):
            folds[rows[place]] = turn % FOLDS
    return folds


def thumbnails(photos: Sequence[Photo]) -> list[Photo]:
    """Small copies of held-back captioned photos, from which the CRF learns how far to trust blurred ones."""
    chosen = [photo for photo in photos if photo.fold != NO_FOLD and photo.sample.captions]
    chosen.sort(key=lambda photo: not photo.sample.has_mask)
    copies = []
    for photo in chosen[:_MOST_THUMBNAILS]:
        image = thumbnail(photo.pixels(), _THUMBNAIL_SIDE)
        copies.append(
            replace(photo, key=fingerprint(image), shape=(len(image), image.shape[1]), side=_THUMBNAIL_SIDE)
        )
    return copies

"""A first guess at the classes that have no mask or box at all, from the captions alone."""

from collections.abc import Iterator, Sequence

import numpy as np

from sceneparse.holistic.training.photos import Photo
from sceneparse.scene.objects import Flags, Floats
from sceneparse.scene.vocabulary import Vocabulary

_RIDGE = 5


def _standing_out(photo: Photo) -> Floats:
    """Features less the mean of the photo's border. Even plain ground knows what stands on it."""
    features = photo.features().astype(np.float32)
    return np.asarray(features - np.vstack([*features[[0, -1]], features[:, 0], features[:, -1]]).mean(0))


def seed_shares(
    photos: Sequence[Photo], vocabulary: Vocabulary, unseen: Flags, *, background: bool
) -> Iterator[tuple[Photo, Floats]]:
    """Labels the patches that best predict a mention of each `unseen` class. The rest stay unlabelled.

    A ridge regression from a photo's mean features to its mentions is linear, so it also scores patches.
    With `background`, the patches that predict none of a photo's mentions are labelled as background.
    """
    mentioned = np.array([photo.description.counts(vocabulary).any(0) for photo in photos])
    means = np.array([_standing_out(photo).mean((0, 1)) for photo in photos], dtype=np.float64)
    centred = means - means.mean(0)
    spread = centred.T @ centred
    penalty = _RIDGE * np.trace(spread) / len(spread) + 1e-6
    directions = np.linalg.solve(spread + penalty * np.eye(len(spread)), centred.T @ mentioned).astype(
        np.float32
    )
    for photo, named in zip(photos, mentioned, strict=True):
        heat = _standing_out(photo) @ directions[:, named]
        heat /= np.maximum(heat.max((0, 1)), 1e-6)
        shares = np.zeros((*heat.shape[:2], len(vocabulary)), dtype=np.float32)
        shares[..., named] = (heat > 0.6) & (heat == heat.max(2, keepdims=True, initial=0)) & unseen[named]
        shares[..., 0] = background & (heat.max(2, initial=0) < 0.3)
        yield photo, shares

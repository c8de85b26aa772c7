"""A bounded stock of labelled patches, from which class heads are trained."""

from collections.abc import Iterable

import numpy as np
import torch

from sceneparse.holistic.training.photos import Photo
from sceneparse.scene.objects import Floats
from sceneparse.vision.class_head import BATCH, ClassHead, WhitenedPatches, draw_patches
from sceneparse.vision.runtime import fast_dtype

_MOST_PATCHES, _MASK_PATCHES, _PATCHES_A_PHOTO = 400_000, 60_000, 200
_EPOCHS = 4
_FEWEST_STEPS = 150
# From few masks to many, a head can use more of the features' axes, and has fewer errors to be outvoted.
_MASKS, _AXES, _REACH = (200, 1000), (384, 768), (0.1, 0.06)


class Patches:
    """Patches drawn evenly from labelled photos, so that memory does not grow with their number."""

    def __init__(self, labelled: Iterable[tuple[Photo, Floats]], masks: int, photos: int, seed: int) -> None:
        """Draws from `photos` photos, each with the (rows, columns, classes) class shares of its patches.

        `masks` of them have true masks. While those are few, they give more patches each.
        """
        each = max(min(_MOST_PATCHES // photos, _PATCHES_A_PHOTO), 1)
        each_mask = max(_MASK_PATCHES // max(masks, 1), each)
        random = np.random.default_rng(seed)
        self._seed, self._reach = seed, float(np.interp(masks, _MASKS, _REACH))
        features, shares, folds = [], [], []
        for photo, labels in labelled:
            self._device = photo.networks.backbone.device
            patches, flat = photo.features(), labels.reshape(-1, labels.shape[2])
            rows = draw_patches(
                flat, min(each_mask if photo.sample.has_mask else each, len(flat) // 2 + 1), random
            )
            features.append(
                torch.from_numpy(patches.reshape(len(flat), -1)[rows]).to(fast_dtype(self._device))
            )
            shares.append(torch.from_numpy(flat[rows]).half())
            folds.append(np.full(len(rows), photo.fold, dtype=np.int8))
        axes = 32 * round(np.interp(masks, _MASKS, _AXES) / 32)
        self._patches = WhitenedPatches(torch.cat(features), torch.cat(shares), axes)
        self._folds = np.concatenate(folds)

    def train(self, without_fold: int | None = None) -> ClassHead:
        """Trains a head on all the patches, or on those outside one fold."""
        rows = np.flatnonzero(self._folds != without_fold)
        steps = max(_EPOCHS * len(rows) // BATCH, _FEWEST_STEPS)
        return self._patches.train(rows, steps, self._reach, self._seed, self._device)

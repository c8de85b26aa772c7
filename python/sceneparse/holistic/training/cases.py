"""The held-back photos as the CRF will meet new ones: scored by heads and classifiers that never saw them."""

from collections.abc import Sequence

import numpy as np

from sceneparse._progress import progress
from sceneparse.holistic.cues import Classifiers, Cues
from sceneparse.holistic.scene_types import SceneTypes
from sceneparse.holistic.training.captions import confusions, variations
from sceneparse.holistic.training.classifiers import Case, fit_classifiers
from sceneparse.holistic.training.heads import TrainedHeads
from sceneparse.holistic.training.photos import NO_FOLD, Photo
from sceneparse.holistic.training.pseudo_labels import Labeller
from sceneparse.holistic.training.targets import targets_of

_FEWEST, _PLENTY = 100, 500


def scene_type_names(photos: Sequence[Photo]) -> tuple[str, ...]:
    """The scene types that the photos have."""
    return tuple(sorted({photo.sample.scene_type for photo in photos if photo.sample.scene_type}))


def is_fair_sample(photos: Sequence[Photo]) -> bool:
    """Whether the held-back photos can teach the classifiers and the CRF more than their priors know.

    A few photos picked for drawing cannot. Each shows its class, large, so they teach that whatever is
    faintly seen is there and that a caption's silence means nothing.
    """
    held = sum(photo.fold != NO_FOLD for photo in photos)
    annotated = sum(photo.counts is not None for photo in photos)
    return held >= _PLENTY or (held >= _FEWEST and 2 * annotated >= len(photos))


def held_back_cases(photos: Sequence[Photo], heads: TrainedHeads, seed: int) -> list[Case]:
    """A few cases for each held-back photo. A thumbnail must come after its original."""
    vocabulary, types = heads.final.vocabulary, scene_type_names(photos)
    held = [photo for photo in photos if photo.fold in heads.by_fold]
    scored, guessed = [], {}
    for photo in progress(held, "scoring held-back photos"):
        evidence = heads.by_fold[photo.fold].evidence(photo.sight(detect=True))
        scene = types.index(photo.sample.scene_type) if photo.sample.scene_type else -1
        truth = photo.truth()
        if truth.mask is None and photo.side is None:
            guessed[photo.sample] = Labeller(heads.by_fold[photo.fold], heads.statistics).mask(photo)
        mask = guessed[photo.sample] if truth.mask is None else truth.mask
        scored.append((photo, evidence, targets_of(evidence, mask, truth, vocabulary.names, scene)))
    plausible, random = confusions(heads.final.class_head), np.random.default_rng(seed)
    return [
        Case(evidence, targets, description, photo.fold, photo.side is not None, not photo.sample.has_mask)
        for photo, evidence, targets in scored
        for description in variations(
            photo.description,
            vocabulary,
            targets.presence > 0,
            plausible if photo.side is None else None,
            random,
        )
    ]


def cross_fit(
    photos: Sequence[Photo], cases: Sequence[Case], heads: TrainedHeads
) -> tuple[Classifiers, list[Cues]]:
    """The classifiers fitted to everything, and each case's cues from classifiers fitted without its fold."""
    vocabulary, types = heads.final.vocabulary, scene_type_names(photos)
    fitted, lessons = {}, cases if is_fair_sample(photos) else ()
    for fold in progress([None, *heads.by_fold], "fitting classifiers"):
        typed = [
            (
                photo.sample.scene_type,
                photo.description,
                photo.description.counts(vocabulary).sum(0) if photo.counts is None else photo.counts,
            )
            for photo in photos
            if photo.sample.scene_type and photo.fold != fold
        ]
        others = [case for case in lessons if case.fold != fold]
        fitted[fold] = fit_classifiers(
            others, vocabulary, SceneTypes.fit(types, typed, vocabulary), heads.statistics
        )
    return fitted[None], [fitted[case.fold].cues(case.evidence, case.description) for case in cases]

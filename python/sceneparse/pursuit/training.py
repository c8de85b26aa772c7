"""Training of a whole pursuit model from photos with boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sceneparse._progress import progress
from sceneparse.data.cache import Arrays
from sceneparse.data.images import image_shape
from sceneparse.pursuit.answers import Dirichlets, Trust, Weights
from sceneparse.pursuit.model import Model, TableEvidence
from sceneparse.pursuit.networks import Look, build_heads, examples_of, train_heads, window_labels
from sceneparse.pursuit.photos import TablePhoto
from sceneparse.pursuit.prior import Prior
from sceneparse.pursuit.scoring import calibrate, on_tables, outcomes
from sceneparse.pursuit.session import QUERIES, PursuitOptions
from sceneparse.pursuit.world import World
from sceneparse.scene.objects import Integers
from sceneparse.vision.backbone import DEFAULT_BACKBONE
from sceneparse.vision.timm_backbone import open_backbone

TRUST = Trust(redundancy=0.3)
"""Chosen by cross-validation on COCO's tables."""

_SCALES = (1, 10 / 13, 8 / 13)
_BATCH = 4
_PLAIN_PHOTOS = 40
_TABLES_MISSED = 0.03


@dataclass(frozen=True)
class TrainingOptions:
    """The networks and how they are trained.

    Attributes:
        backbone: a DINOv2 or timm checkpoint.
        backbone_size: photos are scaled to about this many pixels square. Cutlery needs many.
        folds: the data models are fitted on answers about each fold from heads trained on the others.
            The model averages those heads.
    """

    backbone: str = DEFAULT_BACKBONE
    backbone_size: int = 728
    epochs: int = 12
    folds: int = 4
    seed: int = 0
    device: str | None = None

    def __post_init__(self) -> None:
        if not (
            112 <= self.backbone_size <= 2048 and self.epochs >= 1 and self.folds >= 2 and self.seed >= 0
        ):
            raise ValueError(
                f"training needs a backbone size of 112 to 2048, an epoch, two folds and a seed >= 0: {self}"
            )


class HeldOut(NamedTuple):
    """A photo as seen by heads that were not trained on it."""

    photo: TablePhoto
    fold: int
    look: Look
    answers: Weights
    """Stacked, for the windows that show some of the photo."""
    states: Integers
    """The truth about those windows."""


class Lessons:
    """The photos to learn from, with their features.

    These are all the photos with a table or an object, and some with neither, which show TableNet what is not
    one.
    """

    def __init__(self, world: World, photos: Sequence[TablePhoto], options: TrainingOptions) -> None:
        complete = [photo for photo in photos if photo.is_complete]
        found = {str(label) for photo in complete for label in photo.objects.labels}
        if len(complete) < 2 * options.folds or len(found) < len(world.categories):
            raise ValueError(
                f"training needs at least {2 * options.folds} photos with a dining table in which all of "
                f"{', '.join(world.names)} are labelled; found {len(complete)}. Labelled anywhere: "
                f"{', '.join(world.names[np.any([photo.labelled for photo in photos], 0)]) or 'none'}"
            )
        plain = [photo for photo in photos if not (photo.tables or photo.objects)]
        partial = [photo for photo in photos if (photo.tables or photo.objects) and not photo.is_complete]
        self._photos = [*complete, *partial, *plain[:: max(len(plain) // _PLAIN_PHOTOS, 1)]]
        self._world, self._options = world, options
        backbones = [
            open_backbone(options.backbone, round(options.backbone_size * s), options.device) for s in _SCALES
        ]
        self._examples = [
            examples_of(photo, world, backbones) for photo in progress(self._photos, "features")
        ]

    def heads(self, without_fold: int) -> Arrays:
        """The weights of heads trained on all but one fold."""
        options = self._options
        kept = [each for index, each in enumerate(self._examples) if index % options.folds != without_fold]
        return train_heads(self._world, kept, options.epochs, options.seed)

    def held_out(self) -> list[HeldOut]:
        """Every photo, through the heads of the other folds."""
        results, folds = [], self._options.folds
        for fold in progress(range(folds), "folds"):
            heads = build_heads(self._world, self._examples[0][0].features.shape[2], self.heads(fold))
            for photo, (example, *_) in zip(
                self._photos[fold::folds], self._examples[fold::folds], strict=True
            ):
                look = Look([heads], example.features, image_shape(photo.sample.image))
                windows, states = window_labels(self._world, example)
                results.append(HeldOut(photo, fold, look, Weights(*look.classify(windows)), states))
        return results


def fit_data_models(world: World, held_out: Sequence[HeldOut]) -> tuple[Dirichlets, TableEvidence]:
    """The Dirichlet models, not yet calibrated, and the threshold that finds nearly every table."""
    complete = [each for each in held_out if each.photo.is_complete]
    answers = Weights(
        *(np.concatenate(parts) for parts in zip(*(each.answers for each in complete), strict=True))
    )
    dirichlets = Dirichlets.fit(world.annobits, answers, np.concatenate([each.states for each in complete]))
    presences = [TableEvidence.presence(each.look.table_logits) for each in complete]
    return replace(dirichlets, trust=TRUST), TableEvidence(float(np.quantile(presences, _TABLES_MISSED)))


def train(world: World, photos: Sequence[TablePhoto], options: TrainingOptions) -> Model:
    """Learns the heads, their data models, the prior, and the calibration of the final scores."""
    lessons = Lessons(world, photos, options)
    held_out = lessons.held_out()
    dirichlets, table = fit_data_models(world, held_out)
    prior = Prior.learn(world, options.seed)
    cases = []
    for each in progress([each for each in held_out if each.photo.is_complete], "calibration"):
        pursuit = each.look.pursuit(prior, table, dirichlets, PursuitOptions(seed=options.seed))
        pursuit.run(each.look.answer, QUERIES, _BATCH)
        cases.append(on_tables(pursuit.scene().objects, each.photo, world.names.tolist()))
    dirichlets = replace(dirichlets, trust=calibrate(dirichlets.trust, *outcomes(cases)))
    heads = tuple(lessons.heads(fold) for fold in range(options.folds))
    return Model(prior, dirichlets, table, options.backbone, options.backbone_size, heads)

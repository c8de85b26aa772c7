"""Training the heads: on the masks first, then in turns with the CRF on the photos that have none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

import numpy as np

from sceneparse._progress import progress
from sceneparse.data.cache import Arrays
from sceneparse.holistic.cues import Statistics
from sceneparse.holistic.evidence import Heads
from sceneparse.holistic.training.checkpoints import Checkpoints
from sceneparse.holistic.training.patches import Patches
from sceneparse.holistic.training.photos import FOLDS, NO_FOLD, Photo
from sceneparse.holistic.training.pseudo_labels import Labeller, omission_rates, plainly_seen
from sceneparse.holistic.training.seeds import seed_shares
from sceneparse.holistic.training.shapes import shape_examples
from sceneparse.scene.objects import Floats
from sceneparse.scene.vocabulary import Vocabulary
from sceneparse.vision.class_head import ClassHead, patch_shares
from sceneparse.vision.heads import to_arrays
from sceneparse.vision.shape_head import ShapeHead, train_shape_head
from sceneparse.vision.threads import side_by_side

_PRIOR_AREA = 0.3
_FEWEST_SHAPES = 20
_MOST_SHAPE_STEPS = 2000


@dataclass(frozen=True)
class TrainedHeads:
    """The heads for the model, those that never saw each fold, and the statistics that came with them."""

    final: Heads
    by_fold: dict[int, Heads]
    statistics: Statistics


def train_heads(
    photos: Sequence[Photo], vocabulary: Vocabulary, checkpoints: Checkpoints, rounds: int, seed: int
) -> TrainedHeads:
    """Trains the heads, with `rounds` of labelling the photos that have no mask and training again."""
    networks, classes = photos[0].networks, len(vocabulary)
    device = networks.backbone.device
    known = (vocabulary.find(name) for name in (networks.detector.classes if networks.detector else ()))
    detectable = tuple(sorted({index for index in known if index}))
    folds = sorted({photo.fold for photo in photos} - {NO_FOLD})
    folds = folds if len(folds) == FOLDS else []
    shape_heads = _shape_heads(photos, vocabulary, checkpoints, [None, *folds], seed)
    masked = [photo for photo in photos if photo.sample.has_mask]
    weak = [photo for photo in photos if not photo.sample.has_mask]
    frequency = (np.sum([photo.shown(vocabulary) for photo in photos], 0) + 1) / (len(photos) + 10)
    measured = [(photo.description, photo.areas) for photo in masked if photo.areas is not None]

    def statistics(arrays: Arrays) -> Statistics:
        return Statistics(frequency, arrays["area"], arrays["omission"])

    def true_shares() -> Iterator[tuple[Photo, Floats]]:
        for photo in masked:
            if (mask := photo.truth().mask) is not None:
                yield photo, patch_shares(mask, photo.features().shape, classes)

    def run_round(number: int, previous: Arrays | None, last: bool) -> Arrays:
        areas = [part for _, part in measured]

        def guessed_shares(labeller: Labeller) -> Iterator[tuple[Photo, Floats]]:
            for photo, shares in zip(weak, side_by_side(labeller.shares, weak), strict=True):
                areas.append(shares.mean((0, 1)))
                yield photo, shares

        if previous is None:
            unseen = sum(areas, np.zeros(classes)) == 0
            guesses, guessed = seed_shares(weak, vocabulary, unseen, background=not masked), len(weak)
            if not (weak and unseen.any()):
                guesses, guessed = iter(()), 0
        else:
            heads = Heads(vocabulary, _class_head(previous, None).to(device), shape_heads[None], detectable)
            labeller = Labeller(heads, statistics(previous))
            guesses, guessed = guessed_shares(labeller), len(weak)
        total = len(masked) + guessed
        labelled = progress(chain(true_shares(), guesses), f"round {number}: labelling patches", total)
        patches = Patches(labelled, len(masked), total, seed + number)
        arrays = {"area": sum(areas, np.full(classes, _PRIOR_AREA)) / (len(areas) + 1)}
        for fold in progress([None, *(folds if last else ())], f"round {number}: training class heads"):
            arrays |= {f"{fold}/{name}": array for name, array in to_arrays(patches.train(fold)).items()}
        if previous is not None:
            return arrays | {"omission": previous["omission"]}
        # Later heads have been taught to overlook what captions leave out, so only this one can tell.
        seen = plainly_seen(_class_head(arrays, None).to(device), weak)
        return arrays | {"omission": omission_rates([*measured, *seen], vocabulary)}

    last_round = rounds if weak else 0
    result = checkpoints.stage("round 0", partial(run_round, 0, None, last_round == 0))
    for number in range(1, last_round + 1):
        result = checkpoints.stage(
            f"round {number}", partial(run_round, number, result, number == last_round)
        )

    def heads_without(fold: int | None) -> Heads:
        return Heads(vocabulary, _class_head(result, fold).to(device), shape_heads[fold], detectable)

    return TrainedHeads(
        heads_without(None),
        {fold: heads_without(fold) for fold in folds},
        statistics(result),
    )


def _class_head(arrays: Arrays, fold: int | None) -> ClassHead:
    prefix = f"{fold}/"
    return ClassHead.from_arrays(
        {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
    )


def _shape_heads(
    photos: Sequence[Photo],
    vocabulary: Vocabulary,
    checkpoints: Checkpoints,
    folds: list[int | None],
    seed: int,
) -> dict[int | None, ShapeHead | None]:
    """A head without each fold; None where there are no boxes to shape or too few objects to learn from."""
    networks = photos[0].networks
    device = networks.backbone.device
    wanted = networks.detector or any(
        photo.sample.has_boxes and not photo.sample.has_mask for photo in photos
    )
    examples = cache(lambda: shape_examples(photos, vocabulary) if wanted else [])

    def train(without: int | None) -> Arrays:
        chosen = [objects for fold, objects in examples() if fold != without]
        count = sum(len(objects.classes) for objects in chosen)
        if count < _FEWEST_SHAPES:
            return {}
        return to_arrays(
            train_shape_head(chosen, len(vocabulary), min(100 + count // 2, _MOST_SHAPE_STEPS), seed, device)
        )

    stored = {
        fold: checkpoints.stage(f"shapes {fold}", partial(train, fold))
        for fold in progress(folds, "training shape heads")
    }
    return {
        fold: ShapeHead.from_arrays(arrays).to(device) if arrays else None for fold, arrays in stored.items()
    }

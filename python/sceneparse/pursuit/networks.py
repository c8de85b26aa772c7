"""The networks as an answerer, and their training with some photos held out."""

import hashlib
from collections.abc import Sequence

import numpy as np
import torch

from sceneparse.data.cache import Arrays, cached, fingerprint
from sceneparse.data.images import read_image
from sceneparse.pursuit.annocells import WINDOWS, extent_of, in_photo
from sceneparse.pursuit.answers import DataModel, Question, Weights
from sceneparse.pursuit.model import TableEvidence
from sceneparse.pursuit.photos import TablePhoto
from sceneparse.pursuit.prior import Prior
from sceneparse.pursuit.session import Pursuit, PursuitOptions
from sceneparse.pursuit.world import World
from sceneparse.scene.description import Description
from sceneparse.scene.objects import Floats, Integers, Pixels, nearest, window
from sceneparse.vision.backbone import Backbone, FeatureMap
from sceneparse.vision.patch_answers import PatchAnswers
from sceneparse.vision.patch_heads import PatchHeads
from sceneparse.vision.patch_training import Example, train_votes, train_window_layers


class Look(PatchAnswers):
    """What the networks make of one photo of `shape` (height, width)."""

    def __init__(self, heads: Sequence[PatchHeads], features: FeatureMap, shape: tuple[int, ...]) -> None:
        super().__init__(heads, features, extent_of(shape))
        self.shape = shape

    def answer(self, question: Question) -> Weights:
        """Runs CatNet and ScaleNet on one window."""
        return Weights(*(weights[0] for weights in self.classify(WINDOWS[[question.annocell]])))

    def pursuit(
        self,
        prior: Prior,
        table: TableEvidence,
        data_model: DataModel,
        options: PursuitOptions | None = None,
        description: Description | None = None,
    ) -> Pursuit:
        """A pursuit that starts from TableNet's outline, and whose final boxes are refined from the photo."""
        odds = table.log_odds(self.table_logits)
        return Pursuit(prior, self.shape, odds, data_model, options, description, self.refine)


def build_heads(world: World, channels: int, weights: Arrays | None = None) -> PatchHeads:
    """Heads for this world's questions, untrained or with the given weights."""
    heads = PatchHeads(channels, len(world.categories), world.annobits.scales, world.annobits.core)
    if weights is not None:
        heads.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return heads.eval()


def cached_features(backbone: Backbone, image: Pixels) -> FeatureMap:
    """The backbone's features, from the cache if they are there."""
    return cached(backbone.recipe, fingerprint(image), lambda: {"features": backbone(image)})["features"]


def _table_labels(photo: TablePhoto, shape: tuple[int, ...]) -> Floats:
    """(height, width) 1 on a table or what stands on it, 0 elsewhere, NaN in the corners of a bare box."""
    labels = np.zeros(shape[:2], dtype=np.float32)
    for row, box in enumerate(photo.tables.xyxy):
        part = labels[window(box, shape)]
        if photo.tables.crops is not None:
            part[photo.tables.crops[row]] = 1
        else:
            y, x = (np.linspace(-1, 1, length) for length in part.shape)
            part[:] = np.where((y[:, None] ** 2 + x**2 < 1) | (part == 1), 1, np.nan)
    for box in photo.objects.xyxy[photo.touches_table(photo.objects.xyxy)]:
        labels[window(box, shape)] = 1
    return labels


def examples_of(photo: TablePhoto, world: World, backbones: Sequence[Backbone]) -> list[Example]:
    """The photo as the heads will see it through the first backbone.

    To stretch a small data set, a photo with objects also goes through each of the others, mirrored every
    other time.
    """
    image = read_image(photo.sample.image)
    side, table = max(image.shape[:2]), _table_labels(photo, image.shape)
    extent, categories = extent_of(image.shape), world.indices(photo.objects.labels)
    boxes, crowds = photo.objects.xyxy / side, photo.crowds.xyxy / side
    examples = []
    for backbone in backbones if photo.objects else backbones[:1]:
        features = cached_features(backbone, image)
        outline = nearest(table, features.shape)
        examples.append(Example(features, extent, boxes, categories, crowds, photo.labelled, outline))
        image, table = image[:, ::-1].copy(), table[:, ::-1]
        boxes, crowds = (
            part[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [extent[0], 0] * 2 for part in (boxes, crowds)
        )
    return examples


def window_labels(world: World, example: Example) -> tuple[Floats, Integers]:
    """The windows that show some of the photo, and their true states."""
    kept = in_photo(example.extent)
    return WINDOWS[kept], world.annobits.states(example.categories, example.boxes)[kept]


def train_heads(world: World, photos: Sequence[Sequence[Example]], epochs: int, seed: int) -> Arrays:
    """The weights of heads trained on each photo's examples. They are cached, so a run can resume."""
    examples = [example for photo in photos for example in photo]
    channels, annobits = examples[0].features.shape[2], world.annobits
    digest = hashlib.sha256()
    for e in examples:
        for part in (e.features[0], e.boxes, e.categories, e.crowds, e.labelled, e.table):
            digest.update(part.tobytes())
    key = digest.hexdigest()[:32]

    def votes() -> Arrays:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            heads = build_heads(world, channels)
            train_votes(heads, examples, epochs, np.random.default_rng(seed))
        return {name: value.numpy() for name, value in heads.state_dict().items()}

    def windows() -> Arrays:
        heads = build_heads(world, channels)
        shared = cached(f"patch votes 1 {annobits.categories} {epochs} {seed}", key, votes)
        heads.load_state_dict(
            {k: torch.tensor(v) for k, v in shared.items() if "_net" not in k}, strict=False
        )
        pooled, states = [], []
        for example in (photo[0] for photo in photos if photo[0].labelled.all() and not len(photo[0].crowds)):
            boxes, truth = window_labels(world, example)
            pooled.append(PatchAnswers([heads], example.features, example.extent).pooled(boxes))
            states.append(truth)
        subsets, scales = np.divmod(np.concatenate(states).astype(np.int64), annobits.scales)
        train_window_layers(
            heads, torch.cat(pooled), torch.tensor(annobits.subsets[subsets]), torch.tensor(scales)
        )
        return {name: value.numpy() for name, value in heads.state_dict().items()}

    return cached(f"patch heads 1 {annobits} {epochs} {seed}", key, windows)

"""A mask for a box from the photo's own features. It refines the paper's shape prior, a mean mask."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from sceneparse.scene.objects import Floats, Integers
from sceneparse.scene.resampling import interpolation
from sceneparse.vision.backbone import FeatureMap
from sceneparse.vision.heads import load_arrays, optimise
from sceneparse.vision.runtime import fast_precision

SIDE = 28
"""A shape is a SIDE x SIDE map over its box."""

_CELLS, _MARGIN, _WIDTH = SIDE // 2, 1, 64
_PHOTOS_A_STEP, _BOXES_A_PHOTO, _DROPOUT = 8, 4, 0.2


class ShapeHead(nn.Module):
    """Reads a box and a thin margin, guesses the object, then takes in what resembles that guess."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        span = _CELLS + 2 * _MARGIN
        self.project = nn.Linear(channels, _WIDTH)
        self.place = nn.Parameter(torch.zeros(span, span, _WIDTH))
        self.kind = nn.Parameter(torch.zeros(classes, 2, _WIDTH))
        self.first = nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1)
        self.guess = nn.Linear(_WIDTH, 1)
        self.compare = nn.Linear(2 * _WIDTH, _WIDTH)
        self.second = nn.Conv2d(_WIDTH, _WIDTH, 3, padding=2, dilation=2)
        self.output = nn.Conv2d(_WIDTH, 4, 3)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats]) -> Self:
        """A trained head, from its stored weights."""
        return load_arrays(cls(arrays["project.weight"].shape[1], len(arrays["kind"])), arrays)

    def crop(self, features: torch.Tensor, boxes: Floats) -> torch.Tensor:
        """(boxes, span, span, width) projected features of boxes given in grid cells."""
        margin = np.tile(boxes[:, 2:] - boxes[:, :2], 2) * np.array([-1, -1, 1, 1]) * _MARGIN / _CELLS
        x0, y0, x1, y1 = (boxes + margin).T
        down, across = (
            torch.from_numpy(interpolation(len(self.place), cells, low, high)).to(features.device)
            for cells, low, high in ((features.shape[0], y0, y1), (features.shape[1], x0, x1))
        )
        rows: torch.Tensor = down.flatten(0, 1) @ self.project(features).flatten(1)
        return across[:, None] @ rows.view(len(boxes), len(self.place), -1, _WIDTH)

    def forward(self, crops: torch.Tensor, classes: torch.Tensor) -> torch.Tensor:
        """(boxes, SIDE, SIDE) logits."""
        gain, shift = self.kind[classes][:, None, None].to(crops.dtype).unbind(3)
        seen = (crops * (1 + gain) + shift + self.place.to(crops.dtype)).relu()
        state = self.first(seen.permute(0, 3, 1, 2)).relu().permute(0, 2, 3, 1)
        attention = self.guess(state).flatten(1).softmax(1)[:, None].to(crops.dtype)
        typical = (attention @ crops.flatten(1, 2))[:, None]
        context = (attention @ state.flatten(1, 2))[:, None]
        state = (state + self.compare(torch.cat([(crops - typical).abs(), state * context], 3))).relu()
        state = state.permute(0, 3, 1, 2)
        return functional.pixel_shuffle(self.output(state + self.second(state).relu()), 2)[:, 0].float()

    @torch.inference_mode()
    def shapes(self, features: FeatureMap, boxes: Floats, classes: Integers) -> Floats:
        """(boxes, SIDE, SIDE) probabilities, for boxes given in grid cells."""
        device = self.place.device
        with fast_precision(device):
            crops = self.crop(torch.tensor(features, device=device).float(), boxes)
            return np.asarray(self(crops, torch.tensor(classes, device=device)).sigmoid().cpu())


@dataclass(frozen=True)
class ShapeExamples:
    """The objects of one photo: boxes in grid cells, class indices and (objects, SIDE, SIDE) masks."""

    features: Callable[[], FeatureMap]
    boxes: Floats
    classes: Integers
    shapes: Floats


def train_shape_head(
    photos: Sequence[ShapeExamples],
    classes: int,
    steps: int,
    seed: int,
    device: torch.device,
) -> ShapeHead:
    """Fits a head by cross-entropy. Class 0 stands for any class, so one with no examples gets a shape."""
    random = np.random.default_rng(seed)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        head = ShapeHead(photos[0].features().shape[2], classes).to(device)
    sizes = [np.sqrt((photo.boxes[:, 2:] - photo.boxes[:, :2]).prod(1) + 1e-3) for photo in photos]
    chances = np.sqrt([min(len(size), _BOXES_A_PHOTO) for size in sizes])

    def loss() -> torch.Tensor:
        crops, kinds, targets = [], [], []
        for index in random.choice(len(photos), _PHOTOS_A_STEP, p=chances / chances.sum()):
            photo = photos[index]
            rows = np.argsort(random.exponential(size=len(sizes[index])) / sizes[index])[:_BOXES_A_PHOTO]
            features = torch.from_numpy(photo.features()).to(device).float()
            features *= torch.from_numpy(
                (random.random(features.shape[2], np.float32) > _DROPOUT) / np.float32(1 - _DROPOUT)
            ).to(device)
            way = random.choice([1, -1])
            crops.append(head.crop(features, photo.boxes[rows]).flip([2] if way < 0 else []))
            kinds.append(photo.classes[rows] * (random.random(len(rows)) > 0.15))
            targets.append(photo.shapes[rows, :, ::way])
        logits = head(torch.cat(crops), torch.from_numpy(np.concatenate(kinds)).to(device))
        wanted = torch.from_numpy(np.concatenate(targets)).to(device).float()
        return functional.binary_cross_entropy_with_logits(logits, wanted)

    optimise(head, loss, steps, rate=3e-3, decay=0.5)
    return head

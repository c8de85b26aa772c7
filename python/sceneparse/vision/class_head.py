"""Class scores for each patch of a photo, in the role of the paper's TextonBoost."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import torch
from torch import nn

from sceneparse.scene.objects import Floats, Integers, Pixels
from sceneparse.scene.resampling import stretch
from sceneparse.scene.truth import VOID
from sceneparse.vision.backbone import FeatureMap
from sceneparse.vision.heads import load_arrays, optimise

_HIDDEN = 256
_DROPOUT = 0.2
BATCH = 1024


class ClassHead(nn.Module):
    """A two-layer perceptron from a patch's features to class logits."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(channels, _HIDDEN)
        self.output = nn.Linear(_HIDDEN, classes)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats]) -> Self:
        """A trained head, from its stored weights."""
        return load_arrays(cls(arrays["hidden.weight"].shape[1], len(arrays["output.bias"])), arrays)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.output.forward(self.hidden(features).relu())

    @torch.inference_mode()
    def scores(self, features: FeatureMap) -> Floats:
        """(rows, columns, classes) probabilities."""
        patches = torch.tensor(features, device=self.hidden.weight.device).float()
        return np.asarray(self(patches).softmax(-1).cpu())


def patch_shares(mask: Pixels, grid: tuple[int, ...], classes: int) -> Floats:
    """(rows, columns, classes) share of each patch that each class covers. Void makes the sum less than 1."""
    shares = np.zeros((*grid[:2], classes), dtype=np.float32)
    stride = max(min(mask.shape[0] // grid[0], mask.shape[1] // grid[1]) // 6, 1)
    coarse = mask[stride // 2 :: stride, stride // 2 :: stride]
    for index in np.flatnonzero(np.bincount(coarse.ravel())[:VOID]):
        shares[..., index] = stretch((coarse == index).astype(np.float32), grid)
    return shares


def draw_patches(shares: Floats, count: int, random: np.random.Generator) -> Integers:
    """Picks up to `count` of (patches, classes), favouring the classes that are small in this photo."""
    priority = shares @ (1 / np.sqrt(shares.sum(0) + 4))
    known = np.flatnonzero(shares.sum(1) > 0.3)
    return known[np.argsort(random.exponential(size=len(known)) / priority[known])[:count]]


def train_class_head(
    features: torch.Tensor,
    shares: torch.Tensor,
    rows: Integers,
    steps: int,
    seed: int,
    device: torch.device,
) -> ClassHead:
    """Fits a head by cross-entropy to some rows of (patches, channels) features and their class shares."""
    random = torch.Generator().manual_seed(seed)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        head = ClassHead(features.shape[1], shares.shape[1]).to(device)
    chosen = torch.from_numpy(rows)
    # Dropout masks cost more to draw than the step itself, so a stock of them is reused at random offsets.
    keep = ((torch.rand(2 * BATCH, features.shape[1], generator=random) > _DROPOUT) / (1 - _DROPOUT)).to(
        device, features.dtype
    )

    def loss() -> torch.Tensor:
        batch = chosen[torch.randint(len(chosen), (BATCH,), generator=random)]
        offset = int(torch.randint(BATCH, (), generator=random))
        logits = head(features[batch].to(device) * keep[offset : offset + BATCH])
        return nn.functional.cross_entropy(logits.float(), shares[batch].to(device).float())

    optimise(head, loss, steps, rate=3e-3, decay=1.0)
    return head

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
from sceneparse.vision.heads import load_arrays, optimise, to_arrays
from sceneparse.vision.runtime import fast_dtype

BATCH = 1024
_HIDDEN = 256
_WHITENING, _NOISE = 0.4, 1.0
_MEASURED = 30_000


class ClassHead(nn.Module):
    """A two-layer perceptron from a patch's features to class logits.

    Attributes:
        reach: a patch whose cosine to another is lower by this much counts 1/e as much for it.
    """

    def __init__(self, channels: int, classes: int, reach: float = 1) -> None:
        super().__init__()
        self.reach = nn.Parameter(torch.tensor([reach], dtype=torch.float32), requires_grad=False)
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
        """(rows, columns, classes) probabilities.

        Each patch takes the mean logits of the photo's patches that are like it. A head that has learned
        one part of an object so finds the rest, and its stray errors are outvoted.
        """
        device = self.hidden.weight.device
        patches = torch.tensor(features, device=device).flatten(0, 1).float()
        directions = nn.functional.normalize(patches).to(fast_dtype(device))
        logits = self(patches)
        shared = [
            ((some @ directions.T).float() / self.reach).softmax(1) @ logits
            for some in torch.split(directions, BATCH)
        ]
        return np.asarray(torch.cat(shared).softmax(1).reshape(*features.shape[:2], -1).cpu())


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


class WhitenedPatches:
    """Labelled patches on the principal axes of their features, with the spread along each nearly evened out.

    A head that learns from these, through noise of the same spread, cannot lean on the few strong axes that
    happen to part a handful of masks.
    """

    def __init__(self, features: torch.Tensor, shares: torch.Tensor, kept: int) -> None:
        """Keeps `kept` axes of (patches, channels) features, which are overwritten. Shares are by class."""
        sample = features[:: len(features) // _MEASURED + 1].float()
        self._centre = sample.mean(0)
        variances, axes = torch.linalg.eigh(torch.cov(sample.T, correction=0))
        variances = variances[-kept:].clamp(min=1e-4 * float(variances[-1]) + 1e-12)
        scales = variances**-_WHITENING
        self._axes = axes[:, -kept:] * scales / (variances * scales**2).mean().sqrt()
        centre, axes = self._centre.to(features.dtype), self._axes.to(features.dtype)
        for some in torch.split(features, _MEASURED):
            some[:, :kept] = (some - centre) @ axes
        self._inputs, self._shares = features[:, :kept], shares

    def train(self, rows: Integers, steps: int, reach: float, seed: int, device: torch.device) -> ClassHead:
        """Fits a head to some rows by cross-entropy. It reads plain features: the whitening is folded in."""
        inputs, shares, chosen = self._inputs, self._shares, torch.from_numpy(rows)
        random = torch.Generator().manual_seed(seed)
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            head = ClassHead(inputs.shape[1], shares.shape[1], reach).to(device)
        # Noise costs more to draw than the step itself, so a stock of it is reused at random offsets.
        noise = (_NOISE * torch.randn(4 * BATCH, inputs.shape[1], generator=random)).to(device, inputs.dtype)

        def loss() -> torch.Tensor:
            batch = chosen[torch.randint(len(chosen), (BATCH,), generator=random)]
            offset = int(torch.randint(len(noise) - BATCH, (), generator=random))
            logits = head(inputs[batch].to(device) + noise[offset : offset + BATCH])
            return nn.functional.cross_entropy(logits.float(), shares[batch].to(device).float())

        optimise(head, loss, steps, rate=3e-3, decay=1.0)
        weight = (head.hidden.weight.cpu() @ self._axes.T).half()
        bias = (head.hidden.bias.cpu() - weight.float() @ self._centre).half()
        folded = {"hidden.weight": weight.numpy(), "hidden.bias": bias.numpy()}
        return ClassHead.from_arrays(to_arrays(head) | folded).to(device)

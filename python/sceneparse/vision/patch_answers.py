"""The patch heads at work on one photo."""

from collections.abc import Sequence

import numpy as np
import torch

from sceneparse.scene.objects import Floats, Integers, box_iou
from sceneparse.vision.backbone import FeatureMap
from sceneparse.vision.patch_heads import Maps, PatchHeads, strongest_votes, table_logits

_BATCH = 128
_FLOOR = 1e-3
_STEPS = 3
_INERTIA = 2e-4
"""The pull of a box on itself, which keeps it in place where no vote is near."""


class PatchAnswers:
    """Runs the shared layers and TableNet at once, and CatNet and ScaleNet only on the windows asked about.

    Several sets of heads, such as those of a cross-validation's folds, are averaged.

    Attributes:
        table_logits: (29, 29) TableNet's logits for the finest annocells; 0 outside the photo.
    """

    @torch.no_grad()
    def __init__(
        self, heads: Sequence[PatchHeads], features: FeatureMap, extent: tuple[float, float]
    ) -> None:
        inputs = torch.from_numpy(features).float()
        each = [member(inputs, extent) for member in heads]
        maps = Maps(*(torch.stack(parts).mean(0) for parts in zip(*each, strict=True)))
        self._heads, self._votes = heads, strongest_votes(maps, extent)
        self.table_logits: Floats = table_logits(maps, extent).double().numpy()

    def pooled(self, windows: Floats) -> torch.Tensor:
        """(windows, features) that CatNet and ScaleNet read."""
        batches = torch.split(torch.tensor(windows, dtype=torch.float32), _BATCH)
        return torch.cat([self._heads[0].pool(self._votes, batch) for batch in batches])

    @torch.no_grad()
    def classify(self, windows: Floats) -> tuple[Floats, Floats]:
        """CatNet's (windows, categories + 1) and ScaleNet's (windows, scales) weights.

        None is quite 0, since the Dirichlet models would read meaning into the logs of tiny numbers.
        """
        pooled = self.pooled(windows)

        def weights(networks: list[torch.nn.Module]) -> Floats:
            logits = torch.stack([network(pooled) for network in networks]).mean(0)
            floored = logits.double().softmax(1).numpy() + _FLOOR
            return np.asarray(floored / floored.sum(1, keepdims=True))

        return weights([m.cat_net for m in self._heads]), weights([m.scale_net for m in self._heads])

    def refine(self, boxes: Floats, categories: Integers) -> Floats:
        """Moves each (n, 4) box to the mean of its category's votes that overlap it, a few times over."""
        refined = boxes.copy()
        for category, (chances, votes) in enumerate(
            zip(*(part.numpy() for part in self._votes), strict=True)
        ):
            own = refined[categories == category]
            for _ in range(_STEPS):
                pull = (chances * box_iou(own, votes)) ** 2
                own = (pull @ votes + _INERTIA * own) / (pull.sum(1, keepdims=True) + _INERTIA)
            refined[categories == category] = own
        return refined

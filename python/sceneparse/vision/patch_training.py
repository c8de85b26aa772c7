"""Training of the patch heads from boxes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from sceneparse.scene.objects import Flags, Floats, Integers
from sceneparse.vision import runtime
from sceneparse.vision.backbone import FeatureMap
from sceneparse.vision.patch_heads import Maps, PatchHeads

_cross_entropy = nn.functional.binary_cross_entropy_with_logits


@dataclass(frozen=True, eq=False)
class Example:
    """One photo to learn from, in the unit square that it is padded to.

    Attributes:
        extent: the photo's width and height.
        boxes, categories: its (n, 4) objects and their (n,) categories.
        crowds: (m, 4) boxes in which not every object is listed.
        labelled: (categories,) whether the objects of each category were looked for at all.
        table: (rows, columns) 1 on a table, 0 off it, and NaN where that is unknown.
    """

    features: FeatureMap
    extent: tuple[float, float]
    boxes: Floats
    categories: Integers
    crowds: Floats
    labelled: Flags
    table: Floats


@dataclass(frozen=True, eq=False)
class _Targets:
    """What each place should vote for. `places` and `categories` list the votes that lie on an object."""

    positive: Tensor
    negative: Tensor
    places: Tensor
    categories: Tensor
    geometry: Tensor
    geometry_weights: Tensor


def _targets(example: Example, centres: Tensor) -> _Targets:
    boxes, crowds = (torch.tensor(b, dtype=torch.float32) for b in (example.boxes, example.crowds))
    pitch = example.extent[0] / example.features.shape[1]
    in_crowd = ((centres[:, None] > crowds[:, :2]) & (centres[:, None] < crowds[:, 2:])).all(2).any(1)
    negative = (torch.tensor(example.labelled) & ~in_crowd[:, None]).float()
    positive, weights = torch.zeros_like(negative), torch.zeros_like(negative)
    geometry = torch.zeros(*negative.shape, 4)
    for box, category in zip(boxes, example.categories.tolist(), strict=True):
        extent = (box[2:] - box[:2]).clamp(min=pitch / 4)
        offsets = (box[:2] + box[2:]) / 2 - centres
        distance = (offsets / (extent / 4).clamp(min=pitch / 2)).square().sum(1)
        nearness = ((distance.min() - distance) / 2).exp()
        # Every object counts about alike, however many places it covers.
        middle = nearness > 0.6
        positive[middle, category] = middle.sum() ** -0.75 * 2
        negative[:, category] *= (1 - nearness) ** 2 * ~middle
        share = nearness / nearness.sum() * (nearness > 0.1)
        own = share > weights[:, category]
        weights[own, category] = share[own]
        geometry[own, category] = torch.cat(
            [offsets[own] / extent, extent.log().expand(int(own.sum()), 2)], 1
        )
    places, categories = weights.nonzero().T
    return _Targets(positive, negative, places, categories, geometry[weights > 0], weights[weights > 0])


def _vote_loss(maps: Maps, targets: _Targets, table: Tensor) -> Tensor:
    """Focal loss on the categories, absolute error on the boxes, and cross-entropy on the table."""
    chances = maps.logits.sigmoid()
    missed = targets.positive * (1 - chances) * nn.functional.softplus(-maps.logits)
    invented = targets.negative * chances * nn.functional.softplus(maps.logits)
    geometry = torch.cat([maps.offsets, maps.log_extents], 2)[targets.places, targets.categories]
    errors = (geometry - targets.geometry).abs() * torch.tensor([2, 2, 1, 1])
    outline = _cross_entropy(maps.table, table.nan_to_num(), (~table.isnan()).float())
    return (missed + invented).sum() + 1.5 * errors.sum(1) @ targets.geometry_weights + 8 * outline


def _descend(layers: Sequence[nn.Module], steps: int, rate: float, loss: Callable[[int], Tensor]) -> None:
    parameters = [parameter for layer in layers for parameter in layer.parameters()]
    optimiser = torch.optim.AdamW(parameters, rate, weight_decay=0.1, fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * min(20 * (step + 1) / steps, 1 - step / steps)
        optimiser.zero_grad()
        torch.autograd.backward(loss(step))
        nn.utils.clip_grad_norm_(parameters, 50)
        optimiser.step()


def train_votes(
    heads: PatchHeads, examples: Sequence[Example], epochs: int, random: np.random.Generator
) -> None:
    """Trains the shared layers and TableNet, a photo at a step."""
    order = np.concatenate([random.permutation(len(examples)) for _ in range(epochs)])
    targets: dict[int, _Targets] = {}
    device = torch.device("cpu")
    dtype = runtime.fast_dtype(device)

    def loss(step: int) -> Tensor:
        index = int(order[step])
        example = examples[index]
        with runtime.fast_precision(device):
            maps = heads(torch.from_numpy(example.features).to(dtype), example.extent)
        if index not in targets:
            targets[index] = _targets(example, maps.centres)
        return _vote_loss(maps, targets[index], torch.tensor(example.table, dtype=torch.float32))

    some = torch.cat([torch.from_numpy(example.features).flatten(0, 1)[::29].float() for example in examples])
    heads.mean, heads.gain = some.mean(0), 1 / (some.std(0) + 0.1 * some.std(0).mean())
    heads.train()
    _descend([heads.narrow, heads.context, heads.vote], len(order), 3e-3, loss)
    heads.eval()


def train_window_layers(heads: PatchHeads, pooled: Tensor, present: Tensor, scales: Tensor) -> None:
    """Trains CatNet and ScaleNet on windows' pooled votes, (n, categories) existence and (n,) scale annobits.

    A window with several categories counts for each of them in equal shares.
    """
    occupied = present.any(1)
    shares = torch.cat([present, ~occupied[:, None]], 1).float()
    shares /= shares.sum(1, keepdim=True)
    rows = occupied.nonzero()[:, 0]

    def loss(_: int) -> Tensor:
        some, filled = torch.randint(len(pooled), (1024,)), rows[torch.randint(len(rows), (256,))]
        categories = nn.functional.cross_entropy(heads.cat_net(pooled[some]), shares[some])
        return categories + nn.functional.cross_entropy(heads.scale_net(pooled[filled]), scales[filled])

    _descend([heads.cat_net, heads.scale_net], min(100 + len(pooled) // 100, 1000), 1e-2, loss)

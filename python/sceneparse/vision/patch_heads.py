"""CatNet, ScaleNet and TableNet: trained last layers on a frozen backbone's feature map.

The three share a few convolutions, which run once for a photo. These give each place of the map a vote for
each category: how likely it is to lie on such an object, and where that object would reach. A question about
a window pools the votes that fall inside it. All boxes are in the unit square that the photo is padded to.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

_WIDTH = 64
_DROPOUT = 0.2
_USUAL_PLACES = 4
_VOTES = 256
_TABLE_GRID = 32
_FLOOR = 2e-3


class Maps(NamedTuple):
    """The shared layers' output at each of the n places of a feature map."""

    centres: Tensor
    """(n, 2) x, y."""
    logits: Tensor
    """(n, categories)."""
    offsets: Tensor
    """(n, categories, 2) from the place to the object's centre, as a share of the object's extent."""
    log_extents: Tensor
    """(n, categories, 2) of the object's width and height."""
    table: Tensor
    """(rows, columns) logits."""


class Votes(NamedTuple):
    """The strongest votes for each category."""

    chances: Tensor
    """(categories, n)."""
    boxes: Tensor
    """(categories, n, 4) xyxy."""


def _small_network(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 32), nn.GELU(), nn.Linear(32, outputs))


class PatchHeads(nn.Module):
    """The trained layers.

    Args:
        channels: of the backbone.
        categories, scales: how many categories and size intervals there are.
        core: the share of an object's box, about its centre, that a window must hold for it to be visible.
    """

    mean: Tensor
    gain: Tensor

    def __init__(self, channels: int, categories: int, scales: int, core: float) -> None:
        super().__init__()
        self.categories, self.core = categories, core
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("gain", torch.ones(channels))
        self.narrow = nn.Linear(channels, _WIDTH)
        self.context = nn.ModuleList(nn.Conv2d(_WIDTH, _WIDTH, 3, padding=d, dilation=d) for d in (1, 2))
        self.vote = nn.Linear(_WIDTH, 5 * categories + 1)
        nn.init.constant_(self.vote.bias[:categories], -4)
        self.cat_net = _small_network(3 * categories + 12, categories + 1)
        self.scale_net = _small_network(3 * categories + 12, scales)

    def forward(self, features: Tensor, extent: tuple[float, float]) -> Maps:
        """The shared layers, on (rows, columns, channels) features of a photo of that width and height."""
        rows, columns = features.shape[:2]
        gain = nn.functional.dropout(self.gain, _DROPOUT, self.training)
        standard = (features - self.mean.to(features.dtype)).mul_(gain.to(features.dtype))
        hidden = self.narrow(standard)[None].permute(0, 3, 1, 2)
        for layer in self.context:
            hidden = hidden + layer(nn.functional.dropout2d(nn.functional.gelu(hidden), 0.1, self.training))
        output = self.vote(nn.functional.gelu(hidden)[0].permute(1, 2, 0)).float().flatten(0, 1)
        logits, geometry, table = output.split([self.categories, 4 * self.categories, 1], 1)
        offsets, log_extents = geometry.unflatten(1, (-1, 4)).split(2, 2)
        y, x = ((torch.arange(n) + 0.5) * side / n for n, side in ((rows, extent[1]), (columns, extent[0])))
        centres = torch.cartesian_prod(y, x).flip(1)
        log_extents = log_extents + torch.tensor(_USUAL_PLACES * extent[0] / columns).log()
        return Maps(centres, logits, offsets, log_extents, table.view(rows, columns))

    def pool(self, votes: Votes, windows: Tensor) -> Tensor:
        """(windows, features): how strongly the votes in each window speak for each category and size."""
        side = (windows[:, 2] - windows[:, 0])[:, None, None]
        extents = votes.boxes[..., 2:] - votes.boxes[..., :2]
        low = votes.boxes[..., :2] + extents * (1 - self.core) / 2
        high = low + extents * self.core
        # How far the core lies inside the window, in units of a box's usual error.
        margin = torch.minimum(low - windows[:, None, None, :2], windows[:, None, None, 2:] - high)
        margin = margin / (0.002 + 0.04 * extents)
        visible = votes.chances * margin.sigmoid().prod(3)
        surely = votes.chances * (margin - 2).sigmoid().prod(3)
        octave = (extents.amax(2) / side).log2().flatten(1)
        nearness = (1 - 2 * (octave[..., None] - torch.arange(-4.5, 1.5, 0.5)).abs()).clamp(min=0)
        by_size = (visible.flatten(1)[..., None] * nearness).amax(1)
        pooled = torch.cat([visible.amax(2), surely.amax(2), visible.square().sum(2).sqrt(), by_size], 1)
        return (pooled + _FLOOR).log() / 2 + 1


def strongest_votes(maps: Maps, extent: tuple[float, float]) -> Votes:
    """The votes that matter, with their boxes cut to the photo."""
    logits, places = maps.logits.T.topk(min(_VOTES, len(maps.logits)))
    category = torch.arange(len(places))[:, None]
    extents = maps.log_extents[places, category].clamp(-6, 0.5).exp()
    centres = maps.centres[places] + maps.offsets[places, category] * extents
    boxes = torch.cat([centres - extents / 2, centres + extents / 2], 2)
    return Votes(logits.sigmoid(), boxes.clamp(torch.zeros(4), torch.tensor(extent * 2)))


def table_logits(maps: Maps, extent: tuple[float, float]) -> Tensor:
    """TableNet: (29, 29) logits that each finest annocell's centre is on the table; 0 outside the photo."""
    centres = torch.arange(2, _TABLE_GRID - 1) / _TABLE_GRID
    grid = torch.cartesian_prod(centres, centres).flip(1).view(len(centres), -1, 2) / torch.tensor(extent)
    smooth = nn.functional.avg_pool2d(maps.table[None, None], 3, 1, 1, count_include_pad=False)
    logits = nn.functional.grid_sample(smooth, 2 * grid[None] - 1, padding_mode="border", align_corners=False)
    return logits[0, 0] * (grid < 1).all(2)

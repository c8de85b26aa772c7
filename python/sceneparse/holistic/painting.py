"""From beliefs about segments and boxes to pixel-sharp masks."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from sceneparse.holistic.crf import Beliefs
from sceneparse.holistic.cues import Cues
from sceneparse.holistic.potentials import WEIGHTS, box_support, log_scores
from sceneparse.holistic.weights import Layout, Weigh, Weight, applying
from sceneparse.scene.objects import Flags, Floats, Objects, Pixels, nearest, window
from sceneparse.scene.resampling import box_on_grid, paste, stretch
from sceneparse.scene.scene import LIKELY
from sceneparse.vision.runtime import resize

PAINTING = "pixel boundaries"
PAINTING_WEIGHTS = {
    f"{PAINTING}: belief": Weight(0.8),
    f"{PAINTING}: score": Weight(0.6),
    f"{PAINTING}: segment score": Weight(-0.5),
    f"{PAINTING}: shape": Weight(2.5),
    f"{PAINTING}: segment shape": Weight(-2),
    f"{PAINTING}: sliver": Weight(3),
    f"{PAINTING}: bias": Weight(0),
}

_LONGEST_SIDE = 2048
_SOFTNESS = 3e-4


def prior_weights(classes: int) -> dict[str, Floats]:
    """The weights of the CRF and of the painter, before any learning."""
    layout = Layout(WEIGHTS | PAINTING_WEIGHTS, classes)
    return layout.named(layout.prior)


def pixel_terms(cues: Cues, beliefs: Beliefs) -> dict[str, Floats]:
    """The (labels, rows, columns) maps whose weighted sum is each pixel's log-probability of each label.

    A pixel starts from its segment's belief. The class scores and box shapes, which the segment knew only as
    means, then move it by how it differs from those means. A sliver, an object that fills no segment, is
    missed by the segments and the class scores alike, so its shape overrules the scores.
    """
    evidence, segments = cues.evidence, cues.evidence.regions.segments
    shapes, slivers = np.zeros((2, len(cues.labels), *segments.shape), dtype=np.float32)
    boxes = box_on_grid(evidence.candidates.xyxy[cues.boxes], evidence.shape, segments.shape)
    labels = np.searchsorted(cues.labels, cues.box_classes)
    for row in np.flatnonzero((beliefs.boxes > 0.05) & evidence.detected[cues.boxes]):
        place, box = window(boxes[row], segments.shape), cues.boxes[row]
        shape = beliefs.boxes[row] * paste(evidence.shapes[box], boxes[row], place)
        for maps, share in ((shapes, 1), (slivers, 1 - evidence.coverage[box].max())):
            part = maps[labels[row]][place]
            np.maximum(part, share * shape, out=part)

    def spread(values: Floats) -> Floats:
        return values.T.astype(np.float32).take(segments, 1)

    scores = log_scores(stretch(evidence.scores.transpose(2, 0, 1)[cues.labels], segments.shape))
    return {
        "belief": spread(np.log(beliefs.segments + 1e-6)),
        "score": scores,
        "segment score": spread(log_scores(evidence.segment_scores[:, cues.labels])),
        "shape": shapes,
        "segment shape": spread(box_support(cues, beliefs.boxes)),
        "sliver": -slivers * scores,
        "bias": np.broadcast_to((cues.labels > 0).astype(np.float32)[:, None, None], shapes.shape),
    }


def pixel_logits(terms: Mapping[str, Floats], w: Weigh) -> Any:
    """The weighted sum of `pixel_terms`."""
    first, *rest = (w(name, values) for name, values in terms.items())
    return sum(rest, first)


def pixel_chances(cues: Cues, beliefs: Beliefs, weights: Mapping[str, Floats]) -> Floats:
    """(labels, rows, columns) probabilities on the grid of the segment map."""
    logits = pixel_logits(pixel_terms(cues, beliefs), applying(weights)(PAINTING, cues.evidence.blur))
    logits[~beliefs.segments.any(0)] = -np.inf
    return np.asarray(torch.from_numpy(logits).float().softmax(0))


def _window_sums(maps: torch.Tensor) -> torch.Tensor:
    """The sums over 9 x 9 windows of the last two axes, taken along each as three sums of three."""
    maps = functional.pad(maps, (4, 4, 4, 4))
    for axis, step in product((-1, -2), (1, 3)):
        first, second, third = (maps.narrow(axis, k * step, maps.shape[axis] - 2 * step) for k in range(3))
        maps = (first + second).add_(third)
    return maps


class Guide:
    """Enlarges probabilities so that their edges fall on the photo's, by a guided filter."""

    def __init__(self, image: Pixels, grid: tuple[int, ...]) -> None:
        self._image, self._grid = image, (grid[0], grid[1])
        self._counts = _window_sums(torch.ones(self._grid))
        scale = min(_LONGEST_SIDE / max(image.shape[:2]), 1)
        self.shape = (max(round(image.shape[0] * scale), 1), max(round(image.shape[1] * scale), 1))
        """The size at which masks are painted. Larger photos get an enlarged mask."""

    def _mean(self, maps: torch.Tensor) -> torch.Tensor:
        return _window_sums(maps) / self._counts

    @cached_property
    def _colours(self) -> tuple[torch.Tensor, ...]:
        """The photo at both sizes, and the local mean and inverse covariance of the small one."""
        large, small = (
            torch.from_numpy(resize(self._image, size)).permute(2, 0, 1).contiguous() / 255
            for size in (self.shape, self._grid)
        )
        mean = self._mean(small)
        spread = (
            self._mean(small[:, None] * small)
            - mean[:, None] * mean
            + _SOFTNESS * torch.eye(3)[..., None, None]
        )
        adjugate = torch.linalg.cross(spread.roll(-1, 0), spread.roll(-2, 0), dim=1)
        return large, small, mean, adjugate / (adjugate[0] * spread[0]).sum(0)

    def likeliest(self, chances: Floats) -> Pixels:
        """The likeliest label of each pixel, from (labels, rows, columns) probabilities on the grid."""
        maps = torch.from_numpy(chances)
        winners = np.flatnonzero(maps.amax((1, 2)) > min(0.3, float(maps.amax(0).min()) - 1e-6))
        if len(winners) == 1:
            return np.full(self.shape, winners[0], dtype=np.uint8)
        large, small, mean, inverse = self._colours
        # Only differences matter, so each label is measured against the first.
        maps = maps[winners[1:], None] - maps[winners[0]]
        level = self._mean(maps)
        slope = (inverse * (self._mean(maps * small) - level * mean)[:, None]).sum(2)
        lines = self._mean(torch.cat([slope, level - (slope * mean).sum(1, keepdim=True)], 1))
        best, labels = torch.zeros(self.shape), torch.full(self.shape, int(winners[0]), dtype=torch.uint8)
        for label, line in zip(winners[1:], lines, strict=True):
            red, green, blue, value = functional.interpolate(
                line[None].contiguous(), self.shape, mode="bilinear"
            )[0]
            value.addcmul_(red, large[0]).addcmul_(green, large[1]).addcmul_(blue, large[2])
            labels.masked_fill_(value > best, int(label))
            torch.maximum(best, value, out=best)
        return np.asarray(labels)


def segment_mask(cues: Cues, beliefs: Beliefs, shape: tuple[int, int]) -> Pixels:
    """The paper's result: each segment under its likeliest class."""
    return nearest(
        cues.labels[beliefs.segments.argmax(1)].astype(np.uint8)[cues.evidence.regions.segments], shape
    )


def instance_masks(
    objects: Objects, classes: Sequence[int], shapes: Sequence[Floats], mask: Pixels, photo: tuple[int, int]
) -> list[Flags]:
    """A mask within each box. Likely objects share out their class's pixels; the rest keep their shapes."""
    boxes = box_on_grid(objects.xyxy, photo, mask.shape)
    places = [window(box, mask.shape) for box in boxes]
    owner, claim = np.full(mask.shape, -1, dtype=np.int16), np.zeros(mask.shape, dtype=np.float32)
    for row in np.flatnonzero(objects.scores >= LIKELY).tolist():
        place = places[row]
        strength = paste(shapes[row], boxes[row], place) * (mask[place] == classes[row])
        owner[place][strength > claim[place]] = row
        np.maximum(claim[place], strength, out=claim[place])
    owned = [owner[place] == row for row, place in enumerate(places)]
    return [
        pixels if pixels.any() else shape >= shape.max() / 2
        for pixels, shape in zip(owned, shapes, strict=True)
    ]

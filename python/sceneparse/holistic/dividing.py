"""Objects that touch make one blob of class scores. A stated number divides it again."""

from typing import NamedTuple

import numpy as np

from sceneparse.holistic.cues import Cues
from sceneparse.scene.objects import Floats, box_area
from sceneparse.scene.resampling import stretch
from sceneparse.scene.scene import LIKELY

_UPRIGHT = 0.4
"""Height counts this much of width, because objects stand side by side more often than one above another."""
_FRAGMENT = 0.2
"""A blob with less than this share of the largest one's area does not count as one of the stated objects."""
_MOST_PARTS, _SURENESS = 8, 0.7


class Candidate(NamedTuple):
    """A box of the class numbered `kind`, with its (side, side) shape."""

    xyxy: Floats
    kind: int
    chance: float
    shape: Floats


def divided(cues: Cues, chances: Floats) -> list[Candidate]:
    """The CRF's boxes under their `chances`, with blobs divided until each class has its stated number."""
    evidence = cues.evidence
    xyxy, shapes = evidence.candidates.xyxy[cues.boxes], evidence.shapes[cues.boxes]
    sizes = box_area(xyxy) * shapes.mean((1, 2)) * (chances >= LIKELY)
    parts = np.ones(len(xyxy), dtype=np.intp)
    for index in np.flatnonzero((cues.numbers > 1) & ~evidence.sought):
        own = sizes * (cues.box_classes == index)
        rows = np.flatnonzero(own > _FRAGMENT * own.max(initial=0))
        for _ in range(min(cues.numbers[index], _MOST_PARTS) - len(rows) if len(rows) else 0):
            parts[rows[np.argmax(own[rows] / parts[rows])]] += 1
    return [
        part
        for blob, count in zip(map(Candidate, xyxy, cues.box_classes, chances, shapes), parts, strict=True)
        for part in (_divide(blob, int(count)) if count > 1 else [blob])
    ]


def _divide(blob: Candidate, count: int) -> list[Candidate]:
    """Groups the blob's cells by place, with k-means from equal slices along its length."""
    cells = np.argwhere(blob.shape >= blob.shape.max() / 2)[:, ::-1]
    step = (blob.xyxy[2:] - blob.xyxy[:2]) / len(blob.shape)
    places = cells * step * (1, _UPRIGHT)
    groups = np.argsort(np.argsort(places[:, places.std(0).argmax()], kind="stable")) * count // len(cells)
    for _ in range(10):
        centres = np.array([places[groups == group].mean(0) for group in np.unique(groups)])
        groups = ((places[:, None] - centres) ** 2).sum(2).argmin(1)
    found = []
    for group in np.unique(groups):
        own = cells[groups == group]
        low, high = own.min(0), own.max(0) + 1
        inside = np.zeros((high - low)[::-1], dtype=np.float32)
        inside[*(own - low).T[::-1]] = 1
        xyxy = np.concatenate([low * step, high * step]) + np.tile(blob.xyxy[:2], 2)
        chance = LIKELY + (blob.chance - LIKELY) * _SURENESS
        found.append(Candidate(xyxy, blob.kind, chance, stretch(inside, blob.shape.shape)))
    return found

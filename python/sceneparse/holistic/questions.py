"""The questions that can be asked about a parsed photo, and what each is worth."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from sceneparse.graph.questions import information
from sceneparse.holistic.checking import count_distribution
from sceneparse.holistic.posterior import Posterior
from sceneparse.scene.evidence import Evidence, connected_parts
from sceneparse.scene.inflection import plural
from sceneparse.scene.objects import Floats, Integers
from sceneparse.scene.scene import Kind

_LEVELS = (-6, -3, 0, 3)
"""The log-odds at which regions are cut."""
_RARITY = 0.7
# An answer about presence also settles boxes and claims, and needs no picture.
_PRESENCE_STAKE = 2.5
# Objects that a count would add or remove are mostly small, or hidden among others of their class.
_COUNT_STAKE = 0.01


@dataclass(frozen=True)
class Question:
    """A question about the class `label`. A count is answered by a number, the others by True or False.

    Attributes:
        segments: for a region, the segments that make it up.
        worth: how much of the photo's doubt the answer is expected to remove. Rare classes weigh more.
    """

    kind: Kind
    label: str
    segments: tuple[int, ...] = field(default=(), repr=False)
    worth: float = field(default=0.0, compare=False)

    @property
    def text(self) -> str:
        """The question in English."""
        one = f"{'an' if self.label[0].lower() in 'aeiou' else 'a'} {self.label}"
        if self.kind == "count":
            return f"How many {plural(self.label)}?"
        return f"Is there {one}?" if self.kind == "presence" else f"Is this region {one}?"


def open_questions(posterior: Posterior, names: tuple[str, ...]) -> Iterator[Question]:
    """The questions that can still be asked, each with its worth.

    A segment's doubt is the chance that it is on the wrong side for a class. It is weighted by its area,
    and for more in a class that covers little of a typical photo, as in mean IoU.
    """
    cues = posterior.cues
    for index in cues.labels[1:]:
        known = posterior.statements.get(index)
        if known and not known.present:
            continue
        stakes = cues.evidence.regions.areas / cues.statistics.area[index] ** _RARITY
        for part, worth in _regions_worth(posterior, index, stakes):
            yield Question("region", names[index], tuple(part.tolist()), worth)
        if not known:
            yield Question("presence", names[index], worth=_presence_worth(posterior, index, stakes))
        if not (known and known.exact):
            yield Question("count", names[index], worth=_count_worth(posterior, index, stakes))


def _doubt(odds: Floats, spread: Floats) -> Floats:
    return np.asarray(ndtr(-np.abs(odds) / spread))


def _regions(evidence: Evidence, odds: Floats, index: int) -> list[Integers]:
    """A class's boxes, its blobs above and between the levels, and the super-segments cut where it ends."""
    regions, live = evidence.regions, odds > _LEVELS[0]
    parts = list(map(np.flatnonzero, evidence.coverage[evidence.classes == index] > 0.5))
    for groups in (
        *(np.where(odds > level, 0, -1) for level in _LEVELS),
        np.where(live, np.digitize(odds, _LEVELS), -1),
        np.where(live, 2 * regions.parents + (odds > 0), -1),
    ):
        blobs = connected_parts(groups, regions.edges)
        parts += [np.flatnonzero(blobs == blob) for blob in np.unique(blobs[groups >= 0])]
    return list({part.tobytes(): part for part in parts if part.size}.values())


def _regions_worth(posterior: Posterior, index: int, stakes: Floats) -> Iterator[tuple[Integers, float]]:
    evidence, odds, errors = posterior.cues.evidence, posterior.odds(index), posterior.errors(index)
    parts = _regions(evidence, odds, index)
    weights = np.zeros((len(parts), len(odds)), dtype=np.float32)
    for row, part in zip(weights, parts, strict=True):
        row[part] = evidence.regions.areas[part] / evidence.regions.areas[part].sum()
    outlook = errors.outlook(weights, odds)
    left = (outlook.chances * (_doubt(odds + outlook.shifts, outlook.spreads) @ stakes)).sum(0)
    return zip(parts, (_doubt(odds, errors.spread) @ stakes - left).tolist(), strict=True)


def _presence_worth(posterior: Posterior, index: int, stakes: Floats) -> float:
    """Only "no" settles any segment: those that are painted as the class, or nearly so."""
    cues, odds, spread = posterior.cues, posterior.odds(index), posterior.errors(index).spread
    absent = cues.doubt[index] if cues.claims.mentioned[index] else ndtr(-(odds / spread).max())
    return float(_PRESENCE_STAKE * absent * (_doubt(odds, spread) * (odds > -1)) @ stakes)


def _count_worth(posterior: Posterior, index: int, stakes: Floats) -> float:
    """The bits in the count, times the stake of a doubtful box. Blobs merge objects, and are not counted."""
    cues = posterior.cues
    boxes = np.flatnonzero((cues.box_classes == index) & cues.evidence.detected[cues.boxes])
    if len(boxes) < 2:
        return 0.0
    chances = posterior.beliefs.boxes[boxes].clip(0, 1)
    stake = np.average(
        cues.evidence.coverage[cues.boxes[boxes]] @ stakes, weights=chances * (1 - chances) + 1e-9
    )
    return float(_COUNT_STAKE * stake * information(count_distribution(chances)[None], threads=1)[0])

"""The questions that can be asked about a parsed photo, and what each is worth."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, logit

from sceneparse.graph.questions import information
from sceneparse.holistic.crf import Beliefs
from sceneparse.holistic.cues import Cues
from sceneparse.scene.evidence import Regions
from sceneparse.scene.inflection import plural
from sceneparse.scene.objects import Floats, Integers

Kind = Literal["presence", "region", "count"]

_MOST_COUNTED = 10
T = dict(temper=2.0, power=0.7, rare=0.5, count=0.1, low=0.15)


@dataclass(frozen=True)
class Question:
    """A question about the class `label`. A count is answered by a number, the others by True or False.

    Attributes:
        segments: for a region, the segments that make it up.
        worth: the information expected from the answer, weighted by how much of the photo depends on it.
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


def _parts(regions: Regions, chosen: Integers) -> list[Integers]:
    """The connected parts of some segments."""
    inner = regions.edges[np.isin(regions.edges, chosen).all(1)]
    joined = sparse.coo_array((np.ones(len(inner)), tuple(inner.T)), shape=(len(regions.parents),) * 2)
    parts = connected_components(joined, directed=False)[1][chosen]
    return [chosen[parts == part] for part in np.unique(parts)]


def _count_distribution(chances: Floats) -> Floats:
    distribution = np.eye(1, _MOST_COUNTED + 1)[0]
    for chance in chances:
        distribution = np.convolve(distribution, [1 - chance, chance])
    return np.append(distribution[:_MOST_COUNTED], distribution[_MOST_COUNTED:].sum())


def open_questions(cues: Cues, beliefs: Beliefs, names: tuple[str, ...]) -> list[Question]:
    """The questions whose answers are in doubt, each with its worth.

    Belief propagation counts the same evidence more than once around loops, so beliefs are tempered first. An
    answer's bits are weighted by the area that depends on it, and for more in a rare class, as in mean IoU.
    """
    regions = cues.evidence.regions
    tempered = beliefs.segments ** (1 / T["temper"])
    tempered /= tempered.sum(1, keepdims=True)
    asked: list[tuple[Kind, int, Integers, float, Floats]] = []
    nothing = np.zeros(0, dtype=np.intp)

    def yes_or_no(chance: float) -> Floats:
        return np.pad([1 - chance, chance], (0, _MOST_COUNTED - 1))

    for label, index in enumerate(cues.labels[1:], 1):
        chances = tempered[:, label]
        parts = {
            tuple(part)
            for level in (T["low"], 0.5)
            for part in _parts(regions, np.flatnonzero(chances > level))
        }
        parts |= {
            tuple(part) for part in _parts(regions, np.flatnonzero((chances > T["low"]) & (chances < 0.85)))
        }
        for part in map(np.array, sorted(parts)):
            area = regions.areas[part]
            asked.append(("region", index, part, area.sum(), yes_or_no(area @ chances[part] / area.sum())))
        present = float(expit(logit(beliefs.presence[index]) / T["temper"]))
        asked.append(
            (
                "presence",
                index,
                nothing,
                regions.areas @ np.sqrt(chances * (chances > 0.05)),
                yes_or_no(present),
            )
        )
        boxes = np.flatnonzero((cues.box_classes == index) & cues.evidence.detected[cues.boxes])
        if len(boxes) > 1:
            unsure = beliefs.boxes[boxes] * (1 - beliefs.boxes[boxes])
            area = (
                unsure @ (cues.evidence.coverage[cues.boxes[boxes]] @ regions.areas) / (unsure.sum() + 1e-9)
            )
            asked.append(
                ("count", index, nothing, T["count"] * area, _count_distribution(beliefs.boxes[boxes]))
            )

    if not asked:
        return []
    bits = information(np.array([answers for *_, answers in asked]).clip(0, 1), threads=1)
    return [
        Question(
            kind,
            names[index],
            tuple(part.tolist()),
            float(bit * area ** T["power"] / cues.statistics.frequency[index] ** T["rare"]),
        )
        for (kind, index, part, area, _), bit in zip(asked, bits, strict=True)
    ]

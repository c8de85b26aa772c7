"""The questions that can be asked about a parsed photo, and what each is worth."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, logit

from sceneparse.graph.questions import information
from sceneparse.holistic.checking import count_distribution
from sceneparse.holistic.crf import Beliefs
from sceneparse.holistic.cues import Cues
from sceneparse.scene.evidence import Regions
from sceneparse.scene.inflection import plural
from sceneparse.scene.objects import Flags, Floats, Integers

Kind = Literal["presence", "region", "count"]

_MOST_COUNTED = 10
_TEMPERATURE, _SUSPECT = 2, 0.08
# Objects that a count would add or remove are mostly small, or hidden among others of their class.
_COUNT_STAKE = 0.1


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


def _regions(cues: Cues, chances: Floats, painted: Flags, index: int) -> list[Integers]:
    """The regions that may be class `index`, given each segment's chance of it and whether it is painted so.

    They are its blobs, its candidate objects, the super-segments that hint at it, and their unpainted parts.
    """
    regions = cues.evidence.regions
    suspect = np.flatnonzero(regions.parent_means(chances[:, None])[:, 0] > _SUSPECT)
    missed = _parts(regions, np.flatnonzero(np.isin(regions.parents, suspect) & ~painted))
    parts = [
        *_parts(regions, np.flatnonzero(painted)),
        *map(np.flatnonzero, cues.evidence.coverage[cues.evidence.classes == index] > 0.5),
        *(np.flatnonzero(regions.parents == parent) for parent in suspect),
        *(part for part in missed if chances[part].mean() > _SUSPECT),
    ]
    return list({part.tobytes(): part for part in parts if part.size}.values())


def open_questions(cues: Cues, beliefs: Beliefs, names: tuple[str, ...]) -> list[Question]:
    """The questions whose answers are in doubt, each with its worth.

    Beliefs are tempered first, because a model is too sure of itself on new photos. An answer's
    bits are weighted by the area that depends on it, and for more in a rare class, as in mean IoU.
    """
    evidence, areas = cues.evidence, cues.evidence.regions.areas
    tempered = beliefs.segments ** (1 / _TEMPERATURE)
    tempered /= tempered.sum(1, keepdims=True)
    questions, stakes, answers = [], [], []

    def add(question: Question, area: float, distribution: ArrayLike) -> None:
        questions.append(question)
        stakes.append(np.sqrt(area / cues.statistics.frequency[names.index(question.label)]))
        answers.append(np.pad(distribution, (0, _MOST_COUNTED + 1 - np.size(distribution))))

    for label, index in enumerate(cues.labels[1:], 1):
        name, chances = names[index], tempered[:, label]
        for part in _regions(cues, chances, tempered.argmax(1) == label, index):
            chance = np.average(chances[part], weights=areas[part])
            add(Question("region", name, tuple(part.tolist())), areas[part].sum(), [1 - chance, chance])
        chance = expit(logit(beliefs.presence[index]) / _TEMPERATURE)
        add(
            Question("presence", name),
            float(areas @ np.sqrt(chances * (chances > 0.05))),
            [1 - chance, chance],
        )
        boxes = np.flatnonzero((cues.box_classes == index) & evidence.detected[cues.boxes])
        if len(boxes) > 1:
            unsure = beliefs.boxes[boxes] * (1 - beliefs.boxes[boxes]) + 1e-9
            area = np.average(evidence.coverage[cues.boxes[boxes]] @ areas, weights=unsure)
            counts = count_distribution(beliefs.boxes[boxes])
            add(
                Question("count", name),
                _COUNT_STAKE * area,
                [*counts[:_MOST_COUNTED], counts[_MOST_COUNTED:].sum()],
            )

    if not questions:
        return []
    worths = information(np.clip(answers, 0, 1), threads=1) * stakes
    return [replace(question, worth=float(worth)) for question, worth in zip(questions, worths, strict=True)]

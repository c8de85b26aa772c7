"""What pursuit found in a photo."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from sceneparse.pursuit.answers import Answer, Question, Weights, chances_by_name
from sceneparse.pursuit.world import World
from sceneparse.scene.objects import Floats, Objects

FORMAT_VERSION = 1


class Query(NamedTuple):
    """A question and its answer."""

    question: Question
    answer: dict[str, float]
    """A weight for each category."""
    scales: tuple[float, ...] = ()
    """ScaleNet's weights, if it answered."""

    @classmethod
    def of(cls, world: World, question: Question, answer: Answer) -> "Query":
        """The record of any kind of answer."""
        scales = tuple(answer.scales.tolist()) if isinstance(answer, Weights) else ()
        return cls(question, chances_by_name(world, answer), scales)


@dataclass(frozen=True, eq=False)
class Table:
    """One typical table and camera of the posterior. The table is centred on the origin, with x along it.

    Attributes:
        size: length and width in metres.
        homography: (3, 3) from (x, y, 1) on the table to pixels, times the depth.
        camera: by the names of a world file.
        heat: for each category, the (rows, columns) expected number of objects in each 5 cm cell. The first
            row is at the least y. Cells that the photo does not show hold NaN.
    """

    size: tuple[float, float]
    homography: Floats
    camera: Mapping[str, float]
    heat: Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class TableScene:
    """A table, the objects on it, and the questions that led there.

    Attributes:
        table: None if no table was found.
        objects: every candidate, likeliest first, with its posterior probability for a score.
        places: (objects, 2) where each stands, in metres from the table's centre.
        entropies: by the number of answers, the entropy of each window's categories, summed over the windows.
    """

    width: int
    height: int
    table: Table | None = None
    objects: Objects = field(default_factory=Objects)
    places: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    queries: tuple[Query, ...] = ()
    entropies: Mapping[int, float] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """The content of `photo.json`."""
        table = self.table and {
            "size": list(self.table.size),
            "homography": self.table.homography.tolist(),
            "camera": {name: round(value, 4) for name, value in self.table.camera.items()},
        }
        objects = [
            {"label": label, "box": _rounded(box, 1), "score": round(score, 5), "place": _rounded(place, 3)}
            for (label, box, score), place in zip(self.objects, self.places, strict=True)
        ]
        queries = [
            {
                "annocell": question.annocell,
                "box": _rounded(question.box, 1),
                "bits": round(question.bits, 4),
                "answer": {name: round(weight, 4) for name, weight in answer.items()},
                "scales": _rounded(scales, 4),
            }
            for question, answer, scales in self.queries
        ]
        return {
            "format_version": FORMAT_VERSION,
            "width": self.width,
            "height": self.height,
            "table": table,
            "objects": objects,
            "queries": queries,
            "entropy": [[asked, round(bits, 2)] for asked, bits in self.entropies.items()],
        }


def _rounded(values: Any, digits: int) -> list[float]:
    return [round(float(value), digits) for value in values]

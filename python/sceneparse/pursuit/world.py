"""What is assumed of table scenes before any photo is seen, as a person would write it down."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from sceneparse._core import pursuit as _core
from sceneparse.data.files import read_json
from sceneparse.pursuit.annocells import Annobits
from sceneparse.pursuit.field import Mesh
from sceneparse.pursuit.generator import Generator, Rule
from sceneparse.scene.vocabulary import Vocabulary

SHIPPED_WORLD = Path(__file__).with_name("world.json")
CAMERA_PARAMETERS = ("along", "across", "yaw", "elevation", "roll", "log_focal", "log_span")


@dataclass(frozen=True)
class Category:
    """A kind of object, as an upright cylinder. Lengths are in metres.

    Attributes:
        synonyms: what captions and data sets call it.
        size_deviation, aspect_deviation: of the logs of its box's size and shape, about the cylinder's.
        spacing: the least distance between two of them.
    """

    name: str
    diameter: float
    height: float
    size_deviation: float = 0.3
    aspect_deviation: float = 0.15
    spacing: float = 0.05
    synonyms: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if min(self.shape) <= 0:
            raise ValueError(f"the category {self.name!r} needs a diameter, height and deviations above 0")

    @property
    def shape(self) -> tuple[float, float, float, float]:
        """As the sampler takes it."""
        return self.diameter, self.height, self.size_deviation, self.aspect_deviation


class Range(NamedTuple):
    """A normal distribution cut to [low, high]."""

    mean: float
    deviation: float
    low: float
    high: float


class TableSize(NamedTuple):
    """In metres, with its prior probability up to a common factor."""

    length: float
    width: float
    share: float


@dataclass(frozen=True)
class World:
    """The categories, the priors on table and camera, the generator, and what a question means."""

    categories: tuple[Category, ...]
    tables: tuple[TableSize, ...]
    camera: Mapping[str, Range]
    generator: Generator
    annobits: Annobits

    @classmethod
    def load(cls, path: str | os.PathLike[str] = SHIPPED_WORLD) -> Self:
        """Reads a world file; by default the shipped one, of plates, bottles, glasses and utensils."""
        return cls.from_json(read_json(path), path)

    @classmethod
    def from_json(cls, content: Any, source: object) -> Self:
        """The inverse of `to_json`. Errors name `source`."""
        try:
            categories = tuple(
                Category(**{**c, "synonyms": tuple(c.get("synonyms", ()))}) for c in content["categories"]
            )
            world = cls(
                categories,
                tuple(TableSize(**table) for table in content["tables"]),
                {name: Range(**content["camera"][name]) for name in CAMERA_PARAMETERS},
                Generator(
                    tuple(Rule(**rule) for rule in content["rules"]), {c.name: c.spacing for c in categories}
                ),
                Annobits(len(categories), content["core"], tuple(content["scale_edges"])),
            )
            world._check()
        except KeyError as error:
            raise ValueError(f"{source}: {error} is missing") from error
        except (TypeError, ValueError, AttributeError) as error:
            raise ValueError(f"{source}: {error}") from error
        return world

    def _check(self) -> None:
        """Builds each part that checks its own numbers, so that a mistake shows before any training."""
        if len(self.vocabulary) - 1 != len(self.categories):
            raise ValueError("two categories have the same name")
        if not self.meshes or min(table.share for table in self.tables) <= 0:
            raise ValueError("there must be some tables, each with a share above 0")
        self.annobits.states([], [])
        _core.sample_camera(self.camera_ranges, 0)

    def to_json(self) -> dict[str, Any]:
        """The content of a world file."""
        return {
            "categories": [asdict(category) for category in self.categories],
            "rules": [asdict(rule) for rule in self.generator.rules],
            "tables": [table._asdict() for table in self.tables],
            "camera": {name: values._asdict() for name, values in self.camera.items()},
            "core": self.annobits.core,
            "scale_edges": self.annobits.scale_edges,
        }

    @cached_property
    def names(self) -> np.typing.NDArray[np.str_]:
        """(categories,) names."""
        return np.array([category.name for category in self.categories])

    def indices(self, labels: np.typing.NDArray[np.str_]) -> np.typing.NDArray[np.intp]:
        """The category of each name."""
        return np.asarray((labels[:, None] == self.names).argmax(1))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """For reading captions."""
        return Vocabulary({category.name: category.synonyms for category in self.categories})

    @cached_property
    def meshes(self) -> tuple[Mesh, ...]:
        """One for each table size."""
        return tuple(Mesh(len(self.categories), table[:2]) for table in self.tables)

    @property
    def camera_ranges(self) -> list[Range]:
        """In the sampler's order."""
        return [self.camera[name] for name in CAMERA_PARAMETERS]

"""A trained pursuit model, and its folder."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from sceneparse.data.cache import Arrays
from sceneparse.data.models import ModelSource, read_model, write_model
from sceneparse.pursuit.answers import Dirichlets, Trust
from sceneparse.pursuit.prior import Prior
from sceneparse.pursuit.world import World
from sceneparse.scene.objects import Floats

DEFAULT_MODEL = "tables"
_KIND = "pursuit"
_SUREST = 3.0
_SMALLEST_TABLE = 16


@dataclass(frozen=True)
class TableEvidence:
    """How TableNet's logits are read.

    Attributes:
        threshold: the least `presence` of a photo with a table.
        weight: neighbouring windows err together, so each counts for only this much.
        lean: added to the logits, since what people and dishes hide of a table is still table.
    """

    threshold: float = -np.inf
    weight: float = 0.05
    lean: float = 1.25

    @staticmethod
    def presence(logits: Floats) -> float:
        """The mean logit of the few windows most like a table."""
        inside = np.sort(logits[logits != 0])
        return float(inside[-_SMALLEST_TABLE:].mean()) if len(inside) else -np.inf

    def log_odds(self, logits: Floats) -> Floats | None:
        """The (29, 29) evidence for the sampler, or None if there is no table."""
        if self.presence(logits) < self.threshold:
            return None
        return np.where(logits != 0, self.weight * np.clip(logits + self.lean, -_SUREST, _SUREST), 0)


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that was learned. `heads` has the weights of each fold's heads, which are averaged."""

    prior: Prior
    dirichlets: Dirichlets
    table: TableEvidence
    backbone: str
    backbone_size: int
    heads: tuple[Arrays, ...]

    @classmethod
    def load(cls, source: ModelSource = DEFAULT_MODEL) -> Self:
        """Reads a shipped model by name, or a folder."""
        settings, arrays = read_model(source, _KIND)
        try:
            world = World.from_json(settings["world"], source)
            weights = tuple(arrays[f"field.{index}"] for index in range(len(world.tables)))
            return cls(
                Prior(world, weights, tuple(settings["log_normalisers"])),
                Dirichlets(
                    arrays["dirichlet.categories"], arrays["dirichlet.scales"], Trust(**settings["trust"])
                ),
                TableEvidence(**settings["table"]),
                settings["backbone"],
                settings["backbone_size"],
                tuple(_under(f"heads.{index}.", arrays) for index in range(settings["heads"])),
            )
        except (KeyError, TypeError) as error:
            raise ValueError(f"{source}: not a whole pursuit model: missing or wrong {error}") from error

    def save(self, folder: Path) -> None:
        """Writes a new model folder."""
        settings = {
            "world": self.prior.world.to_json(),
            "log_normalisers": self.prior.log_normalisers,
            "trust": asdict(self.dirichlets.trust),
            "table": asdict(self.table),
            "backbone": self.backbone,
            "backbone_size": self.backbone_size,
            "heads": len(self.heads),
        }
        arrays = {
            **{f"field.{index}": weights for index, weights in enumerate(self.prior.weights)},
            **{f"heads.{k}.{name}": a for k, member in enumerate(self.heads) for name, a in member.items()},
            "dirichlet.categories": self.dirichlets.categories,
            "dirichlet.scales": self.dirichlets.scales,
        }
        write_model(folder, _KIND, settings, arrays)

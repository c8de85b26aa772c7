"""A trained holistic model, and its form on disk."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from sceneparse.data.cache import Arrays
from sceneparse.data.models import ModelSource, read_model, write_model
from sceneparse.holistic.cues import Classifiers, Statistics
from sceneparse.holistic.evidence import Heads
from sceneparse.holistic.scene_types import SceneTypes
from sceneparse.holistic.sight import NetworkSettings
from sceneparse.holistic.svm import PolynomialSvm, RbfSvm
from sceneparse.scene.description import PREPOSITIONS
from sceneparse.scene.objects import Floats
from sceneparse.scene.vocabulary import Vocabulary
from sceneparse.vision.class_head import ClassHead
from sceneparse.vision.heads import to_arrays
from sceneparse.vision.shape_head import ShapeHead

KIND = "holistic"

Part = TypeVar("Part", PolynomialSvm, RbfSvm, Statistics)


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that training learns.

    Attributes:
        weights: the CRF's and the painter's, by name.
        report: what training found, as plain values for JSON.
    """

    networks: NetworkSettings
    heads: Heads
    classifiers: Classifiers
    weights: dict[str, Floats]
    report: dict[str, Any]

    @property
    def vocabulary(self) -> Vocabulary:
        """The classes."""
        return self.heads.vocabulary

    def save(self, folder: Path) -> None:
        """Writes the model to a new or empty folder."""
        write_model(folder, KIND, *self.contents())

    def contents(self) -> tuple[dict[str, Any], Arrays]:
        """The settings and arrays that are stored."""
        heads, classifiers, types = self.heads, self.classifiers, self.classifiers.scene_types
        groups: dict[str, Arrays] = {
            "class head": to_arrays(heads.class_head),
            "shape head": to_arrays(heads.shape_head) if heads.shape_head else {},
            "presence": vars(classifiers.presence),
            "support": {"weights": classifiers.support},
            "rescorer": vars(classifiers.rescorer),
            **{f"preposition {name}": vars(machine) for name, machine in classifiers.prepositions.items()},
            "scene types": {
                "rarity": types.rarity,
                "frequency": types.frequency,
                "occurrence": types.occurrence,
            },
            "scene classifier": vars(types.machine),
            "statistics": vars(classifiers.statistics),
            "crf": self.weights,
        }
        settings = {
            "vocabulary": self.vocabulary.to_json(),
            "networks": asdict(self.networks),
            "detectable": heads.detectable,
            "scene_types": types.names,
            "scene_words": types.words,
            "report": self.report,
        }
        arrays = {f"{group}/{name}": array for group, part in groups.items() for name, array in part.items()}
        return settings, dict(sorted(arrays.items()))

    @classmethod
    def load(cls, source: ModelSource, device: Any) -> Self:
        """Reads a shipped model or a model folder, and puts its heads on a torch device."""
        settings, arrays = read_model(source, KIND)

        def group(prefix: str) -> Arrays:
            return {
                name.partition("/")[2]: array
                for name, array in arrays.items()
                if name.startswith(f"{prefix}/")
            }

        def part(kind: type[Part], prefix: str) -> Part:
            return kind(**{field.name: arrays[f"{prefix}/{field.name}"] for field in fields(kind)})

        try:
            if settings["format_version"] == 1:
                arrays |= _added_in_version_2(arrays)
            vocabulary = Vocabulary.from_json(settings["vocabulary"])
            shape_weights = group("shape head")
            heads = Heads(
                vocabulary,
                ClassHead.from_arrays(group("class head")).to(device),
                ShapeHead.from_arrays(shape_weights).to(device) if shape_weights else None,
                tuple(settings["detectable"]),
            )
            if heads.class_head.output.out_features != len(vocabulary):
                raise ValueError("the weights are for another number of classes")
            types = SceneTypes(
                tuple(settings["scene_types"]),
                tuple(settings["scene_words"]),
                machine=part(RbfSvm, "scene classifier"),
                **group("scene types"),
            )
            classifiers = Classifiers(
                vocabulary,
                part(PolynomialSvm, "presence"),
                arrays["support/weights"],
                part(PolynomialSvm, "rescorer"),
                {name: part(PolynomialSvm, f"preposition {name}") for name in PREPOSITIONS},
                types,
                part(Statistics, "statistics"),
            )
            return cls(
                NetworkSettings(**settings["networks"]), heads, classifiers, group("crf"), settings["report"]
            )
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise ValueError(f"{source}: the model is damaged: {error}") from error


def _added_in_version_2(arrays: Arrays) -> Arrays:
    """What a version 1 model lacks, at the values that switch each part off."""
    return {
        "class head/reach": np.array([1e-3], dtype=np.float16),
        "statistics/area": 0.1 * arrays["statistics/frequency"],
        "support/weights": np.pad(arrays["support/weights"], (0, 3)),
        **{f"crf/segments from text: {name}": np.zeros(2) for name in ("mentioned", "faint", "silence")},
        **{f"crf/shape prior: {name}": np.zeros(2) for name in ("overrule", "unfamiliar")},
        "crf/pixel boundaries: sliver": np.zeros(2),
    }

"""Named weights, and the two ways to apply them: as numbers to parse, as features to learn."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from sceneparse.graph import Feature
from sceneparse.scene.objects import Floats

_SHARED, _BLURRED, _BY_CLASS = 0, 1, 2


@dataclass(frozen=True)
class Weight:
    """One weight, stored as [shared, change on a blurred photo, change for class 0, for class 1, ...].

    Attributes:
        prior: its value before training, to which the L2 term pulls it.
        by_class: whether each class may depart from the shared value.
        pull: scales its L2 term.
        lowest: a bound on its shared value.
    """

    prior: float
    by_class: bool = False
    pull: float = 1
    lowest: float = -np.inf


class Weigh(Protocol):
    """Multiplies values by a named weight. `classes` broadcasts with them and picks each one's own weight."""

    def __call__(self, name: str, values: ArrayLike, classes: ArrayLike | None = None) -> Any:
        """An array, or a `Feature` that stands for one. Results may be added, and nothing else."""


Weigher = Callable[[str, float], Weigh]
"""Gives the `Weigh` of a named potential, for a photo's blur."""


def applying(weights: Mapping[str, Floats]) -> Weigher:
    """Weighs with known weights."""

    def weigher(potential: str, blur: float) -> Weigh:
        def weigh(name: str, values: ArrayLike, classes: ArrayLike | None = None) -> Any:
            slots = weights[f"{potential}: {name}"]
            own = 0 if classes is None else slots[_BY_CLASS:][np.asarray(classes)]
            return (float(slots[_SHARED] + blur * slots[_BLURRED]) + own) * np.asarray(values)

        return weigh

    return weigher


class Layout:
    """The places of named weights in one vector, for learning."""

    def __init__(self, weights: Mapping[str, Weight], classes: int) -> None:
        sizes = [_BY_CLASS + classes * weight.by_class for weight in weights.values()]
        self._starts = dict(zip(weights, np.cumsum([0, *sizes]).tolist(), strict=False))
        self.slots = np.concatenate([np.arange(size) for size in sizes]).clip(max=_BY_CLASS)
        """For each entry: 0 if shared, 1 if a change for blur, 2 if a change for a class."""
        self.pull = np.repeat([weight.pull for weight in weights.values()], sizes)
        self.lowest = np.full(sum(sizes), -np.inf)
        self.lowest[self.slots == _SHARED] = [weight.lowest for weight in weights.values()]
        self.prior = np.zeros(sum(sizes))
        self.prior[self.slots == _SHARED] = [weight.prior for weight in weights.values()]

    def named(self, vector: Floats) -> dict[str, Floats]:
        """The weights of a vector, by name."""
        return dict(zip(self._starts, np.split(vector, list(self._starts.values())[1:]), strict=True))

    def weigher(self, potential: str, blur: float) -> Weigh:
        """Weighs with weights that are yet to be learned."""

        def weigh(name: str, values: ArrayLike, classes: ArrayLike | None = None) -> Any:
            start = self._starts[f"{potential}: {name}"]
            feature = Feature(values, start + _SHARED)
            if blur:
                feature += Feature(blur * np.asarray(values), start + _BLURRED)
            if classes is not None:
                feature += Feature(values, start + _BY_CLASS + np.asarray(classes))
            return feature

        return weigh

"""Log-potentials that are linear in a weight vector."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sceneparse._core.learning import Features
from sceneparse.graph.arrays import Floats, Ints, Shape, as_ints, broadcast


class _Term(NamedTuple):
    values: Floats
    indices: Ints
    is_product: bool

    @property
    def shape(self) -> Shape:
        if self.is_product:
            return self.values.shape[:-1] + self.indices.shape[1:]
        return np.broadcast(self.values, self.indices).shape

    def scaled(self, factor: Floats) -> _Term:
        if self.is_product and factor.ndim:
            raise ValueError("a Feature.dot can only be scaled by a number; scale its inputs instead")
        return self._replace(values=self.values * factor)


class Feature:
    """`values * weights[index]`, with both broadcast to the shape of the log-potentials that it stands for.

    Features add to each other and to arrays, and multiply by arrays. Entries with one index share a weight.
    """

    __slots__ = ("_offset", "_terms")
    __array_ufunc__ = None  # Makes `array + feature` come here.

    def __init__(self, values: ArrayLike, index: ArrayLike) -> None:
        self._offset: Floats = np.zeros(())
        self._terms: tuple[_Term, ...] = (
            _Term(np.asarray(values, float), as_ints(index, "weight indices"), False),
        )

    @classmethod
    def dot(cls, inputs: ArrayLike, index: ArrayLike) -> Feature:
        """`inputs @ weights[index]`: (..., d) inputs and (d, ...) indices, contracted over d."""
        term = _Term(np.asarray(inputs, float), as_ints(index, "weight indices"), True)
        if term.values.ndim == 0 or term.values.shape[-1:] != term.indices.shape[:1]:
            raise ValueError(
                f"inputs of shape {term.values.shape} do not fit indices of shape {term.indices.shape}"
            )
        return cls._of(np.zeros(()), (term,))

    @classmethod
    def _of(cls, offset: Floats, terms: tuple[_Term, ...]) -> Feature:
        feature = cls.__new__(cls)
        feature._offset, feature._terms = offset, terms
        return feature

    @property
    def shape(self) -> Shape:
        return np.broadcast_shapes(self._offset.shape, *(term.shape for term in self._terms))

    def __add__(self, other: Potentials) -> Feature:
        if isinstance(other, Feature):
            return self._of(self._offset + other._offset, self._terms + other._terms)
        return self._of(self._offset + np.asarray(other, float), self._terms)

    def __mul__(self, other: ArrayLike) -> Feature:
        factor = np.asarray(other, float)
        return self._of(self._offset * factor, tuple(term.scaled(factor) for term in self._terms))

    def __neg__(self) -> Feature:
        return self * -1

    def __sub__(self, other: Potentials) -> Feature:
        return self + (-other if isinstance(other, Feature) else -np.asarray(other, float))

    def __rsub__(self, other: ArrayLike) -> Feature:
        return -self + other

    __radd__ = __add__
    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"Feature(shape={self.shape}, terms={len(self._terms)})"


Potentials = ArrayLike | Feature


def as_potentials(potentials: Potentials) -> Floats | Feature:
    return potentials if isinstance(potentials, Feature) else np.asarray(potentials, float)


def fixed_part(potentials: Floats | Feature, shape: Shape, name: str) -> Floats:
    """What does not depend on the weights, broadcast to `shape`."""
    return broadcast(potentials._offset if isinstance(potentials, Feature) else potentials, shape, name)


def linear_part(feature: Feature, entries: Ints, name: str, *, unaries: bool) -> Features:
    """The terms of `feature`, placed at `entries` of a graph's unaries or of its factors' parameters."""
    features = Features()
    for term in feature._terms:
        if not term.is_product:
            indices = broadcast(term.indices, entries.shape, f"the weight indices of {name}")
            features.add_terms(unaries, entries, indices, broadcast(term.values, entries.shape, name))
        elif term.shape == entries.shape:
            features.add_product(unaries, entries, term.indices, term.values)
        else:
            raise ValueError(
                f"{name} must have shape {entries.shape}, got a Feature.dot of shape {term.shape}"
            )
    return features

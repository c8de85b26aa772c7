"""Building a factor graph from arrays."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from sceneparse._core.graph import MAX_ENTRIES, Graph, GraphBuilder
from sceneparse._core.learning import Features
from sceneparse.graph.arrays import Floats, Ints, Shape, as_ints, as_scopes, broadcast
from sceneparse.graph.feature import Feature, Potentials, as_potentials, fixed_part, linear_part

#: A label for each variable, with -1 for none, or a mapping from variables to labels.
Labels = ArrayLike | Mapping[int, int]
#: Pairs of (...) variables and (..., labels) numbers for them, or one such array for all the variables.
PerLabel = Iterable[tuple[ArrayLike, ArrayLike]] | Floats


class FactorGraph:
    """Discrete variables, and log-potentials whose sum is the value of a labelling: p(x) = exp(value(x)) / Z.

    Each `add_` method adds a batch of any shape, which may be empty. Its log-potentials broadcast to the
    shape given in its docstring. They are an array, in which -inf forbids, or a `Feature`, which is linear in
    the graph's weights. A mistake raises ValueError and leaves the graph as it was.
    """

    __slots__ = ("_builder", "_features", "_frozen", "_weights")

    def __init__(self, weights: ArrayLike | None = None) -> None:
        self._builder = GraphBuilder()
        self._features: Features | None = None
        self._frozen: Graph | None = None
        self._weights: Floats | None = None
        if weights is not None:
            self.set_weights(weights)

    @classmethod
    def from_frozen(cls, frozen: Graph) -> FactorGraph:
        """A graph that continues from a result of `freeze`."""
        graph = cls()
        graph._builder = GraphBuilder(frozen)
        return graph

    @property
    def num_variables(self) -> int:
        return self._builder.freeze().num_variables

    @property
    def num_factors(self) -> int:
        """Not counting unaries."""
        return self._builder.freeze().num_factors

    @property
    def num_labels(self) -> Ints:
        return np.diff(self._builder.freeze().label_offsets)

    @property
    def num_weights(self) -> int:
        """One more than the largest index in any Feature."""
        return 0 if self._features is None else self._features.num_weights

    def __repr__(self) -> str:
        return f"FactorGraph(variables={self.num_variables}, factors={self.num_factors})"

    def add_variables(self, shape: int | Shape, labels: ArrayLike = 2) -> Ints:
        """Adds variables with these label counts, and returns their ids as an array of `shape`."""
        dimensions = shape if isinstance(shape, tuple | list) else (shape,)
        count = math.prod(map(operator.index, dimensions))
        if not 0 <= count < 2**31 or min(dimensions, default=0) < 0:
            raise ValueError(f"cannot add variables of shape {shape}")
        self._frozen = None
        if isinstance(labels, int) and abs(labels) < 2**31:
            first = self._builder.add_variables(count, labels)
        else:
            first = self._builder.add_mixed_variables(
                broadcast(as_ints(labels, "labels"), dimensions, "labels")
            )
        return np.arange(first, first + count, dtype=np.int32).reshape(dimensions)

    def add_unaries(self, variables: ArrayLike, log_potentials: Potentials) -> None:
        """Adds (..., labels) log-potentials to those that the (...) variables already have."""
        ids = as_ints(variables, "variables")
        if not ids.size:
            return
        potentials = as_potentials(log_potentials)
        count = self._builder.common_labels(ids)
        fixed = fixed_part(potentials, (*ids.shape, count), "the unaries")
        features = None
        if isinstance(potentials, Feature):
            entries = _ranges(self._builder.freeze().label_offsets[ids], count)
            features = linear_part(potentials, entries, "the unaries", unaries=True)
        self._frozen = None
        self._builder.add_unaries(ids, fixed)
        self._keep(features)

    def add_potts(self, pairs: ArrayLike, strengths: Potentials) -> None:
        """Charges (...) strengths where the labels of the (..., 2) pairs differ. Negative ones repel."""
        scopes = as_scopes(pairs, "pairs", 2)

        def add(fixed: Floats) -> int:
            values = np.zeros((fixed.size, 2))
            values[:, 1] = fixed.ravel()
            return self._builder.add_potts(scopes, values)

        self._add(add, scopes, (), -as_potentials(strengths), "strengths", stride=2, skip=1)

    def add_label_switches(
        self, variables: ArrayLike, switches: ArrayLike, labels: ArrayLike, tables: Potentials
    ) -> None:
        """Joins (...) variables to binary switches by (..., 2, 2) tables: [variable == label][switch]."""
        arrays = as_ints(variables, "variables"), as_ints(switches, "switches"), as_ints(labels, "labels")
        scopes = _stack(*arrays)
        pairs, watched = scopes[..., :2], scopes[..., 2]
        self._add(
            lambda fixed: self._builder.add_label_switches(pairs, watched, fixed), pairs, (2, 2), tables
        )

    def add_tables(self, scopes: ArrayLike, tables: Potentials) -> None:
        """Adds (..., labels_1, ..., labels_k) tables on (..., k) scopes. A lone table is stored once.

        Arrays that are really Potts, label-to-switch or sparse tables are recognised, and run as such.
        """
        ids = as_scopes(scopes, "scopes")
        if ids.shape[-1] == 1:
            self.add_unaries(ids[..., 0], tables)
        elif ids.size:
            add = self._builder.add_tables if isinstance(tables, Feature) else self._builder.add_fixed_tables
            self._add(lambda fixed: add(ids, fixed), ids, self._builder.table_shape(ids), tables)

    def add_sparse_tables(
        self, scopes: ArrayLike, configurations: ArrayLike, log_potentials: Potentials = 0
    ) -> None:
        """Allows only (c, k) configurations on (..., k) scopes, with (..., c) log-potentials."""
        ids = as_scopes(scopes, "scopes")
        if not ids.size:
            return
        listed = as_scopes(configurations, "configurations", ids.shape[-1]).reshape(-1, ids.shape[-1])
        self._add(
            lambda fixed: self._builder.add_sparse_tables(ids, listed, fixed),
            ids,
            (len(listed),),
            log_potentials,
            stride=len(listed) + 1,
        )

    def add_cardinality(self, scopes: ArrayLike, log_potentials: Potentials) -> None:
        """Scores how many of the (..., n) binary variables are 1, by (..., n + 1) log-potentials."""
        ids = as_scopes(scopes, "scopes")
        self._add(
            lambda fixed: self._builder.add_cardinalities(ids, fixed),
            ids,
            (ids.shape[-1] + 1,),
            log_potentials,
        )

    def add_or(self, inputs: ArrayLike, outputs: ArrayLike) -> None:
        """Makes each of the (...) binary outputs the OR of its (..., n) binary inputs."""
        self._frozen = None
        self._builder.add_ors(_gate_scopes(inputs, outputs))

    def add_and(self, inputs: ArrayLike, outputs: ArrayLike) -> None:
        """Makes each of the (...) binary outputs the AND of its (..., n) binary inputs."""
        self._frozen = None
        self._builder.add_ands(_gate_scopes(inputs, outputs))

    def set_weights(self, weights: ArrayLike) -> None:
        """Sets the vector that Features index."""
        vector = np.array(weights, float)
        if vector.ndim != 1 or not np.isfinite(vector).all():
            raise ValueError(f"weights must be a vector of finite numbers, got {vector!r}")
        self._weights, self._frozen = vector, None

    def copy(self) -> FactorGraph:
        """A copy that shares the graph's storage until one of the two changes."""
        graph = FactorGraph.from_frozen(self._builder.freeze())
        graph._weights = self._weights
        if self._features is not None:
            graph._features = Features()
            graph._features.add(self._features)
        return graph

    def __deepcopy__(self, _memo: object = None) -> FactorGraph:
        return self.copy()

    __copy__ = __deepcopy__

    def with_weights(self, weights: ArrayLike) -> FactorGraph:
        """A copy with other weights."""
        graph = self.copy()
        graph.set_weights(weights)
        return graph

    def value(self, labels: ArrayLike) -> float:
        """The sum of the log-potentials of a labelling of all the variables."""
        return self.freeze().value(as_ints(labels, "labels"))

    def freeze(self, evidence: Labels | None = None, extra_unaries: PerLabel | None = None) -> Graph:
        """The graph as solvers see it, which later changes do not affect. Solvers call this themselves."""
        frozen = self._frozen
        if frozen is None:
            frozen = self._builder.freeze()
            if self._features is not None:
                if self._weights is None:
                    raise ValueError("the graph has Features but no weights: call set_weights")
                frozen = self._features.apply(frozen, self._weights)
            self._frozen = frozen
        if extra_unaries is not None:
            changed = FactorGraph.from_frozen(frozen)
            if isinstance(extra_unaries, np.ndarray):
                rows = extra_unaries.reshape(-1, *extra_unaries.shape[-1:])
                extra_unaries = [(np.arange(frozen.num_variables), rows)]
            for variables, values in extra_unaries:
                changed.add_unaries(variables, values)
            frozen = changed.freeze()
        return frozen if evidence is None else frozen.with_evidence(as_labels(evidence, frozen.num_variables))

    def _add(
        self,
        add: Callable[[Floats], object],
        scopes: Ints,
        block: Shape,
        log_potentials: Potentials,
        name: str = "the log-potentials",
        stride: int | None = None,
        skip: int = 0,
    ) -> None:
        """Adds factors whose blocks of parameters are stored `stride` apart, after `skip` others."""
        batch = scopes.shape[:-1]
        if 0 in batch:
            return
        potentials = as_potentials(log_potentials)
        shared = len(potentials.shape) <= len(block) and scopes.size > 0
        shape = block if shared else batch + block
        if math.prod(shape) > MAX_ENTRIES:
            raise ValueError(f"{name} would have shape {shape}, but the limit is {MAX_ENTRIES} entries")
        fixed = fixed_part(potentials, shape, name)
        features = None
        if isinstance(potentials, Feature):
            size = math.prod(block)
            starts = np.arange(fixed.size // size, dtype=np.int32) * (stride or size)
            entries = _ranges(starts, size, self._builder.num_parameters + skip)
            features = linear_part(potentials, entries.reshape(shape), name, unaries=False)
        self._frozen = None
        add(fixed)
        self._keep(features)

    def _keep(self, features: Features | None) -> None:
        if self._features is None:
            self._features = features
        elif features is not None:
            self._features.add(features)


def _ranges(starts: Ints, length: int, shift: int = 0) -> Ints:
    return np.add.outer(starts, np.arange(shift, shift + length, dtype=np.int32), dtype=np.int32)


def _stack(*arrays: Ints) -> Ints:
    try:
        stacked = np.empty((*np.broadcast(*arrays).shape, len(arrays)), np.int32)
    except ValueError:
        raise ValueError(f"shapes {[array.shape for array in arrays]} do not broadcast together") from None
    for position, array in enumerate(arrays):
        stacked[..., position] = array
    return stacked


def _gate_scopes(inputs: ArrayLike, outputs: ArrayLike) -> Ints:
    sources, targets = as_scopes(inputs, "inputs"), as_ints(outputs, "outputs")
    if not targets.size and not sources.size:
        return np.empty((0, 1), np.int32)
    if sources.shape[:-1] != targets.shape:
        raise ValueError(
            f"inputs of shape {sources.shape} need outputs of shape {sources.shape[:-1]}, got {targets.shape}"
        )
    return np.concatenate([sources, targets[..., None]], axis=-1)


def as_labels(labels: Labels, num_variables: int) -> Ints:
    """A label for each variable, with -1 for none."""
    if not isinstance(labels, Mapping):
        return as_ints(labels, "labels").ravel()
    variables = as_ints(list(labels), "variables")
    unknown = variables[(variables < 0) | (variables >= num_variables)]
    if unknown.size:
        raise ValueError(f"there is no variable {unknown[0]} in a graph of {num_variables} variables")
    result = np.full(num_variables, -1, np.int32)
    result[variables] = as_ints(list(labels.values()), "labels")
    return result


def grid_pairs(variables: ArrayLike) -> Ints:
    """The (m, 2) neighbours along each axis of an array of variables, first axis first: 4-connected in 2D."""
    ids = as_ints(variables, "variables")
    pairs = [np.empty((0, 2), np.int32)]
    for axis in range(ids.ndim):
        before = (slice(None),) * axis
        pairs.append(_stack(ids[(*before, slice(-1))], ids[(*before, slice(1, None))]).reshape(-1, 2))
    return np.concatenate(pairs)

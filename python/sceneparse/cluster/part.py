"""One part of a partitioned graph, and the solver that its actor runs on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sceneparse._core import factors
from sceneparse.cluster.ragged import Ids, entries
from sceneparse.graph import FactorGraph, MapResult, MarginalResult, max_product, sum_product
from sceneparse.graph.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Part:
    """Some of a graph's factors, with every variable that they touch.

    The whole graph is the sum of its parts, so each factor and each unary belongs in just one of them.

    Attributes:
        ids: for each variable of `graph`, in order, an integer that names it in the whole graph. Variables of
            different parts with one id are one variable.
    """

    graph: FactorGraph
    ids: ArrayLike


class Rows(NamedTuple):
    """`lengths[i]` numbers for the variable `ids[i]`, one variable after another in `flat`."""

    ids: Ids
    lengths: Ints
    flat: Any


class Local:
    """A part with its messages. Everything that it sends or receives is about its shared variables alone."""

    def __init__(self, build: Callable[[Any], Part], item: object, threads: int) -> None:
        part = build(item)
        if not isinstance(part, Part):
            raise TypeError(f"a part must be built as a Part, got {type(part).__name__}")
        ids = np.ravel(part.ids)
        if ids.dtype.kind not in "iu" or len(ids) != part.graph.num_variables or not len(ids):
            raise ValueError(
                f"a part of {part.graph.num_variables} variables needs at least one, and an integer id for "
                f"each, but has {len(ids)} ids of type {ids.dtype}"
            )
        self._ids = ids.astype(np.int64)
        self._order = np.argsort(self._ids, kind="stable")
        if (repeats := self._ids[self._order[1:]][np.diff(self._ids[self._order]) == 0]).size:
            raise ValueError(f"a part gives the id {repeats[0]} to two of its variables")
        self._frozen, self._num_labels, self._threads = part.graph.freeze(), part.graph.num_labels, threads
        self.reset()

    def size(self) -> int:
        """The number of variables."""
        return len(self._ids)

    def ids(self, bucket: int, buckets: int) -> Ids:
        """The ids in one of several buckets. A multiplicative hash fills them evenly."""
        hashes = (self._ids.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
        return np.asarray(self._ids[hashes % np.uint64(buckets) == bucket])

    def share(self, ids: Ids) -> tuple[Ints, Ids]:
        """Learns which variables are shared, and gives their numbers of labels and of factors."""
        self._shared = self._order[np.searchsorted(self._ids, ids, sorter=self._order)]
        lengths = self._num_labels[self._shared]
        self._entries = entries(self._frozen.label_offsets[self._shared], lengths)
        self._groups = [
            (self._shared[lengths == length], np.repeat(lengths == length, lengths), length)
            for length in np.unique(lengths)
        ]
        return lengths, np.bincount(factors.scopes(self._frozen), minlength=self.size())[self._shared]

    def reset(self) -> None:
        """Forgets the messages of earlier runs."""
        self._soft: MarginalResult | None = None
        self._hard: MapResult | None = None
        self._candidate = self._best = np.zeros(self.size(), np.int32)

    def propagate(self, consensus: Floats, options: dict[str, Any]) -> tuple[Floats, float, bool]:
        """Passes messages. Gives the shared variables' marginals, log Z, and whether all are at rest."""
        graph = self._with(consensus)
        self._soft = run = sum_product(graph, warm_start=self._soft, threads=self._threads, **options)
        return run.marginals.flat[self._entries], run.log_z, run.stop_reason != "iteration_limit"

    def bound(self, consensus: Floats, sweeps: int) -> tuple[float, Ints]:
        """A bound on the best value with the consensus messages, and the shared labels that it favours."""
        graph = self._with(consensus)
        self._hard = max_product(graph, warm_start=self._hard, max_iterations=sweeps, threads=self._threads)
        return self._hard.bound, self._hard.labels[self._shared]

    def complete(self, labels: Ints, sweeps: int) -> float:
        """Labels the other variables, given the shared ones, and gives the value of that candidate."""
        assert self._hard is not None
        self._candidate = self._hard.labels.copy()
        agrees = np.array_equal(self._candidate[self._shared], labels)
        self._candidate[self._shared] = labels
        value = self._frozen.value(self._candidate)
        if agrees:
            return value
        evidence = np.full(self.size(), -1, np.int32)
        evidence[self._shared] = labels
        try:
            run = max_product(
                FactorGraph.from_frozen(self._frozen),
                evidence=evidence,
                warm_start=self._hard,
                max_iterations=sweeps,
                threads=self._threads,
            )
        except ValueError:  # The part forbids these labels.
            return -np.inf
        if run.value > value:
            self._candidate = run.labels
        return max(run.value, value)

    def keep(self) -> None:
        """Takes the last candidate as the best."""
        self._best = self._candidate

    def labels(self) -> Rows:
        """The best labels."""
        return Rows(self._ids, np.ones_like(self._best), self._best)

    def marginals(self) -> Rows:
        """The last marginals."""
        assert self._soft is not None
        return Rows(self._ids, self._num_labels, self._soft.marginals.flat)

    def _with(self, consensus: Floats) -> FactorGraph:
        graph = FactorGraph.from_frozen(self._frozen)
        for variables, where, length in self._groups:
            graph.add_unaries(variables, consensus[where].reshape(-1, length))
        return graph

"""Belief propagation on a graph whose parts live on different machines."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from sceneparse.cluster.actors import Actors, Owner
from sceneparse.cluster.consensus import Boundary, Consensus
from sceneparse.cluster.part import Local, Part
from sceneparse.cluster.ragged import Ids
from sceneparse.cluster.results import Answers, PartitionedMap, PartitionedMarginals
from sceneparse.cluster.splitting import Blueprint, blueprints
from sceneparse.graph import FactorGraph
from sceneparse.graph.arrays import Floats

_IDS_AT_ONCE = 1 << 22
# MAP is the limit of marginals as the temperature falls. It falls after each stage of a few rounds.
_ROUNDS_A_STAGE, _COOLING, _STAGES = 8, 0.6, 20
_COLDEST, _HOTTEST = 1e-9, 1e9
_MAP_SWEEPS = 100


class PartitionedGraph(Owner):
    """A graph that is the sum of parts, each built and solved in its own actor.

    Args:
        build: makes the Part of an item. It runs in the actors, so no process holds the whole graph.
        items: anything that pickles, such as tile coordinates; one for each part.
        threads: for each actor; by default its share of the cores.
    """

    def __init__(
        self, build: Callable[[Any], Part], items: Iterable[Any], *, threads: int | None = None
    ) -> None:
        if not (listed := list(items)):
            raise ValueError("a partitioned graph needs at least one part")
        self._actors = Actors(Local, build, listed, threads)
        try:
            shared = self._find_shared()
            num_labels, degrees = map(list, zip(*self._actors.call("share", each=shared), strict=True))
            self._boundary = Boundary(shared, num_labels, degrees)
        except BaseException:
            self.close()
            raise

    @classmethod
    def split(cls, graph: FactorGraph, parts: int | ArrayLike, *, threads: int | None = None) -> Self:
        """Splits a graph that fits in memory. Its variables keep their ids.

        Args:
            parts: a part for each variable, or a number of equal runs of consecutive variables.
        """
        return cls(Blueprint.build, blueprints(graph, parts), threads=threads)

    @property
    def bytes_per_round(self) -> int:
        """The messages and beliefs that pass between the driver and all the parts in a round."""
        return 2 * 8 * self._boundary.size

    def sum_product(
        self,
        *,
        counting: Literal["bethe", "ones"] | float = "bethe",
        temperature: float = 1,
        damping: float = 0,
        tolerance: float = 1e-6,
        sweeps: int = 5,
        max_rounds: int = 1000,
        time_limit: float | None = None,
    ) -> PartitionedMarginals:
        """Marginals and log Z, with the fixed points of `sceneparse.graph.sum_product` on the whole graph.

        Args:
            counting, temperature, damping, tolerance: as there, but no counting that needs the whole graph.
            sweeps: the most iterations that each part runs between exchanges.
        """
        if counting not in ("bethe", "ones") and not isinstance(counting, int | float):
            raise ValueError(
                f"counting is {counting!r}, but parts need 'bethe', 'ones' or one number for all factors "
                "(0.5 is tree-reweighted on a grid)"
            )
        clock = _Clock(max_rounds, time_limit)
        options = {"counting": counting, "temperature": temperature, "damping": damping}
        options |= {"tolerance": tolerance, "max_iterations": sweeps}
        stiffness = (1 + self._boundary.degrees * (counting == "ones")).astype(float)
        consensus = Consensus(self._boundary)
        self._actors.call("reset")
        for _ in clock:
            beliefs, log_z, at_rest = self._propagate(consensus, options)
            agreed, surplus = consensus.surplus(temperature)
            disagreement = float(np.abs(beliefs - agreed).max(initial=0))
            if at_rest and disagreement <= tolerance:
                clock.stop("converged")
            consensus.pool(beliefs, temperature, stiffness)
        marginals = Answers(self._actors.finish("marginals"), rows=True)
        return PartitionedMarginals(*clock.summary(), marginals, log_z - surplus, disagreement)

    def max_product(
        self,
        *,
        tolerance: float = 1e-9,
        sweeps: int = 5,
        max_rounds: int = 1000,
        time_limit: float | None = None,
    ) -> PartitionedMap:
        """The best labelling found, with a bound on the best there is.

        Args:
            tolerance: the gap counts as closed below this share of the value.
            sweeps: the most iterations that each part runs between exchanges.
        """
        clock, consensus = _Clock(max_rounds, time_limit), Consensus(self._boundary)
        self._actors.call("reset")
        bound, value = self._decode(consensus, math.inf, -math.inf)
        # Smoothing costs about T a shared variable, so it starts where that is the gap.
        gap = (bound - value) / max(len(self._boundary.holders), 1)
        temperature = gap if math.isfinite(gap) else 1.0

        def is_solved() -> bool:
            return math.isfinite(value) and bound - value <= tolerance * max(abs(value), 1)

        for number in () if is_solved() else clock:
            temperature = min(max(temperature, _COLDEST), _HOTTEST)
            options = {"counting": "tree_reweighted", "temperature": temperature, "max_iterations": sweeps}
            consensus.average(self._propagate(consensus, options)[0], temperature)
            if number % _ROUNDS_A_STAGE == 0 or clock.is_up():
                bound, value = self._decode(consensus, bound, value)
                temperature *= _COOLING
                if is_solved() or number == _ROUNDS_A_STAGE * _STAGES:
                    clock.stop("converged")
        if is_solved():
            clock.stop("solved")
        labels = Answers(self._actors.finish("labels"), rows=False)
        return PartitionedMap(*clock.summary(), labels, value, max(bound, value))

    def _find_shared(self) -> list[Ids]:
        """The ids that each part has in common with others. Only a bucket of the rest is here at a time."""
        buckets = math.ceil(sum(self._actors.call("size")) / _IDS_AT_ONCE)
        found = []
        for bucket in range(buckets):
            held = self._actors.call("ids", bucket, buckets)
            ordered = np.sort(np.concatenate(held))
            repeated = ordered[1:][ordered[1:] == ordered[:-1]]
            found.append([ids[np.isin(ids, repeated)] for ids in held])
        return [np.concatenate(own) for own in zip(*found, strict=True)]

    def _propagate(self, consensus: Consensus, options: Mapping[str, object]) -> tuple[Floats, float, bool]:
        answers = self._actors.call("propagate", options, each=self._boundary.deal(consensus.messages))
        beliefs, log_zs, at_rest = zip(*answers, strict=True)
        return np.concatenate(beliefs), math.fsum(log_zs), all(at_rest)

    def _decode(self, consensus: Consensus, bound: float, value: float) -> tuple[float, float]:
        """Improves the bound, which is the sum of the parts', and the labelling that the parts keep."""
        answers = self._actors.call("bound", _MAP_SWEEPS, each=self._boundary.deal(consensus.messages))
        bounds, favoured = map(list, zip(*answers, strict=True))
        for last in (False, True):
            labels = self._boundary.settle(favoured, last=last)
            candidate = math.fsum(self._actors.call("complete", _MAP_SWEEPS, each=labels))
            if candidate > value:
                value = candidate
                self._actors.call("keep")
        return min(bound, math.fsum(bounds)), value


class _Clock:
    """Counts rounds from 1 until a limit is reached or it is stopped."""

    def __init__(self, max_rounds: int, time_limit: float | None) -> None:
        if max_rounds < 1:
            raise ValueError(f"max_rounds is {max_rounds}, but must be at least 1")
        self._max_rounds, self._time_limit = max_rounds, math.inf if time_limit is None else time_limit
        self._start, self._rounds, self._reason = time.perf_counter(), 0, ""

    def __iter__(self) -> Iterator[int]:
        while not self._rounds or not self.is_up():
            self._rounds += 1
            yield self._rounds

    def is_up(self) -> bool:
        if not self._reason and self._rounds >= self._max_rounds:
            self._reason = "iteration_limit"
        if not self._reason and time.perf_counter() - self._start >= self._time_limit:
            self._reason = "time_limit"
        return bool(self._reason)

    def stop(self, reason: str) -> None:
        self._reason = reason

    def summary(self) -> tuple[str, int, float]:
        return self._reason, self._rounds, time.perf_counter() - self._start

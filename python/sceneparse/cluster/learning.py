"""Primal-dual learning with the examples, and their messages, spread over actors."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from sceneparse.cluster.actors import Actors, Owner
from sceneparse.cluster.connection import total
from sceneparse.graph import Evaluation, Example, Objective
from sceneparse.graph.arrays import Floats
from sceneparse.graph.options import Counting

_Item = TypeVar("_Item")


class _Shard:
    def __init__(
        self, build: Callable[[Any], Example], work: tuple[list[Any], Counting], threads: int
    ) -> None:
        items, counting = work
        self._objective = Objective(map(build, items), counting=counting, threads=threads)
        self.evaluate = self._objective.evaluate

    def num_weights(self) -> int:
        return self._objective.num_weights


class ShardedObjective(Owner):
    """Stands in for the examples in `sceneparse.graph.fit`. Weights go out, and gradients come back.

    Args:
        build: makes the Example of an item. It runs in the actors, so the driver never holds one.
        items: anything that pickles, such as file names. They are dealt out in turn.
        counting: as in `fit`.
        shards: the number of actors; by default one a core.
        threads: for each actor; by default its share of the cores.
    """

    def __init__(
        self,
        build: Callable[[_Item], Example],
        items: Iterable[_Item],
        *,
        counting: Counting = "tree_reweighted",
        shards: int | None = None,
        threads: int | None = None,
    ) -> None:
        if shards is not None and shards < 1:
            raise ValueError(f"shards is {shards}, but must be at least 1")
        if not (listed := list(items)):
            raise ValueError("there are no examples to learn from")
        count = min(shards or total("CPU"), len(listed))
        work = [(listed[first::count], counting) for first in range(count)]
        self._actors = Actors(_Shard, build, work, threads)
        self.counting = counting
        self.num_weights: int = max(self._actors.call("num_weights"))

    def evaluate(
        self, weights: Floats, temperature: float = 1, sweeps: int = 1, tolerance: float = 0
    ) -> Evaluation:
        """The sum of the shards' `Objective.evaluate`."""
        parts = self._actors.call("evaluate", weights, temperature, sweeps, tolerance)
        return Evaluation._make(map(sum, zip(*parts, strict=True)))

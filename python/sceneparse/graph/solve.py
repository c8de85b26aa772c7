"""The best answer on offer, with no method to choose."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict, Unpack, overload

from sceneparse._core import inference, solve
from sceneparse._core.graph import Graph
from sceneparse.graph.model import FactorGraph, Labels, PerLabel
from sceneparse.graph.options import run_solver
from sceneparse.graph.results import MapResult, MarginalResult, Summary, map_result, marginal_result


class SolveOptions(TypedDict, total=False):
    evidence: Labels | None
    extra_unaries: PerLabel | None
    time_limit: float | None
    memory_limit: int | None
    threads: int | None
    seed: int


class MapOptions(SolveOptions, total=False):
    tolerance: float


@dataclass(slots=True, eq=False)
class PartitionResult(Summary):
    log_z: float  #: The natural log of Z, or its estimate.


@overload
def most_probable(graph: FactorGraph, /, **options: Unpack[MapOptions]) -> MapResult: ...
@overload
def most_probable(graph: Sequence[FactorGraph], /, **options: Unpack[MapOptions]) -> list[MapResult]: ...
def most_probable(
    graph: FactorGraph | Sequence[FactorGraph], /, **options: Unpack[MapOptions]
) -> MapResult | list[MapResult]:
    """The most probable labelling. It returns as soon as that is proved, and otherwise at the time limit.

    Where message passing leaves a gap, exact elimination, mini-bucket bounds, branch and bound and
    large-neighbourhood search work to close it. A sequence of graphs is solved in parallel.

    Args:
        evidence: observed labels, as {variable: label} or an array with -1 for the unobserved.
        extra_unaries: pairs of (variables, log-potentials) to add for this call only.
        time_limit: 10 seconds, for each graph.
        memory_limit: 2**30 bytes of elimination tables, for each graph. With less, elimination takes longer.
        threads: all by default.
        seed: 0. Of the search and of the choice of an elimination order.
        tolerance: 1e-9. The gap counts as closed below this share of the value.
    """
    return run_solver(solve.solve_map, solve.SolveOptions(), map_result, graph, options)


@overload
def marginals(graph: FactorGraph, /, **options: Unpack[SolveOptions]) -> MarginalResult: ...
@overload
def marginals(graph: Sequence[FactorGraph], /, **options: Unpack[SolveOptions]) -> list[MarginalResult]: ...
def marginals(
    graph: FactorGraph | Sequence[FactorGraph], /, **options: Unpack[SolveOptions]
) -> MarginalResult | list[MarginalResult]:
    """Each variable's distribution, and log Z: exact on forests and wherever elimination fits the limits.

    Otherwise they are the most accurate estimates that the time allows. Takes the options of `most_probable`,
    except `tolerance`.
    """
    return run_solver(solve.solve_marginals, solve.SolveOptions(), marginal_result, graph, options)


@overload
def log_partition(graph: FactorGraph, /, **options: Unpack[SolveOptions]) -> PartitionResult: ...
@overload
def log_partition(
    graph: Sequence[FactorGraph], /, **options: Unpack[SolveOptions]
) -> list[PartitionResult]: ...
def log_partition(
    graph: FactorGraph | Sequence[FactorGraph], /, **options: Unpack[SolveOptions]
) -> PartitionResult | list[PartitionResult]:
    """Log Z alone, faster than `marginals`. For a Bayesian network it is log P(evidence)."""
    return run_solver(solve.solve_log_z, solve.SolveOptions(), _partition_result, graph, options)


def _partition_result(result: inference.MarginalResult, _graph: Graph) -> PartitionResult:
    summary, _, log_z = result.take()
    return PartitionResult(*summary, log_z)

"""Belief propagation with explicit options."""

from collections.abc import Sequence
from typing import Unpack, overload

from sceneparse._core import inference
from sceneparse.graph.model import FactorGraph
from sceneparse.graph.options import MaxProductOptions, SumProductOptions, run_solver
from sceneparse.graph.results import MapResult, MarginalResult, map_result, marginal_result


@overload
def max_product(graph: FactorGraph, /, **options: Unpack[MaxProductOptions]) -> MapResult: ...
@overload
def max_product(graph: Sequence[FactorGraph], /, **options: Unpack[MaxProductOptions]) -> list[MapResult]: ...
def max_product(
    graph: FactorGraph | Sequence[FactorGraph], /, **options: Unpack[MaxProductOptions]
) -> MapResult | list[MapResult]:
    """The best labelling that message passing and local search find, with a bound on the best there is.

    It is exact on forests and wherever the gap closes. A sequence of graphs is solved in parallel, each
    with the same options.

    Args:
        evidence: observed labels, as {variable: label} or an array with -1 for the unobserved.
        extra_unaries: pairs of (variables, log-potentials) to add for this call only.
        warm_start: an earlier result of this function on a graph with the same factors.
        schedule: "sequential" (the default; SRMP, which is TRW-S on pairwise graphs) or "parallel".
        max_iterations: 1000. Each is a pass forwards and a pass backwards.
        tolerance: 1e-9. The gap counts as closed below this share of the value.
        anneal: False. If the bound stalls, takes it on to the optimum of the linear programme, more slowly.
        time_limit: in seconds; none by default.
        threads: all by default. They do not change the result.
        callback: called with a Progress after each iteration; returns True to stop.
    """
    return run_solver(inference.max_product, inference.MaxProductOptions(), map_result, graph, options)


@overload
def sum_product(graph: FactorGraph, /, **options: Unpack[SumProductOptions]) -> MarginalResult: ...
@overload
def sum_product(
    graph: Sequence[FactorGraph], /, **options: Unpack[SumProductOptions]
) -> list[MarginalResult]: ...
def sum_product(
    graph: FactorGraph | Sequence[FactorGraph], /, **options: Unpack[SumProductOptions]
) -> MarginalResult | list[MarginalResult]:
    """Marginals and log Z by convex or loopy belief propagation; exact on forests by default.

    Takes the options of `max_product` but `anneal`, and these.

    Args:
        tolerance: 1e-6. Stops once no probability changes by more in an iteration.
        temperature: 1. Divides the log-potentials.
        counting: "bethe" (the default; loopy BP), "tree_reweighted" or "ones" (both convex, with a bound on
            log Z), or the factors' counting numbers: one for all, or one each.
        damping: 0. The share of the old message kept in each update, against oscillation.
    """
    return run_solver(inference.sum_product, inference.SumProductOptions(), marginal_result, graph, options)

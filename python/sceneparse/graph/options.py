"""The keyword arguments of the solvers, and their way into the engine, which holds the defaults."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypedDict, TypeVar

import numpy as np

from sceneparse._core import inference
from sceneparse._core.graph import Graph
from sceneparse.graph.arrays import Floats
from sceneparse.graph.model import FactorGraph, Labels, PerLabel
from sceneparse.graph.results import Summary

#: A named choice, or c_f (for all factors or for each), with c_v = 1 - the sum of its factors' c_f.
Counting = Literal["bethe", "tree_reweighted", "ones"] | float | Sequence[float] | Floats

_Options = TypeVar("_Options")
_Raw = TypeVar("_Raw")
_Result = TypeVar("_Result")


class PropagationOptions(TypedDict, total=False):
    evidence: Labels | None
    extra_unaries: PerLabel | None
    warm_start: Summary | None
    schedule: Literal["sequential", "parallel"]
    max_iterations: int
    tolerance: float
    time_limit: float | None
    threads: int | None
    callback: Callable[[inference.Progress], bool | None] | None


class MaxProductOptions(PropagationOptions, total=False):
    anneal: bool


class SumProductOptions(PropagationOptions, total=False):
    temperature: float
    counting: Counting
    damping: float


_CHOICES: dict[str, Mapping[str, object]] = {
    "schedule": inference.Schedule.__members__,
    "counting": inference.Counting.__members__,
}


def configure(options: _Options, keywords: Mapping[str, Any]) -> _Options:
    """Sets the fields of the engine's `options` from keyword arguments. None keeps a default."""
    for name, value in keywords.items():
        if not hasattr(type(options), name):
            raise TypeError(f"unexpected keyword argument {name!r}")
        if value is None:
            continue
        if name == "counting" and not isinstance(value, str):
            name, value = "factor_counts", np.ravel(value).tolist()
        elif name in _CHOICES:
            if value not in _CHOICES[name]:
                raise ValueError(f"{name} is {value!r}, but must be one of {', '.join(_CHOICES[name])}")
            value = _CHOICES[name][value]
        elif name == "warm_start":
            value = value._messages
        try:
            setattr(options, name, value)
        except TypeError:
            raise TypeError(f"{name} cannot be {value!r}") from None
    return options


def run_solver(
    solve: Callable[[list[Graph], _Options], list[_Raw]],
    options: _Options,
    wrap: Callable[[_Raw, Graph], _Result],
    graphs: FactorGraph | Sequence[FactorGraph],
    keywords: Mapping[str, Any],
) -> _Result | list[_Result]:
    """Runs one of the engine's solvers on a graph, or on a batch of them in parallel."""
    evidence = extra_unaries = None
    if keywords:
        keywords = dict(keywords)
        evidence, extra_unaries = keywords.pop("evidence", None), keywords.pop("extra_unaries", None)
        configure(options, keywords)
    if isinstance(graphs, FactorGraph):
        frozen = graphs.freeze(evidence, extra_unaries)
        return wrap(solve([frozen], options)[0], frozen)
    if isinstance(extra_unaries, Iterator):
        extra_unaries = list(extra_unaries)
    batch = [graph.freeze(evidence, extra_unaries) for graph in graphs]
    return list(map(wrap, solve(batch, options), batch))

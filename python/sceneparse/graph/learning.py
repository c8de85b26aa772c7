"""Primal-dual structured learning of the weights that a graph's Features index."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from sceneparse._core import inference, learning
from sceneparse.graph.arrays import Floats, Ints
from sceneparse.graph.model import FactorGraph, Labels, PerLabel, as_labels
from sceneparse.graph.options import Counting, configure
from sceneparse.graph.propagation import max_product, sum_product
from sceneparse.graph.results import Marginals


class Example:
    """A graph as it stands now, and its true labels. Variables with no label (-1) are summed out.

    Args:
        loss: what a wrong label costs, which training turns into a margin. A number is charged for each
            labelled variable that is wrong. Pairs of (variables, costs) give the cost of each label.
        weight: how much the example counts.
    """

    def __init__(
        self, graph: FactorGraph, labels: Labels, loss: float | PerLabel = 0, weight: float = 1
    ) -> None:
        base = graph._builder.freeze()
        truth = as_labels(labels, base.num_variables)
        base.with_evidence(truth)
        features = graph._features or learning.Features()
        self.num_weights = features.num_weights
        self._native = learning.Example(base, features, truth, _costs(graph.num_labels, truth, loss), weight)


def _costs(num_labels: Ints, truth: Ints, loss: float | PerLabel) -> Floats:
    if isinstance(loss, Iterable):
        costs = FactorGraph()
        costs.add_variables(len(num_labels), num_labels)
        return costs.freeze(extra_unaries=loss).unaries
    if loss == 0:
        return np.empty(0)
    labelled = truth >= 0
    hamming = np.repeat(loss * labelled, num_labels).astype(float)
    hamming[(np.cumsum(num_labels) - num_labels + truth)[labelled]] = 0
    return hamming


class Evaluation(NamedTuple):
    """Sums over examples: those of separate Objectives add, field by field."""

    value: float
    gradient: Floats
    curvature: Floats  #: A rough diagonal of the Hessian.


class Objective:
    """The data term of learning, and every example's messages. It knows nothing of the weight step."""

    def __init__(
        self,
        examples: Iterable[Example],
        *,
        counting: Counting = "tree_reweighted",
        threads: int | None = None,
    ) -> None:
        listed = list(examples)
        self.counting = counting
        self.num_weights = max((example.num_weights for example in listed), default=0)
        entropy = configure(inference.Entropy(), {"counting": counting})
        self._native = learning.Objective([example._native for example in listed], entropy, threads or 0)

    def evaluate(
        self, weights: ArrayLike, temperature: float = 1, sweeps: int = 1, tolerance: float = 0
    ) -> Evaluation:
        """Passes messages for `sweeps` more iterations, or until marginals change by under `tolerance`."""
        return Evaluation(*self._native.evaluate(np.asarray(weights, float), temperature, sweeps, tolerance))


class DataTerm(Protocol):
    """What `fit` needs of an Objective, so that a sum of several in other processes can stand in for one."""

    counting: Counting
    num_weights: int

    def evaluate(
        self, weights: Floats, temperature: float, sweeps: int, tolerance: float, /
    ) -> Evaluation: ...


@dataclass(frozen=True, eq=False)
class FitResult:
    """Learned weights, and the inference that they were learned for."""

    weights: Floats
    objective: float  #: With the regulariser.
    stop_reason: str  #: "converged", "iteration_limit", "time_limit" or "callback".
    iterations: int
    evaluations: int
    seconds: float
    temperature: float
    counting: Counting

    def predict(self, graph: FactorGraph, evidence: Labels | None = None) -> Ints:
        """The most probable labelling under the learned weights."""
        return max_product(graph.with_weights(self.weights), evidence=evidence).labels

    def marginals(self, graph: FactorGraph, evidence: Labels | None = None) -> Marginals:
        """Marginals under the learned weights, with the counting numbers and temperature of training.

        The hinge learns no probabilities: its marginals are those at temperature 1, and are not calibrated.
        """
        weighted = graph.with_weights(self.weights)
        temperature = self.temperature or 1
        return sum_product(
            weighted, evidence=evidence, counting=self.counting, temperature=temperature
        ).marginals


def fit(
    examples: Iterable[Example] | DataTerm,
    weights: ArrayLike | None = None,
    *,
    l2: ArrayLike = 1,
    prior: ArrayLike = 0,
    lower_bounds: ArrayLike = -np.inf,
    temperature: float = 1,
    counting: Counting | None = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    inference_tolerance: float | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    callback: Callable[[learning.FitProgress], bool | None] | None = None,
) -> FitResult:
    """Minimises the examples' summed loss plus `sum(l2 * (weights - prior) ** 2) / 2`.

    Args:
        examples: Examples, or an Objective made from them.
        weights: where to start; the prior by default.
        l2, prior, lower_bounds: a number, or one for each weight.
        temperature: 1 is the log-loss, and 0 the structured hinge.
        counting: as in `sum_product`, but "tree_reweighted" by default, which keeps the problem convex.
        max_iterations: 500 weight steps.
        tolerance: 1e-4. Stops once steps lower the objective by less than this share of it.
        inference_tolerance: if given, inference runs to this tolerance in every step, which is slower.
        callback: called with a FitProgress after each step; returns True to stop.
    """
    objective: DataTerm
    if isinstance(examples, Iterable):
        listed = list(examples)
        if not listed:
            raise ValueError("there are no examples to learn from")
        objective = Objective(
            listed, counting="tree_reweighted" if counting is None else counting, threads=threads
        )
    elif counting is None and threads is None:
        objective = examples
    else:
        raise ValueError("an Objective has its own counting numbers and threads")
    vectors = {"l2": l2, "prior": prior, "lower_bounds": lower_bounds}
    if weights is None:
        weights = np.resize(
            prior, max(objective.num_weights, *(np.size(v) for v in vectors.values() if np.ndim(v)), 0)
        )
    settings = {
        "temperature": temperature,
        "max_iterations": max_iterations,
        "tolerance": tolerance,
        "inference_tolerance": inference_tolerance,
        "time_limit": time_limit,
        "callback": callback,
    }
    options = configure(
        learning.FitOptions(), {k: np.ravel(v).tolist() for k, v in vectors.items()} | settings
    )
    summary = learning.fit(objective.evaluate, np.asarray(weights, float), options)
    return FitResult(*summary, temperature, objective.counting)

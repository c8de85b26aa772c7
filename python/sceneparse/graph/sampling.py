"""Gibbs sampling."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sceneparse._core import sampling
from sceneparse.graph.arrays import Floats, Ints, as_ints, broadcast
from sceneparse.graph.diagnostics import Diagnostics, diagnose
from sceneparse.graph.model import FactorGraph, Labels, PerLabel
from sceneparse.graph.options import configure

_LABELS_AT_ONCE = 1 << 20  # Bounds the memory of the summaries.


@dataclass(frozen=True, eq=False)
class Samples:
    """Draws from several Markov chains."""

    labels: Ints  #: (chains, draws, ...variables): the layout that ArviZ takes.
    num_labels: Ints  #: (...variables)

    def marginals(self) -> Floats:
        """The share of the draws in which each variable has each label: (...variables, labels)."""
        count, width = self.num_labels.size, int(self.num_labels.max(initial=0))
        rows = self.labels.reshape(len(self.labels) * self.labels.shape[1], count)
        counts = np.zeros(count * width)
        step = max(width, _LABELS_AT_ONCE // max(count, 1))
        for start in range(0, len(rows), step):
            places = rows[start : start + step] + np.arange(count) * width
            counts += np.bincount(places.ravel(), minlength=counts.size)
        return counts.reshape(*self.num_labels.shape, width) / len(rows)

    def diagnostics(self) -> Diagnostics:
        """For each variable, the worst figures of its labels' indicators, since labels have no order."""
        chains, draws = self.labels.shape[:2]
        labels = self.labels.reshape(chains, draws, self.num_labels.size)
        seen = self.marginals().reshape(self.num_labels.size, self.num_labels.max(initial=0)) > 0
        seen[seen.sum(axis=1) == 2] &= (
            seen[seen.sum(axis=1) == 2].cumsum(axis=1) == 1
        )  # The other mirrors it.
        variables, watched = np.nonzero(seen)
        r_hat, size = np.zeros(len(seen)), np.full(len(seen), np.inf)
        step = max(1, _LABELS_AT_ONCE // (chains * draws))
        with np.errstate(invalid="ignore"):
            for part in (slice(start, start + step) for start in range(0, len(variables), step)):
                found = diagnose(labels[:, :, variables[part]] == watched[part])
                np.maximum.at(r_hat, variables[part], found.r_hat)
                np.minimum.at(size, variables[part], found.effective_sample_size)
        return Diagnostics(r_hat.reshape(self.num_labels.shape), size.reshape(self.num_labels.shape))


def gibbs(
    graph: FactorGraph,
    /,
    draws: int = 1000,
    *,
    chains: int = 4,
    warmup: int = 200,
    thin: int = 1,
    variables: ArrayLike | None = None,
    evidence: Labels | None = None,
    extra_unaries: PerLabel | None = None,
    initial: ArrayLike | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Samples:
    """Draws labellings from the graph's distribution. Variables tied by hard constraints move in blocks.

    Args:
        draws: labellings kept from each chain.
        chains: each starts from random labels of its own, so that `diagnostics` can compare them.
        warmup: sweeps thrown away first.
        thin: sweeps for each labelling kept.
        variables: those whose labels are kept, in any shape; all by default.
        evidence: observed labels, as {variable: label} or an array with -1 for the unobserved.
        extra_unaries: pairs of (variables, log-potentials) to add for this call only.
        initial: a labelling to start from, or one for each chain, such as `earlier.labels[:, -1]`.
        seed: gives the same draws at any number of threads.
        threads: all by default, one for a chain.
    """
    frozen = graph.freeze(evidence, extra_unaries)
    options = configure(
        sampling.GibbsOptions(),
        {"draws": draws, "chains": chains, "warmup": warmup, "thin": thin, "seed": seed, "threads": threads},
    )
    kept = np.arange(frozen.num_variables) if variables is None else as_ints(variables, "variables")
    if variables is not None:
        options.variables = kept.ravel().tolist()
    if initial is not None:
        shape = (chains, frozen.num_variables)
        options.initial = broadcast(as_ints(initial, "initial"), shape, "initial").ravel().tolist()
    labels = sampling.gibbs(frozen, options)
    return Samples(labels.reshape(chains, draws, *kept.shape), np.asarray(graph.num_labels[kept]))

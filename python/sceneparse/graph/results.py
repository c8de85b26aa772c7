"""What solvers return."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from sceneparse._core import inference
from sceneparse._core.graph import Graph
from sceneparse.graph.arrays import Floats, Ints


class Marginals:
    """Each variable's distribution. `marginals[variables]` has their shape and then an axis of labels.

    Where label counts differ, that axis is as long as the largest, and the shorter rows end in zeros.
    """

    __slots__ = ("_offsets", "flat")

    def __init__(self, flat: Floats, offsets: Ints) -> None:
        self.flat = flat  #: All the probabilities, one variable after another.
        self._offsets = offsets

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, variables: ArrayLike | slice) -> Floats:
        offsets = self._offsets
        if isinstance(variables, slice) and len(self) and (np.diff(offsets) == offsets[1]).all():
            return self.flat.reshape(len(self), -1)[variables]
        key: Any = variables
        starts = offsets[:-1][key]
        counts = offsets[1:][key] - starts
        labels = np.arange(counts.max(initial=0))
        rows: Floats = self.flat.take(starts[..., None] + labels, mode="clip")
        rows[labels >= counts[..., None]] = 0
        return rows

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self[:].astype(dtype or float, copy=bool(copy))

    def __repr__(self) -> str:
        return f"Marginals(variables={len(self)})"


@dataclass(slots=True, eq=False)
class Summary:
    """What every solver reports."""

    stop_reason: str  #: "solved", "converged", "iteration_limit", "time_limit" or "callback".
    method: str  #: What gave the answer, or for MAP the bound, such as "elimination".
    bound: float  #: An upper bound on the best value or on log Z; infinite where the method gives none.
    iterations: int
    seconds: float
    _messages: inference.WarmStart = field(repr=False)

    @property
    def exact(self) -> bool:
        """Whether the labelling is proved optimal, or the marginals and log Z have no error but rounding."""
        return self.stop_reason == "solved"


@dataclass(slots=True, eq=False)
class MapResult(Summary):
    labels: Ints  #: One for each variable: `labels[variables]` has their shape.
    value: float  #: The labelling's sum of log-potentials; -inf if no allowed labelling was found.

    @property
    def gap(self) -> float:
        """The most by which another labelling can be better."""
        return self.bound - self.value


@dataclass(slots=True, eq=False)
class MarginalResult(Summary):
    marginals: Marginals
    log_z: float  #: The natural log of Z, or its estimate.


def map_result(result: inference.MapResult, _graph: Graph) -> MapResult:
    summary, labels, value = result.take()
    return MapResult(*summary, labels, value)


def marginal_result(result: inference.MarginalResult, graph: Graph) -> MarginalResult:
    summary, flat, log_z = result.take()
    return MarginalResult(*summary, Marginals(flat, graph.label_offsets.copy()), log_z)

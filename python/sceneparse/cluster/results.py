"""What the partitioned solvers return. Answers stay on the machines that found them until asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sceneparse.cluster.connection import fetch
from sceneparse.cluster.part import Rows
from sceneparse.cluster.ragged import Ids, row_starts


class Answers:
    """An answer for each variable. `answers[ids]` has their shape, and for marginals then an axis of labels.

    Where label counts differ, that axis is as long as the largest, and the shorter rows end in zeros. Reading
    needs the connection to Ray, and holds one part at a time.
    """

    def __init__(self, references: list[Any], *, rows: bool) -> None:
        self._references, self._rows = references, rows

    def part(self, index: int) -> tuple[Ids, NDArray[Any]]:
        """The ids of one part's variables, and their answers."""
        rows = fetch(self._references[index])
        return rows.ids, self._shaped(_padded(rows, np.arange(len(rows.ids))), rows.ids.shape)

    def __getitem__(self, ids: ArrayLike) -> NDArray[Any]:
        wanted = np.ravel(ids)
        found = list(self._find(wanted))
        width = max(values.shape[1] for _, values in found)
        answers = np.zeros((len(wanted), width), found[0][1].dtype)
        for places, values in found:
            answers[places, : values.shape[1]] = values
        return self._shaped(answers, np.shape(ids))

    def _find(self, wanted: NDArray[Any]) -> Iterator[tuple[Ids, NDArray[Any]]]:
        missing = np.arange(len(wanted))
        for reference in self._references:
            rows = fetch(reference)
            order = np.argsort(rows.ids, kind="stable")
            nearest = order.take(np.searchsorted(rows.ids, wanted[missing], sorter=order), mode="clip")
            here = rows.ids[nearest] == wanted[missing]
            yield missing[here], _padded(rows, nearest[here])
            if not (missing := missing[~here]).size:
                return
        raise ValueError(f"no part has a variable with the id {wanted[missing[0]]}")

    def _shaped(self, answers: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
        return answers.reshape((*shape, answers.shape[1]) if self._rows else shape)


def _padded(rows: Rows, variables: Ids) -> NDArray[Any]:
    lengths = rows.lengths[variables]
    labels = np.arange(lengths.max(initial=1))
    values: NDArray[Any] = rows.flat.take(row_starts(rows.lengths)[variables, None] + labels, mode="clip")
    values[labels >= lengths[:, None]] = 0
    return values


@dataclass(frozen=True, eq=False)
class _Summary:
    stop_reason: str  #: "solved", "converged", "iteration_limit" or "time_limit".
    rounds: int
    seconds: float


@dataclass(frozen=True, eq=False)
class PartitionedMarginals(_Summary):
    marginals: Answers
    log_z: float  #: The estimate that `sum_product` gives of the whole graph, once converged.
    disagreement: float  #: The most by which a part's probability differs from the consensus.


@dataclass(frozen=True, eq=False)
class PartitionedMap(_Summary):
    labels: Answers
    value: float  #: The labelling's sum of log-potentials; -inf if no allowed labelling was found.
    bound: float  #: An upper bound on the best value, however early the run stopped.

    @property
    def gap(self) -> float:
        """The most by which another labelling can be better."""
        return self.bound - self.value

"""Rows of different lengths, stored one after another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]


def entries(starts: NDArray[Any], lengths: NDArray[Any]) -> Ids:
    """The indices of the rows that begin at `starts`, in order."""
    indices: Ids = np.repeat(starts - row_starts(lengths), lengths) + np.arange(lengths.sum())
    return indices


def row_starts(lengths: NDArray[Any]) -> Ids:
    """Where each row begins."""
    starts: Ids = np.cumsum(lengths, dtype=np.int64) - lengths
    return starts

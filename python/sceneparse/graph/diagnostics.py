"""Whether Markov chains have mixed."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sceneparse._core import sampling


@dataclass(frozen=True)
class Diagnostics:
    """Two figures for each sampled quantity, both NaN with fewer than 4 draws a chain."""

    r_hat: NDArray[np.float64]
    """Split R-hat. Above 1.01 the chains have not mixed; it is 1 for a quantity that never changes."""
    effective_sample_size: NDArray[np.float64]
    """How many independent draws would estimate the mean as well."""


def diagnose(draws: ArrayLike, *, threads: int = 0) -> Diagnostics:
    """Diagnoses real-valued draws of shape (chains, draws, ...); the results have shape (...)."""
    values = np.asarray(draws, dtype=np.float64)
    if values.ndim < 2 or len(values) == 0:
        raise ValueError(f"draws must have shape (chains, draws, ...), got {values.shape}")
    if not np.isfinite(values).all():
        raise ValueError("draws must be finite")
    shape = values.shape[2:]
    series = values.reshape(*values.shape[:2], math.prod(shape)).transpose(2, 0, 1)
    r_hat, effective_sample_size = sampling.diagnose(series, threads)
    return Diagnostics(r_hat.reshape(shape), effective_sample_size.reshape(shape))

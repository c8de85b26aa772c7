from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sceneparse._core.graph import Graph
from sceneparse._core.inference import Entropy

_Ints = NDArray[np.int32]
_Floats = NDArray[np.float64]
_Sums = tuple[float, _Floats, _Floats]

class Features:
    @property
    def num_weights(self) -> int: ...
    def add(self, other: Features, /) -> None: ...
    def add_terms(self, unaries: bool, entries: _Ints, indices: _Ints, values: _Floats, /) -> None: ...
    def add_product(self, unaries: bool, entries: _Ints, indices: _Ints, inputs: _Floats, /) -> None: ...
    def apply(self, base: Graph, weights: _Floats, /) -> Graph: ...

class Example:
    def __init__(
        self, graph: Graph, features: Features, labels: _Ints, loss: _Floats, weight: float, /
    ) -> None: ...

class Objective:
    def __init__(self, examples: list[Example], entropy: Entropy, threads: int, /) -> None: ...
    def evaluate(self, weights: _Floats, temperature: float, sweeps: int, tolerance: float, /) -> _Sums: ...

class FitProgress:
    iteration: int
    seconds: float
    objective: float
    temperature: float
    sweeps: int
    weights: _Floats

class FitOptions:
    l2: list[float]
    prior: list[float]
    lower_bounds: list[float]
    temperature: float
    max_iterations: int
    time_limit: float
    tolerance: float
    inference_tolerance: float
    callback: Callable[[FitProgress], bool | None] | None

def fit(
    evaluate: Callable[[_Floats, float, int, float], _Sums], weights: _Floats, options: FitOptions, /
) -> tuple[_Floats, float, str, int, int, float]: ...

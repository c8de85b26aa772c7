from collections.abc import Callable
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from sceneparse._core.graph import Graph

class Counting:
    __members__: ClassVar[dict[str, Counting]]

class Schedule:
    __members__: ClassVar[dict[str, Schedule]]

class WarmStart: ...

class Progress:
    iteration: int
    seconds: float
    dual: float
    value: float
    residual: float

class PropagationOptions:
    schedule: Schedule
    max_iterations: int
    time_limit: float
    threads: int
    callback: Callable[[Progress], bool | None] | None
    warm_start: WarmStart

class Entropy:
    temperature: float
    counting: Counting
    factor_counts: list[float]

class MaxProductOptions(PropagationOptions):
    anneal: bool
    tolerance: float

class SumProductOptions(PropagationOptions, Entropy):
    tolerance: float
    damping: float

_Summary = tuple[str, str, float, int, float, WarmStart]

class MapResult:
    def take(self) -> tuple[_Summary, NDArray[np.int32], float]: ...

class MarginalResult:
    def take(self) -> tuple[_Summary, NDArray[np.float64], float]: ...

def max_product(graphs: list[Graph], options: MaxProductOptions, /) -> list[MapResult]: ...
def sum_product(graphs: list[Graph], options: SumProductOptions, /) -> list[MarginalResult]: ...

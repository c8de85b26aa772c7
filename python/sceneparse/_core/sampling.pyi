import numpy as np
from numpy.typing import ArrayLike, NDArray

from sceneparse._core.graph import Graph

class GibbsOptions:
    chains: int
    draws: int
    warmup: int
    thin: int
    variables: list[int] | None
    initial: list[int]
    seed: int
    threads: int

def gibbs(graph: Graph, options: GibbsOptions, /) -> NDArray[np.int32]: ...
def diagnose(series: ArrayLike, threads: int, /) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...

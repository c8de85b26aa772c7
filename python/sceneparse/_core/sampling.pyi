import numpy as np
from numpy.typing import ArrayLike, NDArray

def diagnose(series: ArrayLike, threads: int, /) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...

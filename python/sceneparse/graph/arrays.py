"""Checks on the arrays that users pass in."""

from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int32]
Floats = NDArray[np.float64]
Shape = tuple[int, ...]
_Scalar = TypeVar("_Scalar", bound=np.generic)


def as_ints(values: ArrayLike, name: str) -> Ints:
    """`values` as 32-bit integers, refusing what a cast would change."""
    array = np.asarray(values)
    if array.dtype == np.int32:
        return array
    if array.dtype.kind not in "iub" and array.size:
        raise ValueError(f"{name} must be integers, got {array.dtype}")
    narrow = array.astype(np.int32)
    if array.itemsize >= 4 and np.count_nonzero(narrow != array):
        raise ValueError(f"{name} hold {array[narrow != array].flat[0]}, which is out of range")
    return narrow


def as_scopes(values: ArrayLike, name: str, arity: int | None = None) -> Ints:
    """`values` as an integer array whose last axis is a scope."""
    scopes = as_ints(values, name)
    if scopes.shape == (0,) and arity:
        return scopes.reshape(0, arity)
    if scopes.ndim == 0 or arity not in (None, scopes.shape[-1]):
        raise ValueError(f"{name} must have shape (..., {arity or 'arity'}), got {scopes.shape}")
    return scopes


def broadcast(array: NDArray[_Scalar], shape: Shape, name: str) -> NDArray[_Scalar]:
    if array.shape == shape:
        return array
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(f"{name} must have shape {shape} or broadcast to it, got {array.shape}") from None

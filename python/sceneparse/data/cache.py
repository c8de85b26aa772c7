"""Arrays computed from an image, kept on disk under the hash of its pixels."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from sceneparse._cache import cache_folder
from sceneparse.data.files import replacing

Arrays = dict[str, NDArray[Any]]


def fingerprint(image: NDArray[Any]) -> str:
    """Names an image by its pixels, so a moved file is found again and an edited one is not."""
    digest = hashlib.sha256(repr(image.shape).encode())
    digest.update(image.tobytes())
    return digest.hexdigest()[:32]


def cache_path(recipe: str, key: str) -> Path:
    """Where the result of `recipe` (a network and its settings) for the image named `key` is kept."""
    folder = hashlib.sha256(recipe.encode()).hexdigest()[:16]
    return cache_folder() / "features" / folder / f"{key}.safetensors"


def cached(recipe: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """The stored arrays, computed and stored first if they are missing or damaged."""
    path = cache_path(recipe, key)
    try:
        return load_file(path)
    except (FileNotFoundError, SafetensorError):
        arrays = {name: array.copy(order="C") for name, array in compute().items()}
    with replacing(path) as temporary:
        save_file(arrays, temporary)
    return arrays

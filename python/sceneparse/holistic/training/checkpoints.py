"""The finished stages of a training run, kept so that it resumes after an interruption."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

from sceneparse.data.cache import Arrays, cache_path, cached
from sceneparse.holistic.training.photos import Photo


class Checkpoints:
    """Stages are stored under a digest of the data and settings, so a changed run starts afresh."""

    def __init__(self, photos: Sequence[Photo], settings: object) -> None:
        digest = hashlib.sha256(repr(settings).encode())
        for photo in photos:
            digest.update(repr((photo.key, photo.truth_key, photo.sample.captions, photo.fold)).encode())
        self._recipe = f"training 2 {digest.hexdigest()}"
        self._files: list[Path] = []

    def stage(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        """The result of a stage, computed unless an earlier run finished it."""
        self._files.append(cache_path(self._recipe, name))
        return cached(self._recipe, name, compute)

    def discard(self) -> None:
        """Deletes them all, once the model is written."""
        for file in self._files:
            file.unlink(missing_ok=True)

"""The networks and the CRF's learning in `sceneparse train`, on a cluster."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from sceneparse._cache import cache_folder
from sceneparse._progress import progress
from sceneparse.cluster.connection import LostWorker, require_shared, total
from sceneparse.cluster.learning import ShardedObjective
from sceneparse.cluster.pool import ATTEMPTS, work_through
from sceneparse.graph import Example
from sceneparse.graph.options import Counting
from sceneparse.holistic.sight import Networks, NetworkSettings
from sceneparse.holistic.training.photos import Photo
from sceneparse.holistic.training.workers import Workers, look_at
from sceneparse.scene.truth import Truth

_Item = TypeVar("_Item")

# With fewer examples than this, an actor takes longer to start and to call than it saves.
_EXAMPLES_A_SHARD = 16


class RayWorkers(Workers):
    """Workers on the connected cluster. They write to this machine's cache, which all must share."""

    def __init__(self) -> None:
        self._cache = cache_folder().absolute()
        require_shared(self._cache)

    def look(self, photos: Sequence[Photo], networks: NetworkSettings, device: str | None) -> None:
        # A reader of annotations may hold those of the whole data set, and the networks need none.
        light = [
            replace(photo, sample=replace(photo.sample, image=photo.sample.image.absolute(), truth=Truth))
            for photo in photos
        ]
        load = partial(_load, networks, device, self._cache)
        done = work_through(load, _look, light, device=device)
        for photo, error in progress(done, "running the networks", len(light)):
            if isinstance(error, LostWorker):
                raise LostWorker(f"{photo.sample.image}: {ATTEMPTS} workers died while looking at it")

    def objective(
        self, build: Callable[[_Item], Example], items: Sequence[_Item], counting: Counting
    ) -> ShardedObjective:
        shards = min(total("CPU"), math.ceil(len(items) / _EXAMPLES_A_SHARD))
        return ShardedObjective(build, items, counting=counting, shards=shards)


def _load(settings: NetworkSettings, device: str | None, cache: Path) -> Networks:
    os.environ["SCENEPARSE_CACHE"] = str(cache)
    return Networks.of(settings, device)


def _look(networks: Networks, photo: Photo) -> None:
    look_at(replace(photo, networks=networks))

"""Workers that load the networks once, take a photo at a time, and are replaced if they die."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import ray

from sceneparse.cluster.connection import LostWorker, fetch, machines

_Tool = TypeVar("_Tool")
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

ATTEMPTS = 3
_WORKER_MEMORY = 2 << 30
_WORKERS_A_GPU = 4


class _Worker:
    def start(self, load: Callable[[], object], work: Callable[[Any, Any], object], folder: Path) -> None:
        if folder.is_dir():  # Models and networks may be named by relative paths.
            os.chdir(folder)
        self._tool, self._work = load(), work

    def run(self, item: object) -> object:
        return self._work(self._tool, item)


def _capacity(device: str | None) -> tuple[int, float]:
    """How many workers the cluster has room for, and the share of a GPU that each gets."""
    resources = [node["Resources"] for node in machines()]
    on_gpus = device != "cpu" and any(own.get("GPU") for own in resources)
    count = 0
    for own in resources:
        room = max(min(own["CPU"], own.get("memory", 0) // _WORKER_MEMORY), 1)
        count += int(min(room, _WORKERS_A_GPU * own.get("GPU", 0)) if on_gpus else room)
    return count, on_gpus / _WORKERS_A_GPU


def work_through(
    load: Callable[[], _Tool],
    work: Callable[[_Tool, _Item], _Result],
    items: Sequence[_Item],
    *,
    device: str | None = None,
    workers: int | None = None,
) -> Iterator[tuple[_Item, _Result | LostWorker]]:
    """Yields each item with `work(load(), item)` as it is done, or with the error if ATTEMPTS workers died.

    A worker is given an item only once it runs, so one that waits for a machine holds nothing up.
    """
    room, gpus = _capacity(device)
    count = min(workers or room, room, len(items))
    template: Any = ray.remote(num_cpus=1, num_gpus=gpus, scheduling_strategy="SPREAD")(_Worker)
    waiting, left = deque(range(len(items))), len(items)
    busy: dict[Any, tuple[Any, int | None]] = {}
    idle: list[Any] = []
    deaths: Counter[int | None] = Counter()

    def hire() -> None:
        worker = template.remote()
        busy[worker.start.remote(load, work, Path.cwd())] = worker, None

    try:
        for _ in range(count):
            hire()
        while left:
            while idle and waiting:
                worker, turn = idle.pop(), waiting.popleft()
                busy[worker.run.remote(items[turn])] = worker, turn
            (done,), _ = ray.wait(list(busy))
            worker, index = busy.pop(done)
            try:
                result = fetch(done)
                idle.append(worker)
                deaths[None] = 0
            except LostWorker as error:
                ray.kill(worker)
                deaths[index] += 1
                if deaths[None] >= ATTEMPTS * count:
                    raise
                hire()
                if index is not None and deaths[index] < ATTEMPTS:
                    waiting.appendleft(index)
                    continue
                result = error
            if index is not None:
                left -= 1
                yield items[index], result
    finally:
        for worker in [*idle, *(worker for worker, _ in busy.values())] if ray.is_initialized() else ():
            ray.kill(worker)

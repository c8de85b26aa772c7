"""Sharing the cores among photos, and between torch and numpy."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ContextDecorator, contextmanager
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MOST_WORKERS = 4
"""More threads than this queue for the GIL, and each holds a photo."""
_AHEAD = 8
"""Items queued for each worker, so that one slow photo does not idle the others."""

serial_blas: ContextDecorator = threadpool_limits.wrap(1, "blas")
"""Keeps numpy's products on one thread. BLAS's idle threads spin, as do torch's, so short calls that
alternate between the two fight for the cores and take three times as long."""


@contextmanager
def sharing_cores(photos: int, workers: int | None = None) -> Iterator[int]:
    """Yields the number of workers for a run, and meanwhile gives each its share of torch's threads.

    On a CPU that is faster than giving every core to each photo in turn, because no core waits for another
    between layers or idles through the serial stages.
    """
    cores = torch.get_num_threads()
    workers = max(min(workers or min(cores, _MOST_WORKERS), photos), 1)
    torch.set_num_threads(max(cores // workers, 1))
    try:
        with threadpool_limits(1, "blas"):
            yield workers
    finally:
        torch.set_num_threads(cores)


def in_order(work: Callable[[_Item], _Result], items: Iterable[_Item], workers: int) -> Iterator[_Result]:
    """The result for each item, from `workers` threads. After an error, those not yet begun are dropped."""
    with ThreadPoolExecutor(workers) as pool:
        waiting: deque[Future[_Result]] = deque()
        try:
            for item in items:
                waiting.append(pool.submit(work, item))
                if len(waiting) > _AHEAD * workers:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def side_by_side(work: Callable[[_Item], _Result], photos: Sequence[_Item]) -> Iterator[_Result]:
    """The result for each photo, with the cores shared among them until the last is read."""
    with sharing_cores(len(photos)) as workers:
        yield from in_order(work, photos, workers)

"""Progress bars for long work, on standard error. They appear once the work has taken a second."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def _style() -> dict[str, Any]:
    """A log file gets a line every half minute."""
    return {
        "delay": 1,
        "mininterval": 0.1 if sys.stderr.isatty() else 30,
        "maxinterval": 30,
        "dynamic_ncols": True,
    }


def progress(items: Iterable[Item], title: str, total: int | None = None) -> Iterable[Item]:
    """The items, with a bar."""
    return tqdm(items, title, total, **_style())


@contextmanager
def counter(title: str) -> Iterator[Callable[[], None]]:
    """A function that counts one step of work whose length is not known."""
    with tqdm(desc=title, **_style()) as bar:

        def tick() -> None:
            bar.update()

        yield tick

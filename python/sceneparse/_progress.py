"""Progress bars for long work."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(items: Iterable[Item], title: str, total: int | None = None) -> Iterable[Item]:
    """Shows a bar on standard error once the work has taken a second. A log file gets a line a half minute."""
    interval = 0.1 if sys.stderr.isatty() else 30
    return tqdm(
        items, title, total, delay=1, mininterval=interval, maxinterval=max(interval, 10), dynamic_ncols=True
    )

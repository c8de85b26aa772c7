"""Objects that live in Ray actors and are called in step."""

from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any, Self

import ray

from sceneparse.cluster.connection import fetch, machines, total


class _Host:
    """Builds its object in a method, since Ray reports an error in a constructor only as a death."""

    def build(self, factory: Callable[..., object], *arguments: object) -> None:
        self._held = factory(*arguments)

    def call(self, method: str, *arguments: object) -> Any:
        return getattr(self._held, method)(*arguments)


class Actors:
    """An actor for each item, spread over the machines, that holds `factory(build, item, threads)`."""

    def __init__(
        self, factory: Callable[..., object], build: object, items: list[Any], threads: int | None = None
    ) -> None:
        smallest = min(int(node["Resources"]["CPU"]) for node in machines())
        threads = threads or max(min(total("CPU") // len(items), smallest), 1)
        # All must run at once. If each reserved a core, one too many would wait for ever.
        host: Any = ray.remote(num_cpus=0, scheduling_strategy="SPREAD")(_Host)
        self._handles = [host.remote() for _ in items]
        try:
            pairs = zip(self._handles, items, strict=True)
            fetch([handle.build.remote(factory, build, item, threads) for handle, item in pairs])
        except BaseException:
            self.close()
            raise

    def call(self, method: str, *shared: object, each: Iterable[object] | None = None) -> list[Any]:
        """Every object's `method(*shared)`, with its own item of `each` as the first argument."""
        return list(fetch(self._start(method, *shared, each=each)))

    def finish(self, method: str) -> list[Any]:
        """References to every object's `method()`, once all are made. They outlive the actors."""
        references = self._start(method)
        ray.wait(references, num_returns=len(references), fetch_local=False)
        return references

    def close(self) -> None:
        """Ends the actors."""
        while self._handles and ray.is_initialized():
            ray.kill(self._handles.pop())

    def _start(self, method: str, *shared: object, each: Iterable[object] | None = None) -> list[Any]:
        if not self._handles:
            raise ValueError("the actors have been closed")
        own = repeat(()) if each is None else zip(each)
        pairs = zip(self._handles, own, strict=False)
        return [handle.call.remote(method, *first, *shared) for handle, first in pairs]


class Owner:
    """Ends its actors when it is closed, when its `with` block is left, or when it is dropped."""

    _actors: Actors

    def close(self) -> None:
        """Ends the actors."""
        self._actors.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

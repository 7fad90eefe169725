"""A source whose size is known at once, and whose bytes need preparing."""

import threading
from collections.abc import Callable, Iterator
from functools import cache

from ..core.source import Source


class Deferred(Source):
    """`prepare` runs at the first read, and must return `size` bytes."""

    def __init__(self, name: str, size: int, prepare: Callable[[], Source]) -> None:
        super().__init__(name, size)
        self._prepare, self._lock = cache(prepare), threading.Lock()

    def _prepared(self) -> Source:
        with self._lock:  # tied tensors are read side by side
            return self._prepare()

    def fill(self, offset: int, buffer: memoryview) -> None:
        self._prepared().fill(offset, buffer)

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[memoryview]:
        return self._prepared().chunks(start, stop)

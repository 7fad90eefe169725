"""An object's bytes, fetched by range in as few requests as the way of reading allows."""

import threading
import weakref
from collections import OrderedDict
from contextlib import nullcontext
from functools import cached_property

from ..core import parallel, progress
from ..core.source import Source, changed
from ..core.text import format_bytes
from .store import FIRST_BYTES, AbsentError, Entry, Store
from .url import Url

BLOCK_BYTES = 8 << 20

_VALUES_BYTES = 1 << 17  # a read of this much is part of a stream of values
_NEAR_BYTES = 1 << 15  # to fetch a gap of this much costs less than a request
_SKIPPED_SHARE = 256  # after a jump, read ahead by this part of what was skipped
_WORTH_TELLING_BYTES = 1 << 20
_MOST_EXTENTS = 96  # of one object, since they are searched in turn


class _Extent:
    """Bytes of one request. Whoever holds `lock` fetches them, and the other readers wait."""

    __slots__ = ("__weakref__", "data", "home", "lock", "start", "stop")

    def __init__(self, start: int, stop: int, home: "RemoteSource") -> None:
        self.start, self.stop = start, stop
        self.home = weakref.ref(home)
        self.data: bytes | None = None
        self.lock = threading.Lock()


class _Cache:
    """Which extents were used last. It holds none alive, so a checkpoint that is dropped frees its own."""

    def __init__(self) -> None:
        self.lock = threading.Lock()  # also guards each source's list
        self._sizes: OrderedDict[weakref.ref[_Extent], int] = OrderedDict()
        self._total = 0

    @cached_property
    def _most_bytes(self) -> int:
        """For all objects together. Each thread of a comparison reads from two blocks at a time."""
        return (8 + 2 * parallel.most_threads()) * BLOCK_BYTES

    def use(self, extent: _Extent) -> None:
        key = weakref.ref(extent)
        if key not in self._sizes:
            self._sizes[key] = extent.stop - extent.start
            self._total += self._sizes[key]
        self._sizes.move_to_end(key)
        while self._total > self._most_bytes and len(self._sizes) > 1:
            key, size = self._sizes.popitem(last=False)
            self._total -= size
            if (oldest := key()) and (home := oldest.home()):
                home.extents.remove(oldest)

    def drop(self, extent: _Extent, extents: list[_Extent]) -> None:
        extents.remove(extent)
        self._total -= self._sizes.pop(weakref.ref(extent))


_CACHE = _Cache()


class RemoteSource(Source):
    """Headers are read ahead in proportion to what the reader has taken or skipped; values, in aligned blocks.

    Threads that want the same block share one request. `fetched` counts the bytes that came over the network.
    """

    is_seekable = True

    def __init__(self, store: Store, url: Url, entry: Entry) -> None:
        super().__init__(str(url), entry.size)
        self.url = url
        self.fetched = len(entry.head)
        self.extents: list[_Extent] = []
        self.store = store
        self._entry = entry._replace(head=b"")
        self._run = range(len(entry.head))  # the last stretch of header that was read without a jump
        self._copying = threading.Lock()
        if entry.head:
            with _CACHE.lock:
                self._add(0, len(entry.head)).data = entry.head

    @property
    def version(self) -> str:
        return self._entry.version

    def fill(self, offset: int, buffer: memoryview) -> None:
        is_values = len(buffer) >= _VALUES_BYTES and not self.store.is_opening
        is_long = len(buffer) > BLOCK_BYTES and self.store.is_opening
        with progress.task(f"Downloading {self.url.name}", len(buffer)) if is_long else nullcontext():
            while len(buffer):
                part = self._at(offset, len(buffer), is_values)
                buffer[: len(part)] = part
                offset, buffer = offset + len(part), buffer[len(part) :]
                if is_long:
                    progress.advance(len(part))

    def tell_if_read_whole(self) -> None:
        if self.size >= _WORTH_TELLING_BYTES and self.fetched > self.size // 2:
            self.store.tell(
                f"{self.url}: its format has no header that lists the tensors, or is compressed, so opening it "
                f"fetched {format_bytes(min(self.fetched, self.size))} of its {format_bytes(self.size)}."
            )

    def _at(self, offset: int, count: int, is_values: bool) -> memoryview:
        """Up to `count` bytes, and at least one."""
        with _CACHE.lock:
            extent = next((each for each in reversed(self.extents) if each.start <= offset < each.stop), None)
            if extent is None:
                extent = self._add(*(self._block(offset) if is_values else self._window(offset, count)))
            _CACHE.use(extent)
        with extent.lock:
            if extent.data is None:
                extent.data = self._fetch(extent.start, extent.stop)
        return memoryview(extent.data)[offset - extent.start :][:count]

    def _add(self, start: int, stop: int) -> _Extent:
        if len(self.extents) >= _MOST_EXTENTS:
            _CACHE.drop(self.extents[1], self.extents)  # not the first, whose magic number is read again and again
        self.extents.append(extent := _Extent(start, stop, self))
        _CACHE.use(extent)
        return extent

    def _block(self, offset: int) -> tuple[int, int]:
        start = offset - offset % BLOCK_BYTES
        return start, min(start + BLOCK_BYTES, self.size)

    def _window(self, offset: int, count: int) -> tuple[int, int]:
        if offset >= self.size - FIRST_BYTES:  # zips and tables are read backwards from their end
            return max(0, self.size - FIRST_BYTES), self.size
        if offset == 0:
            since, ahead = 0, FIRST_BYTES
        elif self._run.start <= offset <= self._run.stop + _NEAR_BYTES:
            since, ahead = self._run.start, (offset - self._run.start) // 2
        else:
            since, ahead = offset, min(abs(offset - self._run.stop) // _SKIPPED_SHARE, FIRST_BYTES)
        self._run = range(since, min(offset + min(max(count, ahead), BLOCK_BYTES), self.size))
        return offset, self._run.stop

    def _fetch(self, start: int, stop: int) -> bytes:
        with self._copying:
            copy = self.store.local_copy(self.url, self._entry)
        if copy:
            return copy.read(start, stop - start)
        try:
            data = self.store.read(self.url, self._entry, start, stop)
        except AbsentError:
            raise changed(self.url) from None
        with _CACHE.lock:
            self.fetched += len(data)
        return data

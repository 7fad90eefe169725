"""HTTP servers, through fsspec's session, so that `storage_options` mean what they mean there.

The requests are our own: fsspec shows neither whether a server honoured a range, nor which version it sent.
"""

import html
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote

from ..core import progress
from ..core.errors import TransferError
from ..core.extras import import_extra
from ..core.folder import stays_inside
from ..core.source import CHUNK_BYTES, MemorySource, Source
from ..core.text import format_bytes
from ..wire.streams import spooled
from .store import FIRST_BYTES, FOLDER, AbsentError, Entry, Listing, RefusedError, Store, changed, is_passing_status
from .url import Url

_SILENT_SECONDS = 30
_LONGEST_INDEX = 32 << 20
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")
_INDEX_PAGE = re.compile(r"<title>\s*(Index of|Directory listing for) ", re.IGNORECASE)
_LINK = re.compile(r"""<a\s[^>]*?href=(["'])(?:\./)?([^/?#"]+?)(/?)\1""", re.IGNORECASE)
_URL_CHARACTERS = "%/:?@[]~!$&'()*+,;="


class WebStore(Store):
    def __init__(self, url: Url) -> None:
        super().__init__(url)
        self._asyn = import_extra("fsspec.asyn", "http", url)
        self._aiohttp = import_extra("aiohttp", "http", url)
        self._yarl = import_extra("yarl", "http", url)
        web = import_extra("fsspec.implementations.http", "http", url)
        self._fs = self.attempt(url, lambda: web.HTTPFileSystem(**url.access.options))
        self._copies: dict[str, Source | None] = {}  # of the files that are served only whole

    def listing(self, url: Url) -> Listing | None:
        """From the index page that nginx, Apache and Python's server make. No other page is taken for one."""

        def ask() -> str:
            with self._answer(url.at(f"{url.rstrip('/')}/")) as answer:
                return self._body(answer, _LONGEST_INDEX).decode(errors="replace") if _is_page(answer) else ""

        page = ""
        with suppress(AbsentError, RefusedError, _StatusError):
            page = self.attempt(url, ask)
        if not _INDEX_PAGE.search(page) or len(page) >= _LONGEST_INDEX:
            return None
        links = {
            unquote(html.unescape(name), errors="surrogateescape"): slash for _, name, slash in _LINK.findall(page)
        }
        return {name: FOLDER if slash else None for name, slash in links.items() if _is_plain_name(name)}

    def stat(self, url: Url) -> Entry:
        """One request for the first bytes gives the size and the version too, and suits URLs signed for GET alone."""

        def ask() -> Entry | None:
            with self._answer(url, 0, FIRST_BYTES) as answer:
                if _is_page(answer) and answer.url.path.endswith("/") and answer.history:
                    return FOLDER
                if answer.status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                    return Entry(0)
                span = _CONTENT_RANGE.fullmatch(answer.headers.get("Content-Range", ""))
                head = self._body(answer, FIRST_BYTES)
                if span and answer.status == HTTPStatus.PARTIAL_CONTENT:
                    return Entry(int(span[2]), _version(answer.headers), head)
                if len(head) < FIRST_BYTES:
                    self._copies[url] = MemorySource(str(url), head)
                    return Entry(len(head), head=head)
                self._copies[url] = None
                size = None if "Content-Encoding" in answer.headers else answer.content_length
                if size is None or answer.status != HTTPStatus.OK:
                    return None
                return Entry(size, _version(answer.headers), head)

        if entry := self.attempt(url, ask):
            return entry
        copy = self._download(url, None)  # nothing else tells its size
        return Entry(copy.size, head=copy.head(FIRST_BYTES))

    def read(self, url: Url, entry: Entry, start: int, stop: int) -> bytes:
        def fetch() -> bytes | None:
            with self._answer(url, start, stop) as answer:
                if answer.status == HTTPStatus.OK:
                    return None
                span = _CONTENT_RANGE.fullmatch(answer.headers.get("Content-Range", ""))
                if not span or (int(span[2]), _version(answer.headers)) != (entry.size, entry.version):
                    raise changed(url)
                if int(span[1]) != start:
                    raise _StatusError(f"{url}: the server sent other bytes than those asked for. Download the file.")
                return self._body(answer, stop - start)

        received = b""
        try:
            while start < stop:  # a server may send less than was asked for, and say so
                part = self.attempt(url, fetch)
                if part is None:
                    return received + self._download(url, entry).read(start, stop - start)
                if not part:
                    raise _StatusError(f"{url}: the server sent none of the bytes asked for. Download the file.")
                received, start = received + part, start + len(part)
        except AbsentError:
            raise changed(url) from None
        return received

    def local_copy(self, url: Url, entry: Entry) -> Source | None:
        return (self._copies[url] or self._download(url, entry)) if url in self._copies else None

    def _download(self, url: Url, entry: Entry | None) -> Source:
        def chunks() -> Iterator[bytes]:
            with self._answer(url) as answer, progress.task(f"Downloading {url.name}", entry.size if entry else 0):
                if entry and (answer.content_length, _version(answer.headers)) != (entry.size, entry.version):
                    raise changed(url)
                while chunk := self._body(answer, CHUNK_BYTES):
                    progress.advance(len(chunk))
                    yield chunk

        def fetch() -> Source:
            faults: list[OSError] = []
            copy = spooled(str(url), _until_fault(chunks(), faults))
            if faults:
                raise faults[0]
            return copy

        size = f" ({format_bytes(entry.size)})" if entry else ""
        self.tell(f"{url}: the server does not serve ranges, so the whole file{size} is downloaded to a temporary one.")
        self._copies[url] = copy = self.attempt(url, fetch)
        return copy

    @contextmanager
    def _answer(self, url: Url, start: int | None = None, stop: int = 0) -> Iterator[Any]:
        """A successful answer whose body is still unread."""
        options, access = dict(self._fs.kwargs), url.access
        options["headers"] = {**(options.get("headers") or {}), "Accept-Encoding": "identity"}
        if start is not None:
            options["headers"]["Range"] = f"bytes={start}-{stop - 1}"
        if "timeout" not in self._fs.client_kwargs:  # aiohttp's own is on the whole transfer, however lively
            patience = self._aiohttp.ClientTimeout(sock_connect=_SILENT_SECONDS, sock_read=_SILENT_SECONDS)
            options.setdefault("timeout", patience)
        # As it was typed, since a signature covers the spelling.
        target = self._yarl.URL(quote(f"{url}?{access.query}".removesuffix("?"), _URL_CHARACTERS), encoded=True)
        if access.userinfo:
            user, _, password = map(unquote, access.userinfo.partition(":"))
            target = target.with_user(user).with_password(password)

        async def send() -> Any:
            return await (await self._fs.set_session()).get(target, **options)

        answer = self._asyn.sync(self._fs.loop, send)
        try:
            _require_success(url, answer.status)
            yield answer
        finally:
            self._fs.loop.call_soon_threadsafe(answer.release)

    def _body(self, answer: Any, most: int) -> bytes:
        """The next `most` bytes, or all that are left. A body that is cut short raises."""

        async def receive() -> bytes:
            parts, left = [], most
            while left and (part := await answer.content.read(left)):
                parts.append(part)
                left -= len(part)
            return b"".join(parts)

        return bytes(self._asyn.sync(self._fs.loop, receive))


class _StatusError(TransferError):
    """An answer that asking again would not change."""


def _require_success(url: Url, status: int) -> None:
    """Only the number is quoted: a server's own words may repeat the request."""
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        raise FileNotFoundError
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        cause = f"access is refused (HTTP {status}). Check the URL and its credentials, and whether they have expired."
        raise RefusedError(str(url), cause)
    if is_passing_status(status):
        raise ConnectionError(f"HTTP {status}")
    if status not in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE):
        raise _StatusError(f"{url}: the server answered with HTTP {status}. Check the URL.")


def _until_fault(chunks: Iterator[bytes], faults: list[OSError]) -> Iterator[bytes]:
    """Keeps a failure of the network from being taken for one of the disk."""
    try:
        yield from chunks
    except OSError as error:
        faults.append(error)


def _version(headers: Mapping[str, str]) -> str:
    return headers.get("ETag") or headers.get("Last-Modified", "")


def _is_page(answer: Any) -> bool:
    return bool(answer.content_type == "text/html")


def _is_plain_name(name: str) -> bool:
    return stays_inside(name) and name != "." and "/" not in name

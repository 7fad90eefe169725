"""HTTP servers: their listings, ranges and versions, and what to do where they have none."""

import html
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import unquote, urlsplit

from ..core import progress
from ..core.errors import UnsupportedError
from ..core.folder import stays_inside
from ..core.source import CHUNK_BYTES, MemorySource, Source, changed
from ..core.text import format_bytes
from ..wire.compression import codec_of, unwrapped
from ..wire.streams import spooled
from .credentials import Access
from .requesting import Answer, Client, StatusError
from .store import FIRST_BYTES, FOLDER, AbsentError, Entry, Listing, RefusedError, Store
from .url import Url

_LONGEST_INDEX = 32 << 20
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")
_INDEX_PAGE = re.compile(r"<title>\s*(Index of|Directory listing for) ", re.IGNORECASE)
_LINK = re.compile(r"""<a\s[^>]*?href=(["'])((?:[^/?#"'<>]*/)*?)([^/?#"]+?)(/?)\1""", re.IGNORECASE)
_GZIP = ("gzip", "x-gzip")
_OTHER_CODINGS = ("br", "compress", "deflate", "zstd")  # any further value, such as a charset, codes nothing


class WebStore(Store):
    def __init__(self, url: Url, access: Access) -> None:
        super().__init__(url, access)
        self._client = self.attempt(url, lambda: Client(url, access))
        self._copies: dict[str, Source | None] = {}  # of the files that are served only whole

    def listing(self, url: Url) -> Listing | None:
        """From the index page that nginx, Apache, aiohttp and Python's server make. No other page is taken for one."""

        def ask() -> str:
            with self._client.get(url.at(f"{url.rstrip('/')}/"), decoded=True) as answer:
                return answer.read(_LONGEST_INDEX).decode(errors="replace") if answer.is_page else ""

        page = ""
        with suppress(AbsentError, RefusedError, StatusError):
            page = self.attempt(url, ask)
        if not _INDEX_PAGE.search(page) or len(page) >= _LONGEST_INDEX:
            return None
        here = ("", "./", _unescaped(urlsplit(url).path).rstrip("/") + "/")
        links = {_unescaped(name): slash for _, above, name, slash in _LINK.findall(page) if _unescaped(above) in here}
        return {name: FOLDER if slash else None for name, slash in links.items() if _is_plain_name(name)}

    def stat(self, url: Url) -> Entry:
        """One request for the first bytes gives the size and the version too, and suits URLs signed for GET alone."""

        def ask() -> tuple[Entry, bool]:
            with self._client.get(url, 0, FIRST_BYTES) as answer:
                if answer.is_page and answer.led_to_folder:
                    return FOLDER, True
                if answer.status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                    return Entry(0), True
                span, version = (
                    _CONTENT_RANGE.fullmatch(answer.headers.get("Content-Range", "")),
                    _version(answer.headers),
                )
                if _coding(url, answer):
                    return Entry(0, version), False
                head = answer.read(FIRST_BYTES)
                if span and answer.status == HTTPStatus.PARTIAL_CONTENT:
                    return Entry(int(span[2]), version, head), True
                if len(head) < FIRST_BYTES:
                    self._copies[url] = MemorySource(str(url), head)
                    return Entry(len(head), version, head), True
                self._copies[url] = None
                return Entry(answer.size or 0, version, head), bool(answer.size) and answer.status == HTTPStatus.OK

        entry, is_size_known = self.attempt(url, ask)
        if is_size_known:
            return entry
        copy = self._download(url, None)
        return Entry(copy.size, entry.version, copy.head(FIRST_BYTES))

    def read(self, url: Url, entry: Entry, start: int, stop: int) -> bytes:
        def fetch() -> bytes | None:
            with self._client.get(url, start, stop) as answer:
                if answer.status == HTTPStatus.OK:
                    return None
                span = _CONTENT_RANGE.fullmatch(answer.headers.get("Content-Range", ""))
                if not span or (int(span[2]), _version(answer.headers)) != (entry.size, entry.version):
                    raise changed(url)
                if int(span[1]) != start:
                    raise StatusError(f"{url}: the server sent other bytes than those asked for. Download the file.")
                return answer.read(stop - start)

        received = b""
        while start < stop:  # a server may send less than was asked for, and say so
            part = self.attempt(url, fetch)
            if part is None:
                return received + self._download(url, entry).read(start, stop - start)
            if not part:
                raise StatusError(f"{url}: the server sent none of the bytes asked for. Download the file.")
            received, start = received + part, start + len(part)
        return received

    def local_copy(self, url: Url, entry: Entry) -> Source | None:
        return (self._copies[url] or self._download(url, entry)) if url in self._copies else None

    def _download(self, url: Url, entry: Entry | None) -> Source:
        def fetch() -> Source:
            with self._client.get(url) as answer:
                if entry and (answer.size, _version(answer.headers)) != (entry.size, entry.version):
                    raise changed(url)
                coding, faults = _coding(url, answer), list[OSError]()
                cause = f"sends it as {coding}" if coding else "does not serve ranges"
                size = f" ({format_bytes(answer.size)})" if answer.size else ""
                if not 0 < (answer.size or 0) < FIRST_BYTES:
                    self.tell(f"{url}: the server {cause}, so the whole file{size} is downloaded to a temporary one.")
                with progress.task(f"Downloading {url.name}", answer.size or 0):
                    copy = spooled(str(url), _until_fault(answer, faults))
            if faults:
                raise faults[0]
            return unwrapped(copy, str(url)) if coding and codec_of(copy) else copy

        self._copies[url] = copy = self.attempt(url, fetch)
        return copy


def _until_fault(answer: Answer, faults: list[OSError]) -> Iterator[bytes]:
    """Keeps a failure of the network from being taken for one of the disk."""
    try:
        while chunk := answer.read(CHUNK_BYTES):
            progress.advance(len(chunk))
            yield chunk
    except OSError as error:
        faults.append(error)


def _version(headers: Mapping[str, str]) -> str:
    return headers.get("ETag") or headers.get("Last-Modified", "")


def _coding(url: Url, answer: Answer) -> str:
    """What has to be taken off the body. Servers call a .tar.gz coded too, though that is the file itself."""
    coding = answer.headers.get("Content-Encoding", "").lower().partition(",")[0].strip()
    if coding in _OTHER_CODINGS:
        raise UnsupportedError(
            str(url), f"it is served with Content-Encoding: {coding}, which is not read. Download it first."
        )
    return coding if coding in _GZIP and not url.name.lower().endswith("gz") else ""


def _unescaped(link: str) -> str:
    return unquote(html.unescape(link), errors="surrogateescape")


def _is_plain_name(name: str) -> bool:
    return stays_inside(name) and name != "." and "/" not in name

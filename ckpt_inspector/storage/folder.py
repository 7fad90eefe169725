"""A folder behind a URL. Each listing and each file's size is asked for once."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from ..core.errors import UnreadableError
from ..core.folder import Folder, stays_inside
from ..core.source import Source
from ..core.text import listed
from .source import RemoteSource
from .store import AbsentError, Entry, Listing, RefusedError, Store
from .url import Url

_QUESTIONS_AT_ONCE = 16
_MOST_EXPECTED = 512  # the starts of more files would push each other out of the cache


@dataclass
class _Known:
    """Shared by all the folders that are reached from one URL. Keys are URLs."""

    listings: dict[str, Listing | None] = field(default_factory=dict)
    answers: dict[str, dict[str, Entry | UnreadableError]] = field(default_factory=dict)  # by folder, then name
    sources: dict[str, RemoteSource] = field(default_factory=dict)


class RemoteFolder(Folder):
    """Where the store gives no listing, its names are those that have been asked for and found."""

    is_remote = True

    def __init__(self, store: Store, url: Url, known: _Known | None = None) -> None:
        self.store = store
        self.url = url / ""
        self._known = known or _Known()
        self._answers = self._known.answers.setdefault(self.url, {})

    @property
    def is_listed(self) -> bool:
        return self._listing() is not None

    def names(self, under: str = "") -> list[str]:
        return sorted(name for name, entry in self._entries(under).items() if not (entry and entry.is_folder))

    def subfolders(self, under: str = "") -> list[str]:
        return sorted(name for name, entry in self._entries(under).items() if entry and entry.is_folder)

    def has(self, name: str) -> bool:
        if not _is_member(name):
            return False
        folder, last = self._holder(name)
        listing = None if last in folder._answers else folder._listing()  # an old version is in no listing
        entry = folder.ask(last) if listing is None else listing.get(last, AbsentError("", ""))
        return entry is None or (isinstance(entry, Entry) and not entry.is_folder)

    def look_for(self, names: Iterable[str], caveat: str = "") -> None:
        if self.is_listed:
            return
        with ThreadPoolExecutor(_QUESTIONS_AT_ONCE) as pool:
            list(pool.map(self.has, dict.fromkeys(names)))
        if caveat:
            self.store.tell(f"{self.url}: the server does not list this folder, so {caveat}")

    def expect(self, names: Iterable[str], starts: bool = True) -> None:
        def fetch(name: str) -> None:
            with suppress(UnreadableError):  # whoever reads it next is told
                source = self.open(name)
                if starts:
                    source.head(1)

        with ThreadPoolExecutor(_QUESTIONS_AT_ONCE) as pool:
            list(pool.map(fetch, islice(names, _MOST_EXPECTED)))

    def opened(self, urls: Iterable[str]) -> list[RemoteSource]:
        """The sources of a checkpoint's members."""
        sources = [self._known.sources[url] for url in urls if url in self._known.sources]
        typed = self.store.url
        if typed.version and (others := [each.url.name for each in sources if not typed.at(each.url).version]):
            self.store.tell(f"{typed}: a version is that of one object, so {listed(others)} is read as it is now.")
        return sources

    def without_listing(self) -> "RemoteFolder":
        """For one who knows the names that they need, in a folder that may hold a million."""
        self._known.listings[self.url] = None
        return self

    def ask(self, name: str) -> Entry | UnreadableError:
        """What the store says of one name directly in this folder, whether or not it is listed."""
        if name not in self._answers:
            try:
                entry = self.store.stat(self.location(name))
            except (AbsentError, RefusedError) as error:
                self._answers[name] = error.with_traceback(None)
            else:
                self._answers[name] = self._guessed(name, entry)
        return self._answers[name]

    def open(self, name: str) -> Source:
        if not _is_member(name):
            raise UnreadableError(self.path(), f"the member {name!r} lies outside this folder, so it is not read.")
        folder, last = self._holder(name)
        url = folder.location(last)
        if url not in self._known.sources:
            listing = None if last in folder._answers else folder._listing()
            if listing is not None and last not in listing:
                raise AbsentError(str(url), "there is no such file. Check the URL.")
            entry = (listing[last] if listing else None) or folder.ask(last)
            if isinstance(entry, UnreadableError):
                raise type(entry)(entry.file, entry.cause)
            if entry.is_folder:
                raise UnreadableError(str(url), "this is a folder, where a file is expected.")
            self._known.sources.setdefault(url, RemoteSource(self.store, url, entry))
        return self._known.sources[url]

    def location(self, name: str = "") -> Url:
        url, typed = self.url / name, self.store.url.without_version
        # A signature covers the URL as it was spelt.
        return typed if name and name == typed.name and typed.parent == self.url and typed[-1] != "/" else url

    def path(self, name: str = "") -> str:
        return self.location(name)

    def enter(self, subfolder: str) -> "RemoteFolder":
        return RemoteFolder(self.store, self.location(subfolder), self._known)

    def outer(self) -> "tuple[RemoteFolder, str] | None":
        return (RemoteFolder(self.store, self.url.parent, self._known), self.url.name) if self.url.name else None

    def _guessed(self, name: str, entry: Entry) -> Entry | UnreadableError:
        """Some servers answer any unknown name with a page. Only the file that the user named is reported as one."""
        url = self.location(name)
        is_page = entry.head.lstrip()[:14].lower().startswith((b"<!doctype html", b"<html"))
        if is_page and url != self.store.url.without_version:
            return AbsentError(str(url), "the server answers with a web page, and not with this file.")
        if entry.head:  # the source keeps it, within the cache's bounds
            self._known.sources.setdefault(url, RemoteSource(self.store, url, entry))
        return entry._replace(head=b"")

    def _holder(self, name: str) -> "tuple[RemoteFolder, str]":
        *above, last = (part for part in name.split("/") if part not in ("", "."))
        return self.enter("/".join(above)) if above else self, last

    def _listing(self) -> Listing | None:
        if self.url not in self._known.listings:
            self._known.listings[self.url] = self.store.listing(self.url)
        return self._known.listings[self.url]

    def _entries(self, under: str) -> Listing:
        if under:
            return self.enter(under)._entries("") if _is_member(under) else {}
        found: Listing = {name: entry for name, entry in self._answers.items() if isinstance(entry, Entry)}
        return {name: entry for name, entry in ((self._listing() or {}) | found).items() if _is_member(name)}


def _is_member(name: str) -> bool:
    return stays_inside(name) and bool(name.strip("./"))

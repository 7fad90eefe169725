"""Tells URLs from paths, and takes the credentials out of them."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote

from ..core.errors import OptionError
from .credentials import SECRET_NAME, Access, StorageOptions

_URL = re.compile(r"(?P<chain>(?:\w+::)*)(?P<scheme>[A-Za-z][A-Za-z0-9+.-]+)://(?P<rest>.*)", re.DOTALL)
# A password may hold a slash, as Amazon's secret keys do. A colon before digits alone is that of a port.
_PASSWORD = re.compile(r"([^/@:\[]*:(?!\d*(?:[/?]|$))[^@]*(?:@[^/@?]*)*|[^/@:]*:\d*)@")
_USER = re.compile(r"([^/?#]*)@")
_VERSION = re.compile(r"\?versionId=([^/&]+)(?=/|$)")
# On the Hub a repository, with its revision, stands where a host does.
_REPOSITORY = re.compile(
    r"(?:(?:models|datasets|spaces|kernels|buckets)/)?[^/]+/[^/@]+(?:@(?:refs/(?:pr|convert)/)?[^/]+)?"
)
_WEB = ("http", "https")
_SAME_AS = {"s3a": "s3", "gcs": "gs"}
_PROTOCOLS = {*_WEB, *_SAME_AS, *_SAME_AS.values(), "hf", "abfs", "az", "ftp", "sftp", "memory"}


class Url(str):
    """A URL without credentials, so that it can be shown and saved anywhere."""

    def _with_text(self, text: str) -> "Url":
        return Url(text)

    def __truediv__(self, name: str) -> "Url":
        """`name` is a member's own name: no character of it has a meaning in the URL."""
        spelt = quote(name, safe="/~!$&'()*+,=@:", errors="surrogateescape") if self.is_web else name
        return self._with_text(f"{self.scheme}://{'/'.join(filter(None, [self.place, spelt]))}")

    def at(self, text: str) -> "Url":
        """Another place in the same store. The object that this URL names, and what is inside it, keep its version."""
        mark = self._version_mark
        if mark and f"{text}/".startswith(f"{self[: mark.start()]}/"):
            text = self[: mark.end()] + text[mark.start() :]
        return self._with_text(text)

    @property
    def _version_mark(self) -> re.Match[str] | None:
        return _VERSION.search(self) if self.protocol in ("s3", *_WEB) else None

    @property
    def version(self) -> str:
        """Of an S3 object. It is no secret, and stays in the text, so that a recipe names the same bytes."""
        return unquote(mark[1]) if (mark := self._version_mark) else ""

    @property
    def without_version(self) -> "Url":
        return self._with_text(self.replace(mark[0], "", 1)) if (mark := self._version_mark) else self

    @property
    def scheme(self) -> str:
        return self.partition("://")[0]

    @property
    def protocol(self) -> str:
        return _SAME_AS.get(self.scheme, self.scheme)

    @property
    def is_web(self) -> bool:
        return self.scheme in _WEB

    @property
    def place(self) -> str:
        """The host or bucket, and the path in it."""
        return self.without_version.partition("://")[2].rstrip("/")

    @property
    def host(self) -> str:
        repository = _REPOSITORY.match(self.place) if self.protocol == "hf" else None
        return repository[0] if repository else self.place.partition("/")[0]

    @property
    def name(self) -> str:
        """The last part. A host or a bucket has none."""
        last = self.place.rpartition("/")[2] if self.parent.place != self.place else ""
        plain = unquote(last, errors="surrogateescape") if self.is_web else last
        return last if "/" in plain else plain

    @property
    def parent(self) -> "Url":
        is_top = self.place == self.host and self.scheme != "memory"
        return self._with_text(f"{self.scheme}://{self.place if is_top else self.place.rpartition('/')[0]}")

    def shares_store_with(self, other: "Url") -> bool:
        """Whether the credentials of one are meant for the other. A bucket is no host: its requests are signed."""
        return self.protocol == other.protocol and self._server == other._server

    @property
    def _server(self) -> str:
        """Empty where the options, and not the URL, say which server is asked."""
        if self.protocol in ("abfs", "az"):  # container@account
            return self.host.partition("@")[2]
        return "" if self.protocol in ("s3", "gs", "hf", "memory") else self.host


class Link(Url):
    """What users get for a file in a store, as in `ckpt.files`. It opens again, since it knows its store's `access`.

    A copy or a pickle is the bare text. The package itself passes a `Place` around.
    """

    access: Access

    def __new__(cls, text: str, access: Access) -> Self:
        link = super().__new__(cls, text)
        link.access = access
        return link

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)

    def _with_text(self, text: str) -> Url:
        return Link(text, self.access)


Location = Path | Url


def is_url(given: object) -> bool:
    return isinstance(given, str) and _URL.match(given) is not None


def shown(given: str | os.PathLike[str]) -> str:
    """What the user typed, fit to be repeated."""
    return str(_split(str(given))[0]) if is_url(given) else os.fspath(given)


def parsed(text: str) -> tuple[Url, Access]:
    url, access = _split(text)
    if re.search(r"^\w+::|::\w+://", text):
        raise OptionError("Chained URLs (with ::) are not read. Give the URL of the file or archive itself.")
    if access.query and not url.is_web:
        raise OptionError(f"{url}: only http and https take a query. Pass credentials as storage_options.")
    return url, access


def _split(text: str) -> tuple[Url, Access]:
    parts = _URL.fullmatch(text.strip())
    assert parts, "the caller has asked is_url"
    scheme, rest, userinfo, query = parts["scheme"].lower(), parts["rest"], "", ""
    # Elsewhere a lone name before an @ is no user, but an Azure container or a repository with its revision.
    if scheme not in ("file", "memory") and (login := _PASSWORD.match(rest) or (scheme in _WEB and _USER.match(rest))):
        userinfo, rest = login[1], rest[login.end() :]
    if scheme in _WEB:
        rest = rest.partition("#")[0]
    place, _, tail = rest.partition("?")
    # Off the web a question mark is part of an object's name, unless a credential follows it.
    is_query = scheme in _WEB or (scheme != "file" and "=" in tail and SECRET_NAME.search(tail))
    if is_query and not _VERSION.match(rest, len(place)):
        rest, query = place, tail
    return Url(f"{scheme}://{rest.lstrip('/') if scheme == 'memory' else rest}"), Access(userinfo, query)


def options_for(url: Url, options: StorageOptions, nested_only: bool = False) -> StorageOptions:
    """As in fsspec's chains, a dictionary under a protocol's name is for that protocol alone."""
    scoped = {
        _SAME_AS.get(name, name): value
        for name, value in options.items()
        if name in (*_PROTOCOLS, url.scheme) and isinstance(value, Mapping)
    }
    common = {name: value for name, value in options.items() if _SAME_AS.get(name, name) not in scoped}
    return {**({} if nested_only else common), **scoped.get(url.protocol, {})}

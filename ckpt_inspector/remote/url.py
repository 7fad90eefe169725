"""Tells URLs from paths, and takes the credentials out of them."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote

from ..core.errors import OptionError
from .credentials import SECRET_NAME, Access, StorageOptions

_URL = re.compile(r"(?P<chain>(?:\w+::)*)(?P<scheme>[A-Za-z][A-Za-z0-9+.-]+)://(?P<rest>.*)", re.DOTALL)
# A password may hold a slash, as Amazon's secret keys do. A colon before digits alone is that of a port.
_PASSWORD = re.compile(r"([^/@:\[]*:(?!\d*(?:[/?]|$))[^@]*(?:@[^/@?]*)*|[^/@:]*:\d*)@")
_USER = re.compile(r"([^/?#]*)@")
_WEB = ("http", "https")
_SAME_AS = {"s3a": "s3", "gcs": "gs"}
_PROTOCOLS = {*_WEB, *_SAME_AS, *_SAME_AS.values(), "hf", "abfs", "az", "ftp", "sftp", "memory"}


class Url(str):
    """A URL whose text holds no credentials, so that it can be shown and saved anywhere.

    They travel beside the text, in `access`, so it still opens. A copy or a pickle is the bare text.
    """

    access: Access

    def __new__(cls, text: str, access: Access) -> Self:
        url = super().__new__(cls, text)
        url.access = access
        return url

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)

    def __truediv__(self, name: str) -> "Url":
        """`name` is a member's own name: no character of it has a meaning in the URL."""
        spelt = quote(name, safe="/~!$&'()*+,=@:", errors="surrogateescape") if self.is_web else name
        return self.at(f"{self.scheme}://{'/'.join(filter(None, [self.place, spelt]))}")

    def at(self, text: str) -> "Url":
        """Another place in the same store."""
        return Url(text, self.access)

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
        return self.partition("://")[2].rstrip("/")

    @property
    def host(self) -> str:
        return self.place.partition("/")[0]

    @property
    def name(self) -> str:
        """The last part. A host or a bucket has none."""
        last = self.place.rpartition("/")[2] if self.parent.place != self.place else ""
        plain = unquote(last, errors="surrogateescape") if self.is_web else last
        return last if "/" in plain else plain

    @property
    def parent(self) -> "Url":
        above, slash, _ = self.place.rpartition("/")
        return self.at(f"{self.scheme}://{above if slash or self.scheme == 'memory' else self.place}")

    def shares_store_with(self, other: "Url") -> bool:
        """Whether the credentials of one are meant for the other. A bucket is no host: its requests are signed."""
        return self.protocol == other.protocol and (self.protocol in ("s3", "gs", "hf") or self.host == other.host)


Location = Path | Url


def is_url(given: object) -> bool:
    return isinstance(given, str) and _URL.match(given) is not None


def located(
    given: str | os.PathLike[str], storage_options: StorageOptions | None = None, beside: Url | None = None
) -> Location:
    """An absolute path, or a URL. A URL that has no credentials takes those of `beside`, if they are for its store."""
    if not isinstance(storage_options, Mapping | None):
        raise OptionError(f"storage_options must be a dictionary; it was a {type(storage_options).__name__}.")
    if not isinstance(given, Url) and not is_url(given):
        # Not resolve(): the companions of a link lie beside the link.
        return Path(os.path.expanduser(given)).absolute()  # noqa: PTH111, since Path's raises for an unknown user
    url = given if isinstance(given, Url) else _parsed(str(given))
    if url.scheme == "file":
        return _local(url.partition("://")[2])
    access = url.access
    if beside is not None and url.shares_store_with(beside):
        known = beside.access
        query = access.query or (known.query if url.parent == beside.parent else "")
        access = Access(access.userinfo or known.userinfo, query, access.options or known.options)
    if storage_options is not None:
        access = replace(access, options=_options_for(url, storage_options))
    return Url(url, access)


def shown(given: str | os.PathLike[str]) -> str:
    """What the user typed, fit to be repeated."""
    return str(_split(str(given))) if is_url(given) else os.fspath(given)


def _parsed(text: str) -> Url:
    url = _split(text)
    if re.search(r"^\w+::|::\w+://", text):
        raise OptionError("Chained URLs (with ::) are not read. Give the URL of the file or archive itself.")
    if url.access.query and not url.is_web:
        raise OptionError(f"{url}: only http and https take a query. Pass credentials as storage_options.")
    return url


def _split(text: str) -> Url:
    parts = _URL.fullmatch(text.strip())
    assert parts, "the caller has asked is_url"
    scheme, rest, userinfo, query = parts["scheme"].lower(), parts["rest"], "", ""
    # Elsewhere a lone name before an @ is no user, but an Azure container or a repository with its revision.
    if scheme not in ("file", "memory") and (login := _PASSWORD.match(rest) or (scheme in _WEB and _USER.match(rest))):
        userinfo, rest = login[1], rest[login.end() :]
    if scheme in _WEB:
        rest, _, query = rest.partition("#")[0].partition("?")
    elif scheme != "file" and "=" in (tail := rest.partition("?")[2]) and SECRET_NAME.search(tail):
        rest, query = rest.partition("?")[0], tail  # otherwise a question mark is part of an object's name
    return Url(f"{scheme}://{rest.lstrip('/') if scheme == 'memory' else rest}", Access(userinfo, query))


def _local(text: str) -> Path:
    """fsspec takes a file URL as it is, and `Path.as_uri` escapes it."""
    text = re.sub(r"^localhost(?=/)", "", text)
    if os.name == "nt":
        text = re.sub(r"^/(?=[A-Za-z]:)", "", text)
    return Path(text if os.path.lexists(text) else unquote(text, errors="surrogateescape")).expanduser().absolute()


def _options_for(url: Url, options: StorageOptions) -> StorageOptions:
    """As in fsspec's chains, a dictionary under a protocol's name is for that protocol alone."""
    scoped = {
        _SAME_AS.get(name, name): value
        for name, value in options.items()
        if name in (*_PROTOCOLS, url.scheme) and isinstance(value, Mapping)
    }
    common = {name: value for name, value in options.items() if _SAME_AS.get(name, name) not in scoped}
    return {**common, **scoped.get(url.protocol, {})}

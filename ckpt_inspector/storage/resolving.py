"""From the paths and URLs that users give to places, each with the credentials that are meant for it."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import unquote

from ..core.errors import OptionError
from .credentials import Access, StorageOptions
from .local import LocalPlace
from .place import Place
from .remote import RemotePlace
from .url import Link, Url, is_url, parsed

Given = str | os.PathLike[str] | Place


def place_of(given: Given, storage_options: StorageOptions | None = None, beside: Given | None = None) -> Place:
    """A URL that has no credentials takes those of `beside`, if they are for its store."""
    _require_dictionary(storage_options)
    if isinstance(given, Place):
        return given
    if isinstance(given, Url):
        url, access = Url(given), given.access if isinstance(given, Link) else Access()
    elif is_url(given):
        url, access = parsed(str(given))
    else:
        # Not resolve(): the companions of a link lie beside the link. Path's expanduser raises for an unknown user.
        return LocalPlace(Path(os.path.expanduser(given)).absolute())  # noqa: PTH111
    if url.scheme == "file":
        return LocalPlace(_path_in(url))
    place = RemotePlace(url, access).borrowing([place_of(beside)] if isinstance(beside, Link | Place) else [])
    return place if storage_options is None else place.with_options(storage_options)


def places_of(givens: Iterable[Given], storage_options: StorageOptions | None) -> list[Place]:
    """The places that one command was given. The options are for the store of the first URL, and for no other.

    Those that are nested under a protocol's name are for the store of the first URL of that protocol.
    """
    _require_dictionary(storage_options)
    places: list[Place] = []
    firsts: dict[str, Place] = {}  # by protocol
    for place in map(place_of, givens):
        if isinstance(place, RemotePlace) and place.url.protocol in firsts:
            place = place.borrowing([firsts[place.url.protocol]])
        elif isinstance(place, RemotePlace):
            if storage_options is not None:
                place = place.with_options(storage_options, nested_only=bool(firsts))
            firsts[place.url.protocol] = place
        places.append(place)
    return places


def _require_dictionary(storage_options: object) -> None:
    if not isinstance(storage_options, Mapping | None):
        raise OptionError(f"storage_options must be a dictionary; it was a {type(storage_options).__name__}.")


def _path_in(url: Url) -> Path:
    """fsspec takes a file URL as it is, and `Path.as_uri` escapes it."""
    text = re.sub(r"^localhost(?=/)", "", url.partition("://")[2])
    if os.name == "nt":
        text = re.sub(r"^/(?=[A-Za-z]:)", "", text)
    return Path(text if os.path.lexists(text) else unquote(text, errors="surrogateescape")).expanduser().absolute()

"""`--storage-option`, and the arguments that may be URLs."""

import argparse
import json
import re
from contextlib import suppress
from typing import Any

from ..core.errors import OptionError
from ..storage.credentials import SECRET_NAME, without_credentials
from ..storage.resolving import places_of
from ..storage.url import is_url

# The first URL among these decides which store the options are for.
_PLACES = ("path", "paths", "a", "b", "like", "output", "file", "table")
_SETTING = re.compile(r"([\w.-]+)=\S+")


def add_storage_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--storage-option",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="for the store of the first URL, such as anon=true or endpoint_url=URL",
    )


def attach_storage_options(arguments: argparse.Namespace) -> None:
    """Each URL then carries its options and credentials out of sight, so a command may print it."""
    options = dict(map(_option, arguments.storage_option)) or None
    given = {name: getattr(arguments, name) for name in _PLACES if hasattr(arguments, name)}
    urls = [
        each for value in given.values() for each in (value if isinstance(value, list) else [value]) if is_url(each)
    ]
    places = {url: place.location for url, place in zip(urls, places_of(urls, options), strict=True)}

    def attached(value: Any) -> Any:
        return list(map(attached, value)) if isinstance(value, list) else places.get(value, value)

    for name, value in given.items():
        setattr(arguments, name, attached(value))


def without_secrets(message: str) -> str:
    """For argparse's complaints, which repeat what was typed."""
    return _SETTING.sub(lambda m: f"{m[1]}=***" if SECRET_NAME.search(m[1]) else m[0], without_credentials(message))


def _option(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise OptionError("each --storage-option must be of the form NAME=VALUE.")
    with suppress(ValueError):
        parsed = json.loads(value)
        if isinstance(parsed, dict) or not SECRET_NAME.search(name):  # a password of digits is still text
            return name, parsed
    return name, value

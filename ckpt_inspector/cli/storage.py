"""`--storage-option`, and the arguments that may be URLs."""

import argparse
import json
import re
from contextlib import suppress
from typing import Any

from ..core.errors import OptionError
from ..remote.credentials import SECRET_NAME, without_credentials
from ..remote.url import is_url, located

_PLACES = ("path", "paths", "a", "b", "like", "output", "file", "table")
_SETTING = re.compile(r"([\w.-]+)=\S+")


def add_storage_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--storage-option",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="for the file system of URLs, such as anon=true or endpoint_url=URL",
    )


def attach_storage_options(arguments: argparse.Namespace) -> None:
    """Each URL then carries its options and credentials out of sight, so a command may print it."""
    options = arguments.storage_options = dict(map(_option, arguments.storage_option)) or None

    def attached(value: Any) -> Any:
        return located(value, options) if is_url(value) else value

    for name, value in vars(arguments).items():
        if name in _PLACES:
            setattr(arguments, name, list(map(attached, value)) if isinstance(value, list) else attached(value))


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

"""The classes and arguments of real releases, as scripts/record_keras_arguments.py recorded them."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from .outcome import Version

REQUIRED = "<required>"  # in place of a default


def other(version: Version) -> Version:
    return "2" if version == "3" else "3"


def arguments_of(kind: str, class_name: str, version: Version) -> dict[str, Any] | None:
    """Each argument with its default, or None if the version has no such class."""
    found: dict[str, Any] | None = _releases()[version][kind]["classes"].get(class_name)
    return found


def own_name(kind: str, name: str, version: Version) -> str:
    """The class or function behind an alias, such as `Convolution2D` or `mse`."""
    return str(_releases()[version][kind]["aliases"].get(name, name))


def has_function(kind: str, name: str, version: Version) -> bool:
    return own_name(kind, name, version) in _releases()[version][kind]["functions"]


def passes_masks(class_name: str, version: Version) -> bool:
    return class_name in _releases()[version]["layers"]["pass_masks"]


@cache
def _releases() -> dict[str, Any]:
    return dict(json.loads(files(__package__).joinpath("releases.json").read_text(encoding="utf-8")))

"""The user's own code inside a built-in layer: an activation, an initializer, a cell and the like."""

from collections.abc import Iterator
from typing import Any

from ..layers.activations import is_hard_sigmoid_of_2
from ..layers.carrying import MODELS, is_built_in
from ..layers.outcome import Change, Entry, Version
from ..layers.releases import arguments_of, has_function, own_name
from ..stored import name_of
from .differences import Difference


def custom_arguments(entry: Entry, version: Version) -> Iterator[Difference]:
    for key, name in _unknown(entry["config"], version):
        yield Difference(name_of(entry), Change(name, f"has as `{key}` {name}"))


def _unknown(config: Any, version: Version) -> Iterator[tuple[str, str]]:
    for key, value in config.items() if isinstance(config, dict) else ():
        kind = f"{key.rpartition('_')[2]}s"
        for item in value if key == "cells" else [value]:
            match item:
                case str(name) | {"class_name": "function", "config": str(name)} if kind == "activations":
                    if not (has_function(kind, name, version) or is_hard_sigmoid_of_2(item)):
                        yield key, name
                case {"class_name": str(name)} if kind in ("initializers", "regularizers", "constraints"):
                    if name != "function" and arguments_of(kind, own_name(kind, name, version), version) is None:
                        yield key, name
                case {"class_name": str(name)} if key in ("layer", "backward_layer", "cell", "cells"):
                    if is_built_in(name, version):
                        yield from _unknown(item["config"], version)
                    elif name not in MODELS:
                        yield key, name

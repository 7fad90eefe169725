"""Keras 3 refuses a slash in a name."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from ..layers.outcome import Entry


def entries_in(config: Any) -> Iterator[Entry]:
    """Each layer, and each other object in a configuration."""
    waiting = [config]
    while waiting:
        if isinstance(item := waiting.pop(), dict):
            if isinstance(item.get("class_name"), str) and isinstance(item.get("config"), dict):
                yield item
            waiting += reversed(item.values())
        elif isinstance(item, list):
            waiting += reversed(item)


def names_without_slashes(config: Any) -> dict[str, str]:
    """A new name for each that has a slash, unlike any other in the model."""
    stored = (name for entry in entries_in(config) for name in (entry.get("name"), entry["config"].get("name")))
    names = dict.fromkeys(name for name in stored if isinstance(name, str))
    taken, renames = set(names), {}
    for name in (name for name in names if "/" in name):
        stem = name.replace("/", "_")
        renames[name] = next(new for n in count() if (new := f"{stem}_{n}" if n else stem) not in taken)
        taken.add(renames[name])
    return renames


def renamed(value: Any, renames: Mapping[str, str]) -> Any:
    """The names of the objects in a configuration. Links between layers are left."""
    if isinstance(value, list):
        return [renamed(item, renames) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: renames.get(item, item) if key == "name" and isinstance(item, str) else renamed(item, renames)
        for key, item in value.items()
    }

"""Which stored weights belong to which layer of a configuration."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...core import limits
from ...core.tensor import Role, role_by_name
from .groups import ancestry, join

OPTIMIZER_GROUPS = ("optimizer", "optimizer_weights", "_optimizer")
_CONTAINERS = ("layers", "_layer_checkpoint_dependencies")  # the second is that of Keras 2.13 and before


class StoredLayer(NamedTuple):
    """`rows` are in the order of loading in an `.h5`, and include those of `inner`, the layers of a nested model.

    `group` is empty where the layer has none: for an operation of Keras 3, and inside a nested model of an `.h5`.
    There, the file has one list for the whole nested model, and `rows` are those whose paths have the layer's name.
    """

    name: str
    entry: dict[str, Any]  # the layer's own item in the configuration: class_name, config, inbound_nodes
    group: str
    rows: Sequence[str]
    inner: Sequence["StoredLayer"] = ()


def role_of(path: str) -> Role:
    return "optimizer" if path.partition("/")[0] in OPTIMIZER_GROUPS else role_by_name(path)


def entries_of(model: Any) -> list[dict[str, Any]] | None:
    """The layers that a Sequential or a Functional model lists."""
    config = model.get("config") if isinstance(model, dict) else None
    listed = config.get("layers") if isinstance(config, dict) else config  # Keras 2.1 lists a Sequential's layers bare
    if not isinstance(listed, list):
        return None
    return [each for each in listed if isinstance(each, dict) and isinstance(each.get("config"), dict | list)]


def name_of(entry: Mapping[str, Any]) -> str:
    return str(entry.get("name") or (entry["config"].get("name", "") if isinstance(entry["config"], dict) else ""))


def is_operation(entry: Mapping[str, Any]) -> bool:
    """Keras 3 lists the likes of `x + 1` among the layers, and they are none."""
    return str(entry.get("module")).startswith(("keras.src.ops.", "keras.ops"))


def snake_case(name: str) -> str:
    return re.sub(r"([a-z])([A-Z])", r"\1_\2", re.sub(r"(.)([A-Z][a-z]+)", r"\1_\2", name)).lower()


def folders(entries: Sequence[Mapping[str, Any]]) -> list[str]:
    """A `.keras` stores each layer under its class's name and a count, whatever the layer is called."""
    seen, found = Counter[str](), []
    for entry in entries:
        kind = "" if is_operation(entry) else snake_case(str(entry.get("class_name", "")).rpartition(">")[2])
        found.append(f"{kind}_{seen[kind]}" if kind and seen[kind] else kind)
        seen[kind] += 1
    return found


def layers_by_class(model: Any, rows: Sequence[str]) -> list[StoredLayer]:
    """In a `.keras`."""
    under = defaultdict[str, list[str]](list)
    for row in rows:
        for group in ancestry(row):
            under[group].append(row)

    def layers_in(model: Any, home: str, depth: int) -> list[StoredLayer]:
        entries = (entries_of(model) or []) if depth <= limits.NESTING.value else []
        container = next((each for each in _CONTAINERS if join(home, each) in under), _CONTAINERS[0])
        groups = [folder and join(home, container, folder) for folder in folders(entries)]
        return [
            StoredLayer(name_of(entry), entry, group, under.get(group, ()), layers_in(entry, group, depth + 1))
            for entry, group in zip(entries, groups, strict=True)
        ]

    return layers_in(model, "", 0)


def layers_by_name(model: Any, home: str, listed: Mapping[str, Sequence[str]]) -> list[StoredLayer]:
    """In an `.h5`, whose `listed` rows are under `home`."""
    layers = []
    for entry in entries_of(model) or ():
        name = name_of(entry)
        group, rows = join(home, name) if name in listed else "", listed.get(name, ())
        layers.append(StoredLayer(name, entry, group, rows, _nested(entry, {r: r[len(group) :] for r in rows}, 1)))
    return layers


def _nested(model: Any, paths: Mapping[str, str], depth: int) -> list[StoredLayer]:
    """`paths` has, for each row, the part of its path in which to look for a layer's name."""
    entries = (entries_of(model) or []) if depth <= limits.NESTING.value else []
    owners = {name_of(entry): position for position, entry in enumerate(entries)}
    # Keras 2 leaves a nested model's name out of the paths, so the names inside it stand for it.
    owners = {name: at for at, entry in enumerate(entries) for name in _names_inside(entry, depth)} | owners
    owned = defaultdict[int, dict[str, str]](dict)
    for row, path in paths.items() if entries else ():
        parts = path.split("/")[:-1]
        spans = ("/".join(parts[start:end]) for start in range(len(parts)) for end in range(len(parts), start, -1))
        if name := next((span for span in spans if span in owners), None):
            owned[owners[name]][row] = path
    return [
        StoredLayer(name_of(entry), entry, "", list(owned[at]), _nested(entry, owned[at], depth + 1))
        for at, entry in enumerate(entries)
    ]


def _names_inside(model: Any, depth: int) -> list[str]:
    entries = (entries_of(model) or []) if depth <= limits.NESTING.value else []
    return [name for entry in entries for name in (name_of(entry), *_names_inside(entry, depth + 1))]

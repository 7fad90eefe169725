"""Finds the optimizers among the flat keys, and the parameter that each slot belongs to."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ....core.tensor import Shape, role_by_name
from ....wire.pickle.records import Dict, text_of
from ..file import TorchFile
from ..objects import by_text, entries, key_text
from .index import Path

ELEMENTWISE = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq", "momentum_buffer", "square_avg")  # shaped as their parameter

_GROUPS = re.compile(r"(|.*?\.)param_groups(\.|$)")
_SLOT = re.compile(rf"(?=.*\.(?:{'|'.join(ELEMENTWISE)})$)(.*\.|)state\..+")
_COPY = re.compile(r"(?<![a-z])(ema|swa|avg|averaged?|teacher|ref|target)(?![a-z])", re.IGNORECASE)
_LISTS = ("params", "param_names")


@dataclass
class Optimizer:
    """A parameter's key is its name in the model, or its number where `optimizer.state_dict()` was saved as it is."""

    home: str  # how its keys start
    members: list[str] = field(default_factory=list)  # all its items
    keyed: dict[str, tuple[str, str, str]] = field(default_factory=dict)  # item: before, parameter's key, after
    names: dict[str, str] = field(default_factory=dict)  # of the parameters in its groups, by key
    model: str = ""  # what goes before those names in the checkpoint
    owners: dict[str, str] = field(default_factory=dict)  # rows, by key
    is_inferred: bool = False

    @property
    def slots(self) -> dict[str, str]:
        """The parameter's key for each item of its state."""
        return {item: key for item, (before, key, _) in self.keyed.items() if before == f"{self.home}state."}

    @property
    def is_numbered(self) -> bool:
        return all(key.isdecimal() and len(key) < 10 for key in self.names)


def optimizers_in(
    paths: Mapping[str, Path], shapes: Mapping[str, Shape | None], items: Mapping[str, TorchFile]
) -> list[Optimizer]:
    homes = [match[1] for key in paths if (match := _GROUPS.match(key))]
    homes = homes or [match[1] for key in paths if (match := _SLOT.fullmatch(key))]  # only the state was saved
    found = {home: Optimizer(home) for home in homes}
    for key, path in paths.items():
        for mark in re.finditer(r"(?<![^.])(state\.|param_groups(\.|$))", key):
            if optimizer := found.get(key[: mark.start()]):
                _add(optimizer, key, key[: mark.end()], path, items.get(key))
                break
    training = {member for optimizer in found.values() for member in optimizer.members}
    weights = {key: shapes[key] for key in paths if key in shapes and key not in training}
    for optimizer in found.values():
        optimizer.names |= {key: key for _, key, _ in optimizer.keyed.values() if key not in optimizer.names}
        if optimizer.is_numbered and all(key == name for key, name in optimizer.names.items()):
            _own_by_order(optimizer, weights, shapes)
        else:
            _own_by_name(optimizer, weights)
    return list(found.values())


def _add(optimizer: Optimizer, item: str, before: str, path: Path, value: TorchFile | None) -> None:
    optimizer.members.append(item)
    rest = item.removeprefix(before)
    if before.endswith("state."):
        # The path tells where a name ends and a nested slot starts, unless the optimizer was flattened beforehand.
        depth = next((at for at in range(len(path) - 1) if ".".join(map(str, path[:at])) + "." == before), None)
        key = rest.rpartition(".")[0] if depth is None else str(path[depth])
    else:
        is_group = not rest or any(isinstance(step, int) for step in path[-2:]) or re.fullmatch(r"\d+\.\w+", rest)
        key = "" if is_group else rest.rpartition(".")[0]  # flattened, each parameter has its own settings
        for group in _groups(item, value.root) if value and is_group else ():
            keys = [key_text(key) for _, key in entries(group.get("params")) or ()]
            names = [text_of(name) or "" for _, name in entries(group.get("param_names")) or ()]
            optimizer.names |= dict(zip(keys, names if len(names) == len(keys) else keys, strict=True))
        if item.endswith(".param_names") and value and is_group:  # an item of its own, which follows `params`
            names = [text_of(name) or "" for _, name in entries(value.root) or ()]
            optimizer.names |= dict(zip(list(optimizer.names)[-len(names) :], names, strict=False))
    if key:
        optimizer.keyed[item] = before, key, rest.removeprefix(key)


def _groups(item: str, root: object) -> list[dict[str, object]]:
    """Before 2.4 all groups are one item. Since then each setting of each group is one."""
    if item.endswith("param_groups"):
        return [by_text(group) for _, group in entries(root) or ()]
    return [{item.rpartition(".")[2]: root}]


def _own_by_name(optimizer: Optimizer, weights: Collection[str]) -> None:
    """The model is where most of the names are found. Of several such, it is the nearest that is no copy."""
    names = set(optimizer.names.values())
    votes = Counter(row[:at] for row in weights for at in _word_starts(row) if row[at:] in names)
    if not votes:
        return
    most = max(votes.values())
    ranks = {
        prefix: (not _COPY.search(prefix), sum(optimizer.home.startswith(prefix[:at]) for at in _word_starts(prefix)))
        for prefix, count in votes.items()
        if count == most
    }
    optimizer.model = max(ranks, key=ranks.__getitem__)
    optimizer.is_inferred = list(ranks.values()).count(ranks[optimizer.model]) > 1
    rows = {key: optimizer.model + name for key, name in optimizer.names.items()}
    optimizer.owners = {key: row for key, row in rows.items() if row in weights}


def _word_starts(name: str) -> Iterator[int]:
    return (mark.start() for mark in re.finditer(r"(?<![^.])", name))


def _own_by_order(optimizer: Optimizer, weights: Collection[str], shapes: Mapping[str, Shape | None]) -> None:
    """Only if one part of the checkpoint has just these parameters, with the shapes of their slots in their order."""
    keys = sorted(optimizer.names, key=int)
    told = {key: shapes[item] for item, key in optimizer.slots.items() if item.endswith(ELEMENTWISE) and item in shapes}
    models: dict[str, list[str]] = {}
    for row in (row for row in weights if role_by_name(row) == "weight" and not _COPY.search(row)):
        for at in _word_starts(row):
            models.setdefault(row[:at], []).append(row)
    for rows in (rows for rows in models.values() if len(rows) == len(keys) and told):
        if all(told.get(key, shapes[row]) == shapes[row] for key, row in zip(keys, rows, strict=True)):
            optimizer.owners, optimizer.is_inferred = dict(zip(keys, rows, strict=True)), True
            return


def relisted(
    optimizer: Optimizer, items: Mapping[str, TorchFile], keys: Mapping[str, str | None], names: Mapping[str, str]
) -> dict[str, TorchFile]:
    """The items that list the parameters of its groups, with new keys and names. A key of None is taken out."""
    gone = {optimizer.names[key] for key, new in keys.items() if new is None}

    def listing(kind: object, held: object) -> object:
        if kind not in _LISTS or not isinstance(held, list):
            return held
        if kind == "param_names":
            return [names.get(text, name) for name in held if (text := key_text(name)) not in gone]
        pairs = ((old, keys.get(key_text(old), key_text(old))) for old in held)
        return [int(new) if isinstance(old, int) and new.isdecimal() else new for old, new in pairs if new is not None]

    def groups(held: Sequence[object]) -> list[object]:
        return [
            replace(group, entries=[(k, listing(text_of(k), v)) for k, v in group.entries])
            if isinstance(group, Dict)
            else group
            for group in held
        ]

    changed = {}
    for item in (item for item in optimizer.members if item in items and item not in optimizer.keyed):
        root, kind = items[item].root, item.rpartition(".")[2]
        new = groups(root) if kind == "param_groups" and isinstance(root, list) else listing(kind, root)
        if new != root:
            changed[item] = items[item].edited(new)
    return changed

"""Gives tensors new names by changing the keys that lead to them, and as little else as will do."""

from collections import Counter, deque
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from ...core.errors import FixRefusedError
from ...core.text import listed
from ...wire.pickle.records import Call, Dict
from .objects import Entries, attributes, by_text, class_of, entries
from .records import ORDERED_DICT
from .tree import Node


class _Entry(NamedTuple):
    """Of the dictionary that is being rebuilt. `label` is its way from there, through the dictionaries taken apart."""

    label: str
    node: Node


class Renaming:
    """`names` are new names by old. `optimizer` are the names of training state.

    `flat` are tensors that must end as entries of the top dictionary, even if a new key for their own would do.
    """

    def __init__(self, names: Mapping[str, str], optimizer: Collection[str], flat: Collection[str] = ()) -> None:
        self._names = names
        self._optimizer = optimizer
        self._flat = flat

    def root(self, tree: Node) -> object:
        if tree.kind == "tensor":
            is_renamed = tree.name in self._names
            return Call(ORDERED_DICT, (), entries=[(self._names[tree.name], tree.value)]) if is_renamed else tree.value
        return self._rebuilt(tree, "")

    def _rebuilt(self, node: Node, home: str) -> object:
        """All the new names below `node` start with `home`."""
        leaves = node.leaves()
        is_as_it_was = all(self._new(leaf) == home + leaf.name[len(node.home) :] for leaf in leaves)
        if node.kind == "tensor" or (is_as_it_was and (home or not self._flat)):
            return node.value
        _require_plain(node)
        placed, versions, is_lifted = self._placed(node, home)
        scopes = _scopes([(entry.label, label) for entry, label in placed if label is not None])
        pairs: Entries = []
        labels = []
        for (old, child), new in placed:
            label = _followed(old, scopes, is_entry=True) if new is None else new
            # load_state_dict refuses a state dict that has the epoch or the optimizer among its entries.
            if is_lifted and label == old and all(leaf.name in self._optimizer for leaf in child.leaves()):
                continue
            if entries(child.value) == [] and any(label == other for _, other in placed):
                continue  # an empty dictionary gives way
            labels.append(label if label != child.label or isinstance(child.key, str) else (label,))
            pairs.append((child.key if label == child.label else label, self._rebuilt(child, f"{home}{label}.")))
        if clashes := [str(label) for label, count in Counter(labels).items() if count > 1]:
            raise FixRefusedError(f"several entries of one dictionary would be called {listed(clashes)}.")
        if node.kind == "sequence" and [key for key, _ in pairs] == list(range(len(node.children))):
            return node.with_entries(pairs)
        made = Dict(pairs) if node.kind == "sequence" else node.with_entries(pairs)
        if not versions:
            return made
        # Of two layers that come to share a name, the inner one is meant: the other was the wrapper.
        ordered = sorted(versions, key=lambda pair: len(pair[0]))
        followed = {_followed(layer, scopes, is_entry=False): notes for layer, notes in ordered}
        state = attributes(made) | {"_metadata": Call(ORDERED_DICT, (), entries=list(followed.items()))}
        made = made if isinstance(made, Call) else Call(ORDERED_DICT, (), entries=pairs)
        return replace(made, state=Dict(list(state.items())))

    def _placed(self, node: Node, home: str) -> tuple[list[tuple[_Entry, str | None]], list[tuple[str, object]], bool]:
        """The entries with their new labels, None for those with no tensor; the versions of the layers; and whether
        a whole dictionary was lifted to the top."""
        placed: list[tuple[_Entry, str | None]] = []
        versions, is_lifted = _versions(node, ""), False
        pending = deque(_Entry(child.label, child) for child in node.children)
        while pending:
            entry = label, child = pending.popleft()
            new = {leaf: self._new(leaf)[len(home) :] for leaf in child.leaves()}
            if child.kind == "tensor" or not new:
                placed.append((entry, new.get(child)))
                continue
            must_leave = {leaf for leaf in new if not home and leaf.name in self._flat}
            leaving = must_leave | {leaf for leaf, name in new.items() if not name.startswith(f"{label}.")}
            if not leaving:
                placed.append((entry, label))
            elif not must_leave and (key := _common_key(child, new)):
                placed.append((entry, key))
            else:
                _require_plain(child)
                is_whole = len(leaving) == len(new) or child.kind == "sequence"
                lifted = {c: None for c in child.children if is_whole or not leaving.isdisjoint(c.leaves())}
                pending.extendleft(reversed([_Entry(f"{label}.{inner.label}", inner) for inner in lifted]))
                if is_whole:
                    versions += _versions(child, label)
                    is_lifted |= not home and child.kind == "dict" and next(iter(new)).name not in self._optimizer
                else:
                    rest = [inner for inner in child.children if inner not in lifted]
                    value = child.with_entries([(inner.key, inner.value) for inner in rest])
                    placed.append((_Entry(label, replace(child, value=value, children=rest)), label))
        return placed, versions, is_lifted

    def _new(self, leaf: Node) -> str:
        return self._names.get(leaf.name, leaf.name)


def _require_plain(node: Node) -> None:
    if node.kind in ("module", "object"):
        kind = class_of(node.value) if isinstance(node.value, Call) else "a set"
        raise FixRefusedError(
            f"these tensors are inside a pickled object ({kind}), whose code knows them by their names. Apply "
            "drop-objects first, which leaves its state dict."
        )


def _common_key(node: Node, new: Mapping[Node, str]) -> str | None:
    """The one key for this container that gives all its tensors their new names."""
    endings = {leaf: leaf.name[len(node.name) :] for leaf in new}
    keys = {name.removesuffix(endings[leaf]) if name.endswith(endings[leaf]) else "" for leaf, name in new.items()}
    return keys.pop() if len(keys) == 1 else None


def _versions(node: Node, label: str) -> list[tuple[str, object]]:
    layers = by_text(attributes(node.value).get("_metadata"))
    return [(".".join(filter(None, (label, layer))), notes) for layer, notes in layers.items()]


def _scopes(renamed: list[tuple[str, str]]) -> dict[str, str]:
    """What became of each layer, as far as the keys of its tensors agree on it."""
    found: dict[str, set[str]] = {}
    for old_key, new_key in renamed:
        old, new = old_key.split(".")[:-1], new_key.split(".")[:-1]
        while True:
            found.setdefault(".".join(old), set()).add(".".join(new))
            if not old or not new or old.pop() != new.pop():
                break
    return {old: new.pop() for old, new in found.items() if len(new) == 1}


def _followed(key: str, scopes: Mapping[str, str], *, is_entry: bool) -> str:
    """The new key of a layer, or of its entry that is no tensor. An `epoch` beside the weights belongs to no layer."""
    words = key.split(".") if key else []
    if is_entry and len(words) <= 1 and key != "_extra_state":
        return key
    for length in range(len(words) - is_entry, -1, -1):
        if (scope := ".".join(words[:length])) in scopes:
            return ".".join([*filter(None, [scopes[scope]]), *words[length:]])
    return key

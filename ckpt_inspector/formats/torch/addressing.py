"""Finds and replaces the plain values of a pickle by the dotted keys that `metadata` gives them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ...core.errors import FixRefusedError
from ...wire.pickle.records import Call, Dict
from .objects import Entries, attributes, class_of, entries, is_module, key_text
from .plain import DROPPED, simplified
from .records import ORDERED_DICT, is_tensor

_DEEPEST = 32


class Address(NamedTuple):
    """`steps` are the positions that lead from the top to `value`."""

    name: str
    steps: tuple[int, ...]
    value: object

    def inner(self) -> list["Address"]:
        home = f"{self.name}." if self.name else ""
        held = enumerate(_items(self.value) if len(self.steps) < _DEEPEST else ())
        return [Address(home + key_text(key, at), (*self.steps, at), item) for at, (key, item) in held]

    def fields(self) -> dict[str, "Address"]:
        return {inner.name.removeprefix(f"{self.name}." if self.name else ""): inner for inner in self.inner()}


def walk(root: object, depth: int) -> Iterator[Address]:
    """The containers down to this depth, each once, in the file's order."""
    pending, seen = [Address("", (), root)], set[int]()
    while pending:
        address = pending.pop()
        if id(address.value) not in seen and _items(address.value):
            seen.add(id(address.value))
            yield address
            pending += reversed(address.inner()) if len(address.steps) < depth else ()


def find(root: object, key: str) -> Address | None:
    """A dictionary's own keys may have dots, so more than one way can start like `key`."""
    pending, seen = [Address("", (), root)], set[tuple[str, int]]()
    while pending:
        address = pending.pop()
        if address.name == key:
            return address
        if (address.name, id(address.value)) not in seen:
            seen.add((address.name, id(address.value)))
            pending += (inner for inner in address.inner() if f"{key}.".startswith(f"{inner.name}."))
    return None


def with_value(holder: object, steps: tuple[int, ...], value: object) -> object:
    """Only what leads there is copied. `DROPPED` takes an entry out, and leaves None in a sequence."""
    if not steps:
        return value
    pairs, at = list(_items(holder)), steps[0]
    item = with_value(pairs[at][1], steps[1:], value)
    is_sequence = isinstance(holder, list | tuple)
    pairs[at : at + 1] = [(pairs[at][0], item)] if item is not DROPPED else [(at, None)] if is_sequence else []
    if isinstance(holder, list | tuple):
        return type(holder)(item for _, item in pairs)
    if not isinstance(holder, Call):
        return Dict(pairs)
    if entries(holder):
        return replace(holder, args=() if holder.target == ORDERED_DICT else holder.args, entries=pairs)
    if simplified(holder) is holder and isinstance(holder.state, Dict):
        return replace(holder, state=Dict(pairs))
    raise FixRefusedError(f"that is inside a pickled object ({class_of(holder)}). Apply drop-objects first.")


def _items(value: object) -> Entries:
    if not isinstance(value, Dict | Call | list | tuple) or is_tensor(value) or is_module(value):
        return []
    value = simplified(value)
    return entries(value) or list(attributes(value).items())

"""Putting optimizer slots under their parameters, in a list of rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from ..core.tensor import Tensor

Key = TypeVar("Key")


def slot_owners(rows: Iterable[Tensor]) -> dict[str, str]:
    """The name of the parameter of each slot that has one."""
    return {row.name: row.slot.parameter_name for row in rows if row.slot and row.slot.parameter_name is not None}


def nest(order: Sequence[Key], owners: Mapping[Key, Key]) -> tuple[list[Key], set[Key]]:
    """`order` with each slot moved behind its owner, and the slots so moved. One whose owner is not listed stays."""
    if not owners:
        return list(order), set()
    parameters = set(order) - owners.keys()
    nested = {key for key in order if owners.get(key) in parameters}
    slots = defaultdict(list)
    for key in filter(nested.__contains__, order):
        slots[owners[key]].append(key)
    return [each for key in order if key not in nested for each in (key, *slots.get(key, ()))], nested

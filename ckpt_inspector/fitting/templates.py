"""Names with `{}` for each number, so that one entry of a recipe stands for every layer and expert."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

_NUMBER = re.compile(r"(?<![\dw])(\d{1,18})(?![^./_])")  # but the 1 of `w1` tells a kind of layer
_HOLE = "{}"
_MOST_SPELT_OUT = 200


def looked_up(table: Mapping[str, str], name: str) -> str | None:
    """The new name by its own entry, or else by that of its template."""
    if name in table:
        return table[name]
    template, numbers = taken_apart(name)
    if (new := table.get(template)) is None:
        return None
    pieces = new.split(_HOLE)
    return "".join(piece + number for piece, number in zip(pieces, [*numbers, ""], strict=True))


def is_sound(old: str, new: str) -> bool:
    return old.count(_HOLE) in (0, new.count(_HOLE))


def as_table(names: Mapping[str, str]) -> dict[str, str]:
    """`names` has every tensor, also those that keep their name. The table renames them in just the same way."""
    changed = {old: new for old, new in names.items() if old != new}
    if len(changed) <= _MOST_SPELT_OUT or any(_HOLE in old + new for old, new in names.items()):
        return changed
    families: dict[str, dict[str, str | None]] = {}
    for old, new in names.items():
        (before, numbers), (after, new_numbers) = taken_apart(old), taken_apart(new)
        families.setdefault(before, {})[old] = after if numbers == new_numbers else None
    table: dict[str, str] = {}
    for before, members in families.items():
        (result, *others) = set(members.values())
        if others or result is None:
            table |= {old: changed[old] for old in members if old in changed}
        elif result != before:
            table[before] = result
    return table


def selection(names: Collection[str], among: Iterable[str]) -> dict[str, Any]:
    """The option `names` or, for many, a `match` that picks the same."""
    if len(names) > _MOST_SPELT_OUT:
        templates = dict.fromkeys(taken_apart(name)[0] for name in names)
        if len(templates) <= _MOST_SPELT_OUT:
            spelt = (r"\d+".join(map(re.escape, template.split(_HOLE))) for template in templates)
            pattern = re.compile(f"^(?:{'|'.join(spelt)})$")
            if set(filter(pattern.search, among)) == set(names):
                return {"match": pattern.pattern}
    return {"names": list(names)}


def taken_apart(name: str) -> tuple[str, list[str]]:
    """The template, and the numbers."""
    pieces = _NUMBER.split(name)
    return _HOLE.join(pieces[::2]), pieces[1::2]

"""The whole model, from a loader that stops at the first name that it misses."""

import os
import re
from collections.abc import Collection, Sequence

from ..core.contents import Wanted

_PIECE = re.compile(r"[^._/]*[._/]|[^._/]+")  # with its separator


def under_its_prefix(places: Sequence[Wanted], stored: Collection[str]) -> Sequence[Wanted]:
    """If the missing names are stored under another prefix, which nearly all names have, the model wants all so.

    A prefix that only some have is rather that of another block: a deeper model misses `block3/w` beside `block2/w`.
    """
    missing = [place.name for place in places if place.name not in stored]
    if not missing:
        return places
    changes = {change for name in stored if (change := _change(name, missing[0]))}
    for old, new in sorted(changes, key=lambda change: len(change[0]))[:8]:
        names = {name: new + name.removeprefix(old) for name in stored if name.startswith(old)}
        is_partly_there = new and not old.startswith(new) and any(name.startswith(new) for name in stored)
        if 4 * len(names) >= 3 * len(stored) and set(missing) <= set(names.values()) and not is_partly_there:
            kept = (place for place in places if place.name in stored)
            return [place._replace(name=names.get(place.name, place.name)) for place in kept]
    return places


def _change(name: str, wanted: str) -> tuple[str, str] | None:
    """The prefixes that differ, if what follows names a layer and its tensor."""
    if name[-3:] != wanted[-3:]:
        return None
    old, new = _PIECE.findall(name), _PIECE.findall(wanted)
    shared = len(os.path.commonprefix([old[::-1], new[::-1]]))  # noqa: RUF071
    if shared < 2 and shared < min(len(old), len(new)):
        return None
    return "".join(old[: len(old) - shared]), "".join(new[: len(new) - shared])

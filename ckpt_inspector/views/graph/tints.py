"""What running a model found, as colours of its nodes."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

Tint = Literal["origin", "faulty", "doubtful", "sound"]
TINTS: tuple[Tint, ...] = ("origin", "faulty", "doubtful", "sound")  # the worst first, which a shared box takes


class Tinting(NamedTuple):
    """`nodes` are by position in the top graph; the others turn grey. `meanings` has a word or two for each tint."""

    nodes: Mapping[int, Tint]
    meanings: Mapping[Tint, str]


def worst_tints(tinted: Iterable[tuple[int, Tint]]) -> dict[int, Tint]:
    worst: dict[int, Tint] = {}
    for key, tint in tinted:
        worst[key] = min(worst.get(key, tint), tint, key=TINTS.index)
    return worst

"""What can be reached from where, in a graph of any kind."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def reachable(starts: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> list[T]:
    """`starts` and all that they lead to, each once and the nearest first. Cycles do no harm."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for item in found:  # the list grows as it is read
        for neighbour in neighbours(item):
            if neighbour not in seen:
                seen.add(neighbour)
                found.append(neighbour)
    return found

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


def depth_first(starts: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> list[T]:
    """The same, each after those that it leads to. Starts and neighbours are taken in the order given."""
    order, seen = list[T](), set[T]()
    stack = [(item, False) for item in reversed(list(starts))]
    while stack:
        item, is_expanded = stack.pop()
        if is_expanded:
            order.append(item)
        elif item not in seen:
            seen.add(item)
            stack.append((item, True))
            stack += [(neighbour, False) for neighbour in reversed(list(neighbours(item)))]
    return order

"""Step 3: order each rank from left to right, so that few links cross."""

from bisect import bisect_right, insort
from collections import defaultdict

from .layering import Layers

Rows = list[list[int]]

SWEEPS = 8


def order(layers: Layers) -> Rows:
    """The slots of each rank: the best order seen while sweeping barycentres down and up."""
    rows = _depth_first(layers)
    position = positions(rows)
    best, fewest = [row.copy() for row in rows], _crossings(rows, layers.below, position)
    for sweep in range(SWEEPS):
        if not fewest:
            break
        if sweep % 2:
            _sweep(rows[::-1], layers.below, position)
        else:
            _sweep(rows, layers.above, position)
        if (crossings := _crossings(rows, layers.below, position)) < fewest:
            best, fewest = [row.copy() for row in rows], crossings
    return best


def positions(rows: Rows) -> list[int]:
    """Each slot's place in its row."""
    position = [0] * sum(map(len, rows))
    for row in rows:
        for index, slot in enumerate(row):
            position[slot] = index
    return position


def _depth_first(layers: Layers) -> Rows:
    """A first order that keeps branches together, with unconnected boxes last."""
    rows: defaultdict[int, list[int]] = defaultdict(list)
    seen = [False] * len(layers.ranks)
    sources = [slot for slot, above in enumerate(layers.above) if not above]
    stack = sorted(sources, key=lambda slot: (not layers.below[slot], layers.ranks[slot]))[::-1]
    while stack:
        slot = stack.pop()
        if not seen[slot]:
            seen[slot] = True
            rows[layers.ranks[slot]].append(slot)
            stack.extend(reversed(layers.below[slot]))
    return [rows[rank] for rank in sorted(rows)]


def _sweep(rows: Rows, neighbours: list[list[int]], position: list[int]) -> None:
    """Sort each row by where its neighbours in the row before are. Slots with none stay put."""
    for row in rows:
        if len(row) < 2:
            continue
        centres = {
            slot: sum(position[other] for other in neighbours[slot]) / len(neighbours[slot])
            for slot in row
            if neighbours[slot]
        }
        places = [position[slot] for slot in centres]
        for place, slot in zip(places, sorted(centres, key=centres.__getitem__), strict=True):
            row[place] = slot
            position[slot] = place


def _crossings(rows: Rows, below: list[list[int]], position: list[int]) -> int:
    total = 0
    for row in rows:
        if len(row) < 2:
            continue
        ends: list[int] = []
        for slot in row:
            for end in sorted(position[other] for other in below[slot]):
                total += len(ends) - bisect_right(ends, end)
                insort(ends, end)
    return total

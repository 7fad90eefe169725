"""Step 4: give every slot its x, after Brandes and Köpf, "Fast and Simple Horizontal Coordinate Assignment"."""

from collections import Counter, defaultdict
from itertools import pairwise

from .geometry import Link
from .layering import Layers
from .ordering import Rows, positions

GAP = 24


def place(layers: Layers, rows: Rows) -> list[float]:
    """The centre of each slot: the mean of the middle two of four placements, each drawn to one corner."""
    if not rows:
        return []
    widths = [width for width, _ in layers.sizes]
    yielding = _links_across_trunks(layers, rows)
    placements = []
    for direction in (1, -1):
        from_top = [row[::direction] for row in rows]
        position = positions(from_top)
        for sequence, neighbours in ((from_top, layers.above), (from_top[::-1], layers.below)):
            columns = _align(sequence, neighbours, position, yielding)
            placements.append([direction * x for x in _pack(sequence, columns, widths)])

    narrowest = min(placements, key=lambda xs: max(xs) - min(xs))
    shifted = []
    for xs, side in zip(placements, (min, min, max, max), strict=True):
        shift = side(narrowest) - side(xs)
        shifted.append([x + shift for x in xs])
    return [sum(sorted(candidates)[1:3]) / 2 for candidates in zip(*shifted, strict=True)]


def _links_across_trunks(layers: Layers, rows: Rows) -> set[Link]:
    """Links, both ways round, that cross a link between two bends. They give way so that long links stay straight."""
    position = positions(rows)
    yielding = set()
    for row in rows:
        for direction in (1, -1):
            trunk = None
            for slot in row[::direction]:
                above = layers.above[slot]
                if slot >= layers.first_bend and above[0] >= layers.first_bend:
                    trunk = position[above[0]]
                elif trunk is not None:
                    for other in above:
                        if direction * (position[other] - trunk) < 0:
                            yielding |= {(slot, other), (other, slot)}
    return yielding


def _align(rows: Rows, neighbours: list[list[int]], position: list[int], yielding: set[Link]) -> list[int]:
    """The column of each slot, named by its first slot: that of a median neighbour, unless columns would cross."""
    columns = list(range(len(position)))
    for row in rows:
        taken = -1
        for slot in row:
            others = neighbours[slot]
            if len(others) > 1:
                others = sorted(others, key=position.__getitem__)[(len(others) - 1) // 2 : len(others) // 2 + 1]
            for other in others:
                if position[other] > taken and (slot, other) not in yielding:
                    columns[slot] = columns[other]
                    taken = position[other]
                    break
    return columns


def _pack(rows: Rows, columns: list[int], widths: list[int]) -> list[float]:
    """Push the columns as far left as they go, then close the gaps that this leaves on their right."""
    right_of: defaultdict[int, list[tuple[int, float]]] = defaultdict(list)
    waiting: Counter[int] = Counter()
    for row in rows:
        for left, right in pairwise(row):
            right_of[columns[left]].append((columns[right], (widths[left] + widths[right]) / 2 + GAP))
            waiting[columns[right]] += 1

    x = [0.0] * len(columns)
    sequence = [column for column in dict.fromkeys(columns) if not waiting[column]]
    for column in sequence:  # grows into a topological order
        for other, distance in right_of[column]:
            x[other] = max(x[other], x[column] + distance)
            waiting[other] -= 1
            if not waiting[other]:
                sequence.append(other)
    for column in reversed(sequence):
        x[column] = min((x[other] - distance for other, distance in right_of[column]), default=x[column])
    return [x[column] for column in columns]

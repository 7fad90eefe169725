"""Step 5: stack the rows, and lead the arrows sideways only in the gaps between them, where no box is."""

from .geometry import GraphLayout, Point, Rect, Route
from .layering import Layers
from .ordering import Rows

MARGIN = 16
MIN_ROW_GAP = 26
MAX_ROW_GAP = 120
PORT_GAP = 16


def route(layers: Layers, rows: Rows, centres: list[float]) -> GraphLayout:
    left = min((x - width / 2 for x, (width, _) in zip(centres, layers.sizes, strict=True)), default=0)
    xs = [int(x - left) + MARGIN for x in centres]
    bands = _bands(layers, rows, xs)

    rects = []
    for slot, (width, height) in enumerate(layers.sizes[: layers.first_bend]):
        top, bottom = bands[layers.ranks[slot]]
        rects.append(Rect(xs[slot] - width // 2, (top + bottom - height) // 2, width, height))

    ports = _ports(layers, xs)
    routes = []
    for path in layers.paths:
        source, target = path[0], path[-1]
        points = [(xs[source], rects[source].y + rects[source].height), (xs[source], bands[layers.ranks[source]][1])]
        points += [(xs[bend], y) for bend in path[1:-1] for y in bands[layers.ranks[bend]]]
        port = ports.get((path[-2], target), xs[target])
        points += [(port, bands[layers.ranks[target]][0]), (port, rects[target].y)]
        routes.append(Route(source, target, _corners(points)))

    right = max((x + width - width // 2 for x, (width, _) in zip(xs, layers.sizes, strict=True)), default=0)
    bottom = max((bottom for _, bottom in bands.values()), default=0)
    return GraphLayout(tuple(rects), tuple(layers.stubs), tuple(routes), right + MARGIN, bottom + MARGIN)


def _bands(layers: Layers, rows: Rows, xs: list[int]) -> dict[int, tuple[int, int]]:
    """Top and bottom of each rank. The gap below grows with the sideways reach of its links, to keep them apart."""
    bands = {}
    top = MARGIN
    for row in rows:
        bottom = top + max(layers.sizes[slot][1] for slot in row)
        bands[layers.ranks[row[0]]] = (top, bottom)
        reach = max((abs(xs[slot] - xs[other]) for slot in row for other in layers.below[slot]), default=0)
        top = bottom + min(MIN_ROW_GAP + reach // 10, MAX_ROW_GAP)
    return bands


def _ports(layers: Layers, xs: list[int]) -> dict[tuple[int, int], int]:
    """Where arrows meet a box that has several: spread along its top, in the order they come from."""
    ports = {}
    for slot, above in enumerate(layers.above):
        if len(above) > 1:
            step = min(PORT_GAP, layers.sizes[slot][0] / (len(above) + 1))
            for index, other in enumerate(sorted(above, key=xs.__getitem__)):
                ports[other, slot] = xs[slot] + int((index - (len(above) - 1) / 2) * step)
    return ports


def _corners(points: list[Point]) -> tuple[Point, ...]:
    """The same line without repeated points or those in the middle of a vertical run."""
    kept = points[:1]
    for point in points[1:]:
        if len(kept) > 1 and kept[-2][0] == kept[-1][0] == point[0]:
            kept[-1] = point
        elif point != kept[-1]:
            kept.append(point)
    return tuple(kept)

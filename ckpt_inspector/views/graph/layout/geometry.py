"""What a layout is made of. Boxes are known by their position in the list of sizes."""

from dataclasses import dataclass
from typing import NamedTuple

Link = tuple[int, int]
Point = tuple[int, int]
Size = tuple[int, int]


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int


class Route(NamedTuple):
    """An arrow through `points`, which it passes going straight down. Its ends index `GraphLayout.rects`."""

    source: int
    target: int
    points: tuple[Point, ...]


class Stub(NamedTuple):
    """Room for a label that stands for the undrawn links from `box` to `others` or, if not `outgoing`, the reverse."""

    box: int
    others: tuple[int, ...]
    outgoing: bool


@dataclass(frozen=True)
class GraphLayout:
    """`rects` has one for each box, then one for each stub."""

    rects: tuple[Rect, ...]
    stubs: tuple[Stub, ...]
    routes: tuple[Route, ...]
    width: int
    height: int

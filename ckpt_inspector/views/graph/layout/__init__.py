"""A layered, top-down layout of boxes and arrows, in whole pixels. It knows nothing of models or of drawing."""

from collections.abc import Iterable, Sequence

from .geometry import GraphLayout, Link, Point, Rect, Route, Size, Stub
from .layering import STUB_SIZE, build_layers
from .ordering import order
from .placement import place
from .ranking import rank
from .routing import route

__all__ = ["MAX_SPAN", "STUB_SIZE", "GraphLayout", "Link", "Point", "Rect", "Route", "Size", "Stub", "lay_out"]

# An edge costs a slot in every rank it crosses, so without a cap a training graph takes quadratic time.
MAX_SPAN = 60


def lay_out(sizes: Sequence[Size], links: Iterable[Link], max_span: int = MAX_SPAN) -> GraphLayout:
    """Place a box of each size, so that none overlap and every drawn link points down.

    A link that would close a cycle, or span more than `max_span` ranks, ends in stubs instead of being drawn.
    """
    distinct = list(dict.fromkeys(links))
    layers = build_layers(sizes, distinct, rank(len(sizes), distinct), max_span)
    rows = order(layers)
    return route(layers, rows, place(layers, rows))

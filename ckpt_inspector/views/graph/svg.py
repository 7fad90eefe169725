"""A scene as an SVG picture, which needs no script."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from .. import markup
from .diagram import Parameter
from .layout import Rect, Route
from .marks import Marks
from .scene import HEADER_HEIGHT, PADDING, ROW_HEIGHT, Card, Scene
from .shape_labels import ShapeLabels

MAX_CARDS = 500
MAX_ROUTES = 2000
ARROW_SIZE = 6
_SIGNS = {"error": "\N{MULTIPLICATION SIGN}", "warning": "!", "info": "i"}


def picture_html(
    scene: Scene,
    picked: Collection[Parameter] = (),
    selected: Sequence[int] = (),
    shape_labels: ShapeLabels | None = None,
    marks: Marks | None = None,
) -> str:
    """The cards nearest to the selection or the inputs, in a frame that opens scrolled to there."""
    rects = scene.layout.rects
    focus = rects[selected[0] if selected else scene.start]
    by_distance = sorted(range(len(rects)), key=lambda i: abs(rects[i].x - focus.x) + abs(rects[i].y - focus.y))
    shown = set(by_distance[:MAX_CARDS])
    routes = [route for route in scene.layout.routes if route.source in shown or route.target in shown]
    routes.sort(key=lambda route: not (route.source in shown and route.target in shown))

    cropped = len(shown) < len(rects)
    left, top, width, height = (
        _bounds([rects[i] for i in shown]) if cropped else (0, 0, scene.layout.width, scene.layout.height)
    )
    marked, shape_labels, marks = set(selected), shape_labels or ShapeLabels(), marks or Marks()
    lit = range(len(rects)) if marks.traced is None else marks.traced
    shapes = [
        _arrows(
            [route for route in routes[:MAX_ROUTES] if (route.source in lit and route.target in lit) == is_lit], style
        )
        for is_lit, style in ((False, "arrows dimmed"), (True, "arrows"))
    ]
    for i in sorted(shown):
        states = {"selected": i in marked, "failed": i in shape_labels.failed, "dimmed": i not in lit}
        flags = "".join(f" {state}" for state, holds in states.items() if holds)
        flags += f" {marks.tint_style(i)}".rstrip()
        extras = _marks(marks, i, rects[i])
        shapes.append(_card(scene.cards[i], rects[i], flags, picked, shape_labels.texts.get(i, ""), extras))
    notice = ""
    if cropped or len(routes) > MAX_ROUTES:
        notice = (
            f'<div class="hint">Showing {len(shown):,} of {len(rects):,} boxes and {len(routes[:MAX_ROUTES]):,} of '
            f"{len(scene.layout.routes):,} arrows. Pick a node to see its part.</div>"
        )
    return (
        '<div class="ckpt-graph-view ckpt-graph-picture" data-ckpt-graph="drawn"><div class="frame">'
        f'<div class="sheet" style="width:{width}px;height:{height}px">'
        f'<svg role="img" aria-label="Model graph" width="{width}" height="{height}" '
        f'viewBox="{left} {top} {width} {height}">{"".join(shapes)}</svg>'
        f'<div class="focus" style="left:{focus.x - left}px;top:{focus.y - top}px;'
        f'width:{focus.width}px;height:{focus.height}px"></div></div></div>{notice}</div>'
    )


def _bounds(rects: Sequence[Rect], margin: int = 24) -> Rect:
    left, top = min(r.x for r in rects) - margin, min(r.y for r in rects) - margin
    right, bottom = max(r.x + r.width for r in rects) + margin, max(r.y + r.height for r in rects) + margin
    return Rect(left, top, right - left, bottom - top)


def _arrows(routes: Sequence[Route], style: str) -> str:
    lines, heads = [], []
    for route in routes:
        *points, (tip_x, tip_y) = route.points
        points.append((tip_x, tip_y - ARROW_SIZE))
        lines.append("M{} {}".format(*points[0]))
        for (x, y), (next_x, next_y) in pairwise(points):
            middle = (y + next_y) // 2
            lines.append(f"C{x} {middle} {next_x} {middle} {next_x} {next_y}")
        heads.append(f"M{tip_x} {tip_y}l{ARROW_SIZE // 2} {-ARROW_SIZE}h{-ARROW_SIZE}z")
    return f'<g class="{style}"><path class="line" d="{"".join(lines)}"/><path class="head" d="{"".join(heads)}"/></g>'


def _card(card: Card, rect: Rect, flags: str, picked: Collection[Parameter], label: str, marks: str) -> str:
    """The same shapes as `cardShape` and `edgeLabel` in shapes.js."""
    x, y, width, height = rect
    if card.is_pill:
        radius = height // 2
        content = _text("title", width // 2, height // 2 + 4, card.title, "middle")
    else:
        radius = 6
        content = _text("title", PADDING, 17, card.title) + _text("subtitle", PADDING, 30, card.subtitle)
        content += card.settings and _text("settings", width - PADDING, 17, card.settings, "end")
    for index, row in enumerate(card.rows):
        content += (
            f'<g class="{row.style}{" picked" if row.parameter in picked else ""}" '
            f'transform="translate(0 {HEADER_HEIGHT + index * ROW_HEIGHT})">'
            f'<rect x="3" width="{width - 6}" height="{ROW_HEIGHT}" rx="3"/>'
            f"{_text('label', PADDING, 12, row.label)}{_text('note', width - PADDING, 12, row.note, 'end')}</g>"
        )
    if label:
        content += _text("edge-shape", width // 2 + 6, height + 12, label)
    return (
        f'<g class="card {card.style}{flags}" transform="translate({x} {y})">'
        f'<rect class="body" width="{width}" height="{height}" rx="{radius}"/>{content}{marks}</g>'
    )


def _marks(marks: Marks, card: int, rect: Rect) -> str:
    """The same shapes as `markShapes` in shapes.js."""
    shapes = ""
    tags = {
        ("chosen", "output"): card in marks.chosen,
        ("tint-origin", "first"): marks.tints.get(card) == "origin",
        ("changed", "changed"): card in marks.changed,
    }
    for style, text in [tag for tag, holds in tags.items() if holds][:1]:
        shapes += (
            f'<g class="tag {style}" transform="translate(-6 -8)"><rect width="52" height="13" rx="6.5"/>'
            f"{_text('', 26, 10, text, 'middle')}</g>"
        )
    if badge := marks.badges.get(card):
        text = (
            str(badge.findings) if 1 < badge.findings < 10 else "9+" if badge.findings > 1 else _SIGNS[badge.severity]
        )
        shapes += (
            f'<g class="badge {badge.severity}" transform="translate({rect.width - 2} 1)"><circle r="8"/>'
            f"{_text('', 0, 4, text, 'middle')}</g>"
        )
    return shapes


def _text(style: str, x: int, y: int, text: str, anchor: str = "start") -> str:
    return f'<text class="{style}" x="{x}" y="{y}" text-anchor="{anchor}">{markup.text(text)}</text>'

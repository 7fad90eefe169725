"""The interactive view: the kernel's half of canvas.js."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, count
from typing import Any

import traitlets

from ...core.findings import SEVERITIES
from ...views.graph.diagram import Parameter
from ...views.graph.layout import Point
from ...views.graph.marks import Marks
from ...views.graph.scene import HEADER_HEIGHT, PADDING, ROW_HEIGHT, Card, Scene
from ...views.graph.shape_labels import ShapeLabels
from ...views.graph.tints import TINTS
from ...workspace.worker import ONE_AT_A_TIME
from ..custom_view import CustomView, script

_SCRIPTS = ("camera.js", "scene.js", "shapes.js", "minimap.js", "navigator.js", "save.js", "canvas.js")


class Canvas(CustomView):
    """Calls `on_click` with the number of a card and of its row, if one was hit, and `on_key` with an action."""

    _esm = script(__file__, *_SCRIPTS)

    scene = traitlets.Dict().tag(sync=True)
    shape_labels = traitlets.Dict().tag(sync=True)
    marks = traitlets.Dict().tag(sync=True)
    selection = traitlets.Dict().tag(sync=True)

    def __init__(self, on_click: Callable[[int, int | None], None], on_key: Callable[[str, int], None]) -> None:
        super().__init__()
        self._on_click, self._on_key = on_click, on_key
        self._serials = count()
        self._cards: Sequence[Card] = ()
        self.on_msg(self._receive)

    def draw(self, scene: Scene, keep_viewport: bool, shift: Point = (0, 0), focus: int | None = None) -> None:
        """A viewport that is kept moves by `shift`, to follow a box to its new place. The keyboard goes to `focus`."""
        serial, self._cards = next(self._serials), scene.cards
        viewport = self.scene["viewport"] if keep_viewport else serial
        # Shifts are summed, so that a view that misses a scene still ends in the right place.
        x, y = self.scene.get("origin", (0, 0))
        origin = [x + shift[0], y + shift[1]]
        self.scene = pack(scene) | {"serial": serial, "viewport": viewport, "origin": origin, "focus": focus}

    def annotate(self, shape_labels: ShapeLabels) -> None:
        """A line for each card, in one string as in `pack`."""
        labels = "\n".join(shape_labels.texts.get(card, "") for card in range(max(shape_labels.texts, default=-1) + 1))
        self.shape_labels = {"scene": self.scene["serial"], "labels": labels, "failed": sorted(shape_labels.failed)}

    def mark(self, marks: Marks) -> None:
        badges = ((card, SEVERITIES.index(severity), count) for card, (severity, count) in marks.badges.items())
        self.marks = {
            "scene": self.scene["serial"],
            "badges": _integers(chain.from_iterable(badges)),
            "tints": _integers(chain.from_iterable((card, TINTS.index(tint)) for card, tint in marks.tints.items())),
            "changed": _integers(marks.changed),
            "chosen": _integers(marks.chosen),
            "traced": None if marks.traced is None else _integers(marks.traced),
        }

    def highlight(self, rows: Collection[Parameter], cards: Sequence[int], reveal: bool) -> None:
        picked = [
            [card, at] for card in cards for at, row in enumerate(self._cards[card].rows) if row.parameter in rows
        ]
        # The serial makes selecting the same node again a change, which brings it back into view.
        self.selection = {"rows": picked, "cards": list(cards), "reveal": reveal, "serial": next(self._serials)}

    def _receive(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        # A click made while the kernel was busy may be on a drawing that has since been replaced.
        with ONE_AT_A_TIME:
            if message["scene"] != self.scene.get("serial"):
                return
            if "action" in message:
                self._on_key(message["action"], message["card"])
            else:
                self._on_click(message["card"], message["row"])


def _integers(numbers: Iterable[int]) -> bytes:
    return array("i", numbers).tobytes()


def pack(scene: Scene) -> dict[str, Any]:
    """Tables of 32-bit integers, in which each text is a position in `texts`. `unpack` in scene.js is the reverse."""
    texts: defaultdict[str, int] = defaultdict(count().__next__)
    cards, rows, routes = array("i"), array("i"), array("i")
    for card, rect in zip(scene.cards, scene.layout.rects, strict=True):
        words = (card.style, card.title, card.subtitle, card.settings)
        cards.extend((*rect, *(texts[word] for word in words), len(card.rows)))
        for row in card.rows:
            rows.extend((row.parameter is not None, texts[row.label], texts[row.note], texts[row.style]))
    for route in scene.layout.routes:
        routes.extend((route.source, route.target, len(route.points), *chain.from_iterable(route.points)))
    return {
        "cards": cards.tobytes(),
        "rows": rows.tobytes(),
        "routes": routes.tobytes(),
        # One string, since ipywidgets walks every item of a list. Labels are printable, so none has a line break.
        "texts": "\n".join(texts),
        "width": scene.layout.width,
        "height": scene.layout.height,
        "start": scene.start,
        "metrics": {"padding": PADDING, "header": HEADER_HEIGHT, "row": ROW_HEIGHT},
    }

"""The interactive view: the kernel's half of canvas.js."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from .scene import HEADER_HEIGHT, PADDING, ROW_HEIGHT, Scene

_SCRIPTS = ("camera.js", "shapes.js", "canvas.js")


class Canvas(anywidget.AnyWidget):
    """Calls `on_click` with the number of a card and of its row, if one was hit."""

    _esm = "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in _SCRIPTS)

    scene = traitlets.Dict().tag(sync=True)
    selection = traitlets.Dict().tag(sync=True)

    def __init__(self, on_click: Callable[[int, int | None], None]) -> None:
        super().__init__()
        self._on_click = on_click
        self._serials = count()
        self.on_msg(self._receive)

    def draw(self, scene: Scene, keep_viewport: bool) -> None:
        serial = next(self._serials)
        viewport = self.scene["viewport"] if keep_viewport else serial
        self.scene = pack(scene) | {"serial": serial, "viewport": viewport}

    def highlight(self, node: int | None, cards: Sequence[int], reveal: bool) -> None:
        # The serial makes selecting the same node again a change, which brings it back into view.
        self.selection = {"node": node, "cards": list(cards), "reveal": reveal, "serial": next(self._serials)}

    def _receive(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        # A click made while the kernel was busy may be on a drawing that has since been replaced.
        if message["scene"] == self.scene.get("serial"):
            self._on_click(message["card"], message["row"])


def pack(scene: Scene) -> dict[str, Any]:
    """Tables of 32-bit integers, in which each text is a position in `texts`. `unpack` in canvas.js is the reverse."""
    texts: defaultdict[str, int] = defaultdict(count().__next__)
    cards, rows, routes = array("i"), array("i"), array("i")
    for card, rect in zip(scene.cards, scene.layout.rects, strict=True):
        cards.extend((*rect, texts[card.style], texts[card.title], texts[card.subtitle], len(card.rows)))
        for row in card.rows:
            rows.extend((row.parameter.node if row.parameter else -1, texts[row.label], texts[row.note], row.absent))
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

"""The graph, a way to find a node, and the selected node's details."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import ipywidgets

from ...analysis.diagram import parameters_of
from ...core.errors import CheckpointError
from ...core.graph import Graph
from ...core.tensor import Tensor
from .details import as_text, details_html
from .picker import NodePicker
from .picture import Picture
from .scene import Scene, build_scene

if TYPE_CHECKING:
    from .canvas import Canvas

SelectCallback = Callable[[int, str | None], object]


class GraphPane(ipywidgets.VBox):  # type: ignore[misc]
    """With `static`, only stock widgets are used and the graph is a picture that scrolls."""

    def __init__(self, static: bool = False) -> None:
        self._graph = Graph((), ())
        self._tensors: Mapping[str, Tensor] = {}
        self._scene: Scene | None = None
        self._selected: int | None = None
        self._callbacks: list[SelectCallback] = []
        self._announcing = False

        self._view: Picture | Canvas
        if static:
            self._view = Picture()
        else:
            from . import canvas  # the static view has to work without anywidget

            self._view = canvas.Canvas(self._clicked)
        self._picker = NodePicker(self._picked)
        drawing = self._view.widget if isinstance(self._view, Picture) else self._view
        self._body = ipywidgets.VBox([self._picker.widget, drawing])
        self._error = ipywidgets.HTML()
        self._details = ipywidgets.HTML()
        css = Path(__file__).with_name("graph.css").read_text(encoding="utf-8")
        style = ipywidgets.HTML(f"<style>{css}</style>", layout={"display": "none"})
        super().__init__([style, self._body, self._error, self._details], layout={"width": "100%", "min_width": "0"})
        self.add_class("ckpt-graph")
        self.show(None, {})

    def show(self, graph: Graph | None, tensors: Mapping[str, Tensor]) -> None:
        """The viewport and selection stay if the boxes and arrows are the same, whatever their labels."""
        before = self._scene
        scene = build_scene(graph, tensors) if graph is not None and graph.nodes else None
        self._graph, self._tensors, self._scene = graph or Graph((), ()), tensors, scene
        self._body.layout.display = None if scene else "none"
        self._show_error("")
        same = before is not None and scene is not None and _outline(before) == _outline(scene)
        if scene is not None and scene != before:
            self._view.draw(scene, keep_viewport=same)
        self._mark(self._selected if same else None, reveal=False)

    def select(self, node: int | None) -> None:
        """Show the node at this position in `graph.nodes`, without calling back. Any other number clears."""
        # Echoing the user's own click must not move the view, to a shared parameter's first operator for instance.
        if not (self._announcing and node == self._selected):
            self._mark(node, reveal=True)

    def on_select(self, callback: SelectCallback) -> None:
        """Call `callback(node, tensor)` when the user picks a node. An operator's tensor is its first parameter."""
        self._callbacks.append(callback)

    def close(self) -> None:
        parts = [self.layout, *self.children] if self.comm is not None else []
        super().close()
        while parts:
            part = parts.pop()
            parts += getattr(part, "children", ())
            parts += [getattr(part, name) for name in ("layout", "style") if part.has_trait(name)]
            part.close()

    def _clicked(self, card_number: int, row: int | None) -> None:
        assert self._scene is not None
        card = self._scene.cards[card_number]
        parameter = None if row is None else card.rows[row].parameter
        node = parameter.node if parameter else card.node
        self._mark(node, reveal=card.style == "stub")
        self._announce(node, parameter.tensor if parameter else self._first_tensor(node))

    def _picked(self, node: int) -> None:
        self._mark(node, reveal=True)
        self._announce(node, self._first_tensor(node))

    def _first_tensor(self, node: int) -> str | None:
        assert self._scene is not None
        return next((p.tensor for p in parameters_of(self._scene.diagram, node) if p.tensor is not None), None)

    def _mark(self, node: int | None, reveal: bool) -> None:
        scene = self._scene
        if scene is not None and node is not None and node in scene.diagram.holders:
            self._selected, cards = node, scene.diagram.holders[node]
            self._details.value = details_html(self._graph, scene.diagram, self._tensors, node)
        else:
            self._selected, cards = None, []
            note = "Select a node to see its attributes and parameters." if scene else "There is no graph to show."
            self._details.value = f'<div class="ckpt-graph-note">{note}</div>'
        self._view.highlight(self._selected, cards, reveal)
        self._picker.show(self._graph.nodes, self._selected)

    def _announce(self, node: int, tensor: str | None) -> None:
        self._show_error("")
        self._announcing = True
        try:
            for callback in self._callbacks:
                try:
                    callback(node, tensor)
                except Exception as error:  # a notebook shows nothing of an exception in a widget's handler
                    known = isinstance(error, CheckpointError)
                    self._show_error(str(error) if known else f"{type(error).__name__}: {error}")
        finally:
            self._announcing = False

    def _show_error(self, message: str) -> None:
        self._error.value = message and f'<div class="ckpt-graph-error" role="alert">{as_text(message)}</div>'
        self._error.layout.display = None if message else "none"


def _outline(scene: Scene) -> object:
    """What stays the same when a fix changes only names, shapes or storage."""
    return [box.node for box in scene.diagram.boxes], scene.diagram.links

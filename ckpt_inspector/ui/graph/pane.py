"""The graph, a way to find a node, and the selected node's details."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import ipywidgets

from ...analysis.diagram import Scope, build_diagram, parameters_of
from ...analysis.folding import first_unfolded, nearest_holders, paths_to, scope_of
from ...core.errors import CheckpointError
from ...core.graph import Graph
from ...core.shapes import Inference
from ...core.tensor import Tensor
from .details import as_text, details_html
from .fold_bar import FoldBar
from .overlay import build_overlay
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
        self._inference: Inference | None = None
        self._flat = build_diagram(self._graph)
        self._unfolded: frozenset[Scope] = frozenset()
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
        self._bar = FoldBar(self._unfold, self._fold, self._toggle_plumbing)
        drawing = self._view.widget if isinstance(self._view, Picture) else self._view
        self._body = ipywidgets.VBox([self._picker.widget, self._bar.widget, drawing])
        self._error = ipywidgets.HTML()
        self._details = ipywidgets.HTML()
        css = Path(__file__).with_name("graph.css").read_text(encoding="utf-8")
        style = ipywidgets.HTML(f"<style>{css}</style>", layout={"display": "none"})
        super().__init__([style, self._body, self._error, self._details], layout={"width": "100%", "min_width": "0"})
        self.add_class("ckpt-graph")
        self.show(None, {})

    def show(self, graph: Graph | None, tensors: Mapping[str, Tensor], inference: Inference | None = None) -> None:
        """The viewport and selection stay if the boxes and arrows are the same, whatever their labels.

        What is unfolded stays as long as the graph has those scopes.
        """
        graph, before = graph or Graph((), ()), self._scene
        if graph is not self._graph:
            self._adopt(graph)
        scene = build_scene(graph, tensors, self._flat, self._unfolded) if graph.nodes else None
        self._tensors, self._scene, self._inference = tensors, scene, inference
        self._body.layout.display = None if scene else "none"
        self._show_error("")
        same = before is not None and scene is not None and _outline(before) == _outline(scene)
        if scene is not None and scene != before:
            self._view.draw(scene, keep_viewport=same)
        self._annotate()
        self._mark(self._selected if same else None, reveal=False)

    def show_shapes(self, inference: Inference | None) -> None:
        """Other shapes for the same graph. Nothing moves."""
        if inference is not self._inference:
            self._inference = inference
            self._annotate()
            self._mark(self._selected, reveal=False)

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

    def _adopt(self, graph: Graph) -> None:
        model = build_diagram(graph)
        if _model_scopes(graph) != _model_scopes(self._graph):
            self._unfolded = first_unfolded(graph, model)
        self._bar.show(graph)
        self._graph, self._flat = graph, build_diagram(graph, plumbing=True) if self._bar.shows_plumbing else model

    def _annotate(self) -> None:
        if self._scene is not None:
            self._view.annotate(build_overlay(self._graph, self._scene.diagram, self._inference))

    def _toggle_plumbing(self) -> None:
        self._flat = build_diagram(self._graph, self._bar.shows_plumbing)
        if self._scene is not None:
            self._scene = build_scene(self._graph, self._tensors, self._flat, self._unfolded)
            self._view.draw(self._scene, keep_viewport=False)
            self._annotate()
            self._mark(self._selected, reveal=True)

    def _unfold(self, scope: Scope, card: int | None = None) -> None:
        self._refold(self._unfolded.union(paths_to(scope)), scope, card)

    def _fold(self, scope: Scope, card: int | None = None) -> None:
        self._refold(frozenset(path for path in self._unfolded if path[: len(scope)] != scope), scope, card)

    def _refold(self, unfolded: frozenset[Scope], scope: Scope, card: int | None) -> None:
        """The top of the scope takes the place on screen of the clicked card. A button goes to the selection."""
        assert self._scene is not None
        before, self._unfolded = self._scene, unfolded
        scene = self._scene = build_scene(self._graph, self._tensors, self._flat, unfolded)
        shift = (0, 0)
        if card is not None:
            old = before.layout.rects[card]
            boxes = zip(scene.diagram.boxes, scene.layout.rects, strict=False)
            inside = (rect for box, rect in boxes if (box.scope or scope_of(self._graph, box))[: len(scope)] == scope)
            new = min(inside, key=lambda rect: rect.y)
            shift = (new.x + new.width // 2 - old.x - old.width // 2, new.y - old.y)
        self._view.draw(scene, keep_viewport=True, shift=shift)
        self._annotate()
        self._mark(self._selected, reveal=card is None)

    def _clicked(self, card_number: int, row: int | None) -> None:
        assert self._scene is not None
        card = self._scene.cards[card_number]
        parameter = None if row is None else card.rows[row].parameter
        if row is not None and card.rows[row].folds:
            self._fold(card.rows[row].folds, card_number)
        elif card.unfolds and not parameter:
            self._unfold(card.unfolds, card_number)
        else:
            node = parameter.node if parameter else card.node
            self._mark(node, reveal=card.style == "stub")
            self._announce(node, parameter.tensor if parameter else self._first_tensor(node))

    def _picked(self, node: int) -> None:
        self._mark(node, reveal=True)
        self._announce(node, self._first_tensor(node))

    def _first_tensor(self, node: int) -> str | None:
        return next((p.tensor for p in parameters_of(self._graph, self._flat, node) if p.tensor is not None), None)

    def _mark(self, node: int | None, reveal: bool) -> None:
        scene = self._scene
        if scene is not None and node is not None and 0 <= node < len(self._graph.nodes):
            self._selected, cards = node, nearest_holders(self._graph, scene.diagram, node)
            self._details.value = details_html(self._graph, self._flat, self._tensors, node, self._inference)
        else:
            self._selected, cards = None, []
            note = "Select a node to see its attributes and parameters." if scene else "There is no graph to show."
            self._details.value = f'<div class="ckpt-graph-note">{note}</div>'
        self._view.highlight(self._selected, cards, reveal)
        self._bar.select(scene.cards[cards[0]] if scene and cards else None)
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


def _model_scopes(graph: Graph) -> set[Scope]:
    return {node.scope for node in graph.nodes if not node.plumbing}


def _outline(scene: Scene) -> object:
    """What stays the same when a fix changes only names, shapes or storage."""
    return [box.node for box in scene.diagram.boxes], scene.diagram.links

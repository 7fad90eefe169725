"""The graph, a way to find a node, and the selected node's commands and details."""

from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from typing import TYPE_CHECKING

import ipywidgets

from ...analysis.tracing import Direction
from ...core.findings import Finding
from ...core.graph import Graph
from ...core.shapes import Inference
from ...core.tensor import Tensor
from ...views.graph.changes import changed_tensors
from ...views.graph.details import brief_text, details_html, error_text
from ...views.graph.diagram import Scope
from ...views.graph.legend import help_html
from ...views.graph.level import Level
from ...views.graph.scene import Scene
from ...views.graph.search import Match
from ...views.graph.shape_labels import label_shapes
from ...views.graph.tints import Tinting
from ...workspace import Workspace
from ...workspace.worker import ONE_AT_A_TIME
from ..controls import checkbox, close_parts, close_tree, set_html, set_visible, styled, stylesheet
from .bars import MAX_SUBGRAPHS, ButtonBar, GraphCommand, crumb, open_command, scope_command
from .cut import CutBar
from .picker import NodePicker
from .picture import Picture

if TYPE_CHECKING:
    from .canvas import Canvas

SelectCallback = Callable[[int, str | None], object]

_DRAWING = files("ckpt_inspector.views.graph")
_SHEETS = (_DRAWING / "graph.css", _DRAWING / "drawing.css")


class GraphPane(ipywidgets.VBox):  # type: ignore[misc]
    """With `static`, only stock widgets are used and the graph is a picture that scrolls.

    The public methods speak of the top graph, whichever subgraph is open.
    """

    def __init__(self, static: bool = False) -> None:
        self._level = Level(Graph((), ()))
        self._tensors: Mapping[str, Tensor] = {}
        self._inference: Inference | None = None
        self._findings: Sequence[Finding] = ()
        self._tinting: Tinting | None = None
        self._edit: tuple[Graph | None, set[str]] = (None, set())
        self._callbacks: list[SelectCallback] = []
        self._announced: int | None = None

        self._view: Picture | Canvas
        if static:
            self._view = Picture()
        else:
            from . import canvas  # the static view has to work without anywidget

            self._view = canvas.Canvas(self._clicked, self._pressed)
        self._picker = NodePicker(self._jump)
        self._plumbing = checkbox("Show plumbing")
        self._plumbing.observe(lambda _: self._toggle_plumbing(), "value")
        self._crumbs, self._commands, self._cut = ButtonBar("crumbs"), ButtonBar("commands"), CutBar(self._show_marks)
        self._legend, self._error, self._details = ipywidgets.HTML(), ipywidgets.HTML(), ipywidgets.HTML()
        self.details = styled(ipywidgets.VBox([self._details]), "graph")  # of the selected node: the owner places it
        self._top = styled(ipywidgets.HBox([*self._picker.controls, self._plumbing, self._legend]), "graph-top")
        self._stage = styled(ipywidgets.VBox([self._view, self._crumbs.widget, self._commands.widget]), "graph-stage")
        super().__init__([stylesheet(*_SHEETS), self._top, self._stage, self._cut.widget, self._error])
        styled(self, "graph", "graph-pane")
        self.show(None, {})

    def show(
        self,
        graph: Graph | None,
        tensors: Mapping[str, Tensor],
        inference: Inference | None = None,
        before: tuple[Graph, Mapping[str, Tensor]] | None = None,
        cutter: Workspace | None = None,
    ) -> None:
        """Marks what differs from the graph and tensors `before` an edit. A `cutter` is offered new outputs.

        The viewport and selection stay if the boxes and arrows are the same, whatever their labels.
        """
        old = self._level.path[0]
        shown, level = self._scene, old if graph is old.graph else Level(graph or Graph((), ()))
        level.inherit(old)
        self._tensors, self._inference, self._tinting = tensors, inference, None
        self._edit = (before[0], changed_tensors(before[1], tensors)) if before else (None, set())
        self._cut.start(level.graph, cutter)
        self._show_error("")
        self._prepare(level)
        same = shown is not None and level.scene is not None and _outline(shown) == _outline(level.scene)
        level.selected, level.selected_tensor = (old.selected, old.selected_tensor) if same else (None, None)
        if level.scene is not None and level.scene != shown:
            self._view.draw(level.scene, keep_viewport=same)
        self._decorate(reveal=False)

    def reset(self) -> None:
        """Forget the graph, and what was searched for, unfolded and shown in it."""
        self.show(None, {})
        self.show_findings(())
        self._picker.clear()
        self._plumbing.value = False

    def show_shapes(self, inference: Inference | None) -> None:
        """Other shapes for the same graph. Nothing moves."""
        if inference is not self._inference:
            self._inference = inference
            self._decorate(reveal=False)

    def show_findings(self, findings: Sequence[Finding]) -> None:
        if findings != self._findings:
            self._findings = findings
            self._level.set_findings(findings)
            self._show_marks()

    def show_tints(self, tinting: Tinting | None) -> None:
        """They last until the next `show`."""
        if tinting is not self._tinting:
            self._tinting = tinting
            self._show_marks()

    def select(self, node: int | None, tensor: str | None = None) -> None:
        """Show the node at this position in `graph.nodes`, and its row for `tensor`, without calling back.

        Any other number clears the selection.
        """
        # Echoing the user's own click must not move the view, to a shared parameter's first operator for instance.
        if node is None or node != self._announced:
            if node is not None and self._level.outer:
                self._enter(self._level.path[0])
            if node is not None and self._tinting and node in self._tinting.nodes:  # a folded box has only the worst
                self._uncover(node)
            self._mark(node, tensor, reveal=True)

    def warm_up(self) -> None:
        """Build the index that a node's details need. Safe on another thread."""
        self._level.wiring.consumers(0)

    def on_select(self, callback: SelectCallback) -> None:
        """Call `callback(node, tensor)` when the user picks a node. An operator's tensor is its first parameter."""
        self._callbacks.append(callback)

    def close(self) -> None:
        if self.comm is not None:
            super().close()
            close_parts(self)
            close_tree(self.details)

    @property
    def _scene(self) -> Scene | None:
        return self._level.scene

    def _prepare(self, level: Level) -> None:
        self._level = level
        has_plumbing = any(node.plumbing for node in level.graph.nodes)
        level.show_plumbing(has_plumbing and self._plumbing.value)
        level.lay_out(self._tensors)
        level.set_findings(self._findings)
        level.compare(*self._edit)
        set_visible(self._plumbing, has_plumbing)
        for part in (self._top, self._stage, self.details):
            set_visible(part, level.scene)
        self._crumbs.show([crumb(each, each is level, self._enter) for each in level.path] if level.outer else [])

    def _enter(self, level: Level) -> None:
        self._prepare(level)
        if level.scene is not None:
            self._view.draw(level.scene, keep_viewport=False)
        self._decorate(reveal=True)

    def _toggle_plumbing(self) -> None:
        with ONE_AT_A_TIME:
            self._enter(self._level)

    def _open(self, name: str) -> None:
        level = self._level
        assert level.selected is not None
        if (body := level.graph.nodes[level.selected].subgraphs[name]).nodes:
            self._enter(Level(body, level, level.selected, name))
        else:
            self._show_error(f"The subgraph {name!r} has no nodes.")

    def _unfold(self, scope: Scope, card: int | None = None) -> None:
        self._level.unfold(scope)
        self._refold(scope, card)

    def _fold(self, scope: Scope, card: int | None = None) -> None:
        self._level.fold(scope)
        self._refold(scope, card)

    def _refold(self, scope: Scope, card: int | None) -> None:
        """The top of the scope takes the place on screen of the clicked card. A button goes to the selection."""
        before = self._scene
        self._level.lay_out(self._tensors)
        assert before is not None and self._scene is not None
        shift, focus = (0, 0), None
        if card is not None:
            focus = self._level.top_card(scope, before.cards[card].node)
            old, new = before.layout.rects[card], self._scene.layout.rects[focus]
            shift = (new.x + new.width // 2 - old.x - old.width // 2, new.y - old.y)
        self._view.draw(self._scene, keep_viewport=True, shift=shift, focus=focus)
        self._decorate(reveal=card is None)

    def _clicked(self, number: int, row_number: int | None) -> None:
        assert self._scene is not None
        card = self._scene.cards[number]
        row = None if row_number is None else card.rows[row_number]
        if row and row.folds:
            self._fold(row.folds, number)
        elif row and row.parameter:
            self._pick(row.parameter.node, row.parameter.tensor)
        elif card.unfolds:
            self._unfold(card.unfolds, number)
        elif row and self._level.graph.nodes[card.node].subgraphs:
            self._pressed("activate", number)
        else:
            self._pick(card.node, reveal=card.style == "stub")

    def _pressed(self, action: str, number: int) -> None:
        """A key was pressed on a card. navigator.js says which key means what."""
        assert self._scene is not None
        level, card = self._level, self._scene.cards[number]
        bodies = () if card.style in ("stub", "input", "output") else level.graph.nodes[card.node].subgraphs
        if action == "back":
            if level.outer:
                self._enter(level.outer)
        elif action == "untrace":
            self._trace(None)
        elif action == "activate" and card.unfolds:
            self._unfold(card.unfolds, number)
        elif card.folds and (action == "fold" or (action == "activate" and not bodies)):
            self._fold(card.folds, number)
        else:
            self._pick(card.node, reveal=card.style == "stub")
            if action == "activate" and len(bodies) == 1:
                self._open(*bodies)
            elif action in ("inputs", "consumers"):
                self._trace((card.node, "inputs" if action == "inputs" else "consumers"))

    def _jump(self, match: Match) -> None:
        node = match.node
        self._uncover(node)
        self._pick(node, match.tensor, reveal=True)

    def _uncover(self, node: int) -> None:
        if self._level.graph.nodes[node].plumbing:
            self._plumbing.value = True
        if self._level.uncover(node, self._tensors) and self._scene:
            self._view.draw(self._scene, keep_viewport=True)
            self._decorate(reveal=False)

    def _trace(self, trace: tuple[int, Direction] | None) -> None:
        """Asking for the same trace again ends it."""
        self._level.set_trace(None if trace == self._level.trace else trace)
        self._show_marks()

    def _decorate(self, reveal: bool) -> None:
        level = self._level
        if level.scene is not None:
            self._view.annotate(label_shapes(level.graph, level.scene.diagram, self._shapes, level.wiring))
        self._show_marks(reveal)

    @property
    def _shapes(self) -> Inference | None:
        return None if self._level.outer else self._inference

    def _show_marks(self, reveal: bool = False) -> None:
        level = self._level
        if level.scene is not None:
            marks = (
                level.marks() if level.outer else level.marks(self._cut.chosen, self._cut.is_previewed, self._tinting)
            )
            self._view.mark(marks)
            self._legend.value = help_html(level.scene, marks, is_interactive=not isinstance(self._view, Picture))
        self._mark(level.selected, level.selected_tensor, reveal)

    def _mark(self, node: int | None, tensor: str | None, reveal: bool) -> None:
        level = self._level
        level.selected_tensor = tensor
        if node is not None and 0 <= node < len(level.graph.nodes):
            level.selected, cards = node, level.cards_of(node)
            self._details.value = details_html(level, self._tensors, node, self._shapes)
        else:
            level.selected, cards = None, []
            self._details.value = '<div class="ckpt-graph-note">Click a box of the graph to see its details.</div>'
        self._view.highlight(level.picked_rows(), cards, reveal)
        self._picker.show(level.graph.nodes, None if level.selected is None else Match(level.selected, tensor))
        commands = [] if level.selected is None else self._commands_for(level.selected, cards)
        if level.trace and level.trace[0] != level.selected:
            commands.append(
                GraphCommand("End the trace", "Stop dimming the graph", lambda: self._trace(None), is_on=True)
            )
        self._commands.show(commands)

    def _commands_for(self, node: int, cards: Sequence[int]) -> list[GraphCommand]:
        level = self._level
        assert level.scene is not None

        def trace(direction: Direction, tooltip: str) -> GraphCommand:
            wanted = (node, direction)
            return GraphCommand(f"Trace {direction}", tooltip, lambda: self._trace(wanted), level.trace == wanted)

        commands = [
            trace("inputs", "Dim what does not feed this node"),
            trace("consumers", "Dim what it does not feed"),
        ]
        if self._cut.workspace and not level.outer and (layer := level.layer_of(node)) is not None:
            tooltip = f"Cut the graph after {level.graph.nodes[layer].name}. You see what is dropped first."
            is_chosen = layer in self._cut.chosen
            commands.append(GraphCommand("Use as output", tooltip, lambda: self._use_as_output(layer), is_chosen))
        for card in (level.scene.cards[number] for number in cards[:1]):
            commands += scope_command("Unfold", card.unfolds, self._unfold)
            commands += scope_command("Fold", card.folds, self._fold)
        bodies = list(level.graph.nodes[node].subgraphs)[:MAX_SUBGRAPHS]
        return commands + [open_command(name, self._open) for name in bodies]

    def _use_as_output(self, layer: int) -> None:
        if layer != self._level.selected:  # one of its weights was
            self._pick(layer)
        self._cut.toggle(layer)

    def _pick(self, node: int, tensor: str | None = None, reveal: bool = False) -> None:
        """The user's own selection. Inside a subgraph, the callbacks get the node of the top graph that calls it."""
        self._mark(node, tensor, reveal)
        self._show_error("")
        level = self._level
        announced = self._announced = level.path[1].caller if level.outer else node
        try:
            for callback in self._callbacks:
                try:
                    callback(announced, tensor or level.first_tensor(node))
                except Exception as error:  # a notebook shows nothing of an exception in a widget's handler
                    self._show_error(error_text(error))
        finally:
            self._announced = None

    def _show_error(self, message: str) -> None:
        set_html(self._error, message and f'<div class="ckpt-graph-error" role="alert">{brief_text(message)}</div>')


def _outline(scene: Scene) -> object:
    """What stays the same when a fix changes only names, shapes or storage."""
    return [box.node for box in scene.diagram.boxes], scene.diagram.links

"""A field for the shape of each input of the graph, and whether the graph takes them."""

from functools import partial
from itertools import islice
from typing import Any

import ipywidgets as w

from ..core.shapes import parse_shape
from ..views import markup
from ..views.dimensions import editable
from ..views.graph.shape_labels import fit_html
from ..workspace import Workspace
from .controls import named, prose, row, set_children, set_visible, styled
from .pane import Pane

MOST_FIELDS = 40


class InputsPane(Pane):
    """One line. With several inputs, it scrolls sideways."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "inputs")
        self._fields: dict[str, Any] = {}
        self._title = prose(markup.muted("Input shape"))
        self._verdict = styled(prose(), "fit")
        self._row = row()
        self.children = (self._row, self.status.widget)
        self.follow(self._show, "shapes")

    def _show(self) -> None:
        inference = self.workspace.inference
        set_visible(self, inference and inference.inputs)
        names = list(islice(inference.inputs, MOST_FIELDS)) if inference else []
        if not self._row.children or names != list(self._fields):
            self._fields = {name: self._make_field(name) for name in names}
            pairs = (styled(row(prose(markup.text(name)), box), "input") for name, box in self._fields.items())
            set_children(self._row, [self._title, *pairs, self._verdict])
        if inference is None:
            self._verdict.value = ""
            return
        for name, box in self._fields.items():
            show_shape(self.workspace, name, box)
        graph, is_given = self.workspace.current.graph, bool(self.workspace.inputs)
        assert graph is not None
        hidden = len(inference.inputs) - len(names)
        has_news = is_given or inference.mismatches or inference.unknown_operators or hidden
        self._verdict.value = fit_html(graph, inference, is_given, hidden) if has_news else ""

    def _make_field(self, name: str) -> Any:
        box = shape_box(name)
        return self.on_change(box, partial(take_shape, self.workspace, name, box))


def shape_box(name: str) -> Any:
    hint = f"Shape of {name}, such as 1,3,224,224, with ? for a size that is left open. Press Enter to try it."
    return styled(named(w.Text(continuous_update=False), hint), "shape")


def show_shape(workspace: Workspace, name: str, box: Any) -> None:
    hint, given = workspace.inference.inputs[name] if workspace.inference else None, workspace.inputs
    box.placeholder = "any shape" if hint is None else editable(hint)
    box.value = editable(given[name]) if name in given else ""


def take_shape(workspace: Workspace, name: str, box: Any) -> None:
    text = box.value.strip()
    workspace.set_input(name, parse_shape(text) if text else None)
    if text and (inference := workspace.inference) and inference.mismatches:
        workspace.select_node(inference.mismatches[0].node)

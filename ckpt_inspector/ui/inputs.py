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
from .controls import prose, row, set_children, set_visible, styled
from .pane import Pane

MOST_FIELDS = 40


class InputsPane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "inputs")
        self._fields: dict[str, Any] = {}
        self._title = prose(markup.muted("Input shape"))
        self._verdict = styled(prose(), "grow")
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
            return
        given = self.workspace.inputs
        for name, box in self._fields.items():
            hint = inference.inputs[name]
            box.placeholder = "any shape" if hint is None else editable(hint)
            box.value = editable(given[name]) if name in given else ""
        graph = self.workspace.current.graph
        assert graph is not None
        self._verdict.value = fit_html(graph, inference, bool(given), len(inference.inputs) - len(names))

    def _make_field(self, name: str) -> Any:
        box = w.Text(continuous_update=False, tooltip="Such as 1,3,224,224, with ? for a size that is left open")
        return self.on_change(box, partial(self._enter, name))

    def _enter(self, name: str) -> None:
        text = self._fields[name].value.strip()
        self.workspace.set_input(name, parse_shape(text) if text else None)
        if text and (inference := self.workspace.inference) and inference.mismatches:
            self.workspace.select_node(inference.mismatches[0].node)

"""A field for the shape of each input of the graph, and whether the graph takes them."""

from functools import partial
from itertools import islice
from typing import Any

import ipywidgets as w

from ..core.shapes import Inference, parse_shape
from ..core.text import counted, listed
from ..views import markup
from ..views.dimensions import editable, shapes_text
from ..views.graph.shape_labels import shape_of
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
        notes = []
        if inference.unknown_operators:
            notes.append(f"There is no shape rule for {listed(inference.unknown_operators)}.")
        if others := len(inference.inputs) - len(names):
            notes.append(f"No field is shown for {counted(others, 'more input')}.")
        self._verdict.value = f"{self._outcome(inference)} {markup.muted(' '.join(notes))}"

    def _make_field(self, name: str) -> Any:
        box = w.Text(continuous_update=False, tooltip="Such as 1,3,224,224, with ? for a size that is left open")
        return self.on_change(box, partial(self._enter, name))

    def _enter(self, name: str) -> None:
        text = self._fields[name].value.strip()
        self.workspace.set_input(name, parse_shape(text) if text else None)
        if text and (inference := self.workspace.inference) and inference.mismatches:
            self.workspace.select_node(inference.mismatches[0].node)

    def _outcome(self, inference: Inference) -> str:
        graph = self.workspace.current.graph
        assert graph is not None
        if inference.mismatches:
            node = graph.nodes[inference.mismatches[0].node]
            return f"{markup.badge('fails', 'error')} {markup.muted(f'at {node.name}.')}"
        if not self.workspace.inputs:
            return markup.muted("Type a shape and press Enter to try it.")
        shapes = [shape_of(inference, edge) for edge in graph.outputs]
        is_complete = not inference.unknown_operators and all(s is not None and None not in s for s in shapes)
        badge = markup.badge("fits", "safe") if is_complete else markup.badge("partly known", "info")
        return f"{badge} {markup.muted(f'Output {shapes_text(shapes)}.')}"

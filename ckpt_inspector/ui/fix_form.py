"""A form for any fix, generated from its declared options, with a preview."""

from typing import Any

import ipywidgets as w

from ..core.findings import Fix
from ..core.shapes import InputShapes
from ..core.text import counted
from ..views import markup
from ..workspace import Workspace
from .controls import column, prose, row, set_children, set_html, set_visible, styled
from .fields import Field
from .pane import Pane

MOST_NAMES_SHOWN = 500  # a text box with many more makes the browser crawl
_NO_CHANGE = "With these options the fix finds nothing to change."


class FixFormPane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "form")
        self._fields: dict[str, Field] = {}
        self._selected: tuple[str, ...] = ()
        self._unlisted: tuple[str, ...] = ()  # the selection, when it is too long for its box
        self._inputs: InputShapes = {}
        self._remedy = styled(self.on_change(w.Dropdown(), lambda: self.refresh(self._build)), "remedy")
        self._about, self._preview, self._field_box = prose(), prose(), column()
        buttons = self.button("Preview", self._show_preview), self.button("Apply", self._apply, button_style="primary")
        head = row(self._remedy, *buttons)
        self.children = (head, self._about, self._field_box, self.status.widget, self._preview)
        self.follow(self._list_remedies, "checkpoint")
        self.follow(self._follow_selection, "selection")
        self.follow(self._follow_inputs, "shapes")

    def prefill(self, fix: Fix) -> None:
        """Show a proposed fix and, if it has all that it needs, what it would do."""
        self.status.clear()
        self.refresh(lambda: self._build(fix))
        if all(field.value is not None for field in self._fields.values() if field.option.required):
            self.act(self._show_preview)

    def take_selection(self) -> None:
        """Turn to a fix that takes names, with those of the selected rows."""
        remedies = self.workspace.current.remedies.values()
        able = [remedy.id for remedy in remedies if any(option.name == "names" for option in remedy.options)]
        if self._remedy.value not in able:
            self._remedy.value = able[0]
        self.refresh(self._fill_names)
        self._remedy.focus()

    def _list_remedies(self) -> None:
        set_visible(self._preview, False)
        if checkpoint := self.workspace.checkpoint:
            options = tuple((remedy.title, remedy.id) for remedy in checkpoint.remedies.values())
            if options != self._remedy.options:
                self._remedy.options = options
                self._remedy.index = 0
                self._build()

    def _build(self, fix: Fix | None = None) -> None:
        if fix:
            self._remedy.value = fix.id
        remedy = self.workspace.current.remedies[self._remedy.value]
        safety, note = (fix.safety, fix.note) if fix else (remedy.safety, self.workspace.current.forecast(remedy.id))
        self._about.value = f"{markup.badge(safety, safety)} {markup.text(f'{remedy.explanation} {note}')}"
        self._fields = {option.name: Field(option, self._input_names) for option in remedy.options}
        self._unlisted = ()
        self._fill_shapes()
        for name, field in self._fields.items():
            if fix and name in fix.options and (fix.options[name] is not None or field.option.kind != "shapes"):
                field.fill(fix.options[name])
            self.on_change(field.control, lambda: set_visible(self._preview, False))
        if not fix:  # a proposed fix that names no tensors means all of them
            self._fill_names()
        set_children(self._field_box, [field.widget for field in self._fields.values()])
        set_visible(self._field_box, self._fields)
        set_visible(self._preview, False)

    def _follow_selection(self) -> None:
        if self.workspace.selection.names != self._selected:
            self._selected = self.workspace.selection.names
            self._fill_names()

    def _fill_names(self) -> None:
        if field := self._fields.get("names"):
            self._unlisted = self._selected if len(self._selected) > MOST_NAMES_SHOWN else ()
            field.fill(None if self._unlisted else self._selected or None)
            field.control.disabled = bool(self._unlisted)
            if self._unlisted:
                field.control.value = f"The {counted(len(self._unlisted), 'row')} selected in the table"
            set_visible(self._preview, False)

    def _input_names(self) -> tuple[str, ...]:
        return graph.inputs if (graph := self.workspace.current.graph) else ()

    def _follow_inputs(self) -> None:
        if self.workspace.inputs != self._inputs:
            self._inputs = self.workspace.inputs
            self._fill_shapes()

    def _fill_shapes(self) -> None:
        for field in self._fields.values():
            if field.option.kind == "shapes":
                field.fill(self._inputs or None)
                set_visible(self._preview, False)

    def _options(self) -> dict[str, Any]:
        """Only what differs from the defaults, to keep the recipe short."""
        options = {name: field.value for name, field in self._fields.items() if field.value != field.option.default}
        return options | {"names": list(self._unlisted)} if self._unlisted else options

    def _show_preview(self) -> None:
        set_visible(self._preview, False)
        if applied := self.workspace.preview(self._remedy.value, **self._options()):
            set_html(self._preview, markup.effects(applied.changes, applied.lost, is_preview=True))
        else:
            self.status.say(_NO_CHANGE)

    def _apply(self) -> None:
        if self.workspace.apply(self._remedy.value, **self._options()):
            applied = self.workspace.current.history[-1]
            set_html(self._preview, markup.effects(applied.changes, applied.lost))
        else:
            self.status.say(_NO_CHANGE)

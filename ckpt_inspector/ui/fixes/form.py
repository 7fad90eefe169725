"""The form of one fix, generated from its declared options, with a preview."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ...core.errors import OptionError
from ...core.rules import Remedy
from ...core.shapes import InputShapes
from ...core.text import counted
from ...views import markup
from ...views.verdicts.fix_words import with_labels
from ...views.verdicts.menu import Entry
from ...views.verdicts.offers import safety_badge
from ...workspace import Workspace
from ...workspace.fixing import Outcome
from ..controls import column, prose, row, set_children, set_html, set_visible
from ..fixing import FixingPane
from ..navigation import Navigation
from ..opening.browser import Browser
from .fields import Field

_NO_CHANGE = "As it is filled in, the fix finds nothing to change."


class FixFormPane(FixingPane):
    def __init__(self, workspace: Workspace, navigation: Navigation) -> None:
        super().__init__(workspace, "form", navigation)
        self._entry: Entry | None = None
        self._fields: dict[str, Field] = {}
        self._inputs: InputShapes = {}
        self._is_touched = False  # by the user, who then expects the fields to stay as they are
        self._previewed: Outcome | None = None
        self._about, self._effects, self._field_box = prose(), prose(), column()
        self._preview = self.button("Preview", self._start_preview)
        self._apply = self.button("Apply", self._start_applying, button_style="primary")
        self._use_selection = self.button("", self.take_selection)
        self._plan = row()
        self._buttons = row(self._preview, self._apply, self._plan, self._use_selection)
        self.children = (self._about, self._field_box, self._buttons, self.status.widget, self._effects)
        self.show(None)
        self.follow(self._outdate, "checkpoint")
        self.follow(self._follow_selection, "selection")
        self.follow(self._follow_inputs, "shapes")

    def show(self, entry: Entry | None) -> None:
        """A fix that needs nothing more is previewed at once."""
        self._entry, self._is_touched = entry, False
        self.status.clear()
        self.refresh(self._build)
        if entry and (entry.proposed or not self._fields) and not self._missing():
            self.act(self._start_preview)

    def focus(self) -> None:
        (next((field.control for field in self._missing()), None) or self._preview).focus()

    def take_selection(self) -> None:
        self._is_touched = True
        self.status.stop()
        self.refresh(self._fill_names)

    @property
    def _remedy(self) -> Remedy:
        assert self._entry is not None
        return self.workspace.current.remedies[self._entry.remedy]

    def _missing(self) -> list[Field]:
        asked = self._entry.proposed.options if self._entry and self._entry.proposed else {}
        needed = (field for name, field in self._fields.items() if field.option.required or name in asked)
        return [field for field in needed if field.is_empty]

    def _build(self) -> None:
        self.status.stop()
        self._outdate()
        self._about.value, self._fields = markup.muted("Choose a fix from the list."), {}
        if self._entry:
            self._about.value = self._about_html(self._entry)
            self._make_fields(self._entry)
        set_children(self._field_box, [field.widget for field in self._fields.values()])
        set_visible(self._field_box, self._fields)
        set_visible(self._buttons, self._entry)
        proposed = self._entry.proposed if self._entry else None
        set_children(self._plan, [self.plan_button(proposed)] if proposed and proposed.plan else ())
        self._follow_selection()

    def _about_html(self, entry: Entry) -> str:
        remedy, fix = self._remedy, entry.proposed
        safety, note = (fix.safety, fix.note) if fix else (remedy.safety, self.workspace.current.forecast(remedy.id))
        about = markup.text(self.in_screen_words(with_labels(f"{remedy.explanation} {note}", remedy)))
        return f"<b>{markup.text(entry.label)}</b> {safety_badge(safety)}<div>{about}</div>"

    def _make_fields(self, entry: Entry) -> None:
        toggles = self.workspace.state.toggles
        given = {"on": not toggles[entry.remedy]} if entry.remedy in toggles else {}
        browser = partial(Browser, self.workspace, self.navigation)
        self._fields = {option.name: Field(option, self._input_names, browser) for option in self._remedy.options}
        self._fill_shapes()
        for name, value in (entry.proposed.options if entry.proposed else given).items():
            if value is not None:
                self._fields[name].fill(value)
        for field in self._fields.values():
            self.on_change(field.control, self._touch)

    def _touch(self) -> None:
        self._is_touched = True
        self.status.stop()
        self._outdate()

    def _outdate(self) -> None:
        """What was previewed or applied no longer goes with the fields, or with the checkpoint."""
        self._previewed = None
        set_children(self._plan, ())
        self._apply.description, self._apply.disabled = "Apply", False
        set_html(self._effects, "")

    def _follow_selection(self) -> None:
        """Only a blank form takes the selected rows unasked. Otherwise a row may have been clicked to look at it."""
        field, selected = self._fields.get("names"), self.workspace.selection.names
        if self._entry and not (self._entry.proposed or self._is_touched):
            self._fill_names()
        self._use_selection.description = f"Use the {counted(len(selected), 'selected row')}"
        set_visible(self._use_selection, field and selected and field.value != list(selected))

    def _fill_names(self) -> None:
        if field := self._fields.get("names"):
            field.fill(self.workspace.selection.names or None)
            set_visible(self._use_selection, False)
            self._outdate()

    def _input_names(self) -> tuple[str, ...]:
        return graph.inputs if (graph := self.workspace.current.graph) else ()

    def _follow_inputs(self) -> None:
        if self.workspace.inputs != self._inputs:
            self._inputs = self.workspace.inputs
            self._fill_shapes()

    def _fill_shapes(self) -> None:
        for field in self._fields.values():
            if field.option.kind in ("shapes", "named shapes"):
                field.fill(self._inputs or None)
                self._outdate()

    def _try(self, then: Callable[[Outcome], object]) -> None:
        """Only what differs from the defaults is passed, to keep the recipe short."""
        assert self._entry is not None
        if empty := next((field for field in self._missing() if field.option.required), None):
            raise OptionError(f"Fill in “{empty.option.label}”. {empty.option.help}")
        try:
            values: dict[str, Any] = {name: field.value for name, field in self._fields.items()}
        except OptionError as error:
            raise OptionError(with_labels(str(error), self._remedy)) from error
        options = {
            name: value
            for name, value in values.items()
            if self._fields[name].option.required or value != self._fields[name].option.default
        }
        if self._entry.proposed and not self._is_touched:  # then it has the safety that it was offered with
            self.try_fix(replace(self._entry.proposed, options=options), {}, then)
        else:
            self.try_fix(self._entry.remedy, options, then)

    def _start_preview(self) -> None:
        if self._entry is None:
            return
        self._is_touched |= self._entry.proposed is None
        set_html(self._effects, "")
        self._try(partial(self._show_effects, is_preview=True))

    def _start_applying(self) -> None:
        # A second click can be on its way before the browser has disabled the button.
        if self._entry is None or self._apply.disabled:
            return
        self._is_touched |= self._entry.proposed is None
        if self._previewed:
            self._show_effects(self._previewed, is_preview=False)
        else:
            self._try(partial(self._show_effects, is_preview=False))

    def _show_effects(self, outcome: Outcome, is_preview: bool) -> None:
        if outcome.edited is self.workspace.checkpoint:
            self.status.say(_NO_CHANGE)
            return
        if is_preview:
            self._previewed = outcome
        else:
            self.workspace.advance(outcome.edited)
            self._apply.description, self._apply.disabled = "Applied", True
        applied = outcome.edited.history[-1]
        set_html(self._effects, markup.effects(applied.changes, applied.lost, is_preview))

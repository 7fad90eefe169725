"""The worst finding with its fix; when there is none, how things stand and the way to the export."""

from functools import partial
from typing import Any

from ...core.findings import Fix
from ...views import markup
from ...views.verdicts.offers import needs_form, safety_badge
from ...views.verdicts.strip import Strip, strip, strip_html
from ...workspace import Workspace
from ...workspace.standing import standing_of
from ..controls import prose, row, set_children, set_class, set_visible, styled
from ..fixing import FixingPane
from ..inputs import shape_box, show_shape, take_shape
from ..navigation import Navigation


class StripPane(FixingPane):
    def __init__(self, workspace: Workspace, navigation: Navigation) -> None:
        super().__init__(workspace, "strip", navigation)
        self._offered: object = None
        self._words, self._offer = styled(prose(), "said"), styled(row(), "offer")
        self._rest = self.button("", partial(navigation.show, "Findings"), tooltip="Open the Findings tab")
        self._repair = self.button("", self.repair, tooltip="Apply every safe fix, as one step to undo")
        self._export = self.button("Export…", partial(navigation.show, "Export"), button_style="primary")
        self._repair.button_style = "primary"
        self._line = row(self._words, self._offer, styled(self._rest, "link"), self._repair, self._export)
        self.children = (styled(self._line, "line"), self.status.widget)
        self.follow(self._show, "findings")

    def after_fix(self) -> None:
        """The button that was pressed is gone, so the keyboard goes on from what took its place."""
        (self._export if self._export.layout.display is None else self._rest).focus()

    def _show(self) -> None:
        if self.workspace.checkpoint is None:
            self._words.value, self._offered = "", None
            set_children(self._offer, ())
            return
        said = strip(standing_of(self.workspace.checks))
        self._words.value = strip_html(said._replace(message=self.in_screen_words(said.message)))
        for tone in ("error", "warning", "info", "safe"):
            set_class(self._line, tone, tone == said.tone)
        for button, label in ((self._rest, said.rest), (self._repair, said.repair)):
            button.description = label
            set_visible(button, label)
        set_visible(self._export, said.offers_export)
        self._show_offer(said)

    def _show_offer(self, said: Strip) -> None:
        """Another offer is another button, so a click that was meant for the old one cannot apply it."""
        offered = (self.workspace.checkpoint, said.fix, said.asks_shape, bool(said.repair))
        if offered == self._offered:
            return
        self._offered = offered
        if said.asks_shape:
            set_children(self._offer, self._shape_controls(said.asks_shape))
        else:
            set_children(self._offer, self._fix_controls(said.fix, not said.repair) if said.fix else ())

    def _fix_controls(self, fix: Fix, is_main: bool) -> list[Any]:
        controls = [self.fix_button(fix, button_style="primary" if is_main else ""), prose(safety_badge(fix.safety))]
        if fix.plan and not needs_form(fix, self.workspace.current.remedies[fix.id]):  # else its own button opens it
            controls.append(styled(self.plan_button(fix), "link"))
        return controls

    def _shape_controls(self, name: str) -> list[Any]:
        box = shape_box(name)
        show_shape(self.workspace, name, box)
        return [prose(markup.text(name)), self.on_change(box, partial(take_shape, self.workspace, name, box))]

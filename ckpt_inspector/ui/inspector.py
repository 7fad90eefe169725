"""The Inspector: puts the panes together around one workspace."""

import gc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ipywidgets as w

from ..checkpoint import Checkpoint, Loadable
from ..core.findings import Fix
from ..core.target import Target
from ..core.text import printable
from ..diagnosis.verdicts import verdict_lines
from ..views.static_summary import StaticSummary
from ..workspace import Workspace
from ..workspace.worker import ONE_AT_A_TIME
from .checking import CheckingPane
from .compare.pane import ComparePane
from .controls import column, styled, stylesheet
from .edits import EditsPane
from .explorer import ExplorerPane
from .export import ExportPane
from .findings import FindingsPane
from .fix_form import FixFormPane
from .history import HistoryPane
from .inputs import InputsPane
from .layers import LayersPane
from .opener import OpenPane
from .pane import Pane
from .summary import SummaryPane

if TYPE_CHECKING:
    from .bridge import Bridge


class Inspector(Pane):
    """Look into a checkpoint, learn why it fails, fix it and export it.

    With no checkpoint it shows a file picker. `static` keeps to stock controls and a static picture, which is also what
    a front end gets that cannot load custom views. Errors are shown in the widget, and not raised.
    """

    def __init__(
        self,
        path_or_checkpoint: Checkpoint | Loadable | None = None,
        *,
        target: str | Target | None = None,
        static: bool = False,
    ) -> None:
        workspace = Workspace()
        super().__init__(workspace, "inspector")
        bridge = None if static else _make_bridge(lambda: self._explorer.act(self._explorer.go_live))
        self._opener = OpenPane(workspace)
        self._explorer = ExplorerPane(workspace, may_go_live=bridge is not None)
        self._explorer.on_fix = self._fix_selection
        self._lower = column()
        self._form: FixFormPane | None = None
        self._tabs: Any = None
        style = stylesheet(Path(__file__).with_name("inspector.css"))
        # The bridge joins a box of its own afterwards, so that a front end stuck on loading it still shows the rest.
        holder = w.Box(layout={"display": "none"})
        panes = SummaryPane(workspace), InputsPane(workspace), self._explorer, self._lower
        self.children: tuple[Any, ...] = (style, self._opener, self.status.widget, *panes, holder)
        holder.children = [bridge] if bridge else []
        source = path_or_checkpoint
        self._opener.act(self._opener.browse if source is None else partial(self._opener.load, source))
        if target is not None:
            self.act(partial(workspace.set_target, target))
        add_lower = partial(self.refresh, partial(self._add_lower_panes, bridge))
        if self._explorer.is_put_off:  # the worker is held until the graph is drawn
            workspace.worker.submit(lambda: None, lambda _: add_lower(), self.status.fail, urgent=True)
        else:
            add_lower()

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The checkpoint as it is now, with the fixes applied so far."""
        return self.workspace.checkpoint

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the background work is done and shown. False if `timeout` seconds were not enough."""
        return self.workspace.worker.wait(timeout)

    def close(self) -> None:
        """Stop the background work and let go of the checkpoint, which frees its temporary files."""
        with ONE_AT_A_TIME:
            if self.comm is not None:
                self.workspace.close()
                super().close()
                self.children = ()
                del self._explorer, self._form, self._tabs, self._lower
                gc.collect()  # the panes hold tensors, and refer to each other

    def __repr__(self) -> str:
        lines = [f"error: {printable(pane.status.error)}" for pane in (self._opener, self) if pane.status.error]
        if self.checkpoint:
            lines.append(self._static().text())
            lines.append(f"Target: {self.workspace.target or 'none, so the findings are those that hold for any'}")
        return "\n".join(lines) or "Inspector with no checkpoint open"

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        """A live front end takes the widget. A saved notebook shows the HTML, which checks and reads nothing anew."""
        bundle = {**super()._repr_mimebundle_(**kwargs), "text/plain": repr(self)}  # ipywidgets cuts it to one line
        if self.checkpoint:
            bundle["text/html"] = self._static().html()
        return bundle

    def _static(self) -> StaticSummary:
        checkpoint, checks = self.workspace.current, self.workspace.checks
        values = checks.stage == "done"  # asked first, since the worker may finish meanwhile
        findings = checks.findings if checks.has_findings else None
        summary, rows = checkpoint.summary() | verdict_lines(checks.verdicts), list(checkpoint.tensors.values())
        return StaticSummary(checkpoint.name, summary, rows, findings, str(self.workspace.target or ""), values)

    def _add_lower_panes(self, bridge: "Bridge | None") -> None:
        """These are most of the widgets, so a large graph is drawn before they are sent."""
        workspace = self.workspace
        self._form = FixFormPane(workspace)
        layers, compare = LayersPane(workspace), ComparePane(workspace)
        tabs = {
            "Findings": FindingsPane(workspace, self._review),
            "All fixes": self._form,
            "Layers": layers,
            "Compare": compare,
            "History": HistoryPane(workspace),
            "Export": ExportPane(workspace, bridge),
        }
        self._tabs = styled(w.Tab(list(tabs.values()), titles=list(tabs)), "tabs")
        self._tabs.observe(lambda tab: layers.set_in_view(tab["new"] == list(tabs).index("Layers")), "selected_index")
        self._tabs.observe(lambda tab: compare.set_in_view(tab["new"] == list(tabs).index("Compare")), "selected_index")
        self._lower.children = (CheckingPane(workspace), EditsPane(workspace), self._tabs)
        self.follow(self._show_tabs, "checkpoint")

    def _show_tabs(self) -> None:
        """With nothing open, only the box for a pasted error is of use."""
        (self._tabs.remove_class if self.checkpoint else self._tabs.add_class)("ckpt-first-tab-only")

    def _fix_selection(self) -> None:
        if self._form:
            self._tabs.selected_index = self._tabs.children.index(self._form)
            self._form.take_selection()

    def _review(self, fix: Fix) -> None:
        if self._form:
            self._tabs.selected_index = self._tabs.children.index(self._form)
            self._form.prefill(fix)


def _make_bridge(on_ready: Callable[[], object]) -> "Bridge | None":
    try:
        from .bridge import Bridge
    except ImportError:  # no anywidget
        return None
    return Bridge(on_ready)

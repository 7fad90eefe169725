"""The Inspector: puts the panes together around one workspace."""

import gc
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ipywidgets as w
from IPython.display import display

from ..checkpoint import Checkpoint, Loadable, opened_model
from ..core.target import Target
from ..core.text import printable
from ..diagnosis.error_text import error_text
from ..workspace import Workspace
from ..workspace.worker import ONE_AT_A_TIME
from .afterlife.saved_copy import SavedCopy, summary_of
from .controls import styled, stylesheet
from .frame.tabs import TabsPane
from .history.script import notebook_variables
from .introduction import IntroductionPane
from .opening.pane import OpenPane
from .pane import Pane
from .summary import SummaryPane
from .verdicts.pane import VerdictsPane

if TYPE_CHECKING:
    from .bridge import Bridge


class Inspector(Pane):
    """Look into a checkpoint, learn why it fails, fix it and export it.

    With no checkpoint it shows a file picker. `static` keeps to stock controls and a static picture, which is also what
    a front end gets that cannot load custom views. Errors are shown in the widget, and not raised.

    `error` is an exception or its text, to be explained. `like` is the checkpoint or live model to be loaded into.
    """

    def __init__(
        self,
        path_or_checkpoint: Checkpoint | Loadable | None = None,
        *,
        target: str | Target | None = None,
        error: str | BaseException | None = None,
        like: object = None,
        static: bool = False,
    ) -> None:
        workspace = Workspace()
        super().__init__(workspace, "inspector")
        bridge = None if static else _make_bridge(self._go_live)
        self._opener = OpenPane(workspace)
        self._tabs = TabsPane(workspace, bridge)
        # Custom views join a box of their own afterwards, so that a front end stuck on loading them shows the rest.
        holder, corner = w.Box(layout={"display": "none"}), w.Box()
        header = styled(w.Box([SummaryPane(workspace), self._opener, corner]), "header")
        verdicts = VerdictsPane(workspace, self._tabs)
        watch = _make_kernel_watch() if bridge else None
        self._saved = SavedCopy(workspace, self.__repr__, watch)
        parts = header, self.status.widget, verdicts, self._tabs, self._saved.notice, holder
        self.children: tuple[Any, ...] = (_stylesheet(), *parts)
        if bridge:
            holder.children, corner.children = [bridge, watch], [_make_frame()]
        if error is not None:
            self.refresh(partial(workspace.set_error, error_text(error)))
        source = path_or_checkpoint
        self._opener.act(self._opener.browse if source is None else partial(self._opener.load, source))
        if target is not None:
            self.act(partial(workspace.set_target, target))
            if workspace.target is None:  # it is mistyped, which is said until one is chosen
                workspace.observe(lambda: self.status.clear() if workspace.target else None, "findings")
        if like is not None:
            self.refresh(lambda: workspace.set_like(opened_model(like, workspace.checkpoint)))
        add_tabs = partial(self.refresh, self._tabs.add_other_tabs)
        if self._tabs.explorer.is_put_off:  # the worker is held until the graph is drawn
            workspace.worker.submit(lambda: None, lambda _: add_tabs(), self.status.fail, urgent=True)
        else:
            add_tabs()

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The checkpoint as it is now, with the fixes applied so far."""
        return self.workspace.checkpoint

    def to_python(self) -> str:
        """A script that repeats what was done here with the open checkpoint: its fixes, comparisons and exports."""
        return self.workspace.script(notebook_variables())

    def introduce(self, note: str, others: Sequence[str] = ()) -> None:
        """Say at the top how the checkpoint was found, and offer `others` in its place."""
        pane = IntroductionPane(self.workspace, note, others, self._opener.load)
        self.children = (pane, *self.children)

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the background work is done and shown. False if `timeout` seconds were not enough."""
        return self.workspace.wait(timeout)

    def close(self) -> None:
        """Stop the background work and let go of the checkpoint, which frees its temporary files."""
        with ONE_AT_A_TIME:
            if self.comm is not None:
                self.workspace.close()
                super().close()
                self.children = ()
                del self._tabs
                gc.collect()  # the panes hold tensors, and refer to each other

    def __repr__(self) -> str:
        lines = [f"error: {printable(pane.status.error)}" for pane in (self._opener, self) if pane.status.error]
        if summary := summary_of(self.workspace):
            lines.append(summary.text())
            lines.append(f"Target: {self.workspace.target or 'none, so the findings are those that hold for any'}")
        else:
            lines += (printable(str(finding)) for finding in self.workspace.findings)
        return "\n".join(lines) or "Inspector with no checkpoint open"

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        """The widget and its summary as one output, for a caller that cannot take two."""
        bundle = {**super()._repr_mimebundle_(**kwargs), "text/plain": repr(self)}  # ipywidgets cuts it to one line
        if summary := summary_of(self.workspace):
            bundle["text/html"] = summary.html()
        return bundle

    def _ipython_display_(self) -> None:
        """The summary is an output of its own, since updating the widget's would draw the widget anew."""
        with ONE_AT_A_TIME:
            if self.comm is not None:
                display({**super()._repr_mimebundle_(), "text/plain": ""}, raw=True)  # type: ignore[no-untyped-call]
            self._saved.display()

    def _go_live(self) -> None:
        self._tabs.explorer.act(self._tabs.explorer.go_live)
        self._opener.refresh(self._opener.go_live)


def _stylesheet() -> Any:
    """Each pane's rules lie beside its code."""
    folder = Path(__file__).parent
    first = folder / "inspector.css"
    shared_with_report = folder.parent / "views" / "structure" / "picture.css"
    return stylesheet(first, shared_with_report, *sorted(set(folder.rglob("*.css")) - {first}))


def _make_frame() -> Any:
    from .frame.frame import Frame

    return Frame()


def _make_kernel_watch() -> Any:
    from .afterlife.kernel_watch import KernelWatch

    return KernelWatch()


def _make_bridge(on_ready: Callable[[], object]) -> "Bridge | None":
    try:
        from .bridge import Bridge
    except ImportError:  # no anywidget
        return None
    return Bridge(on_ready)

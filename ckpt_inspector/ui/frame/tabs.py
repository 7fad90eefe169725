"""The tabs, and the way from one to another."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import ipywidgets as w

from ...core.findings import Fix
from ...models.contents import FolderContents
from ...workspace import Workspace
from ..compare.pane import ComparePane
from ..controls import set_class, styled
from ..edits import EditsPane
from ..explorer import ExplorerPane
from ..export.pane import ExportPane
from ..files.pane import FilesPane
from ..findings.pane import FindingsPane
from ..fixes.pane import FixesPane
from ..history.pane import HistoryPane
from ..layers import LayersPane
from ..metadata.pane import MetadataPane
from ..navigation import TabName
from ..pane import Pane

if TYPE_CHECKING:
    from ..bridge import Bridge


class TabsPane(Pane):
    """Starts with the Model tab alone. The others are most of the widgets, so a large graph is drawn before them."""

    def __init__(self, workspace: Workspace, bridge: "Bridge | None") -> None:
        super().__init__(workspace, "tabs")
        self._bridge = bridge
        self.explorer = ExplorerPane(workspace, may_go_live=bridge is not None)
        self.explorer.on_fix = self.fix_selection
        self._optional: dict[TabName, Pane] = {}  # made when first needed
        self._pages: dict[TabName, Pane] = {"Model": self.explorer}
        self._tabs = styled(w.Tab([self.explorer], titles=["Model"]), "pages")
        self._tabs.observe(lambda _: self._tell_pages(), "selected_index")
        self.children: tuple[Any, ...] = (self._tabs, self.status.widget)

    @property
    def is_live(self) -> bool:
        return bool(self._bridge and self._bridge.is_ready)

    def add_other_tabs(self) -> None:
        if len(self._pages) > 1:
            return
        workspace = self.workspace
        self._findings, self._fixes = FindingsPane(workspace, self), FixesPane(workspace, self)
        self._pages |= {
            "Findings": self._findings,
            "Fixes": self._fixes,
            "Layers": LayersPane(workspace, self, lambda: self.is_live),
            "Compare": ComparePane(workspace, self),
            "History": HistoryPane(workspace, self._bridge),
            "Export": ExportPane(workspace, self._bridge),
        }
        self._tabs.children = tuple(self._pages.values())
        self.children = (self._tabs, EditsPane(workspace, self), self.status.widget)
        self.follow(self._show_first_tab, "opened")
        self.follow(self._offer_tabs, "opened")
        self.follow(self._show_titles, "findings")

    def show(self, tab: TabName) -> None:
        self.add_other_tabs()
        self._tabs.selected_index = list(self._pages).index(tab)

    def review(self, fix: Fix) -> None:
        self.show("Fixes")
        self._fixes.prefill(fix)

    def fix_selection(self) -> None:
        self.show("Fixes")
        self._fixes.take_selection()

    def ask_for_error(self) -> None:
        self.show("Findings")
        self._findings.focus_error()

    def choose_target(self) -> None:
        self.show("Findings")
        self._findings.focus_target()

    def _offer_tabs(self) -> None:
        """Only some checkpoints have these. They follow the tabs that can be in view by now, so none of those moves."""
        contents = self.workspace.state.contents if self.workspace.checkpoint else None
        makers: dict[TabName, Callable[[], Pane]] = {}
        if contents and contents.plain_values:
            makers["Metadata"] = lambda: MetadataPane(self.workspace, self)
        if isinstance(contents, FolderContents):
            makers["Files"] = lambda: FilesPane(self.workspace)
        if makers.keys() == self._pages.keys() & self._optional.keys():
            return
        self._optional |= {name: make() for name, make in makers.items() if name not in self._optional}
        pages = [(name, page) for name, page in self._pages.items() if name not in self._optional]
        place = [name for name, _ in pages].index("Layers")
        self._pages = dict([*pages[:place], *((name, self._optional[name]) for name in makers), *pages[place:]])
        self._tabs.children = tuple(self._pages.values())

    def close(self) -> None:
        for page in self._optional.values():
            page.close()
        super().close()

    def _show_titles(self) -> None:
        count = sum(cause.matters for cause in self.workspace.checks.causes)
        self._tabs.titles = [f"{name} {count:,}" if name == "Findings" and count else name for name in self._pages]

    def _show_first_tab(self) -> None:
        """With nothing open, only the box for a pasted error is of use."""
        is_empty = self.workspace.checkpoint is None
        set_class(self, "one-tab", is_empty)
        self.show("Findings" if is_empty else "Model")

    def _tell_pages(self) -> None:
        for index, page in enumerate(self._pages.values()):
            page.set_in_view(index == self._tabs.selected_index)

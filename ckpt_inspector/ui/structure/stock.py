"""The structure without custom views: the same picture, with a list to choose its blocks from."""

from collections.abc import Callable

import ipywidgets as w

from ...core.text import printable
from ...views.structure import wording
from ...views.structure.marks import Marks
from ...views.structure.outline import Outline
from ...views.structure.picture import picture_html
from ..controls import named, row, styled


class StockStructure(w.VBox):  # type: ignore[misc]
    """Calls `on_action` as `Lines` does, also while it is being shown, which its pane ignores."""

    def __init__(self, on_action: Callable[[str, str], object]) -> None:
        self._blocks = styled(named(w.Dropdown(), "The block whose tensors the table shows"), "grow")
        self._blocks.observe(lambda _: on_action("select", self._blocks.value), "value")
        self._toggle, self._unfold = w.Button(), w.Button()
        self._toggle.on_click(lambda _: on_action("toggle", self._blocks.value))
        self._unfold.on_click(lambda _: on_action("enter", self._blocks.value))
        self._picture = styled(w.HTML(), "still-blocks")
        super().__init__([row(self._blocks, self._toggle, self._unfold), self._picture])
        styled(self, "column", "stock-structure")

    def show(self, outline: Outline, marks: Marks) -> None:
        indent = "\N{NO-BREAK SPACE}" * 2
        self._blocks.options = [(indent * depth + printable(wording.title(b)), b.key) for b, depth in outline.walk()]
        block = outline.find(marks.chosen or "") or outline.root
        self._blocks.value = block.key
        is_open = outline.is_open(block)
        self._toggle.description = "Collapse" if is_open else "Expand"
        self._toggle.disabled = block is outline.root or not block.branch.children
        self._unfold.description = "Fold" if is_open and block.members and not outline.is_folded(block) else "Unfold"
        self._unfold.disabled = not block.merged_parts
        self._picture.value = picture_html(outline, marks)

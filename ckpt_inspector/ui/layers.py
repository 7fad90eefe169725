"""Parameters and multiply-adds by layer, a page at a time."""

from functools import partial

import ipywidgets as w

from ..core.text import counted
from ..views import markup
from ..views.layers import LayerCounts, count_layers, table_html, totals_note
from ..workspace import Workspace
from .controls import checkbox, prose, row, set_html, set_visible, styled
from .pane import Pane

PAGE_ROWS = 100
_ORDERS = [
    ("In graph order", ""),
    ("Most parameters first", "parameters"),
    ("Most multiply-adds first", "multiply_adds"),
]


class LayersPane(Pane):
    """Counts nothing until it is in view."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "layers")
        self._is_in_view = False
        self._layers: LayerCounts | None = None
        self._page = 0
        self._order = self.on_change(w.Dropdown(options=_ORDERS), partial(self._draw, 0))
        self._every = checkbox("All operators", tooltip="Also those with no parameters and no multiply-adds")
        self.on_change(self._every, partial(self._draw, 0))
        self._range = styled(prose(), "grow", "one-line")
        self._previous = self.button("Previous", lambda: self._draw(self._page - 1))
        self._next = self.button("Next", lambda: self._draw(self._page + 1))
        self._bar = row(self._order, self._every, self._range, self._previous, self._next)
        self._table, self._note = prose(), prose()
        self.children = (self._bar, self.status.widget, self._table, self._note)
        self.follow(self._forget, "shapes")

    def set_in_view(self, is_in_view: bool) -> None:
        self._is_in_view = is_in_view
        self.refresh(self._count)

    def _forget(self) -> None:
        self._layers = None
        self._count()

    def _count(self) -> None:
        checkpoint = self.workspace.checkpoint
        if not self._is_in_view or checkpoint is None or self._layers is not None:
            return
        set_visible(self._bar, checkpoint.graph)
        set_visible(self._table, checkpoint.graph)
        if checkpoint.graph is None:
            set_html(self._note, markup.muted("There is no graph, so there are no layers to count."))
        else:
            self._layers = count_layers(checkpoint.graph, checkpoint.tensors, self.workspace.inference)
            self._draw(self._page)

    def _draw(self, page: int) -> None:
        if (layers := self._layers) is None:
            return
        has_shapes = self.workspace.inference is not None
        rows = [
            r for r in layers.rows if self._every.value or r.parameters != 0 or (has_shapes and r.multiply_adds != 0)
        ]
        if column := self._order.value:
            rows.sort(key=lambda layer: getattr(layer, column) or 0, reverse=True)
        self._page = max(0, min(page, (len(rows) - 1) // PAGE_ROWS))
        start = self._page * PAGE_ROWS
        stop = min(start + PAGE_ROWS, len(rows))
        is_paged = len(rows) > PAGE_ROWS
        count = counted(len(rows), "layer")
        self._range.value = markup.muted(f"{start + 1:,} to {stop:,} of {count}" if is_paged else count)
        for button, is_at_end in ((self._previous, start == 0), (self._next, stop == len(rows))):
            button.disabled = is_at_end
            set_visible(button, is_paged)
        self._table.value = table_html(rows[start:stop], layers, has_shapes)
        note = totals_note(layers, has_shapes)
        set_html(self._note, note and markup.muted(note))

"""Parameters and multiply-adds by layer, a page at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as w

from ..core.text import counted, printable
from ..views import markup
from ..views.layer_table import table_html, totals_note
from ..views.layers import Layer, LayerCounts, layers_of
from ..workspace import Workspace
from ..workspace.background_checks import QUICK_NODES, QUICK_TENSORS
from .controls import checkbox, named, prose, row, set_children, set_html, set_visible, styled
from .navigation import Navigation
from .pane import Pane

PAGE_ROWS = 100
_ORDERS = [
    ("In the model's order", ""),
    ("Most parameters first", "parameters"),
    ("Most multiply-adds first", "multiply_adds"),
]


class LayersPane(Pane):
    """Counts nothing, and has no controls, until it is in view. `is_live` says whether custom views load."""

    def __init__(self, workspace: Workspace, navigation: Navigation, is_live: Callable[[], bool]) -> None:
        super().__init__(workspace, "layers")
        self._navigation, self._is_live = navigation, is_live
        self._is_in_view = False
        self._layers: LayerCounts | None = None
        self._rows: list[Layer] = []  # of the page
        self._page = self._serial = 0
        self._table: Any = None
        self.follow(self._start_afresh, "opened")
        self.follow(self._forget, "shapes")

    def set_in_view(self, is_in_view: bool) -> None:
        self._is_in_view = is_in_view
        self.refresh(self._count)

    def _make_controls(self) -> None:
        self._order = self.on_change(named(w.Dropdown(options=_ORDERS), "Order of the layers"), partial(self._draw, 0))
        self._every = checkbox("All operators")
        self.on_change(self._every, partial(self._draw, 0))
        self._range = styled(prose(), "grow", "one-line")
        self._previous = self.button("Previous", lambda: self._draw(self._page - 1))
        self._next = self.button("Next", lambda: self._draw(self._page + 1))
        self._note = prose()
        self._picker: Any = None
        if self._is_live():
            from .lines import Lines

            self._table = Lines(self._on_action)
        else:
            self._table = styled(prose(), "still-ledger")
            self._picker = self.on_change(named(w.Dropdown(), "Show a layer in the Model tab"), self._pick)
        controls = (self._order, self._every, self._picker, self._range, self._previous, self._next)
        self._bar = row(*filter(None, controls))
        set_children(self, [self._bar, self.status.widget, self._table, self._note])

    def _start_afresh(self) -> None:
        self._page, self._table = 0, None
        set_children(self, [self.status.widget])

    def _forget(self) -> None:
        self._layers, self._rows = None, []
        self.status.stop()
        if self._table:
            for part in (self._bar, self._table, self._note):
                set_visible(part, False)
        self._count()

    def _count(self) -> None:
        checkpoint = self.workspace.checkpoint
        if not self._is_in_view or checkpoint is None or self._layers is not None or self.status.is_busy:
            return
        count = partial(layers_of, self.workspace.state, self.workspace.inference)
        if len(checkpoint.tensors) > QUICK_TENSORS or (checkpoint.graph and len(checkpoint.graph.nodes) > QUICK_NODES):
            self.status.run(
                self.workspace.errands, "Counting", count, lambda layers: self.refresh(partial(self._show, layers))
            )
        else:
            self._show(count())

    def _show(self, layers: LayerCounts) -> None:
        self._layers = layers
        if self._table is None:
            self._make_controls()
        orders = tuple(_ORDERS if layers.has_shapes else _ORDERS[:2])
        if tuple(self._order.options) != orders:
            self._order.options, self._order.value = orders, ""
        set_visible(self._every, layers.has_graph)
        set_visible(self._bar, layers.rows)
        set_visible(self._table, layers.rows)
        note = totals_note(layers)
        set_html(self._note, note and markup.muted(note))
        self._draw(self._page)

    def _draw(self, page: int) -> None:
        if (layers := self._layers) is None:
            return
        rows = layers.listed(self._order.value, self._every.value)
        self._page = max(0, min(page, (len(rows) - 1) // PAGE_ROWS))
        start = self._page * PAGE_ROWS
        stop = min(start + PAGE_ROWS, len(rows))
        is_paged = len(rows) > PAGE_ROWS
        count = counted(len(rows), "layer")
        self._range.value = markup.muted(f"{start + 1:,} to {stop:,} of {count}" if is_paged else count)
        for button, is_at_end in ((self._previous, start == 0), (self._next, stop == len(rows))):
            button.disabled = is_at_end
            set_visible(button, is_paged)
        self._rows = rows[start:stop]
        self._serial += 1
        if self._picker:
            self._table.value = table_html(self._rows, layers)
            self.refresh(self._offer_rows)
        else:
            self._table.show(table_html(self._rows, layers, is_live=True), self._serial)

    def _offer_rows(self) -> None:
        names = [(printable(layer.name), number) for number, layer in enumerate(self._rows)]
        self._picker.options, self._picker.value = [("Show in the model…", -1), *names], -1

    def _on_action(self, action: str, line: str) -> None:
        if action != "escape":
            self.act(partial(self._go_to, int(line)))

    def _pick(self) -> None:
        number = self._picker.value
        self.refresh(self._offer_rows)
        self._go_to(number)

    def _go_to(self, number: int) -> None:
        if not 0 <= number < len(self._rows):
            return
        layer = self._rows[number]
        self._navigation.show("Model")  # first, since a view that is hidden cannot scroll to the selection
        self.workspace.narrow_table(None)
        if layer.node is None:
            self.workspace.select_tensors(layer.tensors)
        else:
            self.workspace.select_node(layer.node)

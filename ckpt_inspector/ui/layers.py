"""Parameters and multiply-adds by layer, a page at a time."""

from collections.abc import Sequence
from functools import partial

import ipywidgets as w

from ..core.text import counted
from ..views import markup
from ..views.dimensions import shapes_text
from ..views.layers import Layer, LayerCounts, Total, count_layers
from ..workspace import Workspace
from .controls import checkbox, prose, row, set_visible, styled
from .pane import Pane

PAGE_ROWS = 100
_ORDERS = [
    ("In graph order", ""),
    ("Most parameters first", "parameters"),
    ("Most multiply-adds first", "multiply_adds"),
]
_UNKNOWN = markup.muted("unknown")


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
            self._note.value = markup.muted("There is no graph, so there are no layers to count.")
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
        self._range.value = markup.muted(f"{start + 1:,} to {stop:,} of " * is_paged + counted(len(rows), "layer"))
        for button, is_at_end in ((self._previous, start == 0), (self._next, stop == len(rows))):
            button.disabled = is_at_end
            set_visible(button, is_paged)
        self._table.value = _table_html(rows[start:stop], layers, has_shapes)
        self._note.value = markup.muted(_note(layers, has_shapes))
        set_visible(self._note, _note(layers, has_shapes))


def _table_html(rows: Sequence[Layer], layers: LayerCounts, has_shapes: bool) -> str:
    def line(tag: str, name: str, op: str, output: str, parameters: Sequence[str], work: Sequence[str]) -> str:
        words, figures = ((name, op, output), (*parameters, *work)) if has_shapes else ((name, op), parameters)
        cells = [f"<{tag}>{word}</{tag}>" for word in words]
        cells += [f'<{tag} class="ckpt-figure">{figure}</{tag}>' for figure in figures]
        return f"<tr>{''.join(cells)}</tr>"

    head = line("th", "layer", "operator", "output", ("parameters", "share"), ("multiply-adds", "share"))
    body = "".join(
        line(
            "td",
            markup.text(layer.name) + f" {markup.badge('shared', 'info')}" * layer.is_shared,
            markup.text(layer.op),
            shapes_text(layer.outputs),
            _count_cells(layer.parameters, layers.parameters),
            _count_cells(layer.multiply_adds, layers.multiply_adds),
        )
        for layer in rows
    )
    foot = line("th", "total", "", "", _total_cells(layers.parameters), _total_cells(layers.multiply_adds))
    table = f"<table><thead>{head}</thead><tbody>{body}</tbody><tfoot>{foot}</tfoot></table>"
    return f'<div class="ckpt-ledger" tabindex="0">{table}</div>'


def _count_cells(count: int | None, total: Total) -> tuple[str, str]:
    if not count:
        return _UNKNOWN if count is None else markup.muted("0"), ""
    share = f"{count / total.known:.1%}"
    return f"{count:,}", f'<div class="ckpt-share" style="background-size:{share} 3px">{share}</div>'


def _total_cells(total: Total) -> tuple[str, str]:
    if not total.missing:
        return f"{total.known:,}", ""
    return (f"at least {total.known:,}", markup.badge("partial", "warning")) if total.known else (_UNKNOWN, "")


def _note(layers: LayerCounts, has_shapes: bool) -> str:
    notes = []
    if missing := layers.parameters.missing:
        notes.append(f"The total leaves out {counted(missing, 'parameter tensor')} of unknown size.")
    if not has_shapes:
        notes.append("Shapes are not inferred for this format, so multiply-adds are not counted.")
    elif missing := layers.multiply_adds.missing:
        notes.append(
            f"The multiply-adds of {counted(missing, 'layer')} are unknown: they need a whole input shape that"
        )
        notes.append("fits, and a shape rule for each operator on the way.")
    if any(layer.is_shared for layer in layers.rows):
        notes.append("A shared parameter counts once in the total.")
    return " ".join(notes)

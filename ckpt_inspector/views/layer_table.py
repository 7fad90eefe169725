"""The counts of the layers as a table, and what is to be said under it."""

from collections.abc import Sequence

from ..core.tensor import known_shape
from ..core.text import counted
from . import markup
from .dimensions import shapes_text
from .layers import Layer, LayerCounts, Total

_UNKNOWN = markup.muted("unknown")


def table_html(rows: Sequence[Layer], layers: LayerCounts, is_live: bool = False) -> str:
    """The rows of a live table can be chosen, as `ui/lines.js` reads it."""

    def cells(tag: str, name: str, op: str, shape: str, parameters: Sequence[str], work: Sequence[str]) -> str:
        words = [f"<{tag}><div>{word}</div></{tag}>" for word in ((name, op) if layers.has_graph else (name,))]
        shapes = [f"<{tag}>{shape}</{tag}>"] if layers.has_shapes or not layers.has_graph else []
        figures = (*parameters, *work) if layers.has_shapes else parameters
        return "".join([*words, *shapes, *(f'<{tag} class="ckpt-figure">{figure}</{tag}>' for figure in figures)])

    def line(number: int, layer: Layer) -> str:
        inside = cells(
            "td",
            markup.breakable(layer.name) + (f" {markup.badge('shared', 'info')}" if layer.is_shared else ""),
            markup.breakable(layer.op),
            shapes_text(layer.shapes),
            _count_cells(layer.parameters, layers.parameters),
            _count_cells(layer.multiply_adds, layers.multiply_adds),
        )
        return (
            f'<tr data-line="{number}" title="Show in the Model tab">{inside}</tr>' if is_live else f"<tr>{inside}</tr>"
        )

    shape = "output" if layers.has_graph else "largest tensor"
    head = cells("th", "layer", "operator", shape, ("parameters", "share"), ("multiply-adds", "share"))
    body = "".join(line(number, layer) for number, layer in enumerate(rows))
    foot = cells("th", "total", "", "", _total_cells(layers.parameters), _total_cells(layers.multiply_adds))
    role, stop = (' role="grid"', "") if is_live else ("", ' tabindex="0"')
    return (
        f'<div class="ckpt-ledger tex2jax_ignore mathjax_ignore"{stop}><table{role} aria-label="Layers">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody><tfoot><tr>{foot}</tr></tfoot></table></div>"
    )


def _count_cells(count: int | None, total: Total) -> tuple[str, str]:
    if not count:
        return _UNKNOWN if count is None else markup.muted("0"), ""
    share = f"{count / max(count, total.known):.1%}"
    return f"{count:,}", f'<div class="ckpt-share" style="background-size:{share} 3px">{share}</div>'


def _total_cells(total: Total) -> tuple[str, str]:
    if not total.missing:
        return f"{total.known:,}", ""
    return (f"at least {total.known:,}", markup.badge("partial", "warning")) if total.known else (_UNKNOWN, "")


def totals_note(layers: LayerCounts) -> str:
    if not layers.rows:
        return "There are no operators and no weights, so there are no layers to count."
    notes = []
    if layers.guessed_parameters is not None:
        notes.append("The weights are not here, and this graph does not tell them from its inputs.")
        if layers.guessed_parameters:
            notes.append(f"What looks like weights has {layers.guessed_parameters:,} values.")
    elif missing := layers.parameters.missing:
        notes.append(f"The total leaves out {counted(missing, 'parameter tensor')} of unknown size.")
    if not layers.has_graph:
        notes.append(
            "There is no graph, so the layers are read from the tensors' names, without optimizer state. "
            "Operators and multiply-adds are unknown."
        )
    elif not layers.has_shapes:
        notes.append("Shapes are not inferred for this graph, so multiply-adds are not counted.")
    elif missing := layers.multiply_adds.missing:
        shapes = (shape for layer in layers.rows for shape in layer.shapes)
        cause = "they need a whole Input shape (on the Model tab), and a shape rule for each operator on the way"
        if all(known_shape(shape) is not None for shape in shapes):
            cause = "there is no rule to count them by"
        notes.append(f"The multiply-adds of {counted(missing, 'layer')} are unknown: {cause}.")
    if any(layer.is_shared for layer in layers.rows):
        notes.append("A shared parameter counts once in the total.")
    return " ".join(notes)

"""The view of a tensor's values as they are: a window, as large as the room, on the axes that have extent."""

import numpy as np

from . import wording
from .matrix import as_reals
from .plot_request import PlotRequest, Plotted
from .window import window

_CELL_WIDTH_PX, _CELL_HEIGHT_PX = 95, 19


def raw_values(request: PlotRequest) -> Plotted:
    if request.stats is None and not request.whole:
        return Plotted(0, 0, notes=["Strings can only be read all at once."])
    spans, corner = _spans(request), request.position[: len(request.shape)]
    values = window(request.tensor, corner, [spans.get(axis, 1) for axis in range(len(corner))])
    marked = np.zeros(values.shape, bool)
    if request.found is not None:
        offsets = [place - start for place, start in zip(request.found, corner, strict=True)]
        if all(0 <= offset < size for offset, size in zip(offsets, values.shape, strict=True)):
            marked[tuple(offsets)] = True
    reals = as_reals(values) if request.stats else np.zeros(0)
    values = values.reshape([values.shape[axis] for axis in spans])
    table = wording.value_table(values, [corner[axis] for axis in spans], _grid(request)[1], marked.ravel().tolist())
    return Plotted(int(np.isnan(reals).sum()), int(np.isinf(reals).sum()), table=table)


def window_axes(request: PlotRequest) -> dict[int, str]:
    shown, rank = list(_spans(request)), len(request.shape)
    labels = {axis: f"axis {axis}" for axis in range(rank)}
    for axis, label in zip(shown, ["row", "column"] if len(shown) == 2 else ["from"], strict=False):
        labels[axis] = label if shown[0] == rank - len(shown) else f"{label} (axis {axis})"
    return labels


def window_around(request: PlotRequest, index: tuple[int, ...]) -> dict[int, int]:
    """The corner of the window that has `index` in its middle, or as near to that as the tensor's edges allow."""
    corner, spans, (rows, columns) = dict(enumerate(index)), _spans(request), _grid(request)
    for axis, span in spans.items():
        before = span // 2 if len(spans) == 2 else rows // 2 * columns + columns // 2
        corner[axis] = max(0, min(index[axis] - before, request.shape[axis] - span))
    return corner


def _grid(request: PlotRequest) -> tuple[int, int]:
    """The rows and columns that fit, less the headings and the fields that move the window."""
    width, height = request.size
    return max(5, height // _CELL_HEIGHT_PX - 3), max(3, width // _CELL_WIDTH_PX)


def _spans(request: PlotRequest) -> dict[int, int]:
    """The last two axes with more than one element, and how much of each is shown. A single one is wrapped."""
    axes, (rows, columns) = [axis for axis, size in enumerate(request.shape) if size > 1][-2:], _grid(request)
    return dict(zip(axes, (rows, columns) if len(axes) == 2 else (rows * columns,), strict=False))

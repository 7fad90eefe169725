"""The ways to look at a tensor: where each makes sense, what it reads, and what it has to say about that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import prod

import numpy as np

from ...analysis.stats import has_stats, value_stats
from ...analysis.values import Values
from ...core import progress
from ...core.tensor import Encoded, Tensor
from ...core.text import counted
from .grid import Grid, channel_norms, grid
from .histogram import histogram
from .matrix import Matrix, flat_index
from .palette import ACCENT
from .plot_request import PlotRequest, Plotted
from .raw_values import raw_values, window_around, window_axes
from .spectrum import spectrum
from .window import filters, kernel_of

HEAT_CELLS = 128, 256
PATTERN_CELLS = 100, 200
MOST_BARS = 2048
MOST_FILTERS = 128
LARGEST_KERNEL = 32
_BY = " \N{MULTIPLICATION SIGN} "


@dataclass(frozen=True)
class PlotKind:
    """`axes` are the places of `position` that move it, with their labels. `around` sets them to show an element."""

    suits: Callable[[PlotRequest], bool]
    draw: Callable[[PlotRequest], Plotted]
    axes: Callable[[PlotRequest], Mapping[int, str]] = lambda _: {}
    around: Callable[[PlotRequest, tuple[int, ...]], Mapping[int, int]] = lambda _, index: dict(enumerate(index))
    has_log: bool = False
    has_slices: bool = False

    def plotted(self, request: PlotRequest) -> Plotted:
        """Reads values, which can take long. Painting the images reads none."""
        with progress.task(f"Plotting {request.tensor.name}", request.tensor.nbytes or 0):
            plotted = self.draw(request)
        notes, stats = list(plotted.notes), request.stats
        if request.found is not None and self.axes(request):
            notes.insert(0, f"Found at {list(request.found)}.")
        if plotted.images and (request.tensor.dtype or "").startswith("complex"):
            notes.append("Complex values are shown by magnitude.")
        if stats and not stats.finite:
            notes.append("No value is finite.")
        return replace(plotted, notes=notes)

    def centred(self, request: PlotRequest) -> tuple[int, ...]:
        """The position at which what was found is in sight."""
        moved = {} if request.found is None else self.around(request, request.found)
        return tuple(moved.get(place, index) for place, index in enumerate(request.position))


def why_not_shown(tensor: Tensor) -> str:
    if not tensor.stored:
        return "Its values are not in the checkpoint."
    if not tensor.size:
        return "It has no elements."
    return (
        "" if PLOT_KINDS["Values"].suits(PlotRequest.of(tensor)) else f"Values of type {tensor.dtype} cannot be shown."
    )


# Each kind imports its plot late, since matplotlib is slow to import.
def _histogram(request: PlotRequest) -> Plotted:
    from .plots import histogram_png

    values = Values.of(request.tensor) if request.whole else Values.of(request.tensor).sample()
    measured = request.stats if request.whole and request.stats else value_stats(values)
    stats, bars = request.stats or measured, histogram(values, measured)
    beside = _pattern(request) if request.tensor.stype != "default" else Plotted(0, 0)
    title = ("Stored values" if beside.images else "Values") + ("" if request.whole else " (sample)")
    image = partial(histogram_png, {ACCENT: (bars, stats)}, title, request.log)
    notes = [] if request.whole else [f"The bars are of {values.stored:,} values, in evenly spaced runs."]
    return Plotted(stats.nan, stats.inf, [image, *beside.images], [*notes, *beside.notes])


def _heat_map(request: PlotRequest) -> Plotted:
    from .maps import heat_png

    if request.sliced and len(request.shape) > 2:
        index = request.position[: len(request.shape) - 2]
        matrix, title, notes = Matrix.slice(request.tensor, index), f"Slice [{', '.join(map(str, index))}, :, :]", []
    else:
        matrix, title = _as_matrix(request), "Values"
        notes = _unfolding(request, matrix)
    matrix = request.part_of(matrix)
    cells = grid(matrix, *HEAT_CELLS)
    notes += _sampling(matrix)
    if cells.is_binned:
        notes.append("Each cell shows its value of the largest magnitude.")
    image = partial(heat_png, cells, _titled(title, matrix, cells))
    return Plotted(int(cells.nan.sum()), int(cells.inf.sum()), [image], notes)


def _pattern(request: PlotRequest) -> Plotted:
    from .maps import pattern_png

    matrix = request.part_of(_as_matrix(request))
    cells = grid(matrix, *PATTERN_CELLS)
    image = partial(pattern_png, cells, _titled("Nonzeros", matrix, cells))
    return Plotted(int(cells.nan.sum()), int(cells.inf.sum()), [image], _unfolding(request, matrix) + _sampling(matrix))


def _filters(request: PlotRequest) -> Plotted:
    from .maps import filters_png

    layout, (first, input) = request.layout, request.position[-2:]
    tiles = filters(request.tensor, layout, first, input, MOST_FILTERS)
    title = f"Output channels {first:,} to {first + len(tiles) - 1:,} of {layout.channels(request.shape):,}"
    if request.extents[-1] > 1:
        title += f", at input channel {input:,}" + (" of each group" if layout.groups > 1 else "")
    image = partial(filters_png, tiles, first, title)
    return Plotted(int(np.isnan(tiles).sum()), int(np.isinf(tiles).sum()), [image], _doubt(request))


def _norms(request: PlotRequest) -> Plotted:
    from .plots import norms_png

    matrix = request.part_of(Matrix.unfolded(request.tensor, request.layout))
    found = channel_norms(matrix, MOST_BARS)
    notes = _sampling(matrix)
    if found.group > 1:
        notes.append(f"Each bar is the root mean square over {found.group:,} channels.")
    elif not notes and (dead := int(np.count_nonzero(found.norms + found.nan + found.inf == 0))):
        notes.append(f"{counted(dead, 'channel is', 'channels are')} all zero.")
    nan, inf = int(found.nan.sum()), int(found.inf.sum())
    if nan or inf:
        notes.append("Norms are over the finite values.")
    kind = "output channel" if request.layout.is_known else "channel"
    title = _titled(f"L2 norm of each {kind} along {request.layout.axes_text}", matrix)
    return Plotted(nan, inf, [partial(norms_png, found, title, request.log)], notes + _doubt(request))


def _singular_values(request: PlotRequest) -> Plotted:
    from .plots import spectrum_png

    matrix = Matrix.unfolded(request.tensor, request.layout)
    found, notes = spectrum(matrix), _unfolding(request, matrix)
    if found.is_cut:
        block = _BY.join(f"{size:,}" for size in found.shape)
        notes.append(f"These are of the first {block} block, so each is a lower bound of the whole matrix's.")
    if matrix.is_sparse:
        notes.append("Empty rows and columns, which add only zeros, are left out.")
    if found.nan or found.inf:
        notes.append("NaN and infinity count as 0 here.")
    title = "Singular values (of a block)" if found.is_cut else "Singular values"
    image = partial(spectrum_png, found, title, request.log)
    return Plotted(found.nan, found.inf, [image], notes)


def _titled(title: str, matrix: Matrix, cells: Grid | None = None) -> str:
    binning = ", binned " + _BY.join(f"{size:,}" for size in cells.cell) if cells and cells.is_binned else ""
    return title + (" (sample)" if _sampling(matrix) else "") + binning


def _sampling(matrix: Matrix) -> list[str]:
    if matrix.entries:
        return [f"The sample is the first {matrix.entries:,} stored values."]
    parts = [f"one row in {matrix.row_step:,}"] if matrix.row_step > 1 else []
    parts += [f"the first {matrix.columns:,} columns"] if matrix.columns else []
    return [f"The sample is {', and '.join(parts)}."] if parts else []


def _unfolding(request: PlotRequest, matrix: Matrix) -> list[str]:
    lines = "Columns" if matrix.channel_axis else "Rows"
    return [f"{lines} are {request.layout.axes_text}; the other axes count as one."] if len(request.shape) > 2 else []


def _as_matrix(request: PlotRequest) -> Matrix:
    """A matrix is shown as it is stored, whichever axis has its outputs."""
    return Matrix.unfolded(request.tensor, request.layout if len(request.shape) > 2 else None)


def _doubt(request: PlotRequest) -> list[str]:
    return [] if request.layout.is_known else [f"The output channels are assumed to be {request.layout.axes_text}."]


def _is_matrix(request: PlotRequest) -> bool:
    return has_stats(request.tensor) and len(request.shape) >= 2 and prod(request.shape) > 1


def _has_channels(request: PlotRequest) -> bool:
    return _is_matrix(request) and 1 < request.layout.channels(request.shape) < prod(request.shape)


def _has_filters(request: PlotRequest) -> bool:
    kernel = kernel_of(request.shape, request.layout)
    return _is_matrix(request) and len(kernel) == 2 and 1 < max(kernel) <= LARGEST_KERNEL


def _filter_axes(request: PlotRequest) -> dict[int, str]:
    return dict(enumerate(("first output", "input"), len(request.shape)))


def _filters_around(request: PlotRequest, index: tuple[int, ...]) -> dict[int, int]:
    (*_, channels, inputs), layout, rank = request.extents, request.layout, len(index)
    channel = int(layout.channel_at(request.shape, np.array([flat_index(index, request.shape)]))[0])
    first = max(0, min(channel - MOST_FILTERS // 2, channels - MOST_FILTERS))
    return {rank: first, rank + 1: 0 if layout.inputs is None else index[layout.inputs] % inputs}


def _slice_axes(request: PlotRequest) -> dict[int, str]:
    return {axis: f"axis {axis}" for axis in range(len(request.shape) - 2) if request.sliced}


PLOT_KINDS = {
    "Histogram": PlotKind(lambda request: has_stats(request.tensor), _histogram, has_log=True),
    "Heat map": PlotKind(_is_matrix, _heat_map, _slice_axes, has_slices=True),
    "Filters": PlotKind(_has_filters, _filters, _filter_axes, _filters_around),
    "Norms": PlotKind(_has_channels, _norms, has_log=True),
    "Singular values": PlotKind(_has_channels, _singular_values, has_log=True),
    "Sparsity": PlotKind(_is_matrix, _pattern),
    "Values": PlotKind(
        lambda request: has_stats(request.tensor) or isinstance(request.tensor.data, Encoded),
        raw_values,
        window_axes,
        window_around,
    ),
}

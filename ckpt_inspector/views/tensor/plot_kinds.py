"""The ways to look at a tensor: where each makes sense, what it reads, and what it has to say about that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from ...analysis.stats import Stats, has_stats, value_stats
from ...analysis.values import Values
from ...core.tensor import Encoded, Shape, Tensor
from ...core.text import counted
from . import wording
from .grid import Grid, channel_norms, grid
from .histogram import histogram
from .matrix import SAMPLE_ELEMENTS, Matrix, as_reals
from .palette import ACCENT, WIDTH_PX
from .spectrum import spectrum
from .window import filters, window

HEAT_CELLS = 128, 256
PATTERN_CELLS = 100, 200
MOST_BARS = 2048
MOST_FILTERS = 128
LARGEST_KERNEL = 32
WINDOW = 10, 6
STRINGS_UP_TO_BYTES = 4 << 20
_BY = " \N{MULTIPLICATION SIGN} "


@dataclass(frozen=True)
class PlotRequest:
    """`stats` are None for strings. `position` has an index for each axis."""

    tensor: Tensor
    output_axis: int = 0
    stats: Stats | None = None
    whole: bool = True
    log: bool = False
    sliced: bool = False
    position: tuple[int, ...] = ()

    @property
    def shape(self) -> Shape:
        return self.tensor.parts()[1]

    def part_of(self, matrix: Matrix) -> Matrix:
        return matrix if self.whole else matrix.sample()


@dataclass(frozen=True)
class Plotted:
    """PNG images or a table, with how many NaN and infinities they take in."""

    nan: int
    inf: int
    images: Sequence[bytes] = ()
    notes: Sequence[str] = ()
    table: str = ""


@dataclass(frozen=True)
class PlotKind:
    suits: Callable[[PlotRequest], bool]
    draw: Callable[[PlotRequest], Plotted]
    axes: Callable[[PlotRequest], Mapping[int, str]] = lambda _: {}  # along which it can be moved, with their labels
    has_log: bool = False
    has_slices: bool = False


def is_small(tensor: Tensor) -> bool:
    """Whether it is read whole without being asked."""
    if has_stats(tensor):
        return Values.of(tensor).stored <= SAMPLE_ELEMENTS
    return (tensor.nbytes or 0) <= STRINGS_UP_TO_BYTES


def why_not_shown(tensor: Tensor) -> str:
    if not tensor.stored:
        return "Its values are not in the checkpoint."
    if not tensor.size:
        return "It has no elements."
    return "" if PLOT_KINDS["Values"].suits(PlotRequest(tensor)) else f"Values of type {tensor.dtype} cannot be shown."


# Each kind imports its plot late, since matplotlib is slow to import.
def _histogram(request: PlotRequest) -> Plotted:
    from .plots import histogram_png

    values = Values.of(request.tensor) if request.whole else Values.of(request.tensor).sample()
    measured = request.stats if request.whole and request.stats else value_stats(values)
    stats, bars = request.stats or measured, histogram(values, measured)
    beside = _pattern(request, WIDTH_PX // 2) if request.tensor.stype != "default" else Plotted(0, 0)
    title = ("Stored values" if beside.images else "Values") + ("" if request.whole else " (sample)")
    image = histogram_png({ACCENT: (bars, stats)}, title, request.log, WIDTH_PX // (1 + len(beside.images)))
    notes = [] if request.whole else [f"The bars are of {values.stored:,} values, in evenly spaced runs."]
    return Plotted(stats.nan, stats.inf, [image, *beside.images], [*notes, *beside.notes])


def _heat_map(request: PlotRequest) -> Plotted:
    from .maps import heat_png

    if request.sliced and len(request.shape) > 2:
        index = request.position[:-2]
        matrix, title, notes = Matrix.slice(request.tensor, index), f"Slice [{', '.join(map(str, index))}, :, :]", []
    else:
        matrix, title, notes = Matrix.unfolded(request.tensor, request.output_axis), "Values", _unfolding(request)
    matrix = request.part_of(matrix)
    cells = grid(matrix, *HEAT_CELLS)
    notes += _sampling(matrix)
    if cells.is_binned:
        notes.append("Each cell shows its value of the largest magnitude.")
    return Plotted(int(cells.nan.sum()), int(cells.inf.sum()), [heat_png(cells, _titled(title, matrix, cells))], notes)


def _pattern(request: PlotRequest, width_px: int = WIDTH_PX) -> Plotted:
    from .maps import pattern_png

    matrix = request.part_of(Matrix.unfolded(request.tensor, request.output_axis))
    cells = grid(matrix, *PATTERN_CELLS)
    image = pattern_png(cells, _titled("Nonzeros", matrix, cells), width_px)
    return Plotted(int(cells.nan.sum()), int(cells.inf.sum()), [image], _unfolding(request) + _sampling(matrix))


def _filters(request: PlotRequest) -> Plotted:
    from .maps import filters_png

    first, input = (request.position[axis] for axis in _filter_axes(request))
    tiles = filters(request.tensor, request.output_axis, first, input, MOST_FILTERS)
    outputs = request.shape[request.output_axis]
    title = f"Output channels {first:,} to {first + len(tiles) - 1:,} of {outputs:,}, at input channel {input:,}"
    return Plotted(int(np.isnan(tiles).sum()), int(np.isinf(tiles).sum()), [filters_png(tiles, first, title)])


def _norms(request: PlotRequest) -> Plotted:
    from .plots import norms_png

    matrix = request.part_of(Matrix.unfolded(request.tensor, request.output_axis))
    found = channel_norms(matrix, request.output_axis, MOST_BARS)
    notes = _sampling(matrix)
    if found.group > 1:
        notes.append(f"Each bar is the root mean square over {found.group:,} channels.")
    elif not notes and (dead := int(np.count_nonzero(found.norms + found.nan + found.inf == 0))):
        notes.append(f"{counted(dead, 'channel is', 'channels are')} all zero.")
    nan, inf = int(found.nan.sum()), int(found.inf.sum())
    if nan or inf:
        notes.append("Norms are over the finite values.")
    title = _titled(f"L2 norm of each channel along axis {request.output_axis % len(request.shape)}", matrix)
    return Plotted(nan, inf, [norms_png(found, title, request.log)], notes)


def _singular_values(request: PlotRequest) -> Plotted:
    from .plots import spectrum_png

    matrix = Matrix.unfolded(request.tensor, request.output_axis)
    found, notes = spectrum(matrix), _unfolding(request)
    if found.is_cut:
        block = _BY.join(f"{size:,}" for size in found.shape)
        notes.append(f"These are of the first {block} block, so each is a lower bound of the whole matrix's.")
    if matrix.is_sparse:
        notes.append("Empty rows and columns, which add only zeros, are left out.")
    if found.nan or found.inf:
        notes.append("NaN and infinity count as 0 here.")
    image = spectrum_png(found, "Singular values (of a block)" if found.is_cut else "Singular values", request.log)
    return Plotted(found.nan, found.inf, [image], notes)


def _raw_values(request: PlotRequest) -> Plotted:
    rank = len(request.shape)
    if request.stats is None and not request.whole:
        return Plotted(0, 0, notes=["Strings can only be read all at once."])
    extent = {0: (), 1: (prod(WINDOW),)}.get(rank, (*[1] * (rank - 2), *WINDOW))
    values = window(request.tensor, request.position, extent)
    reals = as_reals(values) if request.stats else np.zeros(0)
    table = wording.value_table(values, request.position, WINDOW[1])
    return Plotted(int(np.isnan(reals).sum()), int(np.isinf(reals).sum()), table=table)


def _titled(title: str, matrix: Matrix, cells: Grid | None = None) -> str:
    binning = ", binned " + _BY.join(f"{size:,}" for size in cells.cell) if cells and cells.is_binned else ""
    return title + (" (sample)" if _sampling(matrix) else "") + binning


def _sampling(matrix: Matrix) -> list[str]:
    if matrix.entries:
        return [f"The sample is the first {matrix.entries:,} stored values."]
    parts = [f"one row in {matrix.row_step:,}"] if matrix.row_step > 1 else []
    parts += [f"the first {matrix.columns:,} columns"] if matrix.columns else []
    return [f"The sample is {', and '.join(parts)}."] if parts else []


def _unfolding(request: PlotRequest) -> list[str]:
    which = "after the first" if request.output_axis == 0 else "before the last"
    return [f"The axes {which} count as one."] if len(request.shape) > 2 else []


def _is_matrix(request: PlotRequest) -> bool:
    return has_stats(request.tensor) and len(request.shape) >= 2 and prod(request.shape) > 1


def _has_channels(request: PlotRequest) -> bool:
    return _is_matrix(request) and 1 < request.shape[request.output_axis] < prod(request.shape)


def _has_filters(request: PlotRequest) -> bool:
    kernel = request.shape[2:] if request.output_axis == 0 else request.shape[:2]
    return _is_matrix(request) and len(request.shape) == 4 and 1 < max(kernel) <= LARGEST_KERNEL


def _filter_axes(request: PlotRequest) -> dict[int, str]:
    return dict(zip((0, 1) if request.output_axis == 0 else (3, 2), ("first output", "input"), strict=True))


def _slice_axes(request: PlotRequest) -> dict[int, str]:
    return {axis: f"axis {axis}" for axis in range(len(request.shape) - 2) if request.sliced}


def _window_axes(request: PlotRequest) -> dict[int, str]:
    rank = len(request.shape)
    return dict(enumerate(["from"][:rank] if rank < 2 else [*(f"axis {n}" for n in range(rank - 2)), "row", "column"]))


PLOT_KINDS = {
    "Histogram": PlotKind(lambda request: has_stats(request.tensor), _histogram, has_log=True),
    "Heat map": PlotKind(_is_matrix, _heat_map, _slice_axes, has_slices=True),
    "Filters": PlotKind(_has_filters, _filters, _filter_axes),
    "Norms": PlotKind(_has_channels, _norms, has_log=True),
    "Singular values": PlotKind(_has_channels, _singular_values, has_log=True),
    "Sparsity": PlotKind(_is_matrix, _pattern),
    "Values": PlotKind(
        lambda request: has_stats(request.tensor) or isinstance(request.tensor.data, Encoded), _raw_values, _window_axes
    ),
}

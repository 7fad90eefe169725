"""Plots that give each cell a colour. Zero is clear, so that it takes the theme's background."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb, to_rgba
from numpy.typing import NDArray

from .figure import Plot, count_ticks, mark, plot
from .grid import Grid
from .palette import ACCENT, INF, INK, NAN, WARM, Size

_MOST_MARKS = 300  # more cells than this are plain to see by their colour
_KEY_PX = 78
_TILE_GAP = 0.16
_LEAST_TILE_PX = 12


def heat_png(grid: Grid, title: str, size: Size) -> bytes:
    with plot(*size) as figure:
        _draw_cells(figure.axes(right_px=_KEY_PX), grid, _signed(grid.peak, grid.scale), title)
        _draw_key(figure, grid.scale)
        return figure.png()


def pattern_png(grid: Grid, title: str, size: Size) -> bytes:
    density = grid.nonzero / grid.seen
    strength = np.where(density > 0, 0.3 + 0.7 * density / (density.max() or 1), 0)
    with plot(*size) as figure:
        _draw_cells(figure.axes(), grid, _signed(-strength, 1), title)
        return figure.png()


def filters_png(filters: NDArray[np.float64], first: int, title: str, size: Size) -> bytes:
    """A tile for each filter, in rows that are labelled with their first output channel."""
    count, height, width = filters.shape
    room = size.width - 50 - _KEY_PX, size.height - 42  # less the margins
    across = min(count, max((8, 16, 32), key=lambda n: min(room[0] / n, room[1] / math.ceil(count / n))))
    down = math.ceil(count / across)
    scale = float(np.abs(filters[np.isfinite(filters)]).max(initial=0))
    colours = _signed(np.nan_to_num(filters, posinf=0, neginf=0), scale)
    colours[np.isnan(filters)], colours[np.isinf(filters)] = to_rgba(NAN), to_rgba(INF)
    # Enlarged first, so that the gap between tiles can be thinner than one weight.
    tall, wide = (side * max(1, round(48 / side)) for side in (height, width))
    gap_y, gap_x = round(tall * _TILE_GAP), round(wide * _TILE_GAP)
    sheet = np.zeros((down * across, tall + gap_y, wide + gap_x, 4), np.uint8)
    sheet[:count, :tall, :wide] = (255 * colours).astype(np.uint8).repeat(tall // height, 1).repeat(wide // width, 2)
    image = sheet.reshape(down, across, *sheet.shape[1:]).swapaxes(1, 2).reshape(down * (tall + gap_y), -1, 4)
    right, bottom = wide / (wide + gap_x), tall / (tall + gap_y)
    corners = np.array([(0, 0), (right, 0), (right, bottom), (0, bottom)])
    frames = [corners + np.array([tile % across, tile // across]) for tile in range(count)]
    with plot(size.width, max(size.height, 42 + down * _LEAST_TILE_PX)) as figure:
        axes = figure.axes(right_px=_KEY_PX)
        axes.imshow(image, interpolation="nearest", extent=(0, across, down, 0))
        axes.add_collection(PolyCollection(frames, facecolor="none", edgecolor=(INK, 0.6), lw=0.4, clip_on=False))
        axes.set(anchor="NW", title=title, xticks=[], frame_on=False, xlim=(0, across), ylim=(down, 0))
        axes.set_yticks(np.arange(down) + bottom / 2, [str(first + line * across) for line in range(down)])
        axes.tick_params(length=0)
        _draw_key(figure, scale)
        return figure.png()


def _signed(values: NDArray[np.float64], scale: float) -> NDArray[np.float64]:
    colours = np.where(values[..., None] > 0, to_rgb(WARM), to_rgb(ACCENT))
    return np.concatenate([colours, np.abs(values[..., None]) / (scale or 1)], axis=-1)


def _draw_cells(axes: Axes, grid: Grid, colours: NDArray[np.float64], title: str) -> None:
    (height, width), (cell_height, cell_width) = map(float, grid.shape), map(float, grid.cell)
    for kind, counts, colour in (("inf", grid.inf, INF), ("nan", grid.nan, NAN)):
        colours[counts > 0] = to_rgba(colour)
        rows, columns = np.nonzero(counts)
        if len(rows) <= _MOST_MARKS:
            x, y = np.minimum((columns + 0.5) * cell_width, width), np.minimum((rows + 0.5) * cell_height, height)
            mark(axes, kind, x - 0.5, y - 0.5)
    extent = -0.5, colours.shape[1] * cell_width - 0.5, colours.shape[0] * cell_height - 0.5, -0.5
    axes.imshow((255 * colours).astype(np.uint8), aspect="auto", interpolation="nearest", extent=extent)
    axes.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5), title=title)
    axes.spines[:].set_visible(True)
    count_ticks(axes.xaxis)
    count_ticks(axes.yaxis)


def _draw_key(figure: Plot, scale: float) -> None:
    if scale:
        key = figure.axes(12 - _KEY_PX, _KEY_PX - 20)
        key.imshow(_signed(np.linspace(1, -1, 65)[:, None], 1), aspect="auto", extent=(0, 1, -1, 1))
        key.set(xticks=[], frame_on=False)
        key.yaxis.tick_right()
        key.set_yticks([-1, 0, 1], [f"{-scale:.3g}", "0", f"{scale:.3g}"])

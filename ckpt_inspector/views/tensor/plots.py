"""Plots of bars and lines."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from ...analysis.stats import Stats
from .figure import count_ticks, mark, plot, short_count, value_ticks
from .grid import Norms
from .histogram import Histogram
from .palette import ACCENT, INF, NAN, PLOT_SIZE, Size
from .spectrum import Spectrum
from .wording import number

_LEAST_BAR = 0.012  # of the tallest, so that a lone outlier can be seen


def histogram_png(
    series: Mapping[str, tuple[Histogram | None, Stats]], title: str, log: bool, size: Size = PLOT_SIZE
) -> bytes:
    """One histogram, or two on the same bins, by colour. NaN and infinity have bars of their own at the side."""
    has_side = any(stats.nan or stats.inf for _, stats in series.values())
    side_px = 36 + 34 * len(series)
    tallest = max(
        max(1, stats.nan, stats.inf, int(bars.counts.max()) if bars else 0) for bars, stats in series.values()
    )

    def heights(counts: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.where(counts > 0, np.maximum(counts, 0 if log else _LEAST_BAR * tallest), 0.0)

    with plot(*size) as figure:
        axes = figure.axes(right_px=18 + side_px if has_side else 18)
        axes.set_xticks([])
        for colour, (bars, _) in series.items():
            if bars:
                fill = (colour, 1 if len(series) == 1 else 0.4)
                edges, line = _lay_out_bins(axes, bars), len(series) - 1
                axes.stairs(heights(bars.counts), edges, fill=True, facecolor=fill, edgecolor=colour, linewidth=line)
        limits, scale = ((0.5, 2 * tallest), "log") if log else ((0, 1.12 * tallest), "linear")
        axes.set(ylim=limits, yscale=scale, title=_titled(title, log))
        axes.minorticks_off()
        if log:
            decades = int(math.log10(tallest)) + 1
            axes.set_yticks([10.0**power for power in range(0, decades, -(-decades // 5))])
            axes.yaxis.set_major_formatter(FuncFormatter(lambda count, _: short_count(count)))
        else:
            count_ticks(axes.yaxis)
        if has_side:
            side = figure.axes(-side_px, 4)
            side.set(ylim=limits, yscale=scale, xlim=(-0.5, 1.5))
            width = 0.8 / len(series)
            for place, (colour, (_, stats)) in enumerate(series.items()):
                counts, x = np.array([stats.nan, stats.inf]), np.arange(2) - 0.4 + width * (place + 0.5)
                side.bar(x, heights(counts), width * 0.85, color=[NAN, INF] if len(series) == 1 else colour)
                for centre, count, top in zip(x, counts, heights(counts), strict=True):
                    side.text(centre, max(top, limits[0]), short_count(count), ha="center", va="bottom", size=7)
            side.set_xticks([0, 1], ["NaN", "inf"])
            for label, colour in zip(side.get_xticklabels(), (NAN, INF), strict=True):
                label.set_color(colour)
            side.yaxis.set_visible(False)
            side.spines["left"].set_visible(False)
        return figure.png()


def norms_png(norms: Norms, title: str, log: bool, size: Size) -> bytes:
    values, unit = _drawable(norms.norms, norms.scale)
    edges = np.minimum(np.arange(len(values) + 1.0) * norms.group, float(norms.channels)) - 0.5
    log = log and bool(values.any())
    with plot(*size) as figure:
        axes = figure.axes()
        floor, top = (values[values > 0].min() / 2 if log else 0), values.max() or 1
        steps = np.maximum(values, floor)
        axes.fill_between(edges, np.append(steps, steps[-1]), floor, step="post", color=ACCENT, linewidth=0.4)
        axes.set(xlim=edges[[0, -1]], ylim=(floor, top * 1.15), title=_titled(title, log))
        for kind, counts, height in (("nan", norms.nan, 1.09), ("inf", norms.inf, 1.03)):
            centres = (edges[:-1] + edges[1:])[counts > 0] / 2
            mark(axes, kind, centres, np.full(len(centres), top * height))
        count_ticks(axes.xaxis, 6)
        value_ticks(axes, log, unit)
        return figure.png()


def spectrum_png(spectrum: Spectrum, title: str, log: bool, size: Size) -> bytes:
    values, unit = _drawable(spectrum.values, spectrum.scale)
    log = log and bool(values.any())
    with plot(*size) as figure:
        axes = figure.axes()
        marker = "o" if len(values) <= 64 else ""
        axes.plot(np.arange(1, len(values) + 1), values, color=ACCENT, marker=marker, markersize=3, clip_on=log)
        if not log:
            axes.set_ylim(0, 1.08 * values.max() or 1)
        axes.set_title(_titled(title, log))
        count_ticks(axes.xaxis, 6)
        value_ticks(axes, log, unit)
        return figure.png()


def _titled(title: str, log: bool) -> str:
    return f"{title}, log scale" if log else title


def _drawable(multiples: NDArray[np.float64], scale: float) -> tuple[NDArray[np.float64], float]:
    """The values and their unit, which is 1 unless matplotlib would overflow."""
    return (multiples * scale, 1.0) if 1e-30 < scale < 1e30 else (multiples, scale or 1.0)


def _lay_out_bins(axes: Axes, histogram: Histogram) -> list[float]:
    """Set up the horizontal axis, and return the edges of the bins on it."""
    low, high, step, bins = histogram.low, histogram.high, histogram.step, len(histogram.counts)
    if low == high:
        axes.set_xlim(-8, 8)
        axes.set_xticks([0], [number(low)])
        return [-0.5, 0.5]
    span = high - low
    if not 1e-30 < span < 1e30 or span < 1e-3 * max(abs(low), abs(high)):
        # Matplotlib overflows on such a range, or cannot tell its ticks apart: label only the ends.
        digits = next(digits for digits in range(5, 18) if number(low, digits) != number(high, digits))
        axes.set_xticks([0, bins], [number(low, digits), number(high, digits)])
        for label, side in zip(axes.get_xticklabels(), ("left", "right"), strict=True):
            label.set(horizontalalignment=side)
        return list(range(bins + 1))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=step is not None, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.6g}"))
    start, width = (low, span / bins) if step is None else (low - 0.5, step)
    return [start + width * edge for edge in range(bins + 1)]

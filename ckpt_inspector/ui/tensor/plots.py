"""PNG plots on a clear background, in colours that read on light and dark themes. No text from a file is drawn."""

import io

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator

from ...analysis.histogram import Histogram
from ...analysis.pattern import Pattern
from .wording import number

HEIGHT_PX = 170
INK = "#808080"
ACCENT = "#2f8be0"
DOMINANT_SHARE = 0.8  # a bar with more than this share of the values would flatten the others
# Starting from the defaults keeps the notebook's own settings, such as usetex, out of these plots.
STYLE = (
    "default",
    {
        "font.size": 8,
        "axes.titlesize": 8,
        "axes.titlelocation": "left",
        "axes.formatter.limits": (-3, 5),
        "axes.formatter.useoffset": False,
        **dict.fromkeys(("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
    },
)


def histogram_png(histogram: Histogram, title: str, width_px: int) -> bytes:
    with style.context(STYLE):
        figure, axes = _canvas(width_px)
        counts = histogram.counts
        axes.stairs(counts, _lay_out_bins(axes, histogram), fill=True, color=ACCENT)
        if counts.sum() > 100 and DOMINANT_SHARE * counts.sum() < counts.max() < counts.sum():
            axes.set_yscale("log")
            axes.set_ylim(bottom=0.5)
            axes.yaxis.set_minor_locator(NullLocator())
            title += ", log scale"
        else:
            axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_title(title)
        return _png(figure)


def pattern_png(pattern: Pattern, width_px: int) -> bytes:
    with style.context(STYLE):
        figure, axes = _canvas(width_px)
        counts = pattern.counts.toarray()
        (height, width), (cell_height, cell_width) = pattern.shape, pattern.cell
        axes.imshow(
            np.ma.masked_equal(counts, 0),
            cmap=LinearSegmentedColormap.from_list("density", [to_rgba(ACCENT, 0.3), to_rgba(ACCENT)]),
            vmin=0,
            vmax=max(1, counts.max()),
            aspect="auto",
            interpolation="nearest",
            extent=(-0.5, counts.shape[1] * cell_width - 0.5, counts.shape[0] * cell_height - 0.5, -0.5),
        )
        axes.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
            axis.set_major_formatter(EngFormatter(sep=""))
        binning = f", binned {cell_height:,} \N{MULTIPLICATION SIGN} {cell_width:,}" if pattern.binned else ""
        axes.set_title(f"Nonzeros{binning}")
        return _png(figure)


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
    start, width = (low, span / bins) if step is None else (low - 0.5, step)
    return [start + width * edge for edge in range(bins + 1)]


def _canvas(width_px: int) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width_px / 96, HEIGHT_PX / 96), dpi=192, layout="constrained")  # sharp on dense screens
    return figure, figure.add_subplot()


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", transparent=True)
    return buffer.getvalue()

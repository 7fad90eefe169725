"""PNG plots on a clear background, in colours that read on light and dark themes. No text from a file is drawn."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from .palette import INF, INK, NAN, PLOT_SIZE, WARM

_TOP_PX, _BOTTOM_PX = 20, 22
# Starting from the defaults keeps the notebook's own settings, such as usetex, out of these plots.
_STYLE = (
    "default",
    {
        "font.size": 8,
        "axes.titlesize": 8,
        "axes.titlelocation": "left",
        "axes.titley": 1.0,
        "axes.formatter.limits": (-3, 5),
        "axes.formatter.useoffset": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        **dict.fromkeys(("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
    },
)


class Plot:
    """Margins are fixed, since a layout engine draws everything twice."""

    def __init__(self, width_px: int, height_px: int) -> None:
        self._size = width_px, height_px
        self._figure = Figure(figsize=(width_px / 96, height_px / 96), dpi=192)  # sharp on dense screens

    def axes(self, left_px: int = 50, right_px: int = 14, above_px: int = 0, below_px: int = 0) -> Axes:
        """A negative `left_px` counts from the right edge. The room above and below is left for other axes."""
        width, height = self._size
        left, bottom = left_px % width, _BOTTOM_PX + below_px
        tall = height - _TOP_PX - above_px - bottom
        return self._figure.add_axes((left / width, bottom / height, (width - left - right_px) / width, tall / height))

    def png(self) -> bytes:
        buffer = io.BytesIO()
        self._figure.savefig(buffer, format="png", transparent=True, pil_kwargs={"compress_level": 1})
        return buffer.getvalue()


@contextmanager
def plot(width_px: int = PLOT_SIZE.width, height_px: int = PLOT_SIZE.height) -> Iterator[Plot]:
    with style.context(_STYLE):
        yield Plot(width_px, height_px)


def short_count(count: float) -> str:
    power = min(4, int(np.log10(count)) // 3) if count >= 10_000 else 0
    return f"{count / 1000**power:.4g}{' kMGT'[power].strip()}"


def count_ticks(axis: Axis, most: int = 4) -> None:
    axis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1, steps=[1, 2, 4, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda count, _: short_count(count)))


def value_ticks(axes: Axes, log: bool, scale: float = 1.0) -> None:
    """For data that is drawn as multiples of `scale`. Call it after drawing."""
    if log:
        axes.set_yscale("log", nonpositive="mask")
        axes.yaxis.set_minor_locator(NullLocator())
    low, high = axes.get_ylim()
    is_wide = log and high > 30 * low
    axes.yaxis.set_major_locator(LogLocator(numticks=5) if is_wide else MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{float(value) * scale:.4g}"))


def mark(axes: Axes, kind: str, x: ArrayLike, y: ArrayLike) -> None:
    """The kinds differ in form as well as colour."""
    marker, colour = {"nan": ("X", NAN), "inf": ("D", INF), "exploding": ("^", WARM)}[kind]
    if np.size(x):
        size = 5.5 if kind == "inf" else 7.5
        axes.plot(x, y, marker, color=colour, markersize=size, mec="white", mew=0.5, clip_on=False, zorder=5)

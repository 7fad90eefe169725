"""The plot of each tensor's norm over a run."""

import re

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator

from .tensor.figure import mark, plot, value_ticks
from .tensor.palette import ACCENT, INF, INK, NAN
from .training_run import MOST_LINES, RunNorms

_FARTHEST = 1e100  # beyond which matplotlib overflows


def run_png(run: RunNorms, selected: str | None, relative: bool, open_step: str | None) -> bytes:
    norms = run.relative() if relative else run.norms
    norms = np.where(norms > 0, norms.clip(1 / _FARTHEST, _FARTHEST), np.nan)
    x, labels = np.arange(len(run.steps)), _numbers(run.steps)
    stride = max(1, -(-len(norms) // MOST_LINES))
    lines = norms[::stride]
    with plot(height_px=240) as figure:
        axes = figure.axes(left_px=56)
        known = norms[~np.isnan(norms)]
        low, high = (known.min(), known.max()) if known.size else (1, 1)
        margin = max(1.02, (high / low) ** 0.06)
        title = "L2 norm, relative to the first" if relative else "L2 norm"
        axes.set(xlim=(-0.3, len(x) - 0.7), ylim=(low / margin, high * margin**2), title=f"{title}, log scale")
        value_ticks(axes, log=True)
        alpha = float(np.clip(2.5 / np.sqrt(len(lines) or 1), 0.15, 0.8))
        segments = [np.column_stack([x, line]) for line in lines]
        axes.add_collection(LineCollection(segments, colors=[(INK, alpha)], linewidths=0.8), autolim=False)
        if selected is not None:
            line = norms[run.names.index(selected)]
            axes.plot(x, line, color=ACCENT, linewidth=2, marker="o", markersize=3.5 if len(x) < 50 else 0, zorder=4)
        for kind, marks in (("inf", run.inf), ("nan", run.nan)):
            rows, steps = np.nonzero(marks)
            # A tensor with no finite value has no norm, and is marked along the top.
            heights = np.nan_to_num(norms[rows, steps], nan=high * margin**1.5)
            mark(axes, kind, steps, heights)
        if fault := run.first_fault():
            word, colour = ("NaN", NAN) if run.nan.any() else ("inf", INF)
            axes.axvline(fault[0], color=colour, linewidth=1, linestyle="--")
            side = "right" if fault[0] >= len(x) / 2 else "left"
            axes.text(fault[0], 0.02, f" first {word} ", color=colour, ha=side, transform=axes.get_xaxis_transform())
        if open_step in run.steps:
            place = run.steps.index(open_step)
            axes.axvspan(place - 0.12, place + 0.12, color=ACCENT, alpha=0.13, linewidth=0)
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda at, _: labels[int(at)] if 0 <= at < len(x) else ""))
        return figure.png()


def _numbers(steps: list[str]) -> list[str]:
    """The last number in each step's name or, unless all have one, the positions from 1."""
    found = [re.findall("[0-9]{1,12}", step) for step in steps]
    return [str(int(each[-1])) for each in found] if all(found) else [str(n + 1) for n in range(len(steps))]

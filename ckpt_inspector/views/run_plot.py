"""The plot of each tensor's norm over a run, above that of the loss."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from ..diagnosis.run import Run
from ..loading.step_names import step_name
from .tensor.figure import mark, plot, value_ticks
from .tensor.palette import ACCENT, INK, WARM
from .training_run import MOST_LINES, RunNorms

_FARTHEST = 1e100  # beyond which matplotlib overflows
_HEIGHT_PX, _LOSS_PX = 280, 84


def run_png(run: RunNorms, selected: str | None, relative: bool, open_step: str | None) -> bytes:
    losses, labels = run.losses, _numbers(run.run)
    has_loss = bool(np.isfinite(losses).any())
    with plot(height_px=_HEIGHT_PX) as figure:
        panels = [figure.axes(left_px=56, below_px=_LOSS_PX if has_loss else 0)]
        _draw_norms(panels[0], run, selected, relative)
        if has_loss:
            panels.append(figure.axes(left_px=56, above_px=_HEIGHT_PX - _LOSS_PX - 22))
            _draw_loss(panels[1], losses)
        for axes in panels:
            axes.set_xlim(-0.3, len(labels) - 0.7)
            if open_step in run.steps:
                place = run.steps.index(open_step)
                axes.axvspan(place - 0.12, place + 0.12, color=ACCENT, alpha=0.13, linewidth=0)
            if bad := run.run.first_bad:
                axes.axvline(run.steps.index(bad.name), color=WARM, linewidth=1, linestyle="--")
            axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
            axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: labels[int(x)] if 0 <= x < len(labels) else ""))
            axes.tick_params(labelbottom=axes is panels[-1])
        if bad := run.run.first_bad:
            place = run.steps.index(bad.name)
            side = "right" if place >= len(labels) / 2 else "left"
            panels[0].text(place, 0.96, "  first bad  ", color=WARM, ha=side, transform=panels[0].get_xaxis_transform())
        return figure.png()


def _draw_norms(axes: Axes, run: RunNorms, selected: str | None, relative: bool) -> None:
    norms = run.relative() if relative else run.norms
    norms = np.where(norms > 0, norms.clip(1 / _FARTHEST, _FARTHEST), np.nan)
    x, lines = np.arange(len(run.steps)), norms[:: max(1, -(-len(norms) // MOST_LINES))]
    known = norms[~np.isnan(norms)]
    low, high = (known.min(), known.max()) if known.size else (1, 1)
    margin = max(1.02, (high / low) ** 0.06)
    title = "L2 norm, relative to the first" if relative else "L2 norm"
    axes.set(ylim=(low / margin, high * margin**2), title=f"{title}, log scale")
    value_ticks(axes, log=True)
    alpha = float(np.clip(2.5 / np.sqrt(len(lines) or 1), 0.15, 0.8))
    segments = [np.column_stack([x, line]) for line in lines]
    axes.add_collection(LineCollection(segments, colors=[(INK, alpha)], linewidths=0.8), autolim=False)
    if selected is not None:
        line = norms[run.names.index(selected)]
        axes.plot(x, line, color=ACCENT, linewidth=2, marker="o", markersize=3.5 if len(x) < 50 else 0, zorder=4)
    for kind, marks in run.marks.items():
        rows, steps = np.nonzero(marks)
        # A tensor with no finite value has no norm, and is marked along the top.
        mark(axes, kind, steps, np.nan_to_num(norms[rows, steps], nan=high * margin**1.5))


def _draw_loss(axes: Axes, losses: NDArray[np.float64]) -> None:
    losses = np.where(np.isfinite(losses), losses.clip(-_FARTHEST, _FARTHEST), np.nan)
    is_log = bool(0 < 30 * np.nanmin(losses) < np.nanmax(losses))
    axes.plot(losses, color=INK, linewidth=1.2, marker="o", markersize=3 if len(losses) < 50 else 0, clip_on=False)
    axes.set_title("Loss, log scale" if is_log else "Loss")
    value_ticks(axes, log=is_log)


def _numbers(run: Run) -> list[str]:
    """The steps that the metadata gives, or else the names. Where neither tells them apart, the positions from 1."""
    named = [step_name(step.name) for step in run]
    counted = [None if not name else f"{name.order[-2]:.0f}" if name.series else "last" for name in named]
    for numbers in ([step.step for step in run], counted):
        if None not in numbers and len(set(numbers)) > 1:
            return list(map(str, numbers))
    return [str(position) for position in range(1, len(run) + 1)]

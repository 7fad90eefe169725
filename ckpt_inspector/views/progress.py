"""Where training stood, as HTML: a line of figures, and the losses as a small SVG."""

from collections.abc import Sequence

import numpy as np

from ..analysis.progress import Progress
from . import markup

_WIDTH, _HEIGHT = 1000, 100  # of the drawing, which is stretched to its place
_MOST_COLUMNS = 400
_FARTHEST = 1e150  # a difference of two such is still finite


def figures_html(progress: Progress) -> str:
    figures = progress.facts()
    for label, losses in (("Last loss", progress.losses), ("Last evaluation loss", progress.eval_losses)):
        if losses:
            figures[label] = f"{losses[-1][1]:.4g}"
    cells = (f"<span>{markup.muted(label)} <b>{markup.text(value)}</b></span>" for label, value in figures.items())
    return f'<div class="ckpt-standing">{"".join(cells)}</div>' if figures else ""


def losses_html(progress: Progress) -> str:
    """Nothing, where fewer than two losses were logged."""
    series = {"training": _points(progress.losses), "evaluation": _points(progress.eval_losses)}
    points = np.concatenate(list(series.values()))
    if len(points) < 2:
        return ""
    is_finite = np.isfinite(points[:, 1])
    first, last = points[:, 0].min(), points[:, 0].max()
    low, high = (points[is_finite, 1].min(), points[is_finite, 1].max()) if is_finite.any() else (0, 1)
    is_log = low > 0 and high > 30 * low  # one spike would flatten all the rest
    scale = np.log if is_log else np.asarray

    def x_of(steps: np.ndarray) -> np.ndarray:
        return np.asarray((steps - first) / (last - first or 1) * _WIDTH)

    def y_of(losses: np.ndarray) -> np.ndarray:
        return np.asarray((scale(high) - scale(losses)) / (scale(high) - scale(low) or 1) * _HEIGHT)

    shapes, keys = [], []
    for name, each in series.items():
        if len(finite := each[np.isfinite(each[:, 1])]):
            shapes.append(f'<path class="ckpt-{name}" d="{_path(x_of(finite[:, 0]), y_of(finite[:, 1]))}"/>')
            keys.append(f'<span class="ckpt-{name}">{name} loss</span>')
    if not is_finite.all():
        step = points[~is_finite, 0].min()
        shapes.append(f'<path class="ckpt-diverged" d="M{x_of(step):.1f} 0V{_HEIGHT}"/>')
        keys.append(f'<span class="ckpt-diverged">first NaN or inf, at {step:,.0f}</span>')
    label = f"Loss between {low:.4g} and {high:.4g}, from {first:,.0f} to {last:,.0f}"
    return (
        f'<figure class="ckpt-losses"><figcaption>{"".join(keys)}{markup.muted("log scale") if is_log else ""}'
        f'</figcaption><div class="ckpt-y"><span>{high:.3g}</span><span>{low:.3g}</span></div>'
        f'<svg role="img" aria-label="{label}" viewBox="0 0 {_WIDTH} {_HEIGHT}" preserveAspectRatio="none">'
        f'{"".join(shapes)}</svg><div class="ckpt-x"><span>{first:,.0f}</span><span>{last:,.0f}</span></div></figure>'
    )


def _points(losses: Sequence[tuple[float, float]]) -> np.ndarray:
    points = np.array(losses, float).reshape(-1, 2)
    points = points[np.isfinite(points[:, 0])]
    points = np.where(np.isfinite(points), points.clip(-_FARTHEST, _FARTHEST), points)
    return np.asarray(points[np.argsort(points[:, 0], kind="stable")])


def _path(x: np.ndarray, y: np.ndarray) -> str:
    """A long log keeps the lowest and the highest loss of each stretch, so that no spike is lost."""
    kept: Sequence[int] = range(len(x))
    if len(x) > 2 * _MOST_COLUMNS:
        stretches = np.array_split(np.arange(len(x)), _MOST_COLUMNS)
        kept = sorted({int(part[pick(y[part])]) for part in stretches for pick in (np.argmin, np.argmax)})
    return "M" + "L".join(f"{x[at]:.1f} {y[at]:.1f}" for at in kept) + "h0"  # which makes a dot of a lone point

"""A profile as HTML. What has `data-line`, the position of a point, can be chosen as `ui/lines.js` reads it."""

import math
from collections.abc import Sequence

from .. import markup
from ..graph.tints import TINTS
from .profile import Point, Profile

MOST_BARS = 160
MOST_ROWS = 200
MOST_DECADES = 12  # below the limit, so that one denormal does not flatten the plot


def verdict_html(profile: Profile) -> str:
    reasons = "".join(f"<div>{markup.text(reason)}</div>" for reason in profile.reasons)
    notes = f"<div>{markup.muted(' '.join(profile.notes))}</div>"
    return (
        f'<div role="status" class="ckpt-finding ckpt-{profile.tone} tex2jax_ignore mathjax_ignore">'
        f"<b>{markup.text(profile.verdict)}</b>{reasons}{notes}</div>"
    )


def plot_html(profile: Profile, picked: int | None) -> str:
    """Bars on a log scale. In a deep model a bar stands for several neighbours, and shows the worst of them."""
    points, limit = profile.points, profile.limit
    low, high = _decades([limit.height, *(point.height for point in points)])

    def share(height: float) -> str:
        return f"{min(1, max(0, (math.log10(height) - low) / (high - low))) if height > 0 else 0:.1%}"

    bars = []
    width = max(1, math.ceil(len(points) / MOST_BARS))
    for start in range(0, len(points), width):
        group = range(start, min(start + width, len(points)))
        at = min(group, key=lambda at: _urgency(points[at]))
        point = points[at]
        words = markup.text(" · ".join(filter(None, (point.name, *point.cells))))
        bars.append(
            f'<div data-line="{at}" role="option" aria-selected="{str(picked in group).lower()}" title="{words}" '
            f'class="tint-{point.tint or "none"}"><i style="height:{share(point.height)}"></i></div>'
        )
    tints = {point.tint for point in points}
    keys = [(tint, profile.meanings[tint]) for tint in TINTS if tint in tints] + [("none", "not known")] * (
        None in tints
    )
    key = "".join(f'<span class="tint-{tint}"><i></i>{meaning}</span>' for tint, meaning in keys)
    key += f'<span><i class="dashes"></i>{limit.label}</span>'
    return (
        f'<div class="ckpt-depth ckpt-depth-plot"><div class="key"><b>{profile.measure}</b>{key}</div>'
        f'<div class="axis"><span>1e{high}</span><span>1e{low}</span></div>'
        f'<div class="bars" role="listbox" aria-label="{profile.measure}">{"".join(bars)}'
        f'<span class="limit" style="bottom:{share(limit.height)}"></span></div></div>'
    )


def table_html(profile: Profile, picked: int | None, is_live: bool) -> str:
    """The page of rows that has the picked one."""
    start = (picked or 0) // MOST_ROWS * MOST_ROWS
    rows = []
    for at, point in enumerate(profile.points[start : start + MOST_ROWS], start):
        cells = "".join(f"<td><div>{markup.breakable(cell)}</div></td>" for cell in point.cells)
        line = f' data-line="{at}"' if is_live else ""
        rows.append(
            f'<tr{line} class="tint-{point.tint or "none"}{" ckpt-lit" if at == picked else ""}">'
            f"<td><div><i></i>{markup.breakable(point.name)}</div></td>{cells}</tr>"
        )
    head = "".join(f"<th>{markup.text(column)}</th>" for column in ("value", *profile.columns))
    foot = ""
    if len(rows) < len(profile.points):
        span = (
            f"{start + 1:,} to {start + len(rows):,} of {len(profile.points):,}. Pick a bar or a node for the others."
        )
        foot = f'<tfoot><tr><th colspan="{len(profile.columns) + 1}">{markup.muted(span)}</th></tr></tfoot>'
    role, stop = (' role="grid"', "") if is_live else ("", ' tabindex="0"')
    return (
        f'<div class="ckpt-ledger ckpt-depth tex2jax_ignore mathjax_ignore"{stop}><table{role} aria-label="Values">'
        f"<thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody>{foot}</table></div>"
    )


def _urgency(point: Point) -> tuple[int, float]:
    return TINTS.index(point.tint) if point.tint else len(TINTS), 0 if math.isnan(point.height) else -point.height


def _decades(heights: Sequence[float]) -> tuple[int, int]:
    """The powers of ten at the bottom and the top. The first of `heights` is the limit."""
    powers = [math.log10(height) for height in heights if 0 < height < math.inf] or [0.0]
    return math.floor(max(min(powers), powers[0] - MOST_DECADES)) - 1, math.floor(max(powers)) + 1

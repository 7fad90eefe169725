"""One running model, as a profile of its values' magnitudes."""

import math

from ...analysis.activations import FLOAT16_MOST, INFINITE, NAN, OVERFLOWS, Activation, Activations, activations
from ...checkpoint import state_of
from ...core.findings import Fix
from ...exporting.runnables import runnable
from ...views.depth.profile import Limit, Point, Profile, figure
from ...views.dimensions import shapes_text
from ...views.graph.tints import Tint
from ...views.verdicts.fix_words import with_titles
from .trial import Trial

_MEANINGS: dict[Tint, str] = {
    "origin": "first fault",
    "faulty": "NaN or too large",
    "doubtful": "dead or too small",
    "sound": "in range",
}


def activations_profile(trial: Trial) -> Profile:
    state = state_of(trial.checkpoint)
    found = activations(runnable(state.format, state.contents, trial.data, trial.shapes))
    broken = next((row for row in found.rows if row.nan or row.inf), None)
    origin = broken or next(iter(found.having(OVERFLOWS)), None)
    ran, *remarks = (with_titles(remark, trial.checkpoint.remedies) for remark in found.remarks)
    is_sound = found.rows and not found.unread and not any(row.faults for row in (*found.inputs, *found.rows))
    return Profile(
        verdict=remarks[0] if remarks else "Not checked: the model computes no value.",
        tone="error" if broken else "safe" if is_sound else "warning",
        reasons=tuple(remarks[1:]),
        notes=(ran,),
        points=tuple(_point(row, "origin" if row is origin else _tint(row)) for row in found.rows),
        columns=("shape", "min", "max", "zeros", ""),
        measure="Magnitude by depth",
        limit=Limit(FLOAT16_MOST, "end of float16"),
        meanings=_MEANINGS,
        fix=None if broken else _cast(trial, found),
    )


def _tint(row: Activation) -> Tint:
    return "faulty" if {NAN, INFINITE, OVERFLOWS}.intersection(row.faults) else "doubtful" if row.faults else "sound"


def _point(row: Activation, tint: Tint) -> Point:
    size, counts = math.prod(row.shape), {NAN: row.nan, INFINITE: row.inf}
    faults = ", ".join(f"{counts[fault]:,} {fault}" if fault in counts else fault for fault in row.faults)
    ends = ("" if math.isnan(end) else figure(end) for end in (row.min, row.max))
    cells = shapes_text([row.shape]), *ends, f"{row.zeros / size:.0%}" if size else "", faults
    return Point(row.name, row.node, tint, math.inf if row.nan or row.inf else row.peak, cells)


def _cast(trial: Trial, found: Activations) -> Fix | None:
    """Only with real data, since seeded inputs do not show what will overflow in use."""
    cast = trial.checkpoint.remedies.get("cast")
    takes_data = cast is not None and any(option.name == "data" for option in cast.options)
    if not (trial.data and takes_data and any(row.dtype == "float32" for row in found.rows)):
        return None
    return Fix("cast", {"dtype": "float16", "data": trial.data}, "lossy", "Cast to float16")

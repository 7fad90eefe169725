"""Two running models, as a profile of their error."""

import math

from ...agreement.result import Agreement, Row
from ...core.findings import Fix
from ..graph.tints import Tint
from .profile import Limit, Point, Profile, figure

_MEANINGS: dict[Tint, str] = {"origin": "first to differ", "faulty": "differs", "sound": "agrees"}
_TINTS: dict[str, Tint] = {"agrees": "sound", "differs": "faulty"}


def agreement_profile(found: Agreement, other: str, fix: Fix | None) -> Profile:
    """`other` is what the second model is called."""
    first = found.first
    return Profile(
        verdict=found.verdict,
        tone="error" if first else "safe" if found.agrees else "warning",
        reasons=tuple(cause.text for cause in found.causes),
        notes=found.notes,
        points=tuple(_point(row, "origin" if row is first else _TINTS.get(row.status)) for row in found.rows),
        columns=(f"in {other}", "error", ""),
        measure="Error by depth",
        limit=Limit(found.tolerance, "tolerance"),
        meanings=_MEANINGS,
        fix=fix,
    )


def _point(row: Row, tint: Tint | None) -> Point:
    is_measured = not math.isnan(row.error)
    height = math.inf if row.status == "differs" and not is_measured else row.error  # other shapes, or NaN on one side
    status = row.status.replace("_", " ")
    cells = row.other or "", figure(row.error) if is_measured else "", f"{status}: {row.note}" if row.note else status
    return Point(row.name, row.node, tint, height, cells)

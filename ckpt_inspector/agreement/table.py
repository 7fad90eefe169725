"""The comparison of two running models as a table."""

from typing import TYPE_CHECKING

from ..analysis.data import Data
from ..analysis.table import by_name
from ..checkpoint import Checkpoint, PathLike, opened
from ..core.conversion import NamedShapes
from .running import TOLERANCE, Other, agreement

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("name", "other", "status", "max_abs_diff", "error", "op", "note")


def compare(
    a: Checkpoint | PathLike,
    b: Other,
    data: Data | None = None,
    inputs: NamedShapes | None = None,
    tolerance: float = TOLERANCE,
) -> "pd.DataFrame":
    """Run two models on the same inputs, to find the first value where they part, and why.

    A row per value that `a` computes, in its graph's order: `name`, its partner `other`, `status` (agrees, differs or
    not_compared), `max_abs_diff`, `error`, `op`, `note`, and `cause` on the first row that differs. `tolerance` bounds
    `error`, which is relative to the value's largest magnitude. `b` may be an `.npz` or a dict of recorded values.
    `data` is a dict or an `.npz` by input name; without it the inputs are seeded, in the shapes `inputs`.
    The frame's `attrs` hold `agrees`, `verdict` and `notes`.
    """
    found = agreement(opened(a), b, data, inputs, tolerance)
    first, cause = found.first, " ".join(cause.text for cause in found.causes)
    rows = [(*(getattr(row, column) for column in _COLUMNS), cause if row is first else "") for row in found.rows]
    table = by_name(rows, (*_COLUMNS, "cause"))
    table.attrs.update(agrees=found.agrees, verdict=found.verdict, notes=list(found.notes))
    return table

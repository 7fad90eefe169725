"""Two checkpoints, or all those of one training run, side by side."""

import math
from typing import TYPE_CHECKING

from .analysis import table
from .analysis.comparison import compare
from .analysis.stats import all_stats
from .checkpoint import Checkpoint, PathLike, opened
from .core.errors import CheckpointError

if TYPE_CHECKING:
    import pandas as pd


def diff(a: Checkpoint | PathLike, b: Checkpoint | PathLike) -> "pd.DataFrame":
    """A row per tensor, with `status` (same, changed, reshaped, only_a or only_b) and `max_abs_diff`."""
    first = opened(a)
    return table.by_name(compare(first.tensors, opened(b, beside=first).tensors), ("name", "status", "max_abs_diff"))


def run_norms(checkpoint: Checkpoint | PathLike) -> "pd.DataFrame":
    """A row for each tensor in each step of the run, oldest first: `step`, `name`, `norm`, `nan`, `inf` and `error`.

    The L2 norm is over the finite values. A step that cannot be read is one row, with the `error`.
    """
    rows: list[tuple[object, ...]] = []
    for step, path in opened(checkpoint).steps().items():
        try:
            loaded = opened(path)
            if damage := [f.message for f in loaded.diagnose() if f.code == "damaged-file"]:
                raise CheckpointError(damage[0])
            found = all_stats(tensor for tensor in loaded.tensors.values() if tensor.role != "optimizer")
        except CheckpointError as error:
            rows.append((step, None, math.nan, 0, 0, str(error)))
            continue
        for name, stats in found.items():
            norm = math.sqrt(stats.finite) * math.hypot(stats.mean, stats.std) if stats.finite else math.nan
            rows.append((step, name, norm, stats.nan, stats.inf, None))
    return table.frame(rows, ("step", "name", "norm", "nan", "inf", "error"))

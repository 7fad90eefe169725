"""`cast`."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, TypeVar

from ..analysis.stats import all_stats
from ..core.computed import converted
from ..core.contents import Contents
from ..core.dtypes import float_format, is_float, is_numeric, numpy_dtype
from ..core.errors import FixRefusedError
from ..core.options import MATCH, NAMES, Option, pick
from ..core.rules import Edit, Remedy
from ..core.sparse import Sparse
from ..core.tensor import Tensor
from ..core.text import counted, format_bytes, listed

T = TypeVar("T", bound=Tensor)


def cast_tensor(tensor: T, dtype: str) -> T:
    data, _, stored = tensor.parts()
    types = numpy_dtype(stored), numpy_dtype(dtype)
    values = (
        replace(data, values=converted(data.values, *types)) if isinstance(data, Sparse) else converted(data, *types)
    )
    return replace(tensor, dtype=dtype, data=values)


def to_cast(
    contents: Contents[Any], names: list[str] | None, match: str | None, dtype: str, kept: Collection[str] = ()
) -> list[Tensor]:
    """The floats among those picked. With none named, that leaves out optimizer state and the names in `kept`."""
    rows = [contents.tensor(name) for name in pick((t for t in contents.tensors if t.stored), names, match)]
    if names is None and match is None:
        rows = [row for row in rows if row.role != "optimizer" and row.name not in kept]
    if others := [row.name for row in rows if row.name in (names or ()) and not is_float(row.dtype or "")]:
        raise FixRefusedError(f"{listed(others)} do not hold floating-point numbers.")
    rows = [row for row in rows if is_float(row.dtype or "") and is_numeric(row.dtype or "") and row.dtype != dtype]
    limit = _largest(dtype)
    at_risk = all_stats(row for row in rows if _largest(row.dtype or dtype) > limit)
    if overflowing := [name for name, stats in at_risk.items() if max(stats.max, -stats.min) > limit]:
        raise FixRefusedError(f"{listed(overflowing)} would overflow {dtype}. Leave them out, or choose another type.")
    return rows


def effects(rows: list[Tensor], dtype: str) -> tuple[list[str], list[str]]:
    """The changes and the losses."""
    if not rows:
        return [], []
    before, after = (sum(row.nbytes or 0 for row in side) for side in (rows, [cast_tensor(r, dtype) for r in rows]))
    change = (
        f"Cast {counted(len(rows), 'tensor')} to {dtype}: {format_bytes(after)} in place of {format_bytes(before)}."
    )
    wanted = float_format(dtype)
    formats = {row.name: float_format(row.dtype or dtype) for row in rows}
    rounded = [name for name, had in formats.items() if had.nmant > wanted.nmant or had.nexp > wanted.nexp]
    return [change], [f"Precision in {listed(rounded)}."] * bool(rounded)


def _largest(dtype: str) -> float:
    return float(float_format(dtype).max)


def _cast(contents: Contents[Any], names: list[str] | None, match: str | None, dtype: str) -> Edit[Contents[Any]]:
    rows = to_cast(contents, names, match, dtype)
    if not rows:
        return Edit(contents)
    if typed := [row.name for row in rows if contents.graph_dtypes.get(row.name, dtype) != dtype]:
        raise FixRefusedError(f"the graph fixes the type of {listed(typed)}, and would no longer load them.")
    return Edit(contents.filled({row.name: cast_tensor(row, dtype) for row in rows}), *effects(rows, dtype))


CAST = Remedy(
    "cast",
    "Cast to another type",
    "Stores floating-point tensors in another type: all but optimizer state, or those chosen. It refuses to overflow.",
    "lossy",
    _cast,
    (
        NAMES,
        MATCH,
        Option(
            "dtype", "choice", "The new type.", required=True, choices=("float16", "bfloat16", "float32", "float64")
        ),
    ),
)
CHECKS = ()
REMEDIES = (CAST,)

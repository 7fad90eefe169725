"""`cast`."""

import sys
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Annotated, TypeVar

import numpy as np

from ..analysis.fp8 import scaled_weights
from ..analysis.values import Values
from ..core import progress
from ..core.bulk import in_bulk
from ..core.capabilities import graph_dtypes_of, ties_of
from ..core.casting import bits_of, every_value
from ..core.computed import converted
from ..core.contents import Contents
from ..core.dtypes import float_format, is_float, is_numeric, numpy_dtype
from ..core.errors import FixRefusedError
from ..core.findings import Safety
from ..core.losses import Loss
from ..core.options import Help, Match, Names, pick
from ..core.parallel import in_parallel
from ..core.rules import Edit, remedy
from ..core.sparse import Sparse
from ..core.tensor import Encoded, Tensor
from ..core.text import counted, format_bytes, listed, suggestion

T = TypeVar("T", bound=Tensor)
FLOATS = ("float16", "bfloat16", "float32", "float64")
INTEGERS = ("int32", "int64")
FLOAT16_HEADROOM = 2.0**15  # half of its range, since other data gives other values
Keep = Annotated[
    list[str] | None,
    Help("In place of data: the graph's inputs and computed values that stay in float32.", label="Values to keep"),
]


def cast_tensor(tensor: T, dtype: str) -> T:
    data, _, stored = tensor.parts()
    types = numpy_dtype(stored), numpy_dtype(dtype)
    values = (
        replace(data, values=converted(data.values, *types)) if isinstance(data, Sparse) else converted(data, *types)
    )
    return replace(tensor, dtype=dtype, data=values)


def to_cast(
    contents: Contents, names: list[str] | None, match: str | None, dtype: str, kept: Collection[str] = ()
) -> list[Tensor]:
    """The floats among those picked. With none named, that leaves out optimizer state and the names in `kept`."""
    if not is_float(dtype):
        raise FixRefusedError(f"these tensors can be cast only to a floating-point type, and not to {dtype}.")
    rows = [contents.tensor(name) for name in pick((t for t in contents.tensors if t.stored), names, match)]
    if names is None and match is None:
        rows = [row for row in rows if row.role != "optimizer" and row.name not in kept]
    named = set(names or ())
    if others := [row.name for row in rows if row.name in named and not _holds_floats(row)]:
        raise FixRefusedError(f"{listed(others)} do not hold plain floating-point numbers.")
    return [row for row in rows if _holds_floats(row) and row.dtype != dtype]


def _integers(contents: Contents, names: list[str] | None, match: str | None, dtype: str) -> list[Tensor]:
    """They must be chosen, since most integers in a checkpoint are indices or quantised weights."""
    if names is None and match is None:
        raise FixRefusedError(f"choose the tensors to store as {dtype}, with 'names' or 'match'.")
    rows = [contents.tensor(name) for name in pick((t for t in contents.tensors if t.stored), names, match)]
    if others := [row.name for row in rows if not is_integer_type(row.dtype or "") or isinstance(row.data, Encoded)]:
        raise FixRefusedError(f"{listed(others)} do not hold plain integers.")
    limits = np.iinfo(dtype)
    for row in (row for row in rows if not np.can_cast(numpy_dtype(row.dtype or ""), dtype)):
        # The blocks may be floats, in which the largest int64 cannot be told from the next number.
        blocks = (block for part in Values.of(row).parts() for block in part.reals())
        if any(((block < limits.min) | (block >= limits.max + 1.0)).any() for block in blocks):
            raise FixRefusedError(f"{row.name} would overflow {dtype}.")
    return [row for row in rows if row.dtype != dtype]


def check_mixing(names: Names, match: Match, dtype: str, data: object, keep: Keep) -> None:
    """Of the options that leave a part of a graph in float32."""
    given = [name for name, value in (("data", data), ("keep", keep)) if value is not None]
    if len(given) > 1:
        raise FixRefusedError("'data' decides what 'keep' names. Give one of them.")
    if given and (names is not None or match is not None):
        raise FixRefusedError(
            f"{given[0]!r} is for a cast of the whole graph. Leave it out, or else 'names' and 'match'."
        )
    if keep is not None and dtype != "float16":
        raise FixRefusedError("'keep' is for a cast to float16.")


def kept_as_asked(keep: Sequence[str], known: Collection[str]) -> str:
    for name in (name for name in keep if name not in known):
        raise FixRefusedError(f"the graph has no value {name!r} to keep. {suggestion(name, known)}")
    kept = f"Kept {listed(keep, len(keep))} from float16, as asked. " if keep else ""
    return f"{kept}It was not checked whether {'other' if keep else 'computed'} values overflow."


def kept_for(peaks: Mapping[str, float], ran_on: str, old: str) -> str:
    """What a run on real data showed. `peaks` are the largest magnitudes of the values that stay in `old`."""
    if not peaks:
        return f"On {ran_on}, no value comes near the end of float16's range."
    values = listed((f"{name} (up to {peak:.3g})" for name, peak in peaks.items()), len(peaks))
    return f"Kept {values} in {old}, for passing half of float16's range on {ran_on}."


def is_integer_type(dtype: str) -> bool:
    return dtype.startswith(("int", "uint")) and is_numeric(dtype)


def _holds_floats(row: Tensor) -> bool:
    return is_float(row.dtype or "") and is_numeric(row.dtype or "") and not isinstance(row.data, Encoded)


@in_bulk()
def effects(rows: list[Tensor], dtype: str) -> tuple[list[str], list[Loss]]:
    """The changes and the losses. It refuses an overflow."""
    if not rows:
        return [], []
    flushed = _flushed(rows, dtype)
    before, after = (sum(row.nbytes or 0 for row in side) for side in (rows, [cast_tensor(r, dtype) for r in rows]))
    changes = [
        f"Cast {counted(len(rows), 'tensor')} to {dtype}: {format_bytes(after)} in place of {format_bytes(before)}."
    ]
    wanted = float_format(dtype)
    formats = {row.name: float_format(row.dtype or dtype) for row in rows}
    rounded = {name: None for name, had in formats.items() if had.nmant > wanted.nmant or had.nexp > wanted.nexp}
    if exact := [name for name in formats if name not in rounded]:
        changes.append(f"The values of {listed(exact, len(exact))} stay as they were.")
    wording = f"{counted(sum(flushed.values()), 'value')} too small for {dtype}, flushed to zero in {{}}."
    losses = Loss("precision", "Precision in {}.", rounded), Loss("values", wording, flushed)
    return changes, [loss for loss in losses if loss.names]


def safety(losses: Sequence[Loss]) -> Safety:
    """A wider type loses nothing, but the model may then compute in it."""
    return "lossy" if losses else "review"


def overflowing(rows: list[Tensor], dtype: str) -> list[str]:
    return _beyond_range(rows, dtype)[1]


def _flushed(rows: list[Tensor], dtype: str) -> dict[str, int]:
    flushed, too_large = _beyond_range(rows, dtype)
    if too_large:
        raise FixRefusedError(f"{listed(too_large)} would overflow {dtype}. Leave them out, or choose another type.")
    return flushed


def _beyond_range(rows: list[Tensor], dtype: str) -> tuple[dict[str, int], list[str]]:
    """How many values of each tensor become zero, and the tensors that overflow. Only the wider types are read."""
    largest, least = _range(dtype)

    def count(part: Values) -> tuple[int, bool]:
        if part.dtype in ("bfloat16", "float16"):
            return _beyond_by_bits(part, least / 2, largest)
        flushed, overflows = 0, False
        for block in part.reals():
            sizes = np.abs(block)
            flushed += int(np.count_nonzero(sizes <= least / 2) - np.count_nonzero(sizes == 0))
            overflows = overflows or bool(np.isfinite(sizes[sizes > largest]).any())
        return flushed, overflows

    ranges = ((row, *_range(row.dtype or dtype)) for row in rows)
    parts = [part for row, high, low in ranges if high > largest or low < least for part in Values.of(row).parts()]
    with progress.task("Reading the values", sum(part.source.size for part in parts)):
        found = list(zip(parts, in_parallel(count, parts, lambda part: part.source.size), strict=True))
    totals = Counter[str]()
    for part, (flushed, _) in found:
        totals[part.name] += flushed
    return +totals, list(dict.fromkeys(part.name for part, (_, overflows) in found if overflows))


def _beyond_by_bits(part: Values, vanishing: float, largest: float) -> tuple[int, bool]:
    """Without its sign, the bits of a 16-bit float are in the order of its magnitudes, so it need not be widened."""
    last_flushed, last_held, last_finite = _last_bits_within(part.dtype, vanishing, largest, sys.float_info.max)
    flushed, overflows = 0, False
    for block in part.blocks():
        sizes = bits_of(block) & 0x7FFF
        if small := np.count_nonzero(sizes <= last_flushed):
            flushed += int(small - np.count_nonzero(sizes == 0))
        if not overflows and sizes.max() > last_held:
            overflows = bool(((sizes > last_held) & (sizes <= last_finite)).any())
    return flushed, overflows


@cache
def _last_bits_within(dtype: str, *bounds: float) -> list[int]:
    magnitudes = every_value(numpy_dtype(dtype), np.dtype(np.float64))[:0x8000]
    return [int(np.count_nonzero(magnitudes <= bound)) - 1 for bound in bounds]


def _range(dtype: str) -> tuple[float, float]:
    """The largest magnitude, and the least above zero."""
    limits = float_format(dtype)
    return float(limits.max), float(limits.smallest_subnormal)


@remedy(
    "cast",
    "Cast to another type",
    "Stores floating-point tensors in another type: all but optimizer state, or those chosen. It refuses to "
    "overflow, and counts the values that become zero. An integer type is for chosen integers, such as a counter.",
    "lossy",
    after=("drop",),
    topic="Tensors",
)
@in_bulk()
def cast_fix(
    contents: Contents,
    *,
    names: Names = None,
    match: Match = None,
    dtype: Annotated[str, Help("The new type.", (*FLOATS, *INTEGERS), label="Type")],
) -> Edit:
    is_integer = dtype in INTEGERS
    rows = _integers(contents, names, match, dtype) if is_integer else to_cast(contents, names, match, dtype)
    if not rows:
        return Edit(contents)
    scaled = scaled_weights(contents)
    if quantised := [row.name for row in rows if row.name in scaled]:
        raise FixRefusedError(
            f"the FP8 values of {listed(quantised)} mean nothing without their scales, such as {scaled[quantised[0]]}, "
            "which a cast would not apply. Open the model's folder and apply dequantize, or leave them out."
        )
    demanded = graph_dtypes_of(contents)
    if typed := [row.name for row in rows if demanded.get(row.name, dtype) != dtype]:
        raise FixRefusedError(f"the graph fixes the type of {listed(typed)}, and would no longer load them.")
    result = contents.with_values({row.name: cast_tensor(row, dtype) for row in rows})
    # A tensor that is tied to a chosen one follows it.
    tied = {name for group in ties_of(contents) for name in group} - {row.name for row in rows}
    rows += [row for row in contents.rows if row.name in tied and result.tensor(row.name).dtype != row.dtype]
    if is_integer:
        change = f"Cast {listed(row.name for row in rows)} to {dtype}. The values stay as they were."
        return Edit(result, [change], safety="review")
    changes, losses = effects(rows, dtype)
    return Edit(result, changes, losses, safety(losses))

"""`average`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np

from ..analysis.fp8 import scaled_weights
from ..core.bulk import in_bulk
from ..core.capabilities import ties_of
from ..core.computed import Elementwise
from ..core.contents import Contents
from ..core.dtypes import is_float, is_numeric, numpy_dtype
from ..core.errors import FixRefusedError
from ..core.losses import Loss
from ..core.options import Help
from ..core.rules import Edit, remedy
from ..core.shapes import format_shape
from ..core.source import Source
from ..core.tensor import Quantised, Tensor
from ..core.text import counted, listed
from .reshaping import densified

_BLOCK = 1 << 18  # elements that are summed at a time


@remedy(
    "average",
    "Average with other checkpoints",
    "Replaces each floating-point tensor by its mean over this checkpoint and the sources, which must have the same "
    "names and shapes. Integers, optimizer state and everything else stay as in this checkpoint.",
    "lossy",
    topic="Training state",
)
@in_bulk()
def average_fix(
    contents: Contents,
    *,
    sources: Annotated[list[Contents], Help("The other checkpoints, of any format. This one counts too.")],
) -> Edit:
    own = _floats(contents, "this checkpoint")
    if not own:
        raise FixRefusedError("it has no floating-point weights to average.")
    partners = [
        _partners(contents, own, source, f"source {number} ({source.name})") for number, source in enumerate(sources, 1)
    ]
    means: dict[str, Tensor] = {}
    for names in _same_tensors(contents, own):
        mean = _mean([own[names[0]], *(each[names[0]] for each in partners)])
        means |= {name: replace(own[name], data=mean) for name in names}

    changes = [f"Averaged {counted(len(means), 'tensor')} over {len(sources) + 1} checkpoints."]
    if kept := [row.name for row in contents.tensors if row.role != "optimizer" and row.name not in own]:
        changes.append(f"Kept this checkpoint's {listed(kept)}: only floating-point numbers are averaged.")
    if any(row.role == "optimizer" for row in contents.rows):
        changes.append(
            "The optimizer state is not averaged: it stays this checkpoint's, and was gathered for other weights. "
            "If you will not resume training, apply strip-optimizer."
        )
    losses = Loss("values", "This checkpoint's own values of {}.", means), densified(own.values())
    return Edit(contents.with_values(means), changes, [loss for loss in losses if loss.names])


def _floats(contents: Contents, label: str) -> dict[str, Tensor]:
    """What is averaged, by name."""
    rows = [row for row in contents.tensors if row.role != "optimizer"]
    if unread := [row.name for row in rows if not row.stored]:
        raise FixRefusedError(f"the values of {listed(unread)} cannot be read in {label}; diagnose() says why.")
    if quantised := [*scaled_weights(contents), *(row.name for row in rows if isinstance(row.data, Quantised))]:
        raise FixRefusedError(f"{label} has quantised weights, {listed(quantised)}. Apply dequantize to it first.")
    return {
        row.name: row
        for row in rows
        if is_numeric(dtype := row.dtype or "") and (is_float(dtype) or dtype.startswith("complex"))
    }


def _same_tensors(contents: Contents, rows: Mapping[str, Tensor]) -> list[list[str]]:
    """The names of `rows`, with those that a tie makes one tensor together."""
    tie_of = {name: number for number, tie in enumerate(ties_of(contents)) for name in tie}
    groups: dict[object, list[str]] = {}
    for name, row in rows.items():
        key = (tie_of[name], id(row.data), row.shape, row.dtype) if name in tie_of else name
        groups.setdefault(key, []).append(name)
    return list(groups.values())


def _partners(contents: Contents, own: Mapping[str, Tensor], source: Contents, label: str) -> dict[str, Tensor]:
    """The source's tensor for each of `own`. Of tied names one is enough, since some formats store only one."""
    theirs = _floats(source, label)
    their_groups = _same_tensors(source, theirs)
    first_of = {name: names[0] for names in their_groups for name in names}
    held = {
        names[0]: [theirs[first] for first in dict.fromkeys(first_of[name] for name in names if name in theirs)]
        for names in _same_tensors(contents, own)
    }
    faults = {
        "lacks the floating-point tensors": [name for name, rows in held.items() if not rows],
        "also has": [names[0] for names in their_groups if own.keys().isdisjoint(names)],
        "has other shapes for": [
            f"{name} ({format_shape(row.shape)}, not {format_shape(own[name].shape)})"
            for name, rows in held.items()
            for row in rows
            if row.shape != own[name].shape
        ],
    }
    if told := [f"{fault} {listed(names)}" for fault, names in faults.items() if names]:
        raise FixRefusedError(
            f"{label} {', and '.join(told)}. Make them alike first, as with extract, rename, drop or resize."
        )
    for first, *copies in held.values():
        if differing := [copy.name for copy in copies if not _has_same_bytes(first, copy)]:
            raise FixRefusedError(f"{first.name} is tied to {listed(differing)} here, but they differ in {label}.")
    return {name: rows[0] for name, rows in held.items()}


def _has_same_bytes(a: Tensor, b: Tensor) -> bool:
    one, other = a.dense(), b.dense()
    spans = ((start, min(start + _BLOCK, one.size)) for start in range(0, one.size, _BLOCK))
    return a.dtype == b.dtype and all(
        np.array_equal(one.elements(np.uint8, *span), other.elements(np.uint8, *span)) for span in spans
    )


def _mean(tensors: Sequence[Tensor]) -> Source:
    """In the type of the first."""
    terms = [(tensor.dense(), numpy_dtype(tensor.parts()[2])) for tensor in tensors]
    dtype = terms[0][1]
    if len({each.kind == "c" for _, each in terms}) > 1:
        raise FixRefusedError(f"{tensors[0].name} is complex in some of the checkpoints, and real in others.")
    wide: type[np.inexact]
    wide = np.clongdouble if dtype.kind == "c" else np.longdouble if dtype.itemsize > 4 else np.float64

    def compute(start: int, stop: int) -> np.ndarray:
        result = np.empty(stop - start, dtype)
        for low in range(start, stop, _BLOCK):
            high = min(low + _BLOCK, stop)
            total = np.full(high - low, -0.0, wide)  # which, unlike 0.0, changes nothing that it is added to
            with np.errstate(all="ignore"):  # NaN and infinity carry over, and the check of the values finds them
                for values, stored in terms:
                    total += values.elements(stored, low, high).astype(wide)
                result[low - start : high - start] = _rounded(total / len(terms), dtype)
        return result

    return Elementwise(tensors[0].name, tensors[0].size or 0, dtype.itemsize, compute)


def _rounded(exact: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """To the nearest value. ml_dtypes rounds twice, by way of float32; rounding that step to odd makes it harmless."""
    if dtype.itemsize >= 4:
        return exact.astype(dtype)
    single = exact.astype(np.float32)
    bits = single.view(np.uint32)
    is_inexact = (single != exact) & np.isfinite(single)
    bits -= is_inexact & (np.abs(single) > np.abs(exact))
    bits |= is_inexact
    return single.astype(dtype)

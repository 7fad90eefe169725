"""Values that no healthy model has."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..analysis.stats import Stats, all_stats
from ..analysis.values import Values
from ..core.contents import Contents
from ..core.dtypes import is_float
from ..core.errors import UnreadableError
from ..core.findings import Finding, Fix, Severity
from ..core.rules import Check, Question
from ..core.tensor import Tensor
from ..core.text import counted, listed
from .fill_missing import FILL_MISSING

_FLOAT16_MAX = float(np.finfo(np.float16).max)
_VARIANCE = re.compile(r"(?:moving|running|pop)_var(?:iance)?(?![a-z])")


def _measured(contents: Contents[Any]) -> tuple[list[tuple[Tensor, Stats]], dict[str, UnreadableError]]:
    """The floating-point tensors. Statistics are remembered, so the checks share one pass."""
    rows, unreadable = [row for row in contents.rows if is_float(row.dtype or "")], dict[str, UnreadableError]()
    found = all_stats(rows, unreadable)
    return [(row, found[row.name]) for row in rows if row.name in found], unreadable


def _restore(names: list[str]) -> tuple[Fix, ...]:
    return (FILL_MISSING.propose("Restore them from another checkpoint", "An earlier step, for example.", names=names),)


def _check(code: str, explanation: str, severity: Severity, test: Callable[[Tensor, Stats], str | None]) -> Check[Any]:
    """`test` says what is wrong with a tensor, if anything; `explanation` follows the list of those."""

    def detect(contents: Contents[Any], question: Question) -> Iterator[Finding]:
        faults = {row.name: fault for row, stats in _measured(contents)[0] if (fault := test(row, stats))}
        if faults:
            message = (
                f"In {contents.name}, {listed(f'{name} {fault}' for name, fault in faults.items())}. {explanation}"
            )
            yield Finding(code, severity, message, tuple(faults), () if severity == "info" else _restore(list(faults)))

    return Check(code, explanation, detect, reads_values=True)


def _nan(row: Tensor, stats: Stats) -> str | None:
    return f"has {counted(stats.nan, 'NaN')}" if stats.nan and row.role != "constant" else None


def _infinite(row: Tensor, stats: Stats) -> str | None:
    return f"has {counted(stats.inf, 'infinity', 'infinities')}" if stats.inf and row.role != "constant" else None


def _negative_variance(row: Tensor, stats: Stats) -> str | None:
    is_variance = row.role == "statistic" and _VARIANCE.search(row.name)
    return f"goes down to {stats.min:.3g}" if is_variance and stats.min < 0 else None


def _uniform(row: Tensor, stats: Stats) -> str | None:
    is_uniform = row.role == "weight" and stats.finite == stats.count > 1 and stats.min == stats.max
    return f"is all {stats.min:.6g}" if is_uniform else None


def _is_matrix(row: Tensor) -> bool:
    return sum(size > 1 for size in row.shape or ()) > 1


def _too_large(row: Tensor, stats: Stats) -> str | None:
    largest = max(stats.max, -stats.min)
    return f"reaches {largest:.3g}" if largest > _FLOAT16_MAX and row.role != "optimizer" else None


def _dead_channels(row: Tensor, axis: int) -> int:
    shape = row.shape or ()
    alive, position = np.zeros(shape[axis], bool), 0
    for block in Values.of(row).blocks():
        places = position + np.flatnonzero(block != 0)
        alive[places // ((row.size or 0) // shape[0]) if axis == 0 else places % shape[-1]] = True
        position += block.size
    return len(alive) - int(alive.sum())


def _detect_dead(contents: Contents[Any], question: Question) -> Iterator[Finding]:
    axis, dead = contents.output_axis, {}
    for row, stats in _measured(contents)[0]:
        # The empty rows of a sparse tensor are meant. Only a tensor with enough zeros is read again.
        if row.shape and row.role == "weight" and row.stype == "default" and _is_matrix(row):
            could_have = stats.count // max(row.shape[axis], 1) <= stats.zeros < stats.count
            if could_have and (count := _dead_channels(row, axis)):
                dead[row.name] = f"{row.name} has {count:,} of {row.shape[axis]:,}"
    if dead:
        message = (
            f"In {contents.name}, some output channels are all zeros, and so ignore their input: "
            f"{listed(dead.values())}. That is normal after pruning, and for an embedding's padding row."
        )
        yield Finding("dead-channels", "warning", message, tuple(dead))


def _detect_unread(contents: Contents[Any], question: Question) -> Iterator[Finding]:
    if unreadable := _measured(contents)[1]:
        message = (
            f"The values of {listed(unreadable)} were not checked, as they cannot be read: "
            f"{next(iter(unreadable.values()))}"
        )
        yield Finding("unchecked-values", "warning", message, tuple(unreadable))


CHECKS = (
    _check(
        "nan-values",
        "A NaN spreads to every output that depends on it. Training diverged, or the file is damaged.",
        "error",
        _nan,
    ),
    _check("infinite-values", "An infinity comes from an overflow, unless it is part of a mask.", "warning", _infinite),
    _check(
        "negative-variance",
        "Batch norm takes the square root of a variance, so a negative one gives NaN.",
        "error",
        _negative_variance,
    ),
    _check(
        "constant-weights",
        "A weight matrix of one value was never trained, or never loaded before it was saved.",
        "warning",
        lambda row, stats: _uniform(row, stats) if _is_matrix(row) else None,
    ),
    _check(
        "constant-vectors",
        "A bias or scale of one value is frozen, unused, or still as it was initialised.",
        "info",
        lambda row, stats: None if _is_matrix(row) else _uniform(row, stats),
    ),
    _check("float16-overflow", "float16 ends at 65,504, so a cast to it would give infinities.", "info", _too_large),
    Check(
        "dead-channels",
        "An output channel whose weights are all zeros ignores its input.",
        _detect_dead,
        reads_values=True,
    ),
    Check("unchecked-values", "A tensor that cannot be read is not checked.", _detect_unread, reads_values=True),
)
REMEDIES = ()

"""Values that no healthy model has."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..analysis.layouts import Layout, Layouts
from ..analysis.purpose import is_matrix, learnt_matrices
from ..analysis.stats import Stats, all_stats, has_stats
from ..analysis.values import Values
from ..core.contents import Contents
from ..core.dtypes import is_float
from ..core.errors import UnreadableError
from ..core.findings import Finding, Severity
from ..core.rules import Check, Question, check
from ..core.tensor import Quantised, Tensor
from ..core.text import counted, listed
from . import fill_missing

_FLOAT16_MAX = float(np.finfo(np.float16).max)
_VARIANCE = re.compile(r"(?:moving|running|pop)_var(?:iance)?(?![a-z])")
_SECOND_MOMENT = re.compile(
    r"(?:exp_avg_sq(?:_row|_col)?|square_avg|/Adam_1|/RMSProp|/Adagrad"
    r"|(?<![^.])state\.\d+\.(?:row_var|col_var|variance|sum|acc_delta))(?::0)?$"
)


def _can_be_nan(row: Tensor) -> bool:
    return is_float(row.dtype or "") or (row.dtype or "").startswith("complex") or isinstance(row.data, Quantised)


def _measured(contents: Contents) -> tuple[list[tuple[Tensor, Stats]], dict[str, UnreadableError]]:
    """The floating-point tensors. Statistics are remembered, so the checks share one pass."""
    rows, unreadable = list(filter(_can_be_nan, contents.rows)), dict[str, UnreadableError]()
    found = all_stats(rows, unreadable)
    return [(row, found[row.name]) for row in rows if row.name in found], unreadable


class _Fault(NamedTuple):
    """`test` says what is wrong with a tensor, if anything; `explanation` follows the list of those."""

    explanation: str
    severity: Severity
    test: Callable[[Tensor, Stats], str | None]


def _check(code: str, model: _Fault, optimizer: _Fault | None = None, after: tuple[str, ...] = ()) -> Check:
    """The same values mean something else in optimizer state than in the model."""

    def detect(contents: Contents, question: Question) -> Iterator[Finding]:
        measured = _measured(contents)[0]
        for fault in filter(None, (model, optimizer)):
            rows = [(row, stats) for row, stats in measured if (row.role == "optimizer") == (fault is optimizer)]
            yield from _finding(code, contents, fault, rows)

    return Check(code, model.explanation, detect, reads_values=True, after=after)


def _finding(code: str, contents: Contents, fault: _Fault, rows: list[tuple[Tensor, Stats]]) -> Iterator[Finding]:
    if found := {row.name: text for row, stats in rows if (text := fault.test(row, stats))}:
        message = f"In {contents.name}, {listed(f'{name} {text}' for name, text in found.items())}. {fault.explanation}"
        fix = fill_missing.propose("Restore them from another checkpoint", "An earlier step, for example.", list(found))
        yield Finding(code, fault.severity, message, tuple(found), () if fault.severity == "info" else (fix,))


def _nan(row: Tensor, stats: Stats) -> str | None:
    return f"has {counted(stats.nan, 'NaN')}" if stats.nan and row.role != "constant" else None


def _infinite(row: Tensor, stats: Stats) -> str | None:
    return f"has {counted(stats.inf, 'infinity', 'infinities')}" if stats.inf and row.role != "constant" else None


def negative_variance(row: Tensor, stats: Stats) -> str | None:
    is_variance = (row.role == "statistic" and _VARIANCE.search(row.name)) or _SECOND_MOMENT.search(row.name)
    return f"goes down to {stats.min:.3g}" if is_variance and stats.min < 0 else None


def _uniform(row: Tensor, stats: Stats) -> str | None:
    is_uniform = row.role == "weight" and stats.finite == stats.count > 1 and stats.min == stats.max
    return f"is all {stats.min:.6g}" if is_uniform else None


def _constant(code: str, fault: _Fault, *, is_learnt: bool) -> Check:
    def detect(contents: Contents, question: Question) -> Iterator[Finding]:
        rows = [(row, stats) for row, stats in _measured(contents)[0] if _uniform(row, stats)]
        learnt = learnt_matrices(contents, {row.name: stats.min for row, stats in rows})
        return _finding(code, contents, fault, [(row, s) for row, s in rows if (row.name in learnt) == is_learnt])

    return Check(code, fault.explanation, detect, reads_values=True)


def _too_large(row: Tensor, stats: Stats) -> str | None:
    largest = max(stats.max, -stats.min)
    return f"reaches {largest:.3g}" if largest > _FLOAT16_MAX else None


def _dead_channels(row: Tensor, layout: Layout) -> int:
    shape = row.shape or ()
    alive, position = np.zeros(layout.channels(shape), bool), 0
    for block in Values.of(row).blocks():
        places = position + np.flatnonzero(block != 0)
        alive[layout.channel_at(shape, places)] = True
        position += block.size
    return len(alive) - int(alive.sum())


_CANNOT_TRAIN = (
    "That is optimizer state: inference does not read it, but training cannot resume from it, even with sound weights. "
    "Restore it, or start with a new optimizer."
)

_NAN_VALUES = _check(
    "nan-values",
    _Fault(
        "A NaN spreads to every output that depends on it. Training diverged, or the file is damaged.",
        "error",
        _nan,
    ),
    _Fault(_CANNOT_TRAIN, "error", _nan),
    after=("wrapper-prefix",),
)
_INFINITE_VALUES = _check(
    "infinite-values",
    _Fault("An infinity comes from an overflow, unless it is part of a mask.", "warning", _infinite),
    _Fault(f"The gradients overflowed. {_CANNOT_TRAIN}", "error", _infinite),
)
_NEGATIVE_VARIANCE = _check(
    "negative-variance",
    _Fault("Batch norm takes the square root of a variance, so a negative one gives NaN.", "error", negative_variance),
    _Fault(f"Its square root is NaN. {_CANNOT_TRAIN}", "error", negative_variance),
)
_CONSTANT_WEIGHTS = _constant(
    "constant-weights",
    _Fault("A weight matrix of one value was never trained, or never loaded before it was saved.", "warning", _uniform),
    is_learnt=True,
)
_CONSTANT_VECTORS = _constant(
    "constant-vectors",
    _Fault(
        "A bias, scale, start state or resampling filter of one value is fixed, unused, or as it was initialised.",
        "info",
        _uniform,
    ),
    is_learnt=False,
)
_FLOAT16_OVERFLOW = _check(
    "float16-overflow",
    _Fault("float16 ends at 65,504, so a cast to it would give infinities.", "info", _too_large),
)


@check("dead-channels", "An output channel whose weights are all zeros ignores its input.", reads_values=True)
def _detect_dead(contents: Contents, question: Question) -> Iterator[Finding]:
    layouts, dead = Layouts(contents), {}
    for row, stats in _measured(contents)[0]:
        # The empty rows of a sparse tensor are meant. Only a tensor with enough zeros is read again.
        if row.shape and row.role == "weight" and row.stype == "default" and is_matrix(row) and stats.zeros:
            channels = (layout := layouts.of(row)).channels(row.shape)
            if stats.count // channels <= stats.zeros < stats.count and (count := _dead_channels(row, layout)):
                doubt = "" if layout.is_known else f" (if its outputs are {layout.axes_text})"
                dead[row.name] = f"{row.name} has {count:,} of {channels:,}{doubt}"
    learnt = learnt_matrices(contents, dict.fromkeys(dead, 0))
    dead = {name: text for name, text in dead.items() if name in learnt}
    if dead:
        message = (
            f"In {contents.name}, some output channels are all zeros, and so ignore their input: "
            f"{listed(dead.values())}. That is normal after pruning, and for an embedding's padding row."
        )
        yield Finding("dead-channels", "warning", message, tuple(dead))


@check(
    "unchecked-values", "A tensor that cannot be read, or whose type is not decoded, is not checked.", reads_values=True
)
def _detect_unread(contents: Contents, question: Question) -> Iterator[Finding]:
    causes = {name: error.cause for name, error in _measured(contents)[1].items()}
    for row in contents.rows:
        if row.stored and not has_stats(row) and row.dtype != "string":
            causes[row.name] = f"values of the type {row.dtype} are not decoded."
    if causes:
        message = f"In {contents.name}, the values of {listed(causes)} were not checked: {next(iter(causes.values()))}"
        yield Finding("unchecked-values", "warning", message, tuple(causes), unchecked=True)

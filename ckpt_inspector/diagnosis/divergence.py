"""Tells from the statistics of a run's steps which tensors went bad. docs/runs.md states these rules."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..analysis.purpose import is_matrix
from ..analysis.stats import Stats
from ..analysis.values import Values
from ..core.dtypes import is_float
from ..core.tensor import Quantised, Role, Tensor
from ..core.text import counted
from ..rules.health import negative_variance

_JUMP = 20  # times a weight's size in the last sound step
_DRIFT = 100  # times its size in the first
_SLOT_JUMP = 1e6  # a second moment is a square, and follows every spike of the gradients
_MOMENTUM_JUMP = 1e3  # the root of that
_ABSURD = 1e6  # for a matrix with nothing to compare it with
_ABSURD_POSITIVE = 1e12  # a huge negative value alone may forbid a choice, as in a mask or a CRF's transitions
_ABSURD_SLOT = 1e18
# Adam's averages keep its first moment within about 100 times the root of its second. Its relatives that average
# normalised gradients have a first moment near 1, whatever the second is.
_MOMENT_RATIO, _NORMALISED = 1e3, 100.0
# Smaller sizes count as these, since growth from nearly nothing is how training starts.
_SMALL_MATRIX, _SMALL = 0.05, 1.0

_TALLIES = re.compile(
    r"(?<![a-z])(?:steps?|count(?:s|er)?|iterations?|num_updates|total|cluster_size|histogram|history|losses|queue"
    r"|seen|elapsed|(?:times?|seconds|durations?)$)(?![a-z])[^./]*$",
    re.IGNORECASE,
)
# Most scalars count or schedule something, and may grow at any rate. These are learnt.
_LEARNT_SCALAR = re.compile(
    r"(?:(?:^|[./])(?:weight|bias|kernel|gamma|beta|alpha)|gain|gate|temperature|logit_(?:scale|bias))"
    r"(?:/\.ATTRIBUTES/VARIABLE_VALUE)?$|\d_(?:bias|weight)$",
    re.IGNORECASE,
)
# A best score, and the range that a quantiser has seen, start at infinity. A scaler skips a step with a NaN loss.
_SCORES = re.compile(
    r"(?<![a-z])(?:(?:callbacks|best|metrics?|scaler|(?:min|max)_val)(?![a-z])"
    r"|loss(?:es)?(?:[._/](?:scale|avg|ema|mean|min|sum|total|train|val|value|test|\d+))*$)",
    re.IGNORECASE,
)
_HISTORY = re.compile(r"(?<![a-z])(?:loss(?:es)?|loss_history)$|^(?:best|metrics?)$", re.IGNORECASE)
# By the tensor's own name, since a mask head or a mask token is learnt like any other weight.
_MASK = re.compile(r"mask(?!_?(?:token|emb))[^./]*(?:/\.ATTRIBUTES/VARIABLE_VALUE)?$", re.IGNORECASE)


class Fault(NamedTuple):
    """`detail` completes a sentence that starts with the tensor's name."""

    tensor: str
    kind: Literal["nan", "inf", "exploding", "negative"]
    is_optimizer: bool
    detail: str

    def __str__(self) -> str:
        return f"{'the optimizer slot ' if self.is_optimizer else ''}{self.tensor} {self.detail}"


@dataclass(frozen=True, slots=True)
class Measure:
    """What is kept of a tensor, so that a long run holds no checkpoint open."""

    stats: Stats
    role: Role
    is_real: bool
    is_matrix: bool
    has_positive_inf: bool
    negative: str | None

    @classmethod
    def of(cls, row: Tensor, stats: Stats) -> "Measure":
        is_real = is_float(row.dtype or "") or isinstance(row.data, Quantised)
        has_positive_inf = bool(stats.inf) and any(np.isposinf(block).any() for block in Values.of(row).reals())
        return cls(stats, row.role, is_real, is_matrix(row), has_positive_inf, negative_variance(row, stats))

    @property
    def rms(self) -> float:
        """Of the finite values. Unlike the norm, it does not grow with the tensor."""
        return math.hypot(self.stats.mean, self.stats.std)

    @property
    def norm(self) -> float:
        return math.sqrt(self.stats.finite) * self.rms


Measures = Mapping[str, Measure]


def faults_by_step(steps: Sequence[Measures]) -> Iterator[list[Fault]]:
    """The model's faults come first. A bad step is no yardstick, so what stays exploded stays bad."""
    masks = _masks(steps)
    first: dict[str, Measure] = {}
    last: dict[str, Measure] = {}
    for step in steps:
        found = {
            name: _fault(name, now, first.get(name), last.get(name), masks) or _lopsided(name, now, step)
            for name, now in step.items()
        }
        faults = sorted(filter(None, found.values()), key=lambda fault: fault.is_optimizer)
        sound = {name: step[name] for name, fault in found.items() if not fault}
        first = sound | first
        last = sound | last if faults else last | sound
        yield faults


def _masks(steps: Sequence[Measures]) -> dict[str, float]:
    """The tensors that had -inf from the start and on purpose, with how many they may have."""
    masks: dict[str, float] = {}
    for name in {name for step in steps for name, measure in step.items() if measure.stats.inf}:
        first, *later = (step[name] for step in steps if name in step)
        if first.stats.inf and not first.has_positive_inf and first.role != "optimizer":
            if _MASK.search(name) or first.stats.min == first.stats.max:
                masks[name] = math.inf
            elif later and later[0].stats.inf == first.stats.inf:
                masks[name] = first.stats.inf
    return masks


def _fault(
    name: str, now: Measure, first: Measure | None, last: Measure | None, masks: Mapping[str, float]
) -> Fault | None:
    stats, is_optimizer = now.stats, now.role == "optimizer"
    if now.role == "constant" or _is_score(name, now):
        return None
    if stats.nan:
        return Fault(name, "nan", is_optimizer, f"has {counted(stats.nan, 'NaN')}")
    if now.has_positive_inf or stats.inf > masks.get(name, 0):
        return Fault(name, "inf", is_optimizer, f"has {counted(stats.inf, 'infinity', 'infinities')}")
    if now.negative:
        return Fault(name, "negative", is_optimizer, f"is a variance, and {now.negative}")
    if _can_explode(name, now) and (growth := _explosion(name, now, first, last)):
        return Fault(name, "exploding", is_optimizer, f"has exploded: its root mean square {growth}")
    return None


def _can_explode(name: str, now: Measure) -> bool:
    if not now.is_real or now.role == "statistic" or _TALLIES.search(name):
        return False
    if now.stats.count == 1:
        return bool(_LEARNT_SCALAR.search(name))
    return not (_MASK.search(name) and now.stats.max <= 1)


def _lopsided(name: str, now: Measure, step: Measures) -> Fault | None:
    """A first moment that no gradients could have given beside its second, and that ruins the next update."""
    second = step.get(f"{name}_sq") if name.endswith("exp_avg") else None
    if not (second and now.is_real and second.is_real and second.stats.finite == now.stats.count):
        return None
    if now.rms > max(_NORMALISED, _MOMENT_RATIO * (root := math.sqrt(abs(second.stats.mean)))):
        detail = f"has exploded: its root mean square is {now.rms:.3g}, and its second moment's root only {root:.3g}"
        return Fault(name, "exploding", True, detail)
    return None


def _is_score(name: str, now: Measure) -> bool:
    if name.endswith((".weight", ".bias")):
        return False
    if name.endswith(("min_val", "max_val")) and not now.stats.nan:
        return True
    return bool(_SCORES.search(name) if now.stats.count == 1 else _HISTORY.search(name))


def _explosion(name: str, now: Measure, first: Measure | None, last: Measure | None) -> str | None:
    if not (first and last):
        is_absurd = now.role == "weight" and now.is_matrix and _is_out_of_range(now.stats)
        is_absurd |= now.role == "optimizer" and now.rms > _ABSURD_SLOT
        return f"is {now.rms:.3g}" if is_absurd else None
    floor = _SMALL_MATRIX if now.role == "weight" and now.is_matrix and first.rms else _SMALL
    slot_jump = _MOMENTUM_JUMP if name.endswith("momentum_buffer") and last.rms else _SLOT_JUMP
    limits = [(last, slot_jump)] if now.role == "optimizer" else [(last, _JUMP), (first, _DRIFT)]
    for before, factor in limits:
        if now.rms > factor * max(before.rms, floor):
            return f"went from {before.rms:.3g} to {now.rms:.3g}"
    return None


def _is_out_of_range(stats: Stats) -> bool:
    is_all_far_below = stats.min < stats.max < -_ABSURD
    return min(stats.max, -stats.min) > _ABSURD or stats.max > _ABSURD_POSITIVE or is_all_far_below

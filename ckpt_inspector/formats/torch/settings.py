"""What goes with a new plain value: it keeps the old one's type, and a learning rate takes its schedule along."""

import math
import re
from collections.abc import Iterable, Sequence

from ...core.errors import FixRefusedError, OptionError
from ...core.text import listed
from ...wire.pickle.records import Dict
from .addressing import Address, find
from .optimizers import Optimizer
from .plain import simplified
from .schedules import rate_lists, schedulers_of

GROUP_RATES = ("lr", "initial_lr", "max_lr", "min_lr")

_RATE = re.compile(r"(?P<group>(?P<home>.*?)param_groups\.(?P<number>\d+))\.(?:initial_)?lr")
_SCHEDULER_RATES = ("base_lrs", "_last_lr", "max_lrs")

Following = tuple[list[tuple[Address, float]], list[str]]  # other rates with their new values, and what to say of them


def as_record(key: str, value: object, old: object) -> object:
    """JSON has no tuples, and writes a whole float as an integer."""
    if isinstance(old, int | float) and not isinstance(value, int | float | None):
        raise OptionError(f"{key} is {old!r}, so its new value must be a number too; it was {value!r}.")
    if isinstance(value, dict):
        return Dict([(name, as_record(key, item, None)) for name, item in value.items()])
    if isinstance(value, list | tuple):
        return (tuple if isinstance(old, tuple) else list)(as_record(key, item, None) for item in value)
    return float(value) if isinstance(old, float) and type(value) is int and abs(value) < 1 << 53 else value


def rescaled(root: object, optimizers: Sequence[Optimizer], key: str, old: object, new: object) -> Following:
    """Nothing follows, unless `key` is the rate of a group of these optimizers."""
    match = _RATE.fullmatch(key)
    optimizer = next((each for each in optimizers if match and each.home == match["home"]), None)
    if not (match and optimizer and (group := find(root, match["group"]))):
        return [], []
    fields = group.fields()
    others = [fields[name] for name in GROUP_RATES if name in fields and fields[name].name != key]
    return scaled(others, schedulers_of(optimizer, optimizers, root), [int(match["number"])], key, old, new)


def scaled(
    others: Iterable[Address],
    schedulers: Sequence[Address] | None,
    groups: Sequence[int],
    key: str,
    old: object,
    new: object,
) -> Following:
    """The optimizer's `others`, and the rates that its schedulers have for the groups with these numbers."""
    if not isinstance(old, int | float):
        return [], []
    if not isinstance(new, int | float) or not 0 <= new < math.inf:
        raise OptionError(f"a learning rate must be a finite number, 0 or more; it was {new!r}.")
    if schedulers is None:
        raise FixRefusedError(
            "the file does not tell which scheduler is this optimizer's, and that one would put the old rate back. "
            "Set its base_lrs instead."
        )
    lists = (rates for scheduler in schedulers for rates in rate_lists(scheduler, _SCHEDULER_RATES))
    others = [*others, *(rate for rates in lists for at, rate in enumerate(rates.inner()) if at in groups)]
    numbers = [(other, rate) for other in others if isinstance(rate := simplified(other.value), int | float)]
    if not numbers:
        return [], []
    if not math.isfinite(old):  # there is no factor, so the schedule starts from the new rate
        reset = [(other, float(new)) for other, _ in numbers if not other.name.endswith(".min_lr")]
        return reset, [f"Set {listed(other.name for other, _ in reset)} to {new!r} too."]
    if not old:
        raise FixRefusedError(
            f"the schedule has brought {key} to 0, and would do so again. Set {key.rpartition('.')[0]}.initial_lr to "
            "scale the schedule, or apply strip-optimizer to start a new one."
        )
    names = listed(other.name for other, _ in numbers)
    notes = [f"Scaled {names} by {new / old:.6g} too, so that the schedule goes on from the new rate."]
    if not schedulers:
        notes.append("Its scheduler is not in this file. Scale that one's base_lrs too, or it may undo this.")
    return [(other, new if rate == old else rate * new / old) for other, rate in numbers], notes

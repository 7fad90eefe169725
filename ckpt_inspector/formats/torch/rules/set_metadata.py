"""`set-metadata`, for a plain value of the pickle. A learning rate takes its schedule along."""

import math
import re

from ....core.errors import FixRefusedError, OptionError
from ....core.losses import Loss
from ....core.options import JsonValue
from ....core.rules import Edit
from ....core.text import listed, suggestion
from ....rules import set_metadata
from ....wire.pickle.records import Dict
from ....wire.pickle.walking import objects_in
from ..addressing import Address, find, with_value
from ..contents import TorchContents
from ..plain import simplified
from ..records import is_tensor
from ..schedules import rate_lists, schedulers_of
from ..tensors import Rows

_RATE = re.compile(r"(?P<group>(?P<home>.*?)param_groups\.(?P<number>\d+))\.(?:initial_)?lr")
_GROUP_RATES = ("lr", "initial_lr", "max_lr", "min_lr")
_SCHEDULER_RATES = ("base_lrs", "_last_lr", "max_lrs")


@set_metadata.set_metadata_fix.with_edit(
    explanation="Sets a plain value, by the dotted key that the metadata shows. With an optimizer's learning rate, "
    "its whole schedule is scaled, since the scheduler would otherwise put the old rate back.",
    suits=lambda contents: all(file.packing not in ("script", "export") for file in contents.files),
)
def set_metadata_fix(contents: TorchContents, *, key: str, value: JsonValue) -> Edit[TorchContents]:
    holders = ((rows, find(rows.file.root, key)) for rows in contents.shards.values())
    rows, address = next((pair for pair in holders if key and pair[1]), (None, None))
    if rows is None or address is None:
        keys = [part.name for part in contents.parts() if part.kind == "metadata"]
        raise OptionError(f"there is no value under the key {key!r}. {suggestion(key, keys)}")
    if any(map(is_tensor, objects_in(address.value))):
        raise FixRefusedError(f"{key} holds tensors, and only plain values are set.")
    old = simplified(address.value)
    new = _as_record(key, value, old)
    if type(new) is type(old) and new == old:
        return Edit(contents)
    following, notes = _rescaled(rows, key, old, new)
    root = with_value(rows.file.root, address.steps, new)
    for other, rate in following:
        root = with_value(root, other.steps, rate)
    changes = [f"Set {key} to {value!r}.", *notes, *_unread_on_resume(rows, key)]
    edited = contents.with_files(lambda each: each.file.edited(root) if each is rows else each.file)
    return Edit(edited, changes, [Loss("metadata", "The former value of {}.", [key])])


def _as_record(key: str, value: object, old: object) -> object:
    """JSON has no tuples, and writes a whole float as an integer."""
    if isinstance(old, int | float) and not isinstance(value, int | float | None):
        raise OptionError(f"{key} is {old!r}, so its new value must be a number too; it was {value!r}.")
    if isinstance(value, dict):
        return Dict([(name, _as_record(key, item, None)) for name, item in value.items()])
    if isinstance(value, list | tuple):
        return (tuple if isinstance(old, tuple) else list)(_as_record(key, item, None) for item in value)
    return float(value) if isinstance(old, float) and type(value) is int and abs(value) < 1 << 53 else value


def _rescaled(rows: Rows, key: str, old: object, new: object) -> tuple[list[tuple[Address, float]], list[str]]:
    """The other rates of the same group with their new values, and what to say of them."""
    match, root = _RATE.fullmatch(key), rows.file.root
    optimizer = next((each for each in rows.optimizers if match and each.home == match["home"]), None)
    if not (match and optimizer and isinstance(old, int | float) and (group := find(root, match["group"]))):
        return [], []
    if not isinstance(new, int | float) or not 0 <= new < math.inf:
        raise OptionError(f"a learning rate must be a finite number, 0 or more; it was {new!r}.")
    if (schedulers := schedulers_of(optimizer, rows.optimizers, root)) is None:
        raise FixRefusedError(
            "the file does not tell which scheduler is this optimizer's, and that one would put the old rate back. "
            "Set its base_lrs instead."
        )
    at, fields = int(match["number"]), group.fields()
    others = [fields[name] for name in _GROUP_RATES if name in fields and fields[name].name != key]
    lists = (rates for scheduler in schedulers for rates in rate_lists(scheduler, _SCHEDULER_RATES))
    others += [rate for rates in lists for rate in rates.inner()[at : at + 1]]
    numbers = [(other, rate) for other in others if isinstance(rate := simplified(other.value), int | float)]
    if not numbers:
        return [], []
    if not old:
        raise FixRefusedError(
            f"the schedule has brought {key} to 0, and would do so again. Set {match['group']}.initial_lr to scale "
            "the schedule, or apply strip-optimizer to start a new one."
        )
    names = listed(other.name for other, _ in numbers)
    notes = [f"Scaled {names} by {new / old:.6g} too, so that the schedule goes on from the new rate."]
    if not schedulers:
        notes.append("Its scheduler is not in this file. Scale that one's base_lrs too, or it may undo this.")
    return [(other, new if rate == old else rate * new / old) for other, rate in numbers], notes


def _unread_on_resume(rows: Rows, key: str) -> list[str]:
    if not rows.is_lightning:
        return []
    if key in ("epoch", "global_step"):
        return [f"Lightning resumes from the counters under loops.fit_loop, and not from {key}."]
    if rows.optimizers and re.fullmatch(r"hyper_parameters\.(.*[._])?(lr|learning_rate)", key):
        return [f"A resumed run takes its rate from {rows.optimizers[0].home}param_groups.0.lr, which is unchanged."]
    return []

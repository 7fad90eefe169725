"""Sets a plain value of the training state, and a learning rate in every place from which a resumed run takes it."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

from ...core.errors import FixRefusedError, OptionError
from ...core.options import JsonValue
from ...core.rules import Edit
from ...rules.set_metadata import set_metadata_fix
from ..contents import FolderContents
from .state import SCHEDULERS, TrainingState, stem_of

_BASE_RATE = ("learning_rate", "lr", "training_args.learning_rate")
_GROUP_RATE = re.compile(r"optimizer\.param_groups\.(\d{1,9})\.(lr|initial_lr)")


def with_setting(contents: FolderContents, key: str, value: JsonValue) -> Edit[FolderContents] | None:
    """None if the key is not the training state's."""
    state = contents.training
    groups = range(len(state.optimizer.groups) if state.optimizer else 0)
    if groups and key in _BASE_RATE:
        state, changes = _with_rates(state, dict.fromkeys(groups, value), is_base=True)
    elif groups and key == "scheduler.base_lrs" and isinstance(value, list) and len(value) == len(groups):
        state, changes = _with_rates(state, dict(enumerate(value)), is_base=True)
    elif (match := _GROUP_RATE.fullmatch(key)) and int(match[1]) in groups:
        state, changes = _with_rates(state, {int(match[1]): value}, is_base=match[2] != "lr")
    elif key in _BASE_RATE and state.files:
        raise FixRefusedError("there is no optimizer state here, so a run takes its learning rate from its arguments.")
    elif file := next((name for name in state.files if key.startswith(f"{stem_of(name)}.")), None):
        state, changes = _with_values(state, file, {key.partition(".")[2]: value})
    else:
        return None
    return Edit(replace(contents, training=state), changes)


def _with_rates(state: TrainingState, rates: Mapping[int, object], *, is_base: bool) -> tuple[TrainingState, list[str]]:
    """The first step takes the optimizer's rate, and later ones the scheduler's base times a factor."""
    assert state.optimizer
    scheduler = state.first_of(SCHEDULERS)
    held = state.files[scheduler].contents.plain_values if scheduler else {}
    count = len(state.optimizer.groups)
    lists = {key: list(each) for key in ("base_lrs", "_last_lr") if isinstance(each := held.get(key), list | tuple)}
    lists = {key: each for key, each in lists.items() if len(each) == count}
    if any(key.startswith("_schedulers") for key in held):
        raise FixRefusedError(f"{scheduler} chains several schedulers. Set the base_lrs of each by its own key.")
    values: dict[str, JsonValue] = {}
    for group, rate in rates.items():
        if isinstance(rate, bool) or not isinstance(rate, int | float) or not 0 <= rate < math.inf:
            raise OptionError(f"a learning rate is a number, 0 or more; it was {rate!r}.")
        options = state.optimizer.groups[group].options
        now, base = options.get("lr"), lists["base_lrs"][group] if "base_lrs" in lists else options.get("lr")
        if not (isinstance(now, int | float) and isinstance(base, int | float)):
            raise FixRefusedError(f"group {group} of {state.optimizer_file} has no number for a learning rate.")
        factor = now / base if base else 1.0
        if not (is_base or factor):
            raise FixRefusedError("the schedule is at zero here, whatever its base. Set learning_rate, the base.")
        base, now = (float(rate), rate * factor) if is_base else (rate / factor, float(rate))
        home = f"{state.optimizer.home}param_groups.{group}."
        values |= {home + key: new for key, new in (("lr", now), ("initial_lr", base)) if key in options}
        for key, each in lists.items():
            each[group] = base if key == "base_lrs" else now
    state, changes = _with_values(state, state.optimizer_file, values)
    state, more = _with_values(state, scheduler, lists)
    return state, changes + more


def _with_values(state: TrainingState, name: str, values: Mapping[str, JsonValue]) -> tuple[TrainingState, list[str]]:
    changes = list[str]()
    for key, value in values.items():
        format, contents, _ = state.files[name]
        edit = next(each for each in format.remedies if each.id == set_metadata_fix.id).edit(
            contents, key=key, value=value
        )
        state = state.with_file(name, edit.contents)
        changes += (f"In {name}: {change}" for change in edit.changes)
    return state, changes

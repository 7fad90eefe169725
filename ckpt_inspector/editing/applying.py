"""Opening a checkpoint, and applying fixes and recipes to it."""

import os
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from ..analysis.data import read_data
from ..core.bulk import in_bulk
from ..core.errors import FixRefusedError, OptionError
from ..core.findings import SAFETIES, Fix, Safety
from ..core.options import Option, as_list, checked_options
from ..core.rules import Edit
from ..core.text import suggestion
from ..exporting.accounting import AppliedEdit
from ..exporting.runnables import runnable
from ..fitting.steps import STEPS_OF_PAIRS, changes_of
from ..loading.arrays import open_arrays
from ..loading.reading import open_path
from ..recipe import Recipe, Step
from ..storage.credentials import StorageOptions
from ..storage.resolving import place_of
from ..storage.url import is_url, shown
from .history import Applied
from .state import State

PathLike = str | os.PathLike[str]
Loadable = PathLike | Mapping[str, Any]


def load_state(path: Loadable, storage_options: StorageOptions | None, options: Mapping[str, Any]) -> State:
    if isinstance(path, Mapping):
        checked_options((), options)
        return State(*open_arrays(path))
    with in_bulk():
        return State(*open_path(path, options, storage_options))


def open_other(other: State | Loadable, beside: State | None = None) -> State:
    """A second checkpoint, as an option names it. A URL in the store of `beside` is reached with its credentials."""
    if isinstance(other, State):
        return other
    url = beside.origin.path if beside else None
    if (donor := Recipe.of_option(other)) is not None and donor.source:
        return replayed(load_state(place_of(donor.source, beside=url).location, None, donor.load_options), donor)
    if isinstance(other, str) and is_url(other):
        other = place_of(other, beside=url).location
    return load_state(other, None, {})


def replayed(state: State, recipe: Recipe) -> State:
    if any(state.origin.options.get(name) != value for name, value in recipe.load_options.items()):
        wanted = ", ".join(f"{name}={value!r}" for name, value in recipe.load_options.items())
        raise OptionError(f"{state.name}: the recipe is for a checkpoint opened with {wanted}, unlike this.")
    for step in recipe:
        state = with_fix(state, step.fix, {**step.options, **step.in_memory})
    return state


def with_offered_fix(state: State, fix: Fix, options: Mapping[str, Any]) -> State:
    # With other options it is no longer the occurrence whose safety was judged.
    is_as_offered = all(fix.options.get(name) == value for name, value in options.items())
    if fix.steps and is_as_offered:
        return _with_plan(state, fix)
    return with_fix(state, fix.id, {**fix.options, **options}, fix.safety if is_as_offered else None)


def with_fix(state: State, fix: str, options: Mapping[str, Any], offered_as: Safety | None = None) -> State:
    """The same state, if the fix finds nothing to change."""
    edit, step = _edited(state, fix, options)
    if not edit.changes:
        return state
    safety = max(filter(None, (offered_as, edit.safety)), key=SAFETIES.index, default=state.remedies[fix].safety)
    applied = Applied(state.contents, edit, step, safety)
    # The recipe has the fix as it was asked for, and plans anew for the next checkpoint.
    return _after(state, replace(_carried_out(state, applied), planned=()) if edit.steps else applied)


def _with_plan(state: State, fix: Fix) -> State:
    """One entry of the history. The recipe gets the steps, which need no model to be replayed."""
    edit = Edit(state.contents, changes_of(fix.plan) if fix.plan else (), steps=fix.steps)
    options = dict(fix.options)
    if not isinstance(like := options.pop("like", None), State | None):
        options["like"] = shown(like) if isinstance(like, str) else like
    return _after(state, _carried_out(state, Applied(state.contents, edit, Step(fix.id, options), fix.safety)))


def _carried_out(state: State, whole: Applied) -> Applied:
    """A step that changes nothing here is kept, since it may have work to do on the next checkpoint."""
    contents, changes, stages, steps = whole.edit.contents, list(whole.changes), [], []
    for fix in whole.edit.steps:
        edit, step = _edited(State(state.origin, contents), fix.id, fix.options)
        # A plan tells of its pairs itself, under their first and last names.
        changes += () if whole.changes and fix.id in STEPS_OF_PAIRS else edit.changes
        stages.append(AppliedEdit(contents, edit))
        steps.append(step)
        contents = edit.contents
    edit = Edit(contents, changes, [loss for stage in stages for loss in stage.edit.losses])
    return replace(whole, edit=edit, planned=tuple(steps), stages=tuple(stages))


def _after(state: State, applied: Applied) -> State:
    return State(state.origin, applied.edit.contents, (*state.history, applied))


def _edited(state: State, fix: str, options: Mapping[str, Any]) -> tuple[Edit, Step]:
    remedy = state.remedies.get(fix) if isinstance(fix, str) else None
    if remedy is None:
        raise OptionError(f"{state.name}: there is no fix {fix!r} for it. {suggestion(str(fix), state.remedies)}")
    try:
        opened = {
            option.name: others
            for option in remedy.options
            if option.names_checkpoints and (others := _Others.of(option, options.get(option.name), state))
        }
        data = {o.name: options[o.name] for o in remedy.options if o.kind == "data" and options.get(o.name) is not None}
        # Copies, so that a replay runs on what this run did.
        arrays = {name: deepcopy(read_data(each)) for name, each in data.items() if isinstance(each, Mapping)}
        paths = {name: others.paths for name, others in opened.items()} | dict.fromkeys(arrays, "arrays in memory")
        recorded = checked_options(remedy.options, {**options, **paths})
        arguments = {option.name: recorded.get(option.name, option.default) for option in remedy.options}
        arguments |= {name: runnable(state.format, state.contents, each) for name, each in data.items()}
        edit = remedy.edit(state.contents, **arguments | {name: others.contents for name, others in opened.items()})
    except (OptionError, FixRefusedError) as error:
        raise type(error)(f"{state.name}: cannot apply {fix}: {error}") from None
    recorded |= {name: others.as_option for name, others in opened.items()}
    if arrays and edit.decided is not None:  # a recipe cannot hold arrays
        recorded = {name: value for name, value in recorded.items() if name not in arrays} | dict(edit.decided)
        arrays = {}
    in_memory = {name: others.states for name, others in opened.items() if not others.can_be_reopened}
    return edit, Step(fix, recorded, in_memory | arrays)


@dataclass(frozen=True)
class _Others:
    """The checkpoints that one option names. Each property is a list if the option is one, and else a single value."""

    opened: Sequence[tuple[State, str]]  # each with its path
    is_list: bool

    @classmethod
    def of(cls, option: Option, value: object, beside: State) -> "_Others | None":
        """None for a value of the wrong type, which the option's own check then words."""
        is_list = option.kind == "checkpoints"
        given: list[Any] = as_list(value) if is_list else [value]
        if not all(isinstance(each, State | Mapping | str | os.PathLike) for each in given):
            return None
        states = [open_other(each, beside) for each in given]
        return cls(list(zip(states, map(_path_as_given, given, states), strict=True)), is_list)

    @property
    def states(self) -> object:
        return self._each(lambda state, _: state)

    @property
    def contents(self) -> object:
        return self._each(lambda state, _: state.contents)

    @property
    def paths(self) -> object:
        return self._each(lambda _, path: path)

    @property
    def as_option(self) -> object:
        return self._each(lambda state, path: state.recipe.as_option(path))

    @property
    def can_be_reopened(self) -> bool:
        return all(state.can_be_reopened for state, _ in self.opened)

    def _each(self, take: Callable[[State, str], object]) -> object:
        taken = [take(state, path) for state, path in self.opened]
        return taken if self.is_list else taken[0]


def _path_as_given(given: object, model: State) -> str:
    """How a recipe names a checkpoint's files: as the user did, so a relative path stays one, but no credentials."""
    if (donor := Recipe.of_option(given)) is not None:
        given = donor.source
    return shown(given if isinstance(given, str | os.PathLike) else model.origin.path)

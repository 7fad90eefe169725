"""What a scan does with each checkpoint."""

import hashlib
import json
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .. import rules
from ..core.errors import OptionError
from ..core.options import as_list, checked_options
from ..core.rules import Remedy
from ..core.target import Target
from ..core.text import suggestion
from ..editing.state import State
from ..loading.reading import open_path
from ..models.contents import FolderContents
from ..models.libraries import LIBRARIES
from ..recipe import Recipe, Step
from ..registry import ALL_FORMATS
from ..storage.place import Place
from ..storage.resolving import place_of
from .converting import Converting
from .stamps import stamps


@dataclass(frozen=True)
class Mending:
    """`models` are the checkpoints that `recipe` names, with the credentials that a pickle of the recipe would drop."""

    output: Place
    recipe: Recipe
    models: Mapping[str, Place]
    repair: bool
    overwrite: bool
    recipe_digest: str
    converting: Converting | None = None
    plain_mirrors: frozenset[tuple[str, ...]] = frozenset()  # see `plain_mirrors` in mending.py
    run: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of(cls, output: Place, recipe: Recipe, repair: bool, overwrite: bool, given: Sequence[Place]) -> "Mending":
        """Refuses a recipe that can fit no checkpoint, once and not in every row.

        A URL in the recipe gets the credentials of one that was `given` in the same store, and no others.
        """
        recipe.to_json()  # refuses arrays in memory, which no worker could open
        models, versions = {}, []

        def pinned(path: str, load_options: Mapping[str, Any]) -> str:
            """Workers may have another working folder, and a changed model is a changed recipe."""
            model = place_of(path).borrowing(given)
            models[str(model)] = model
            origin, contents = open_path(model.location, load_options)
            versions.append(stamps(origin.folder, origin.archive, contents.members))
            return str(model)

        recipe = _with_paths(recipe, pinned)
        return cls(output, recipe, models, repair, overwrite, digest([recipe.to_json(), versions]))

    def reachable_recipe(self) -> Recipe:
        return _with_paths(
            self.recipe, lambda path, _: self.models[path].location if self.models[path].is_remote else path
        )


@dataclass(frozen=True)
class ScanPlan:
    target: Target | None = None
    values: bool = False
    mending: Mending | None = None

    def target_for(self, state: State) -> Target | None:
        """A tree holds many formats, and a target speaks only of those that its framework reads."""
        if self.target and self.target.framework in LIBRARIES and isinstance(state.contents, FolderContents):
            return self.target if self.target.framework == state.contents.library else None
        fits = self.target and any(known.name == self.target.framework for known in state.frameworks)
        return self.target if fits else None


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode("ascii")).hexdigest()


def _with_paths(recipe: Recipe, change: Callable[[str, Mapping[str, Any]], Any]) -> Recipe:
    """With the path of each checkpoint that it names changed, also in the steps of those checkpoints."""

    def changed(model: Any) -> object:
        if (donor := Recipe.of_option(model)) is None:
            return change(model, {})
        return _with_paths(donor, change).as_option(change(model["path"], donor.load_options))

    steps = []
    for step in recipe:
        options = dict(step.options)
        for option in _remedy_for(step).options:
            if option.kind == "checkpoint" and options.get(option.name):
                options[option.name] = changed(options[option.name])
            elif option.kind == "checkpoints" and options.get(option.name):
                options[option.name] = [changed(model) for model in as_list(options[option.name])]
        steps.append(replace(step, options=options))
    return replace(recipe, steps=tuple(steps))


def _bare(value: Any) -> object:
    """An option's value, with only the path of each checkpoint in it."""
    if isinstance(value, list):
        return [_bare(each) for each in value]
    return value if Recipe.of_option(value) is None else value["path"]


def _remedy_for(step: Step) -> Remedy:
    """One that has the step's id and takes its options."""
    remedies = [*(remedy for format in ALL_FORMATS for remedy in format.remedies), *rules.REMEDIES]
    known: Mapping[str, object] = dict.fromkeys(remedy.id for remedy in remedies)
    donors = {name: _bare(value) for name, value in step.options.items()}
    problem = f"there is no such fix. {suggestion(step.fix, known)}"
    for remedy in remedies:
        if remedy.id == step.fix:
            try:
                checked_options(remedy.options, {**step.options, **donors})
                return remedy
            except OptionError as error:
                problem = str(error)
    raise OptionError(f"the recipe's step {step.fix!r} cannot be applied: {problem}")

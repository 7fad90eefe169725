"""What a scan does with each checkpoint."""

import hashlib
import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .. import rules
from ..checkpoint import Checkpoint
from ..core.errors import OptionError
from ..core.options import checked_options
from ..core.rules import Remedy
from ..core.target import Target
from ..core.text import suggestion
from ..formats import FORMATS
from ..loading import open_path
from ..recipe import Recipe, Step
from ..remote.credentials import StorageOptions
from ..remote.url import located
from .places import Place, stamps


@dataclass(frozen=True)
class Mending:
    output: Place
    recipe: Recipe
    repair: bool
    overwrite: bool
    recipe_digest: str
    run: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of(
        cls, output: Place, recipe: Recipe, repair: bool, overwrite: bool, storage_options: StorageOptions | None
    ) -> "Mending":
        """Refuses a recipe that can fit no checkpoint, once and not in every row."""
        steps, models = [], []
        for step in recipe:
            options = dict(step.options)
            for option in _remedy_for(step).options:
                if option.kind == "checkpoint" and options.get(option.name):
                    # Workers may have another working folder, and a changed model is a changed recipe.
                    model = located(options[option.name], storage_options)
                    options[option.name] = str(model)
                    origin, contents = open_path(model, {})
                    models.append(stamps(origin.folder, origin.archive, contents.members))
            steps.append(Step(step.fix, options))
        recipe = Recipe(tuple(steps))
        return cls(output, recipe, repair, overwrite, digest([recipe.to_json(), models]))


@dataclass(frozen=True)
class Plan:
    target: Target | None = None
    values: bool = False
    mending: Mending | None = None

    def target_for(self, checkpoint: Checkpoint) -> Target | None:
        """A tree holds many formats, and a target speaks only of those that its framework reads."""
        fits = self.target and any(known.name == self.target.framework for known in checkpoint.frameworks)
        return self.target if fits else None


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode("ascii")).hexdigest()


def _remedy_for(step: Step) -> Remedy[Any]:
    """One that has the step's id and takes its options."""
    remedies = [*(remedy for format in FORMATS for remedy in format.remedies), *rules.REMEDIES]
    known: Mapping[str, object] = dict.fromkeys(remedy.id for remedy in remedies)
    problem = f"there is no such fix. {suggestion(step.fix, known)}"
    for remedy in remedies:
        if remedy.id == step.fix:
            try:
                checked_options(remedy.options, step.options)
                return remedy
            except OptionError as error:
                problem = str(error)
    raise OptionError(f"the recipe's step {step.fix!r} cannot be applied: {problem}")

"""The steps applied to a checkpoint, as data that can be saved, shown and replayed."""

import json
import keyword
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .core.errors import DamagedError, ExportError, OptionError, UnreadableError, UnsupportedError
from .core.source import MemorySource
from .exporting.publishing import write_file
from .wire.documents import decode, read_json
from .wire.impostors import genuine

FORMAT_NAME = "ckpt-inspector-recipe"
# Version 2 adds `load_options`, and checkpoints with steps of their own. A recipe that needs neither is saved as 1.
VERSIONS = (1, 2)
_HEAD_BYTES = 4096


@dataclass(frozen=True)
class Step:
    """An option that is a checkpoint is its path, or else what `Recipe.as_option` gives.

    `in_memory` has those that no path opens. They can be replayed, but not saved.
    """

    fix: str
    options: Mapping[str, Any]
    in_memory: Mapping[str, object] = field(default_factory=dict, repr=False)

    def to_python(self) -> str:
        """The call that applies this step. Every value goes through `repr`, so text stays text."""
        arguments = [repr(self.fix)]
        for name, value in self.options.items():
            arguments.append(_argument(name, "ARRAYS" if name in self.in_memory else _expression(value)))
        return f"apply({', '.join(arguments)})"

    def to_data(self) -> dict[str, Any]:
        return {"fix": self.fix, "options": dict(self.options)}


@dataclass(frozen=True)
class Recipe:
    """Pass one to `Checkpoint.apply` to replay it. `source`, which `to_python` opens, is not saved."""

    steps: tuple[Step, ...] = ()
    source: str | None = None
    load_options: Mapping[str, Any] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and (self.steps, self.load_options) == (other.steps, other.load_options)

    def as_option(self, path: str) -> str | dict[str, Any]:
        """How another recipe names the checkpoint that this one makes of `path`."""
        if not (self.steps or self.load_options):
            return path
        return {"path": path, "load_options": dict(self.load_options), "steps": [s.to_data() for s in self.steps]}

    @classmethod
    def of_option(cls, value: object) -> "Recipe | None":
        """The reverse, for a value that is more than a path."""
        match value:
            case {"path": str(path), "load_options": dict(options), "steps": list(steps)}:
                return cls(_steps(path, steps), path, options)
        return None

    def to_python(self) -> str:
        lines = ["import ckpt_inspector as ci", "", f"ckpt = {self._opening()}"]
        return "\n".join([*lines, *(f"ckpt = ckpt.{step.to_python()}" for step in self.steps)]) + "\n"

    def to_expression(self) -> str:
        return ".".join([self._opening(), *(step.to_python() for step in self.steps)])

    def _opening(self) -> str:
        options = (_argument(name, repr(value)) for name, value in self.load_options.items())
        return f"ci.load({', '.join([repr(self.source or 'PATH'), *options])})"

    def to_json(self) -> str:
        for step in self.steps:
            for name in step.in_memory:
                raise ExportError(
                    f"the recipe cannot be saved: the {name!r} of {step.fix} is arrays in memory, which a replay "
                    "would not find. Export those to a file, and apply the fix with that file."
                )
        has_donors = any(_has_donor(value) for step in self for value in step.options.values())
        document: dict[str, Any] = {"format": FORMAT_NAME, "version": 2 if has_donors or self.load_options else 1}
        if self.load_options:
            document["load_options"] = dict(self.load_options)
        return json.dumps(document | {"steps": [step.to_data() for step in self.steps]}, indent=2) + "\n"

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write versioned JSON. An existing recipe is replaced only with `overwrite=True`."""
        file = _file(path)
        if os.path.isdir(file) or os.fspath(path).endswith(("/", os.sep)):  # noqa: PTH112 - it never raises
            raise ExportError(f"{file}: this is a folder. Name the recipe's file, such as {file / 'recipe.json'}.")
        if overwrite and os.path.isfile(file):  # noqa: PTH113
            Recipe.load(file)  # only a recipe may be replaced
        write_file(file.absolute(), self.to_json().encode(), overwrite=overwrite)
        return file

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Recipe":
        file = _file(path)
        try:
            document = read_json(genuine(MemorySource(str(file), file.read_bytes())))
        except OSError as error:
            raise UnreadableError(str(file), f"the recipe cannot be read ({error.strerror}).") from error
        except UnreadableError as error:
            raise UnreadableError(str(file), f"this is not a recipe, since it is not JSON: {error.cause}") from error
        if not isinstance(document, dict) or document.get("format") != FORMAT_NAME:
            raise UnreadableError(str(file), "this is JSON, but not a recipe. Save one with ckpt.recipe.save(path).")
        version, steps, options = document.get("version"), document.get("steps"), document.get("load_options", {})
        if type(version) is not int:
            raise DamagedError(str(file), f'its "version" must be a number such as 1; it is {json.dumps(version)}.')
        if version not in VERSIONS:
            raise UnsupportedError(str(file), f"this recipe has version {version}. Upgrade ckpt_inspector.")
        if not (isinstance(steps, list) and isinstance(options, dict)):
            raise DamagedError(str(file), 'its "steps" must be a list, and its "load_options" an object.')
        return cls(_steps(str(file), steps), load_options=options)


def is_recipe(file: Path) -> bool:
    """By its first bytes, so that a folder can be searched."""
    try:
        if not file.is_file():
            return False
        with file.open("rb") as stream:
            return f'"{FORMAT_NAME}"' in decode(stream.read(_HEAD_BYTES))
    except OSError:
        return False


def _file(path: str | os.PathLike[str]) -> Path:
    if "\0" in os.fspath(path):
        raise OptionError(f"{os.fspath(path)!r} is not a path.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises for a user who does not exist


def _has_donor(value: object) -> bool:
    """Whether an option's value is a checkpoint that is more than a path, or a list with one."""
    return any(Recipe.of_option(each) is not None for each in (value if isinstance(value, list) else [value]))


def _expression(value: object) -> str:
    if isinstance(value, list) and _has_donor(value):
        return f"[{', '.join(map(_expression, value))}]"
    donor = Recipe.of_option(value)
    return repr(value) if donor is None else donor.to_expression()


def _argument(name: str, code: str) -> str:
    return f"{name}={code}" if name.isidentifier() and not keyword.iskeyword(name) else f"**{{{name!r}: {code}}}"


def _steps(file: str, steps: list[object]) -> tuple[Step, ...]:
    return tuple(_step(file, number, step) for number, step in enumerate(steps, 1))


def _step(file: str, number: int, step: object) -> Step:
    match step:
        case {"fix": str(fix), **rest} if isinstance(options := rest.get("options", {}), dict):
            return Step(fix, options)
    raise DamagedError(file, f'step {number} is not of the form {{"fix": "id", "options": {{...}}}}.')

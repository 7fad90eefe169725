"""The steps applied to a checkpoint, as data that can be saved, shown and replayed."""

import json
import keyword
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .core.errors import ExportError, UnreadableError

FORMAT_NAME = "ckpt-inspector-recipe"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Step:
    fix: str
    options: Mapping[str, Any]

    def to_python(self) -> str:
        """The call that applies this step. Every value goes through `repr`, so text stays text."""
        arguments = [repr(self.fix)]
        for name, value in self.options.items():
            is_plain = name.isidentifier() and not keyword.iskeyword(name)
            arguments.append(f"{name}={value!r}" if is_plain else f"**{ {name: value}!r}")
        return f"apply({', '.join(arguments)})"


@dataclass(frozen=True)
class Recipe:
    """Pass one to `Checkpoint.apply` to replay it. What `to_python` opens, and with which options, is not saved."""

    steps: tuple[Step, ...] = ()
    source: str | None = None
    load_options: Mapping[str, Any] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and self.steps == other.steps

    def to_python(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.load_options.items())
        lines = ["import ckpt_inspector as ci", "", f"ckpt = ci.load({self.source or 'PATH'!r}{options})"]
        return "\n".join([*lines, *(f"ckpt = ckpt.{step.to_python()}" for step in self.steps)]) + "\n"

    def to_json(self) -> str:
        steps = [{"fix": step.fix, "options": dict(step.options)} for step in self.steps]
        return json.dumps({"format": FORMAT_NAME, "version": FORMAT_VERSION, "steps": steps}, indent=2) + "\n"

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write versioned JSON. An existing recipe is replaced only with `overwrite=True`."""
        file = Path(path).expanduser()
        partial = file.with_name(f".{file.name}.{os.getpid()}.partial")
        if file.exists() and not overwrite:
            raise ExportError(f"{file}: the file exists. Choose another name, or pass overwrite=True.")
        if file.exists():
            Recipe.load(file)  # only a recipe may be replaced, never a checkpoint's own file
        try:
            try:
                partial.write_text(self.to_json(), encoding="utf-8")
                partial.replace(file)
            finally:
                partial.unlink(missing_ok=True)
        except OSError as error:
            raise ExportError(f"{file}: the recipe cannot be written ({error.strerror}).") from error
        return file

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Recipe":
        file = Path(path).expanduser()
        try:
            document = json.loads(file.read_bytes())
        except OSError as error:
            raise UnreadableError(str(file), f"the recipe cannot be read ({error.strerror}).") from error
        except (ValueError, RecursionError) as error:
            raise UnreadableError(str(file), f"this is not a recipe, since it is not JSON ({error}).") from error
        match document:
            case {"format": name, "version": int(version), "steps": list(steps)} if name == FORMAT_NAME:
                if version != FORMAT_VERSION:
                    raise UnreadableError(
                        str(file), f"this recipe has version {version}, not {FORMAT_VERSION}. Upgrade ckpt_inspector."
                    )
                return cls(tuple(_step(file, number, step) for number, step in enumerate(steps, 1)))
        raise UnreadableError(str(file), "this is JSON, but not a recipe. Save one with ckpt.recipe.save(path).")


def _step(file: Path, number: int, step: object) -> Step:
    match step:
        case {"fix": str(fix), **rest} if isinstance(options := rest.get("options", {}), dict):
            return Step(fix, options)
    raise UnreadableError(str(file), f'step {number} is not of the form {{"fix": "id", "options": {{...}}}}.')

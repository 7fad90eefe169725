"""`ckpt-inspector fix`: mend and export."""

import argparse
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import rules
from ..checkpoint import Checkpoint, opened, state_of
from ..core.errors import ExportError, OptionError
from ..core.losses import Loss
from ..editing.repairing import repair
from ..exporting.export import ExportReport
from ..exporting.publishing import Destination
from ..recipe import Recipe
from ..registry import FOLDER_FORMATS, FORMATS
from ..storage.resolving import place_of
from .apply_syntax import format_step, parse_step
from .command import Command, add_error, add_path, add_target, add_verification, checkpoint_of, error_of, input_shapes
from .diagnosis import Diagnosis
from .plan import followed
from .terminal import Terminal


@dataclass(frozen=True, kw_only=True)
class Outcome(Diagnosis):
    """The findings are those that remain. A dry run has no `report`."""

    report: ExportReport | None
    recipe_file: Path | None
    warnings: list[str]

    @property
    def failed(self) -> bool:
        return super().failed or bool(self.report and self.report.unverified)

    def to_json(self) -> dict[str, Any]:
        steps = [
            done.step.to_data()
            | {"safety": done.safety, "changes": done.changes, "losses": done.losses}
            | {"steps": [step.to_data() for step in done.steps]}
            for done in self.checkpoint.history
        ]
        return super().to_json() | {
            "steps": steps,
            "warnings": self.warnings,
            "export": self.report and self.report.to_json(),
            "recipe": self.recipe_file and str(self.recipe_file),
        }

    def _losses(self) -> list[Loss]:
        """A dry run also says what the export would lose, if there can be one."""
        with suppress(ExportError):
            return (self.report or self.checkpoint.preview()).lost
        return [loss for done in self.checkpoint.history for loss in done.lost]

    def show(self, terminal: Terminal) -> None:
        history = self.checkpoint.history
        for done in history:
            for step in done.steps:
                terminal.line(f"Applied: {format_step(step.fix, step.options)}", "bold green")
            for change in done.changes:
                terminal.paragraph(change, indent=2)
        if not history:
            terminal.line("Nothing was changed.")
        for loss in self._losses():
            terminal.paragraph(f"Lost: {loss.brief()}", "yellow")
        for warning in self.warnings:
            terminal.paragraph(f"Warning: {warning}", "yellow")
        terminal.line()
        if self.report:
            for file in filter(None, [*self.report.files, self.recipe_file]):
                terminal.line(f"Wrote {file}")
            terminal.paragraph(" ".join(self.report.checked), "dim")
        else:
            terminal.line("This was a dry run: nothing was written.")
        terminal.line()
        super().show(terminal)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_path(parser)
    parser.add_argument("-o", "--output", metavar="DIR", help="a new or empty folder for the result")
    parser.add_argument("--recipe", metavar="FILE", help="first replay this saved recipe")
    parser.add_argument("--apply", action="append", default=[], metavar="'FIX NAME=VALUE ...'", help="then this fix")
    parser.add_argument("--like", metavar="PATH", help="then follow the plan that fits it to this model")
    add_error(parser, "or apply the first fix for this error")
    add_target(parser, "then apply the safe fixes that this target needs")
    parser.add_argument("--save-recipe", metavar="FILE", help="save the applied steps, for --recipe")
    add_verification(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace existing files, but never the source")
    parser.add_argument("--dry-run", action="store_true", help="say what would change, and write nothing")
    parser.epilog = _fixes_help()


def run(arguments: argparse.Namespace) -> Outcome:
    if not arguments.output and not arguments.dry_run:
        raise OptionError(f"{arguments.path}: give a folder for the result with -o DIR, or use --dry-run.")
    recipe = Recipe.load(arguments.recipe) if arguments.recipe else Recipe()
    checkpoint = checkpoint_of(arguments, **recipe.load_options).apply(recipe)
    checkpoint = checkpoint.apply(Recipe(tuple(map(parse_step, arguments.apply))))
    error = error_of(arguments)
    like = None if arguments.like is None else opened(arguments.like, beside=checkpoint)
    is_asked = like is not None or error is not None
    if is_asked:
        checkpoint = followed(checkpoint, arguments.target, error, like)
    warned: list[str] = []
    if arguments.target or not (arguments.recipe or arguments.apply or is_asked):
        state, _, warned = repair(state_of(checkpoint), arguments.target)
        checkpoint = Checkpoint(state)
    # An error is about the checkpoint as it was, so it is explained only where nothing was done.
    findings = checkpoint.diagnose(arguments.target, None if checkpoint.history else error, like)
    report = recipe_file = None
    if not arguments.dry_run:
        file = _recipe_file(checkpoint, arguments) if arguments.save_recipe else None
        inputs, overwrite, python = input_shapes(arguments), arguments.overwrite, arguments.verify_with
        report = checkpoint.export(
            arguments.output, inputs=inputs, overwrite=overwrite, verify_with=python, data=arguments.data
        )
        recipe_file = checkpoint.recipe.save(file, overwrite=overwrite) if file else None
    return Outcome(
        checkpoint, findings, arguments.target, like=like, report=report, recipe_file=recipe_file, warnings=warned
    )


def _recipe_file(checkpoint: Checkpoint, arguments: argparse.Namespace) -> Path:
    """Refuses now what would otherwise fail, or do harm, after a long export."""
    file, folder = (Path(path).expanduser().resolve() for path in (arguments.save_recipe, arguments.output))
    if any(file in (Path(source).resolve(), folder / source.name) for source in checkpoint.files):
        raise ExportError(f"{file}: this is a file of the checkpoint. Save the recipe under another name.")
    if file == folder or file.is_dir() or not (file.parent == folder or file.parent.is_dir()):
        raise ExportError(f"{file}: the recipe cannot be saved there. Name a file in a folder that exists.")
    Destination.of_note(place_of(file), arguments.overwrite).require_free()
    return file


def _fixes_help() -> str:
    lines = [
        "--apply may repeat. A value is read as JSON where it is JSON, and otherwise as text.",
        "With no --recipe, --apply, --like, --error or --target, the safe fixes that every target needs are applied.",
    ]
    groups = {format.title: format.remedies for format in FORMATS}
    folders = {remedy.id: remedy for format in FOLDER_FORMATS.values() for remedy in format.remedies}
    groups["Transformers, PEFT and Diffusers folders"] = tuple(folders.values())
    groups["every format"] = tuple(rules.REMEDIES)
    for title, remedies in groups.items():
        lines += ["", f"fixes for {title}:"]
        for remedy in remedies:
            lines.append(f"  {remedy.id:<22}{remedy.title} ({remedy.safety})")
            for option in remedy.options:
                values = "true|false" if option.kind == "flag" else "|".join(option.choices) or option.kind.upper()
                usage = f"{option.name}={values}"
                lines.append(f"{'':<26}{usage if option.required else f'[{usage}]'}")
    return "\n".join(lines)


COMMAND = Command("fix", "Apply fixes and write the result to another folder.", add_arguments, run)

"""The public face of a checkpoint."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from . import rules
from .analysis import table
from .analysis.stats import all_stats
from .core.bulk import in_bulk
from .core.contents import Contents
from .core.conversion import NamedShapes
from .core.errors import CheckpointError, CheckpointWarning, ExportError, FixRefusedError, OptionError
from .core.findings import SAFETIES, Finding, Fix, Safety
from .core.graph import Graph
from .core.options import INPUTS, checked_options
from .core.rules import Question, Remedy
from .core.shapes import Inference, InputShapes
from .core.target import Framework, Target
from .core.tensor import PartialShape, Tensor
from .core.text import counted, format_bytes, listed, suggestion
from .diagnosis import checking as diagnosis
from .diagnosis.verdicts import Verdict, verdict_lines, with_errors, word_for
from .editing.history import Applied
from .exporting import converting
from .exporting.export import Export, ExportReport
from .exporting.verifying import Verifier
from .loading import arrays
from .loading import reading as loading
from .loading.origin import Origin
from .recipe import Recipe, Step
from .storage.credentials import StorageOptions
from .storage.url import Location, Url, is_url, located, shown
from .views import display

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import sparray

PathLike = str | os.PathLike[str]
Loadable = PathLike | Mapping[str, Any]


def load(path: Loadable, storage_options: StorageOptions | None = None, **options: Any) -> "Checkpoint":
    """Open a checkpoint from any member file, a prefix, a folder or an archive, reading as little as it can.

    The path may be an fsspec URL, and `storage_options` go to its file system.
    `options` tell a format what its file does not say about itself. A dictionary of arrays opens too.
    """
    if isinstance(path, Mapping):
        checked_options((), options)
        return Checkpoint(*arrays.open_arrays(path))
    with in_bulk():
        return Checkpoint(*loading.open_path(path, options, storage_options))


class Checkpoint:
    """Immutable: a fix gives a new checkpoint, and only `export` writes anything."""

    def __init__(self, origin: Origin, contents: Contents[Any], history: tuple[Applied, ...] = ()) -> None:
        self._origin = origin
        self._contents = contents
        self._history = history

    @property
    def format(self) -> str:
        return self._origin.format.name

    @property
    def name(self) -> str:
        """The main member's file name."""
        return self._contents.name

    @property
    def path(self) -> str:
        """A path that opens the source again."""
        return self._origin.path

    @property
    def files(self) -> list[Location]:
        """The member files that were read; for an archive, the archive."""
        return self._origin.files(self._contents)

    @property
    def folder(self) -> Path:
        """Where the source lies; for a URL or arrays in memory, the working folder."""
        return next((file.parent for file in self.files if isinstance(file, Path)), Path.cwd())

    @property
    def graph(self) -> Graph | None:
        return self._contents.graph

    @property
    def tensors(self) -> Mapping[str, Tensor]:
        """The rows of the table as lazy objects, by name."""
        return self._contents.by_name

    @property
    def output_axis(self) -> int:
        """The axis of a weight that holds its output channels: 0, or -1 for the last."""
        return self._contents.output_axis

    @property
    def parameters(self) -> int:
        """The number of stored values, without optimizer state. One tensor under several names counts once."""
        tied = {name for group in self._contents.ties for name in group}
        rows = (row for row in self._contents.rows if row.stored and row.role != "optimizer")
        return sum({id(row.data) if row.name in tied else row.name: row.size or 0 for row in rows}.values())

    @property
    def metadata(self) -> Mapping[str, object]:
        """The plain values that the files hold besides tensors, such as an epoch or a learning rate."""
        return MappingProxyType({part.name: part.value for part in self._contents.parts() if part.kind == "metadata"})

    @property
    def history(self) -> tuple[Applied, ...]:
        return self._history

    @property
    def recipe(self) -> Recipe:
        return Recipe(tuple(applied.step for applied in self._history), self.path, self._origin.options)

    @property
    def frameworks(self) -> tuple[Framework, ...]:
        """The frameworks that read this format, or that it is exported for, from which targets are made."""
        format = self._origin.format
        return (*format.frameworks, *(exporter.framework for exporter in format.exporters))

    @property
    def remedies(self) -> Mapping[str, Remedy[Any]]:
        """The fixes that this format has, by id."""
        own = {remedy.id: remedy for remedy in self._origin.format.remedies}
        return own | {remedy.id: remedy for remedy in rules.REMEDIES if remedy.id not in own}

    @property
    def toggles(self) -> dict[str, bool]:
        """The fixes that switch something on or off, and how each stands."""
        return {id: remedy.state(self._contents) for id, remedy in self.remedies.items() if remedy.state}

    @property
    def shortcuts(self) -> list[Fix]:
        """Ready-made fixes that are often wanted, whatever the findings."""
        remedies = self.remedies.values()
        return [fix for remedy in remedies if remedy.shortcuts for fix in remedy.shortcuts(self._contents)]

    def forecast(self, fix_id: str) -> str:
        """What to know before applying a fix, such as how much it grows the weights; often nothing."""
        remedy = self.remedies.get(fix_id)
        return remedy.forecast(self._contents) if remedy and remedy.forecast else ""

    def summary(self) -> dict[str, str]:
        """Labelled lines for people: format, writer, parameter count, bytes and so on."""
        stored = [row for row in self._contents.rows if row.stored]
        absent = len(self._contents.rows) - len(stored)
        lines = {
            "Format": self._origin.format.title,
            **self._contents.facts(),
            "Tensors": f"{len(stored):,}" + (f", and {absent:,} not stored" if absent else ""),
            "Parameters": f"{self.parameters:,}",
            "Size": format_bytes(sum(row.nbytes or 0 for row in stored)),
            "Graph": counted(len(self.graph.nodes), "node") if self.graph else "none",
        }
        lines["Files"] = ", ".join(self._contents.members)
        notes = self._origin.store.notes if self._origin.store else []
        return lines | ({"Remote": " ".join(notes)} if notes else {})

    def table(self) -> "pd.DataFrame":
        """A row per tensor. Reads no weights."""
        return table.tensor_table(self._contents.rows)

    def stats(self) -> "pd.DataFrame":
        """A row per stored, numeric tensor, from one streaming pass. Moments are over the finite values."""
        return table.stats_table(all_stats(self._contents.rows))

    def steps(self) -> dict[str, str]:
        """The checkpoints of the same training run, oldest first: each one's name, and a path that opens it."""
        return loading.steps(self._origin)

    def states(self) -> "pd.DataFrame":
        """A row per optimizer slot, with the parameter that it belongs to."""
        return table.states_table(self._contents.rows)

    def infer(self, inputs: InputShapes | None = None) -> Inference | None:
        """All that shape inference finds, mismatches included. None without a graph that we have shape rules for."""
        return self._contents.infer(self._input_shapes(inputs)) if self.graph else None

    def shapes(self, inputs: InputShapes | None = None) -> dict[str, PartialShape | None]:
        """The shape of every variable and output, with None for what neither `inputs` nor the weights fix."""
        inference = self.infer(inputs)
        if inference is None:
            cause = (
                f"shapes are not inferred for {self._origin.format.title} graphs" if self.graph else "there is no graph"
            )
            raise CheckpointError(f"{self.name}: {cause}. table() has the shapes of the tensors.")
        if inference.mismatches:
            raise CheckpointError(f"{self.name}: the shapes do not fit: {inference.mismatches[0].message}.")
        if unknown := inference.unknown_operators:
            message = f"{self.name}: there is no shape rule for {listed(unknown, 12)}, so what depends on that is None."
            warnings.warn(message, CheckpointWarning, stacklevel=2)
        return dict(inference.named)

    def array(self, name: str) -> NDArray[Any]:
        """One tensor as a dense NumPy array."""
        tensor = self._stored(name)
        try:
            return tensor.array()
        except (MemoryError, ValueError) as error:
            size = format_bytes(tensor.dense_nbytes)
            raise CheckpointError(f"{self.name}: {name!r} takes {size} when dense, more than memory holds.") from error

    def sparse(self, name: str) -> "sparray":
        """One tensor as a `scipy.sparse` array, never densified on the way: CSR for a matrix, otherwise COO."""
        from .analysis.to_scipy import to_scipy  # SciPy is slow to import

        return to_scipy(self._stored(name))

    def diagnose(
        self,
        target: str | Target | None = None,
        error: str | BaseException | None = None,
        like: "Checkpoint | PathLike | None" = None,
        values: bool = False,
        inputs: InputShapes | None = None,
    ) -> list[Finding]:
        """Findings, worst first; but one that explains the pasted `error` leads.

        `like` is a graph or checkpoint to be loaded into. Weights are read only with `values=True`.
        `inputs` are shapes that the graph has to take.
        """
        question = Question(diagnosis.parse_target(target), inputs=self._input_shapes(inputs))
        if like is not None:
            model = opened(like, beside=self)
            option = model.recipe.as_option(model.path) if model._can_be_reopened else model
            question = replace(question, like=model._contents, like_path=option)
        text = None if error is None else str(error)
        return diagnosis.diagnose(self._origin.format, self._contents, question, text, values)

    def apply(self, fix: str | Fix | Recipe, /, **options: Any) -> "Checkpoint":
        """A new checkpoint with a fix, or a whole recipe, applied. Options add to or replace those of a `Fix`."""
        if isinstance(fix, Recipe):
            if options:
                raise OptionError(f"{self.name}: a recipe carries its own options, and takes no others.")
            if any(self._origin.options.get(name) != value for name, value in fix.load_options.items()):
                wanted = ", ".join(f"{name}={value!r}" for name, value in fix.load_options.items())
                raise OptionError(f"{self.name}: the recipe is for a checkpoint opened with {wanted}, unlike this.")
            result = self
            for step in fix:
                result = result._apply(step.fix, {**step.options, **step.in_memory})
            return result
        if not isinstance(fix, Fix):
            return self._apply(fix, options)
        # With other options it is no longer the occurrence that was judged.
        is_as_offered = all(fix.options.get(name) == value for name, value in options.items())
        return self._apply(fix.id, {**fix.options, **options}, fix.safety if is_as_offered else None)

    def repair(self, target: str | Target | None = None) -> "Checkpoint":
        """Apply safe fixes to errors until none is left. Errors with no safe fix stay, and are warned of."""
        repaired, errors, refusals = self._repaired(target)
        for message in (*refusals, *(f"no safe fix: {finding.message}" for finding in errors)):
            warnings.warn(message, CheckpointWarning, stacklevel=2)
        return repaired

    def _repaired(self, target: str | Target | None) -> tuple["Checkpoint", list[Finding], list[str]]:
        """With the errors that stay, and why any fix on offer was not applied."""
        current, tried, refusals = self, list[tuple[str, str, Mapping[str, Any]]](), list[str]()
        while True:
            errors = [finding for finding in current.diagnose(target) if finding.severity == "error"]
            offers = ((finding.code, fix) for finding in errors for fix in finding.fixes if fix.safety == "safe")
            # Nothing is tried twice, so fixes that undo each other cannot loop.
            code, fix = next(((c, f) for c, f in offers if (c, f.id, f.options) not in tried), ("", None))
            if fix is None:
                return current, errors, refusals
            tried.append((code, fix.id, fix.options))
            try:
                edited = current.apply(fix)
            except FixRefusedError as refusal:
                refusals.append(str(refusal))
                continue
            if edited is current or edited.history[-1].safety == "safe":
                current = edited
            else:
                refusals.append(f"{self.name}: {fix.id} was not applied, since it is not safe here.")

    def verdicts(self) -> "pd.DataFrame":
        """A row for each usual target of this format: `verdict`, `errors`, `repairable` and `reason`. Headers only."""
        return table.by_name(self.judged(), Verdict._fields)

    def judged(self, findings: Sequence[Finding] = ()) -> Sequence[Verdict]:
        """The rows of `verdicts`. An error in the values, if `findings` has one, counts against every target."""
        in_values = diagnosis.errors_in_values(self._origin.format, findings)
        return [with_errors(verdict, in_values) for verdict in self._verdicts]

    @cached_property
    def _verdicts(self) -> Sequence[Verdict]:
        return [self.verdict(target) for target in diagnosis.usual_targets(self._origin.format, self._contents)]

    def verdict(self, target: str, findings: list[Finding] | None = None) -> Verdict:
        """`findings` are those for this target, if they are at hand."""
        findings = self.diagnose(target) if findings is None else findings
        errors = [finding for finding in findings if finding.severity == "error"]
        word, reason = word_for(findings)
        has_safe_fix = any(fix.safety == "safe" for finding in errors for fix in finding.fixes)
        return Verdict(target, word, len(errors), has_safe_fix and not self._repaired(target)[1], reason)

    def export(
        self,
        path: PathLike,
        format: str | None = None,
        *,
        inputs: NamedShapes | None = None,
        overwrite: bool = False,
        verify_with: PathLike | None = None,
        storage_options: StorageOptions | None = None,
    ) -> ExportReport:
        """Write every member, under its own name and in its own format, into a new or empty folder.

        With a `format`, or a suffix that implies one, convert the tensors into the one file `path` instead.
        The format `onnx` carries the graph too, for `inputs` in which a name or None is a dynamic size.
        `verify_with` is a Python that has the real framework, which then loads the export and runs it on `inputs`.
        `path` may be a URL. Without `storage_options`, one in the source's store is reached as the source was.
        """
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise OptionError(f"{self.name}: {path!r} is not a path. Give a folder or a file to export to.")
        shapes, verifier = converting.named_shapes(inputs, self.name), None
        # An input that a fix has removed, such as a label, is still one of the original that is compared with.
        (Checkpoint(self._origin, self._history[0].before) if self._history else self)._require_inputs(
            name for name in shapes if not (self.graph and name in self.graph.inputs)
        )
        if verify_with is not None:
            sizes = {name: tuple(n if isinstance(n, int) else None for n in shape) for name, shape in shapes.items()}
            is_safe = all(applied.safety == "safe" for applied in self._history)
            verifier = Verifier.of(verify_with, sizes, must_agree=is_safe)
        if damage := self._contents.damage:
            raise ExportError(f"{damage[0]} To export what is still readable, apply the fix 'salvage' first.")
        destination = located(path, storage_options, self._origin.url)
        export = Export(self._origin, self._contents, self._history)
        plan = export.plan(self.format_for(path) if format is None else format, destination.name, shapes)
        return export.write(plan, destination, overwrite, verifier)

    @property
    def export_formats(self) -> dict[str, tuple[str, str]]:
        """What `export` can convert or translate this checkpoint to: each format's title and usual suffix."""
        formats = {name: (c.title, c.suffixes[0]) for name, (_, c) in converting.CONVERTERS.items()}
        return formats | {e.framework.name: (e.framework.title, e.suffixes[0]) for e in self._origin.format.exporters}

    def format_for(self, path: PathLike) -> str | None:
        """The format that the suffix of `path` implies for an export, if any."""
        return converting.implied_format(located(path), self._origin.format)

    def preview(self, format: str | None = None, inputs: NamedShapes | None = None) -> ExportReport:
        """The `changes` and `losses` that an export would report. Nothing is written."""
        export = Export(self._origin, self._contents, self._history)
        plan = export.plan(format, self.name, converting.named_shapes(inputs, self.name) or None)
        return ExportReport([], plan.changes, plan.losses, [])

    def conversion_losses(self, format: str, inputs: NamedShapes | None = None) -> list[str]:
        """What the report of a conversion would have in `losses`. Nothing is written."""
        return self.preview(format, inputs).losses

    def __repr__(self) -> str:
        return display.as_text(
            self.name, self.summary() | verdict_lines(self.judged()), self._contents.rows, self.diagnose()
        )

    def _repr_html_(self) -> str:
        return display.as_html(
            self.name, self.summary() | verdict_lines(self.judged()), self._contents.rows, self.diagnose()
        )

    @property
    def _can_be_reopened(self) -> bool:
        return bool(self._contents.members) and not any(step.in_memory for step in self.recipe)

    def _input_shapes(self, inputs: InputShapes | None) -> InputShapes:
        try:
            shapes = {name: tuple(shape) for name, shape in INPUTS.checked({} if inputs is None else inputs).items()}
        except OptionError as error:
            raise OptionError(f"{self.name}: {error}") from None
        self._require_inputs(shapes)
        return shapes

    def _require_inputs(self, names: Iterable[str]) -> None:
        """A shape for an input that does not exist would be ignored, and the answer taken to cover it."""
        for name in names:
            if self.graph is None:
                raise OptionError(f"{self.name}: there is no graph, and so no input {name!r} to give a shape.")
            if name not in self.graph.inputs and all(n.name != name or n.kind == "operator" for n in self.graph.nodes):
                raise OptionError(f"{self.name} has no input {name!r}. {suggestion(name, self.graph.inputs)}")

    def _stored(self, name: str) -> Tensor:
        tensor = self._contents.tensor(name)
        if not tensor.stored:
            raise CheckpointError(f"{self.name}: the values of {name!r} are not stored; diagnose() says why.")
        return tensor

    def _apply(self, fix: str, options: Mapping[str, Any], offered_as: Safety | None = None) -> "Checkpoint":
        remedy = self.remedies.get(fix) if isinstance(fix, str) else None
        if remedy is None:
            raise OptionError(f"{self.name}: there is no fix {fix!r} for it. {suggestion(str(fix), self.remedies)}")
        try:
            kinds = {option.name: option.kind for option in remedy.options}
            models = {
                name: opened(value, beside=self)
                for name, value in options.items()
                if kinds.get(name) == "checkpoint" and isinstance(value, Checkpoint | Mapping | str | os.PathLike)
            }
            paths = {name: _path_as_given(options[name], model) for name, model in models.items()}
            recorded = checked_options(remedy.options, {**options, **paths})
            arguments = {option.name: recorded.get(option.name, option.default) for option in remedy.options}
            arguments |= {name: model._contents for name, model in models.items()}
            edit = remedy.edit(self._contents, **arguments)
        except (OptionError, FixRefusedError) as error:
            raise type(error)(f"{self.name}: cannot apply {fix}: {error}") from None
        if not edit.changes:
            return self
        safety = max(filter(None, (offered_as, edit.safety)), key=SAFETIES.index, default=remedy.safety)
        recorded |= {name: model.recipe.as_option(paths[name]) for name, model in models.items()}
        in_memory = {name: model for name, model in models.items() if not model._can_be_reopened}
        applied = Applied(Step(fix, recorded, in_memory), safety, self._contents, edit)
        return Checkpoint(self._origin, edit.contents, (*self._history, applied))


def opened(other: Checkpoint | Loadable, beside: Checkpoint | None = None) -> Checkpoint:
    """A URL in the same store as `beside` is reached with its credentials."""
    if isinstance(other, Checkpoint):
        return other
    if (donor := Recipe.of_option(other)) is not None and donor.source:
        return load(located(donor.source, beside=beside._origin.url if beside else None), **donor.load_options).apply(
            donor
        )
    if beside and isinstance(beside.path, Url) and isinstance(other, str) and is_url(other):
        return load(located(other, beside=beside.path))
    return load(other)


def _path_as_given(given: object, model: Checkpoint) -> str:
    """How a recipe names a checkpoint's files: as the user did, so a relative path stays one, but no credentials."""
    if (donor := Recipe.of_option(given)) is not None:
        given = donor.source
    return shown(given if isinstance(given, str | os.PathLike) else model.path)

"""The public face of a checkpoint."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .analysis import table
from .analysis.activations import COLUMNS, activations
from .analysis.data import Data
from .analysis.stats import all_stats
from .core.capabilities import HasShapeRules
from .core.conversion import NamedShapes, Proposal
from .core.copies import Copies
from .core.errors import CheckpointError, CheckpointWarning, OptionError
from .core.extras import import_extra
from .core.findings import Finding, Fix
from .core.frames import frame
from .core.graph import Graph
from .core.plan import Plan
from .core.rules import Remedy
from .core.shapes import Inference, InputShapes
from .core.target import Target
from .core.tensor import PartialShape, Tensor
from .core.text import format_bytes, listed
from .diagnosis.error_text import error_text
from .diagnosis.verdicts import Verdict, verdict_lines
from .editing import applying, repairing
from .editing.applying import Loadable as Loadable
from .editing.applying import PathLike as PathLike
from .editing.history import Applied
from .editing.state import State
from .exporting import converting
from .exporting.export import ExportReport, export
from .exporting.naming import OWN, names_a_file
from .exporting.planning import plan_export
from .exporting.requests import checked_request
from .exporting.runnables import runnable
from .exporting.translating import exporter_named, exporters_of
from .exporting.verifying import Verifier
from .fitting.steps import as_fix
from .loading import runs
from .loading.live_model import open_model
from .recipe import Recipe
from .storage.credentials import StorageOptions
from .storage.resolving import place_of
from .storage.url import Location
from .views.static_summary import StaticSummary
from .views.structure.outline import Line, Outline

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import sparray


def load(path: Loadable, storage_options: StorageOptions | None = None, **options: Any) -> "Checkpoint":
    """Open a checkpoint from any member file, a prefix, a folder or an archive, reading as little as it can.

    The path may be an fsspec URL, and `storage_options` go to its file system.
    `options` tell a format what its file does not say about itself. A dictionary of arrays opens too.
    """
    return Checkpoint(applying.load_state(path, storage_options, options))


class Checkpoint:
    """Immutable: a fix gives a new checkpoint, and only `export` writes anything."""

    def __init__(self, state: State) -> None:
        self._state = state

    @property
    def format(self) -> str:
        return self._state.format.name

    @property
    def name(self) -> str:
        """The main member's file name."""
        return self._state.contents.name

    @property
    def path(self) -> str:
        """A path that opens the source again."""
        return self._state.origin.path

    @property
    def files(self) -> list[Location]:
        """The member files that were read; for an archive, the archive."""
        return self._state.files

    @property
    def graph(self) -> Graph | None:
        return self._state.contents.graph

    @property
    def tensors(self) -> Mapping[str, Tensor]:
        """The rows of the table as lazy objects, by name."""
        return self._state.contents.by_name

    @property
    def parameters(self) -> int:
        """The number of stored values, without optimizer state. One tensor under several names counts once."""
        return self._state.parameters

    @property
    def metadata(self) -> Mapping[str, object]:
        """The plain values that the files hold besides tensors, such as an epoch or a learning rate."""
        return Copies(self._state.contents.plain_values)

    @property
    def history(self) -> tuple[Applied, ...]:
        return self._state.history

    @property
    def recipe(self) -> Recipe:
        return self._state.recipe

    @property
    def remedies(self) -> Mapping[str, Remedy]:
        """The fixes that this format has, by id."""
        return self._state.remedies

    def forecast(self, fix_id: str) -> str:
        """What to know before applying a fix, such as how much it grows the weights; often nothing."""
        remedy = self.remedies.get(fix_id)
        return remedy.forecast(self._state.contents) if remedy and remedy.forecast else ""

    def summary(self) -> dict[str, str]:
        """Labelled lines for people: format, writer, parameter count, bytes and so on."""
        return self._state.summary()

    def table(self) -> "pd.DataFrame":
        """A row per tensor. Reads no weights."""
        return table.tensor_table(self._state.contents.rows)

    def structure(self) -> "pd.DataFrame":
        """The outline that the tensors' names imply, folded into series, with a row per block. Reads no weights."""
        return frame(Outline(self._state.contents.rows).lines(), Line._fields)

    def stats(self) -> "pd.DataFrame":
        """A row per stored, numeric tensor, from one streaming pass. Moments are over the finite values."""
        return table.stats_table(all_stats(self._state.contents.rows))

    def activations(self, data: Data | None = None, inputs: InputShapes | None = None) -> "pd.DataFrame":
        """Run the model, and give a row per computed value in graph order: its range, zeros, NaN and infinities.

        `data` is a dict of arrays or an `.npz`, by input name. Without it the inputs are seeded, in the shapes
        `inputs`, and `attrs["seeded"]` is true. `attrs["remarks"]` says in sentences what was run and found.
        """
        found = activations(runnable(self._state.format, self._state.contents, data, inputs))
        rows = table.by_name(found.table(), COLUMNS)
        rows.attrs |= {"seeded": found.is_seeded, "remarks": found.remarks}
        return rows

    def steps(self, paths: Iterable[PathLike] | None = None) -> dict[str, str]:
        """The checkpoints of the same training run, oldest first: each one's name, and a path that opens it.

        `paths` are the steps of a run that their names do not reveal. `ci.steps` reads and judges them.
        """
        return runs.steps_of(self._state.origin) if paths is None else runs.listed_steps(paths)

    def states(self) -> "pd.DataFrame":
        """A row per optimizer slot, with the parameter that it belongs to."""
        return table.states_table(self._state.contents.rows)

    def infer(self, inputs: InputShapes | None = None) -> Inference | None:
        """All that shape inference finds, mismatches included. None without a graph that we have shape rules for."""
        return self._state.infer(inputs)

    def shapes(self, inputs: InputShapes | None = None) -> dict[str, PartialShape | None]:
        """The shape of every variable and output, with None for what neither `inputs` nor the weights fix."""
        inference = self.infer(inputs)
        if inference is None:
            contents = self._state.contents
            if self.graph and isinstance(contents, HasShapeRules) and contents.shapes_extra:
                import_extra(contents.shapes_extra, contents.shapes_extra, self.name)
            cause = (
                f"shapes are not inferred for {self._state.format.title} graphs" if self.graph else "there is no graph"
            )
            raise CheckpointError(f"{self.name}: {cause}. table() has the shapes of the tensors.")
        if inference.mismatches:
            raise CheckpointError(f"{self.name}: the shapes do not fit: {inference.mismatches[0].message}.")
        if unknown := inference.unknown_operators:
            message = f"{self.name}: there is no shape rule for {listed(unknown, 12)}, so what depends on that is None."
            warnings.warn(message, CheckpointWarning, stacklevel=2)
        return dict(inference.named)

    def array(self, name: str) -> np.ndarray:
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
        like: object = None,
        values: bool = False,
        inputs: InputShapes | None = None,
    ) -> list[Finding]:
        """Findings, worst first; but one that explains the pasted `error` leads.

        `like` is a graph, checkpoint or live model to be loaded into. Weights are read only with `values=True`.
        `inputs` are shapes that the graph has to take.
        """
        model = None if like is None else opened_model(like, beside=self)._state
        return self._state.diagnose(target, None if error is None else error_text(error), model, values, inputs)

    def plan(self, like: object = None, error: str | BaseException | None = None) -> Plan | None:
        """How to fit it to the model that is given, or that the error describes: see `table()`, and `apply` it.

        None if it fits already, or no plan helps: `diagnose` says which.
        """
        if like is None and error is None:
            raise OptionError(f"{self.name}: a plan needs a model to fit. Give it as like=, or its error as error=.")
        fixes = (fix for finding in self.diagnose(error=error, like=like) for fix in finding.fixes)
        return next((fix.plan for fix in fixes if fix.plan), None)

    def apply(self, fix: str | Fix | Plan | Recipe, /, **options: Any) -> "Checkpoint":
        """A new checkpoint with a fix, a plan or a recipe applied. Options add to or replace those of a `Fix`."""
        if isinstance(fix, Plan):
            if options:
                raise OptionError(f"{self.name}: a plan takes no options. Change it with plan.with_pair().")
            fix = as_fix(fix)
            if not fix.steps and fix.id == "match-names":  # its edits have left nothing to do
                return self
        options = {name: _unwrapped(value) for name, value in options.items()}
        if isinstance(fix, Fix):
            return self._after(applying.with_offered_fix(self._state, fix, options))
        if not isinstance(fix, Recipe):
            return self._after(applying.with_fix(self._state, fix, options))
        if options:
            raise OptionError(f"{self.name}: a recipe carries its own options, and takes no others.")
        return self._after(applying.replayed(self._state, fix))

    def repair(self, target: str | Target | None = None) -> "Checkpoint":
        """Apply safe fixes to errors until none is left. Errors with no safe fix stay, and are warned of."""
        repair = repairing.repair(self._state, target)
        for message in repair.left:
            warnings.warn(message, CheckpointWarning, stacklevel=2)
        return self._after(repair.state)

    def verdicts(self) -> "pd.DataFrame":
        """A row for each usual target of this format: `verdict`, `errors`, `repairable` and `reason`. Headers only."""
        return table.by_name(repairing.usual_verdicts(self._state), Verdict._fields)

    def export(
        self,
        path: PathLike,
        format: str | None = None,
        *,
        inputs: NamedShapes | None = None,
        outputs: Sequence[str] | None = None,
        constants: Mapping[str, Any] | None = None,
        opset: int | None = None,
        overwrite: bool = False,
        verify_with: PathLike | None = None,
        data: Mapping[str, Any] | PathLike | None = None,
        storage_options: StorageOptions | None = None,
    ) -> ExportReport:
        """Write every member, under its own name and in its own format, into a new or empty folder.

        With a `format`, or a suffix that implies one, convert the tensors into the one file `path` instead.
        The format `own` never converts: a `path` that names a file gets that file, with its companions beside it.
        The formats `onnx` and `torch-module`, a folder, carry the graph too: from `inputs`, which may name any node and
        in which a name or None is a dynamic size, to `outputs`. `constants` fix inputs. `propose` has the defaults.
        `verify_with` is a Python that has the real framework, which then loads the export and runs it on `inputs`.
        `data`, arrays or an .npz by input name, takes the place of seeded inputs there and in a translation's check.
        `path` may be a URL. Without `storage_options`, one in the source's store is reached as the source was.
        """
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise OptionError(f"{self.name}: {path!r} is not a path. Give a folder or a file to export to.")
        request, verifier = checked_request(self.name, inputs, outputs, constants, opset, data), None
        if verify_with is not None:
            is_safe = all(applied.safety == "safe" for applied in self._state.history)
            verifier = Verifier.of(verify_with, request.shapes, is_safe, request.data)
        self._state.require_undamaged()
        destination = place_of(path, storage_options, self._state.origin.url)
        state = self._state
        format = converting.implied_format(destination, state.format) if format is None else format
        if exporter_named(state.format, format) is None:
            if data is not None and verifier is None:
                raise OptionError(f"{self.name}: nothing would run on the data. Name a Python with verify_with=.")
            # An input that a fix has removed, such as a label, is still one of the original that is compared with.
            state.unedited.require_inputs(n for n in request.inputs if not (self.graph and n in self.graph.inputs))
        plan = plan_export(state.origin, state.contents, state.history, format, destination.name, request)
        if format == OWN and not os.fspath(path).endswith("/") and names_a_file(destination, plan.members):
            plan = plan.as_file(destination.name)
        return export(plan, destination, overwrite=overwrite, verifier=verifier)

    @property
    def export_formats(self) -> dict[str, tuple[str, str]]:
        """What `export` can convert or translate this checkpoint to: each format's title, and its suffix if any."""
        formats = {name: (c.title, c.suffixes[0]) for name, (_, c) in converting.CONVERTERS.items()}
        exporters = exporters_of(self._state.format)
        return formats | {e.framework.name: (e.framework.title, next(iter(e.suffixes), "")) for e in exporters}

    def propose(
        self,
        inputs: NamedShapes | None = None,
        *,
        outputs: Sequence[str] | None = None,
        constants: Mapping[str, Any] | None = None,
    ) -> Proposal:
        """The `inputs`, `outputs` and `constants` that a translation would have. None marks what has to be given."""
        if not (exporters := exporters_of(self._state.format)):
            raise OptionError(f"{self.name}: {self._state.format.title} models are not translated as a whole.")
        return exporters[0].propose(self._state.contents, checked_request(self.name, inputs, outputs, constants))

    def preview(
        self,
        format: str | None = None,
        inputs: NamedShapes | None = None,
        *,
        outputs: Sequence[str] | None = None,
        constants: Mapping[str, Any] | None = None,
        opset: int | None = None,
    ) -> ExportReport:
        """The `changes` and `losses` that an export would report. Nothing is written."""
        state, request = (
            self._state,
            replace(checked_request(self.name, inputs, outputs, constants, opset), is_preview=True),
        )
        plan = plan_export(state.origin, state.contents, state.history, format, self.name, request)
        return ExportReport([], plan.changes, plan.losses, [])

    def conversion_losses(self, format: str, inputs: NamedShapes | None = None) -> list[str]:
        """What the report of a conversion would have in `losses`. Nothing is written."""
        return self.preview(format, inputs).losses

    def __repr__(self) -> str:
        return self._static().text()

    def _repr_html_(self) -> str:
        return self._static().html()

    def _static(self) -> StaticSummary:
        facts = self.summary() | verdict_lines(repairing.usual_verdicts(self._state))
        return StaticSummary(self.name, facts, self._state.contents.rows, self.diagnose())

    def _after(self, state: State) -> "Checkpoint":
        return self if state is self._state else Checkpoint(state)

    def _stored(self, name: str) -> Tensor:
        tensor = self._state.contents.tensor(name)
        if not tensor.stored:
            raise CheckpointError(f"{self.name}: the values of {name!r} are not stored; diagnose() says why.")
        return tensor


def _unwrapped(option: object) -> object:
    """With its state in the place of a checkpoint, also in a list."""
    if isinstance(option, list | tuple) and any(isinstance(each, Checkpoint) for each in option):
        return [_unwrapped(each) for each in option]
    return state_of(option) if isinstance(option, Checkpoint) else option


def state_of(checkpoint: Checkpoint) -> State:
    """For the rest of the package, which needs more than users are offered."""
    return checkpoint._state


def opened(other: Checkpoint | Loadable, beside: Checkpoint | None = None) -> Checkpoint:
    """A URL in the same store as `beside` is reached with its credentials."""
    if isinstance(other, Checkpoint):
        return other
    return Checkpoint(applying.open_other(other, beside._state if beside else None))


def opened_model(like: Any, beside: Checkpoint | None = None) -> Checkpoint:
    """What `opened` takes, or a live model, of which only names, shapes and types are read."""
    is_stored = isinstance(like, Checkpoint | str | os.PathLike | Mapping)
    model = None if is_stored else open_model(like, beside._state.contents if beside else None)
    return Checkpoint(State(*model)) if model else opened(like, beside)

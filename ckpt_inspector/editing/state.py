"""A checkpoint as the package itself works with it. `Checkpoint` wraps one, and offers only what is documented."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..analysis.layouts import Layouts
from ..analysis.progress import progress_of
from ..core.capabilities import shapes_of, ties_of
from ..core.contents import Contents
from ..core.errors import ExportError, OptionError
from ..core.findings import Finding, Fix
from ..core.format import Format
from ..core.options import INPUTS
from ..core.rules import Question, Remedy
from ..core.shapes import Inference, InputShapes
from ..core.target import Framework, Target
from ..core.text import counted, format_bytes, suggestion
from ..diagnosis import checking
from ..diagnosis.explaining import with_cause
from ..exporting.translating import exporters_of
from ..loading.live_model import LiveModel
from ..loading.origin import Origin
from ..recipe import Recipe
from ..registry import remedies_of
from ..storage.url import Location
from .history import Applied


@dataclass(frozen=True, eq=False)
class State:
    """`contents` are what the steps of `history` made of the files at `origin`."""

    origin: Origin
    contents: Contents
    history: tuple[Applied, ...] = ()

    @property
    def name(self) -> str:
        return self.contents.name

    @property
    def format(self) -> Format:
        return self.origin.format_of(self.contents)

    @property
    def files(self) -> list[Location]:
        return self.origin.files(self.contents)

    @property
    def folder(self) -> Path:
        """Where the source lies; for a URL or arrays in memory, the working folder."""
        return next((file.parent for file in self.files if isinstance(file, Path)), Path.cwd())

    @property
    def unedited(self) -> "State":
        return State(self.origin, self.history[0].before) if self.history else self

    @property
    def recipe(self) -> Recipe:
        steps = tuple(step for applied in self.history for step in applied.steps)
        return Recipe(steps, self.origin.path, self.origin.options)

    @property
    def can_be_reopened(self) -> bool:
        return bool(self.contents.members) and not any(step.in_memory for step in self.recipe)

    @cached_property
    def layouts(self) -> Layouts:
        return Layouts(self.contents)

    @property
    def frameworks(self) -> tuple[Framework, ...]:
        """The frameworks that read this format, or that it is exported for, from which targets are made."""
        format = self.format
        return (*format.frameworks, *(exporter.framework for exporter in exporters_of(format)))

    @property
    def remedies(self) -> Mapping[str, Remedy]:
        remedies = remedies_of(self.format).items()
        return {id: remedy for id, remedy in remedies if remedy.suits is None or remedy.suits(self.contents)}

    @property
    def toggles(self) -> dict[str, bool]:
        """The fixes that switch something on or off, and how each stands."""
        return {id: remedy.state(self.contents) for id, remedy in self.remedies.items() if remedy.state}

    @property
    def shortcuts(self) -> list[Fix]:
        """Ready-made fixes that are often wanted, whatever the findings."""
        remedies = self.remedies.values()
        return [fix for remedy in remedies if remedy.shortcuts for fix in remedy.shortcuts(self.contents)]

    @cached_property
    def parameters(self) -> int:
        tie_of = {name: number for number, group in enumerate(ties_of(self.contents)) for name in group}
        rows = (row for row in self.contents.rows if row.stored and row.role != "optimizer")
        sizes = {(tie_of[row.name], row.footprint) if row.name in tie_of else row.name: row.size for row in rows}
        return sum(filter(None, sizes.values()))

    @cached_property
    def _stored(self) -> tuple[int, int]:
        """How many tensors, and how many bytes. A widget asks for the summary several times as it opens."""
        sizes = [row.nbytes or 0 for row in self.contents.rows if row.stored]
        return len(sizes), sum(sizes)

    def summary(self) -> dict[str, str]:
        contents, store = self.contents, self.origin.store
        stored, size = self._stored
        absent = len(contents.rows) - stored
        return {
            "Format": self.format.title,
            **contents.facts(),
            **progress_of(contents).facts(),
            "Tensors": f"{stored:,}" + (f", and {absent:,} not stored" if absent else ""),
            "Parameters": f"{self.parameters:,}" if stored else "none stored",
            "Size": format_bytes(size),
            "Graph": counted(len(contents.graph.nodes), "node") if contents.graph else "none",
            "Files": ", ".join(contents.members),
            **({"Remote": " ".join(store.notes)} if store and store.notes else {}),
        }

    def infer(self, inputs: InputShapes | None) -> Inference | None:
        return shapes_of(self.contents, self.input_shapes(inputs))

    def diagnose(
        self,
        target: str | Target | None = None,
        error: str | None = None,
        like: "State | None" = None,
        values: bool = False,
        inputs: InputShapes | None = None,
    ) -> list[Finding]:
        question = Question(checking.parse_target(target), inputs=self.input_shapes(inputs), folder=self.origin.folder)
        if like is not None:
            option = like.recipe.as_option(like.origin.path) if like.can_be_reopened else like
            is_live = isinstance(like.contents, LiveModel)  # no recipe could name it, so its fixes spell the names out
            question = replace(question, like=like.contents, like_option="" if is_live else option)
        findings = checking.run_checks(self.format, self.contents, question, values)
        if error and error.strip():
            return with_cause(self.format, self.contents, question, error, findings)
        return findings

    def input_shapes(self, inputs: InputShapes | None) -> InputShapes:
        try:
            shapes = {name: tuple(shape) for name, shape in INPUTS.checked({} if inputs is None else inputs).items()}
        except OptionError as error:
            raise OptionError(f"{self.name}: {error}") from None
        self.require_inputs(shapes)
        return shapes

    def require_undamaged(self) -> None:
        if damage := self.contents.damage:
            raise ExportError(f"{damage[0]} To export what is still readable, apply the fix 'salvage' first.")

    def require_inputs(self, names: Iterable[str]) -> None:
        """A shape for an input that does not exist would be ignored, and the answer taken to cover it."""
        for name in names:
            if (graph := self.contents.graph) is None:
                raise OptionError(f"{self.name}: there is no graph, and so no input {name!r} to give a shape.")
            if name not in graph.inputs and all(node.name != name or node.kind == "operator" for node in graph.nodes):
                raise OptionError(f"{self.name} has no input {name!r}. {suggestion(name, graph.inputs)}")

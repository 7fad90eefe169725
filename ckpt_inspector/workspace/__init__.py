"""The one mutable thing: what the user has open, aims at, has selected and can undo."""

import itertools
import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..analysis.nesting import slot_owners
from ..checkpoint import Checkpoint, Loadable, opened, state_of
from ..core.bulk import in_bulk
from ..core.errors import CheckpointError, OptionError, UnreadableError
from ..core.findings import Finding, Fix
from ..core.shapes import Inference, InputShapes
from ..core.target import Target
from ..core.tensor import PartialShape
from ..core.text import printable, suggestion
from ..diagnosis.checking import parse_target
from ..editing.history import Applied
from ..editing.repairing import repair
from ..editing.state import State
from ..recipe import Recipe
from ..storage.url import is_url
from .background_checks import BackgroundChecks, CheckRequest
from .background_checks import Topic as Topic
from .worker import Worker, wait_for_all


@dataclass(frozen=True)
class Selection:
    """Rows of the table, and the position of the graph node that goes with them."""

    names: tuple[str, ...] = ()
    node: int | None = None


@dataclass(frozen=True)
class Subset:
    """The rows to which the table is narrowed, and what they have in common."""

    label: str
    names: frozenset[str]


class Workspace:
    """Read the attributes, and change them through the methods. A method that raises has changed nothing."""

    def __init__(self) -> None:
        self.worker = Worker()
        self.errands = Worker()  # for what the user asks for, which should not wait behind the checks
        self.subset: Subset | None = None
        self.checks = BackgroundChecks(CheckRequest(None, None, "", {}), self.worker, self._notify)
        self.selection = Selection()
        self.before_last_fix: Checkpoint | None = None  # None after opening or undoing
        self._entered: InputShapes = {}  # with the inputs that a fix has removed, since undo brings them back
        self._holders: dict[str, int] | None = None  # the first node that holds each tensor
        self._wants_values = True
        self._past: list[Checkpoint] = []
        self._future: list[Checkpoint] = []
        self._observers: list[tuple[Callable[[], object], frozenset[Topic]]] = []
        self._uploads: list[tempfile.TemporaryDirectory[str]] = []

    def observe(self, callback: Callable[[], object], *topics: Topic) -> None:
        """Call `callback` once after each change to any of `topics`."""
        self._observers.append((callback, frozenset(topics)))

    def wait(self, timeout: float | None = None) -> bool:
        """Finish all background work, calling back on this thread. False if time ran out."""
        return wait_for_all([self.errands, self.worker], timeout)

    def close(self) -> None:
        """Stop the worker, let go of the observers and the checkpoints, and delete what was uploaded."""
        self._observers.clear()
        self.checks.abandon()
        self.worker.close()
        self.errands.close()
        self.checks = BackgroundChecks(CheckRequest(None, self.target, "", {}), self.worker, self._notify)
        self._past, self._future, self.selection, self.before_last_fix = [], [], Selection(), None
        while self._uploads:
            self._uploads.pop().cleanup()

    @property
    def checkpoint(self) -> Checkpoint | None:
        return self.checks.request.checkpoint

    @property
    def target(self) -> Target | None:
        return self.checks.request.target

    @property
    def error(self) -> str:
        return self.checks.request.error

    @property
    def findings(self) -> list[Finding]:
        """Those found so far. `checks.stage` says whether more may come."""
        return self.checks.findings

    @property
    def inference(self) -> Inference | None:
        return self.checks.inference

    @property
    def current(self) -> Checkpoint:
        """The checkpoint, for work that needs one."""
        if self.checkpoint is None:
            raise CheckpointError("No checkpoint is open. Open one first.")
        return self.checkpoint

    @property
    def state(self) -> State:
        return state_of(self.current)

    def open(self, source: Checkpoint | Loadable) -> None:
        """Start afresh on another checkpoint. The target and the pasted error stay, and the input shapes do not."""
        with in_bulk():
            self._show(opened(source, beside=self.checkpoint), [], [], is_new=True)

    def open_uploads(self, files: Iterable[tuple[str, bytes | memoryview]]) -> None:
        """Put files side by side in a new temporary folder, and open the checkpoint among them."""
        self._uploads.append(tempfile.TemporaryDirectory(prefix="ckpt-upload-"))
        folder = Path(self._uploads[-1].name)
        written = [_store_upload(folder, name, content) for name, content in files]
        self.open(written[0] if len(written) == 1 else folder)

    def set_target(self, target: str | Target | None) -> None:
        self._check_again(target=parse_target(target))
        self._announce("findings")

    def set_error(self, text: str) -> None:
        self._check_again(error=text)
        self._announce("findings")

    @property
    def inputs(self) -> InputShapes:
        """The shapes that the user has given to inputs of the graph."""
        return _inputs_of(self.checkpoint, self._entered) if self.checkpoint else {}

    def set_input(self, name: str, shape: PartialShape | None) -> None:
        """None leaves the input to what the weights fix."""
        checkpoint = self.current
        known = self.inference.inputs if self.inference else {}
        if name not in known:
            raise OptionError(f"{checkpoint.name}: no input {name!r} takes a shape. {suggestion(name, known)}")
        entered = {key: value for key, value in {**self._entered, name: shape}.items() if value is not None}
        self._check_again(inputs=_inputs_of(checkpoint, entered))
        self._entered = entered
        self._announce("findings", "shapes")

    def check_values(self, wanted: bool = True) -> None:
        """Go on from where the checks were cancelled or failed. False stops reading a large checkpoint's values."""
        self._wants_values = wanted
        self.checks.start(wanted)
        self._notify("findings", "values")

    def select_tensors(self, names: Sequence[str]) -> None:
        """Select rows, and the node of the first that has one. An optimizer slot goes with its parameter's node."""
        self.selection = self._selection_of(names)
        self._notify("selection")

    def select_node(self, index: int, tensor: str | None = None) -> None:
        """Select a node with one of its tensors or, given none, with all that it holds or takes as parameters."""
        nodes = graph.nodes if (graph := self.current.graph) else ()
        inputs = (nodes[edge.node] for edge in nodes[index].inputs)
        holders = [nodes[index], *(node for node in inputs if node.kind == "parameter")]
        names = [name for node in holders for name in node.tensors] if tensor is None else [tensor]
        self.selection = Selection(self._known(names), index)
        self._notify("selection")

    def narrow_table(self, subset: Subset | None) -> None:
        """None shows all rows again."""
        self.subset = subset
        self._notify("subset")

    def apply(self, fix: str | Fix | Recipe, /, **options: Any) -> bool:
        """Apply a fix or a recipe as one step to undo, and say whether it changed anything."""
        return self._advance(self.current.apply(fix, **options))

    def preview(self, fix: str, /, **options: Any) -> Applied | None:
        """What a fix would do, or None if it would change nothing."""
        edited = self.current.apply(fix, **options)
        return None if edited is self.current else edited.history[-1]

    @property
    def can_repair(self) -> bool:
        return any(_safe_fix(finding) for finding in self.findings)

    def repair(self) -> list[str]:
        """Apply all safe fixes as one step to undo, and give a sentence for each thing that is left."""
        checkpoint = self.current
        # The pasted error can reveal a fault that the target, if there is one, does not.
        if self.findings and self.findings[0].explains_error and (fix := _safe_fix(self.findings[0])):
            checkpoint = checkpoint.apply(fix)
        repaired = repair(state_of(checkpoint), self.target)
        if repaired.state is not self.state:
            self._advance(Checkpoint(repaired.state))
        return repaired.left

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def undo(self) -> None:
        if self._past:
            self._show(self._past[-1], self._past[:-1], [*self._future, self.current])

    def redo(self) -> None:
        if self._future:
            self._show(self._future[-1], [*self._past, self.current], self._future[:-1])

    def unused_path(self, stem: str, suffix: str = "") -> Path:
        """A free name beside the source; in the working folder if the source is an upload or read-only."""
        folder = self.state.folder
        if not os.access(folder, os.W_OK) or any(folder == Path(upload.name) for upload in self._uploads):
            folder = Path.cwd()
        paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in itertools.count(1))
        return next(path for path in paths if not path.exists())

    def _advance(self, edited: Checkpoint) -> bool:
        if edited is self.checkpoint:
            return False
        self._show(edited, [*self._past, self.current], [])
        return True

    def _show(
        self, checkpoint: Checkpoint, past: list[Checkpoint], future: list[Checkpoint], is_new: bool = False
    ) -> None:
        entered, selected = ({}, ()) if is_new else (self._entered, self.selection.names)
        self._check_again(checkpoint=checkpoint, inputs=_inputs_of(checkpoint, entered))
        self.before_last_fix = past[-1] if len(past) > len(self._past) else None
        self._entered, self._past, self._future = entered, past, future
        if is_new:  # looking at a remote checkpoint should not download it
            self._wants_values = not is_url(checkpoint.path)
        self._holders = None
        self.selection = self._selection_of(selected)  # names outlive an edit, and node positions do not
        self.subset = None
        if is_new:
            self._notify("opened")
        self._announce("checkpoint", "findings", "shapes", "selection", "subset")

    def _known(self, names: Sequence[str]) -> tuple[str, ...]:
        tensors = self.current.tensors
        return tuple(name for name in dict.fromkeys(names) if name in tensors)

    def _selection_of(self, wanted: Sequence[str]) -> Selection:
        checkpoint, names = self.current, self._known(wanted)
        if not names or checkpoint.graph is None:
            return Selection(names)
        if self._holders is None:
            nodes = checkpoint.graph.nodes
            self._holders = {name: at for at in reversed(range(len(nodes))) for name in nodes[at].tensors}
        owners = slot_owners(checkpoint.tensors[name] for name in names)
        candidates = (each for name in names for each in (owners.get(name, name), name))
        return Selection(names, next((self._holders[name] for name in candidates if name in self._holders), None))

    def _check_again(self, **changes: Any) -> None:
        before = self.checks
        self.checks = BackgroundChecks(replace(before.request, **changes), self.worker, self._notify, before)
        before.abandon()

    def _announce(self, *changed: Topic) -> None:
        """The observers draw first, and only then does the background work start."""
        self._notify(*changed, "values")
        self.checks.start(self._wants_values)

    def _notify(self, *changed: Topic) -> None:
        for callback, topics in list(self._observers):
            if topics.intersection(changed):
                callback()


def _safe_fix(finding: Finding) -> Fix | None:
    return next((fix for fix in finding.fixes if fix.safety == "safe" and finding.severity == "error"), None)


def _inputs_of(checkpoint: Checkpoint, entered: InputShapes) -> InputShapes:
    names = checkpoint.graph.inputs if entered and checkpoint.graph else ()
    return {name: entered[name] for name in names if name in entered}


def _store_upload(folder: Path, name: str, content: bytes | memoryview) -> Path:
    """The name comes from the browser, so only its last part is used, and never a drive or a control character."""
    last = name.replace("\\", "/").rpartition("/")[2]
    path = folder / ("".join(c if c.isprintable() and c != ":" else "_" for c in last).lstrip(".") or "upload")
    try:
        with path.open("xb") as out:
            out.write(content)
    except OSError as error:
        raise UnreadableError(printable(name), f"the upload cannot be stored ({error.strerror}).") from error
    return path

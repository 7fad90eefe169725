"""The one mutable thing: what the user has open, aims at, has selected and can undo."""

import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..checkpoint import Checkpoint, Loadable, PathLike, opened, state_of
from ..core.bulk import lasting
from ..core.conversion import NamedShapes
from ..core.errors import CheckpointError, OptionError, SeveralCheckpointsError
from ..core.findings import Finding, Fix
from ..core.shapes import Inference, InputShapes
from ..core.target import Target
from ..core.tensor import PartialShape
from ..core.text import suggestion
from ..diagnosis.checking import parse_target
from ..editing.history import Applied
from ..editing.state import State
from ..models.contents import FolderContents
from ..recipe import Recipe
from ..storage.url import is_url
from ..views.graph.tints import Tinting
from ..views.titles import is_in_hub_cache
from .background_checks import BackgroundChecks, CheckRequest
from .background_checks import Topic as Topic
from .running.trial import Trial
from .script import Journal
from .selection import Pick, Selector
from .selection import Selection as Selection
from .selection import Subset as Subset
from .session import Session, most_missed, put_aside
from .uploads import Uploads
from .worker import Worker, wait_for_all

_ALL_ABOUT_A_CHECKPOINT: tuple[Topic, ...] = ("checkpoint", "findings", "shapes", "selection", "subset", "tints")


class Workspace:
    """Read the attributes, and change them through the methods. Only `open` changes anything if it raises."""

    def __init__(self) -> None:
        self.worker = Worker()
        self.errands = Worker()  # for what the user asks for, which should not wait behind the checks
        self.plotter = Worker()  # for the selected tensor, which should not wait behind an export
        self.subset: Subset | None = None
        self.tinting: Tinting | None = None  # from the last run of the checkpoint as it is now
        self.checks = BackgroundChecks(CheckRequest(None, None, "", {}), self.worker, self._notify)
        self.selection = Selection()
        self.before_last_fix: Checkpoint | None = None  # None after opening or undoing
        self.earlier: tuple[Session, ...] = ()  # to go back to, the latest first
        self.uploads = Uploads()
        self._session = Session()
        self._selector = Selector(None)
        self._journal = Journal()
        self._loaders: list[Worker] = []
        self._wants_values = True
        self._observers: list[tuple[Callable[[], object], frozenset[Topic]]] = []

    def observe(self, callback: Callable[[], object], *topics: Topic) -> None:
        """Call `callback` once after each change to any of `topics`."""
        self._observers.append((callback, frozenset(topics)))

    def wait(self, timeout: float | None = None) -> bool:
        """Finish all background work, calling back on this thread. False if time ran out."""
        return wait_for_all([*self._loaders, self.plotter, self.errands, self.worker], timeout)

    def close(self) -> None:
        """Stop the worker, let go of the observers and the checkpoints, and delete what was uploaded."""
        self._observers.clear()
        self.checks.abandon()
        for worker in (self.worker, self.errands, self.plotter, *self._loaders):
            worker.close()
        self.earlier, self._journal = (), Journal()
        self._show(Session(target=self.target))
        self.uploads.close()

    @property
    def checkpoint(self) -> Checkpoint | None:
        return self._session.checkpoint

    @property
    def target(self) -> Target | None:
        return self._session.target

    @property
    def error(self) -> str:
        return self._session.error

    @property
    def like(self) -> Checkpoint | None:
        return self._session.like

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
        """Put the open checkpoint aside, and start on another. If that cannot be read, nothing is open.

        A target or an error that was given with nothing open is meant for this one.
        """
        now = self._session
        with lasting():
            try:
                checkpoint = opened(source, beside=self.latest)
            except SeveralCheckpointsError:  # a question, and no failure
                raise
            except Exception:
                self.clear()
                raise
            new = (self.earlier[0] if self.earlier and not now.checkpoint else now).followed_by(checkpoint)
            if not now.checkpoint:
                new = replace(new, target=now.target or new.target, error=now.error or new.error, like=now.like)
            given = None if state_of(checkpoint).can_be_reopened else source
            self._switch(replace(new, given=given), self.earlier)

    def clear(self) -> None:
        """Put the open checkpoint aside."""
        if self.checkpoint:
            self._switch(Session(), self.earlier)

    def go_back(self, session: Session) -> None:
        """Take up one of `earlier` again, and put the open checkpoint aside."""
        self._switch(session, [each for each in self.earlier if each is not session])

    @property
    def way_back(self) -> Session | None:
        """The one of `earlier` that is most likely to be missed."""
        return most_missed(self.earlier, self._session)

    @property
    def latest(self) -> Checkpoint | None:
        """The checkpoint that is open, or else was last."""
        return self.checkpoint or (self.earlier[0].checkpoint if self.earlier else None)

    def spare_worker(self) -> Worker:
        """A worker for opening or a preview, which waits neither for an export nor for a server that did not answer."""
        self._loaders = [*(loader for loader in self._loaders if not loader.is_idle), Worker()]
        return self._loaders[-1]

    def set_target(self, target: str | Target | None) -> None:
        self._check(replace(self._session, target=parse_target(target)))
        self._announce("findings")

    def set_error(self, text: str) -> None:
        self._check(replace(self._session, error=text))
        self._announce("findings")

    def set_like(self, model: Checkpoint | None) -> None:
        """The model that the checkpoint has to fit. An adapter meets its base in PEFT, which becomes the target."""
        contents = self.state.contents if self.checkpoint else None
        is_base = model and isinstance(contents, FolderContents) and contents.library == "peft"
        target = self.target or (parse_target("peft") if is_base else None)
        self._check(replace(self._session, like=model, target=target))
        self._announce("findings")

    @property
    def inputs(self) -> InputShapes:
        """The shapes that the user has given to inputs of the graph."""
        return self._session.inputs

    def set_input(self, name: str, shape: PartialShape | None) -> None:
        """None leaves the input to what the weights fix."""
        checkpoint = self.current
        known = self.inference.inputs if self.inference else {}
        if name not in known:
            raise OptionError(f"{checkpoint.name}: no input {name!r} takes a shape. {suggestion(name, known)}")
        entered = {key: value for key, value in {**self._session.entered, name: shape}.items() if value is not None}
        self._check(replace(self._session, entered=entered))
        self._announce("findings", "shapes")

    def check_values(self, wanted: bool = True) -> None:
        """Go on from where the checks were cancelled or failed. False stops reading a large checkpoint's values."""
        self._wants_values = wanted
        self.checks.start(wanted)
        self._notify("findings", "values")

    def select_tensors(self, names: Sequence[str]) -> None:
        """Select rows, and the node of the first that has one. An optimizer slot goes with its parameter's node."""
        self._select(tuple(names))

    def select_node(self, index: int, tensor: str | None = None) -> None:
        """Select a node with one of its tensors or, given none, with all that it holds or takes as parameters."""
        self._select(self._selector.pick_node(index, tensor))

    def narrow_table(self, subset: Subset | None) -> None:
        """None shows all rows again."""
        self.subset = subset
        self._notify("subset")

    def tint_graph(self, tinting: Tinting | None) -> None:
        """Until the checkpoint changes."""
        self.tinting = tinting
        self._notify("tints")

    def apply(self, fix: str | Fix | Recipe, /, **options: Any) -> bool:
        """Apply a fix or a recipe as one step to undo, and say whether it changed anything."""
        return self.advance(self.current.apply(fix, **options))

    def preview(self, fix: str, /, **options: Any) -> Applied | None:
        """What a fix would do, or None if it would change nothing."""
        edited = self.current.apply(fix, **options)
        return None if edited is self.current else edited.history[-1]

    @property
    def can_undo(self) -> bool:
        return bool(self._session.past)

    @property
    def can_redo(self) -> bool:
        return bool(self._session.future)

    def undo(self) -> None:
        if self.can_undo:
            self._show(self._session.undone())

    def redo(self) -> None:
        if self.can_redo:
            self._show(self._session.redone(), before_last_fix=self.checkpoint)

    def record_export(
        self,
        checkpoint: Checkpoint,
        path: PathLike,
        format: str | None = None,
        *,
        inputs: NamedShapes | None = None,
        outputs: Sequence[str] = (),
        constants: Mapping[str, object] | None = None,
        opset: int | None = None,
        verify_with: PathLike | None = None,
        data: str | None = None,
    ) -> None:
        """Tell the script of an export that has succeeded. `checkpoint` need no longer be the open one."""
        boundary = {"inputs": dict(inputs or {}), "outputs": list(outputs), "constants": dict(constants or {})}
        self._journal.add_export(checkpoint, path, format, {**boundary, "opset": opset, "data": data}, verify_with)
        self._notify("script")

    def record_comparison(self, checkpoint: Checkpoint, other: Checkpoint, **options: object) -> None:
        self._journal.add_comparison(checkpoint, other, **options)
        self._notify("script")

    def record_agreement(self, trial: Trial) -> None:
        self._journal.add_agreement(trial)
        self._notify("script")

    def record_activations(self, trial: Trial) -> None:
        self._journal.add_activations(trial)
        self._notify("script")

    def record_norms(self, checkpoint: Checkpoint) -> None:
        self._journal.add_norms(checkpoint)
        self._notify("script")

    def script(self, variables: Mapping[str, object] | None = None) -> str:
        """Python that repeats what was done with the open checkpoint. `variables` name one that is in no file."""
        is_upload = self.uploads.holds(self.current.path)
        return self._journal.script(self._session, self._wants_values, is_upload, variables or {})

    @property
    def surroundings(self) -> Path:
        """The folder that the source lies in. An upload's or a cache's is not the user's, so it is the working one."""
        state = self.state
        folder = Path(os.path.abspath(state.folder))  # noqa: PTH100 - the way that the user knows, through links too
        if self.uploads.holds(folder) or is_in_hub_cache(folder):
            return Path.cwd()
        is_whole_folder = isinstance(state.contents, FolderContents) and not state.origin.archive
        return folder.parent if is_whole_folder and not is_url(state.origin.path) else folder

    def unused_path(self, stem: str, suffix: str = "") -> Path:
        """A free name beside the source or, if nothing can be written there, in the working folder."""
        folder = self.surroundings if os.access(self.surroundings, os.W_OK) else Path.cwd()
        paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in itertools.count(1))
        return next(path for path in paths if not path.exists())

    def advance(self, edited: Checkpoint) -> bool:
        """Go on to what fixes made of the open checkpoint, as one step to undo. False if it is the same."""
        if edited is self.checkpoint:
            return False
        self._show(self._session.edited(edited), before_last_fix=self.checkpoint)
        return True

    def _switch(self, session: Session, earlier: Sequence[Session]) -> None:
        left = self._session
        self._check(session)
        self.earlier = put_aside(left, earlier)
        # Looking at a remote checkpoint should not download it.
        self._wants_values = not (session.checkpoint and is_url(session.checkpoint.path))
        self._reset_views(None)
        self._notify("opened")
        self._announce(*_ALL_ABOUT_A_CHECKPOINT)

    def _show(self, session: Session, before_last_fix: Checkpoint | None = None) -> None:
        self._check(session)
        self._reset_views(before_last_fix)
        self._announce(*_ALL_ABOUT_A_CHECKPOINT)

    def _reset_views(self, before_last_fix: Checkpoint | None) -> None:
        self._selector = Selector(self.checkpoint)
        self.selection = self._selector.find(self._session.pick)
        self.before_last_fix, self.subset, self.tinting = before_last_fix, None, None

    def _select(self, pick: Pick) -> None:
        self._session, self.selection = replace(self._session, pick=pick), self._selector.find(pick)
        self._notify("selection")

    def _check(self, session: Session) -> None:
        """Make `session` the current one, unless its checks raise."""
        before = self.checks
        request = CheckRequest(session.checkpoint, session.target, session.error, session.inputs, session.like)
        self.checks, self._session = BackgroundChecks(request, self.worker, self._notify, before), session
        before.abandon()

    def _announce(self, *changed: Topic) -> None:
        """The observers draw first, and only then does the background work start."""
        self._notify(*changed, "values")
        self.checks.start(self._wants_values)

    def _notify(self, *changed: Topic) -> None:
        for callback, topics in list(self._observers):
            if topics.intersection(changed):
                callback()

"""Finds the checkpoint, and the model that was to take it, in the frames of an exception."""

import inspect
import os
import re
import sysconfig
import traceback
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from types import FrameType
from typing import Any

from ..checkpoint import Checkpoint, Loadable, opened, state_of
from ..core.errors import CheckpointError
from ..core.peeking import entries
from ..diagnosis.error_text import chain, error_text
from ..diagnosis.explaining import explain
from ..editing.state import State
from ..loading import file_names
from ..loading.live_model import peek_at_model
from ..models.contents import FolderContents
from ..storage.url import is_url, shown
from .clues import LOADING, Clue, arrays_in, is_absent, paths_in
from .code_reading import Code

_MOST_FRAMES = 200
_MOST_PATHS = 8
_INSTALLED = re.compile(rf"[/\\](site|dist)-packages[/\\]|^<frozen|^{re.escape(sysconfig.get_path('stdlib'))}")
_EPOCH = re.compile(r"(\w+_)?(epoch|step|iteration)")
_LENIENT = {"strict": False, "allow_missing": True, "ignore_extra": True}


@dataclass(frozen=True)
class Found:
    """`note` tells the user what was taken, and `others` are the paths to offer."""

    source: Checkpoint | Loadable | None
    model: Checkpoint | None
    note: str
    others: Sequence[str]


def investigate(error: BaseException, cells: Sequence[str], given: Checkpoint | Loadable | None = None) -> Found:
    """`cells` are those that the notebook has run. A `given` checkpoint is taken whatever the frames hold."""
    frames = [pair for each in chain(error) for pair in reversed(list(traceback.walk_tb(each.__traceback__)))]
    frames = frames[:_MOST_FRAMES]
    source, note, others = (given, "", list[str]()) if given is not None else _search(error, frames, cells)
    model = None
    with suppress(CheckpointError):  # the widget says why it does not open
        if source is not None and (loader := _loading_method([frame for frame, _ in frames])):
            source = opened(source)
            model = _model_for(source, loader)
    sentences = [f"Explaining the last {type(error).__name__}.", note]
    sentences += [f"Checked against {model.name}."] if model else []
    return Found(source, model, " ".join(filter(None, sentences)), others)


def _search(
    error: BaseException, frames: Sequence[tuple[FrameType, int]], cells: Sequence[str]
) -> tuple[Loadable | None, str, list[str]]:
    leads, background, bystanders = list[list[Clue]](), list[Clue](), list[Clue]()
    for frame, line in dict.fromkeys(frames):  # the nearest to the failure first
        if not _INSTALLED.search(frame.f_code.co_filename):
            code = Code(frame, line, cells)
            leads += code.leads()
            background += code.background()
            bystanders += code.bystanders()
        leads.append(list(_arguments(frame)))
    loaded = (clue for clues in leads for clue in clues if LOADING.search(clue.call))
    arrays = next(filter(None, (arrays_in(clue.value) for clue in loaded)), None)
    groups = [paths for clues in (leads if arrays else [*leads, background]) if (paths := _paths(clues))]
    nearest = (_present(groups[0]) or groups[0]) if groups else []
    standing_for = _distinct(
        nearest + _present([path for paths in (*groups[1:], _paths(bystanders)) for path in paths])
    )
    likely = list(dict.fromkeys(standing_for[path] for path in nearest if path in standing_for))
    everything = list(dict.fromkeys(standing_for.values()))
    if len(likely) == 1:
        return likely[0], f"Took {shown(likely[0])} from the failing code.", everything[1:]
    if likely:
        return None, "The failing code names several checkpoints. Choose one:", everything
    if arrays:
        return arrays, "Took the arrays in memory that the loader was given.", everything
    if len(everything) == 1 and explain(error_text(error))[0].code == "known-error":
        return everything[0], f"Took {shown(everything[0])}, the only checkpoint that the cell names.", []
    if everything:
        return None, "The failing line names no checkpoint. Choose one that was named before it:", everything
    return None, "Its traceback names no checkpoint. Open the file that failed to load.", []


def _paths(clues: Sequence[Clue]) -> list[str]:
    return [path for clue in clues for path in paths_in(clue)]


def _present(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if not is_absent(path)]


def _arguments(frame: FrameType) -> Iterator[Clue]:
    names, _, keywords, variables = inspect.getargvalues(frame)
    values = {name: variables.get(name) for name in names} | entries(variables.get(keywords or ""))
    epoch = next((value for name, value in values.items() if _EPOCH.fullmatch(name) and type(value) is int), None)
    first = next((name for name in values if name not in ("self", "cls")), None)
    for name, value in values.items():
        takes_it = name == first or re.search("state|params|weights", name)
        yield Clue(value, name, frame.f_code.co_name if takes_it else "", epoch)


def _distinct(paths: Sequence[str]) -> dict[str, str]:
    """For each path, the one that stands for its checkpoint.

    A graph's file gives way to that of its weights, and a component to its pipeline.
    """

    @cache
    def checkpoint(path: str) -> Checkpoint | None:
        with suppress(CheckpointError):
            return None if is_url(path) else opened(path)
        return None

    @cache
    def files(path: str) -> frozenset[str]:
        return frozenset(map(os.path.realpath, found.files) if (found := checkpoint(path)) else [path])

    def is_same(path: str, other: str) -> bool:
        is_graph = file_names.is_graph(path)
        return os.path.realpath(path) in files(other) if is_graph else files(path) == files(other)

    def whole(path: str) -> str:
        is_model = (found := checkpoint(path)) and isinstance(state_of(found).contents, FolderContents)
        return next((other for other in few if is_model and files(path) < files(other)), path)

    few = list(dict.fromkeys(paths))[:_MOST_PATHS]
    weights_first = sorted(few, key=file_names.is_graph)
    return {path: whole(next(each for each in weights_first if each is path or is_same(path, each))) for path in few}


def _loading_method(frames: Sequence[FrameType]) -> dict[str, Any] | None:
    """The variables of the outermost method that loads into a model, such as `load_state_dict`."""
    methods = (frame for frame in reversed(frames) if frame.f_code.co_name.startswith("load_"))
    return next((dict(frame.f_locals) for frame in methods if peek_at_model(frame.f_locals.get("self"))), None)


def _model_for(checkpoint: Checkpoint, variables: dict[str, Any]) -> Checkpoint | None:
    """Only if it was to take the file's names as they are. Otherwise the findings would be of a load never tried."""
    model = peek_at_model(variables["self"])
    if model is None or any(variables.get(name) is value for name, value in _LENIENT.items()):
        return None
    if given := arrays_in(variables.get("state_dict")):
        weights = {name for name, tensor in checkpoint.tensors.items() if tensor.role != "optimizer"}
        is_as_stored = weights <= given.keys() and any(name in checkpoint.tensors for name in given)
    elif isinstance(state_of(checkpoint).contents, FolderContents):  # its library renames what it loads
        is_as_stored = False
    else:  # Gluon goes by other names in a file that has no dotted ones
        is_as_stored = any("." in name for name in checkpoint.tensors)
    return Checkpoint(State(*model)) if is_as_stored else None

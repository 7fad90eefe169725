"""Picks the checkpoint that a file, a prefix or a folder stands for, or says why there is none."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import PurePath

from ..core.errors import SeveralCheckpointsError, UnreadableError, UnsupportedError
from ..core.files import Candidate
from ..core.folder import Folder, is_clutter, loosely
from ..core.format import Format
from ..core.text import listed, suggestion
from ..models.layout import PIPELINE_INDEX, is_training_state, library_of
from ..registry import FORMATS, WEIGHT_FORMATS
from ..wire.archive import Archive
from ..wire.foreign import foreign
from ..wire.impostors import impostor
from ..wire.mangling import mangling
from . import file_names, model_folders
from .identifying import ask_for_companions, candidates, claimant, identify, near
from .origin import Origin
from .placing import Spot
from .step_names import in_order, lies_beside_steps, step_name, suffix_of

_SEARCH_DEPTH = 3
_MODEL_FOLDER = re.compile(r"model|pytorch_model(?:_fsdp_\d+)?")


def choose(spot: Spot, variant: str = "") -> Origin | Spot:
    """The checkpoint, or else the spot of the file that should be one, and that no format recognises."""
    folder, name, archive = spot
    if name not in folder.names():
        chosen = _by_prefix(folder, name, archive) if name else _in_folder(folder, archive, variant)
        if isinstance(chosen, Origin):
            return chosen
        if isinstance(chosen, Spot):
            return choose(chosen, variant)
        name = chosen
    if name in model_folders.CONFIGS and (entry := model_folders.entry_of(folder, name, variant)):
        if entry in model_folders.INDEXES:
            return model_folders.origin_of_index(folder, entry, archive, variant)
        name = entry
    elif step := _current_step(folder, name):
        return choose(Spot(step, "", archive), variant)
    elif name in model_folders.CONFIGS:
        model_folders.refuse_config_alone(folder, name)
    if format := identify(folder, name):
        ask_for_companions(folder, name)
        return Origin(format, folder, name, archive)
    return Spot(folder, name, archive)


def damaged_member(spot: Spot) -> Origin | None:
    """The checkpoint that an unreadable file belongs to, whose other members can still be shown."""
    folder, name, archive = spot
    for format, candidate in _shortlisted(folder, near(folder, name), name.partition(".")[0]):
        if loosely(name) in map(loosely, candidate.members):
            return Origin(format, folder, candidate.entry, archive)
    return None


def refusal(spot: Spot) -> UnreadableError:
    """What a file is, since it is no checkpoint."""
    source, wrapper = spot.folder.open(spot.name), spot.folder.wrapper(spot.name)
    formats = listed((format.title for format in FORMATS), len(FORMATS))
    wrapped = f"inside its {wrapper}, " if wrapper else ""
    cause = f"this is not a checkpoint that ckpt_inspector reads ({formats}). It starts with {source.head(16)!r}."
    return impostor(source) or mangling(source) or foreign(source) or UnsupportedError(source.name, wrapped + cause)


def _by_prefix(folder: Folder, prefix: str, archive: Archive | None) -> Origin | str:
    nearby = _shortlisted(folder, near(folder, prefix), prefix)
    if found := [(format, each) for format, each in nearby if prefix in (each.prefix, each.series)]:
        format, candidate = max(reversed(found), key=lambda pair: pair[1].prefix == prefix)
        return Origin(format, folder, candidate.entry, archive)
    names = [name for name in folder.names() if name.startswith((f"{prefix}.", f"{prefix}-"))]
    if name := _most_promising(folder, names, archive):
        return name
    cause = "there is no such file, folder or checkpoint prefix."
    raise UnreadableError(folder.path(prefix), f"{cause} {_hint(folder, prefix)}")


def _hint(folder: Folder, name: str) -> str:
    """For the first part of a path that is not there."""
    while not (known := folder.names() + folder.subfolders()) and (outer := folder.outer()):
        folder, name = outer
    hint = "" if name in known else suggestion(name, known)
    return hint if hint.startswith("Did") else "Check the path."


def _in_folder(top: Folder, archive: Archive | None, variant: str) -> Origin | Spot | str:
    """The one checkpoint in a folder, or at the shallowest level below it that has any."""
    level, searched = [top], list[Folder]()
    for _ in range(_SEARCH_DEPTH):
        level = list(map(model_folders.cached_snapshot, level))
        models = {folder: entry for folder in level if (entry := model_folders.entry_of(folder, "", variant))}
        others = (_current_step(folder) or folder for folder in level if folder not in models)
        found = [(folder, *pair) for folder in others for pair in _shortlisted(folder, _may_be_weights(folder))]
        only_data = not models and all(candidate.may_be_data for _, _, candidate in found)
        latest = {
            (folder.path(), format.name, candidate.series): Origin(format, folder, candidate.entry, archive)
            for folder, format, candidate in found
            if only_data or not candidate.may_be_data
        }
        spots = [Spot(folder, entry, archive) for folder, entry in models.items()]
        if len(latest) + len(spots) == 1:
            return spots[0] if spots else next(iter(latest.values()))
        if last := _last_step(top, [*spots, *latest.values()]):
            return last
        if latest or spots:
            choices = (*(folder.path() for folder in models), *(origin.path for origin in latest.values()))
            names = listed((os.path.relpath(choice, top.path()) for choice in choices), 12)
            raise SeveralCheckpointsError(f"{top.path()}: there are several checkpoints. Open one of {names}.", choices)
        if compressed := _compressed(level):  # or the variables of a compressed SavedModel would stand for all of it
            return Spot(*compressed, archive)
        searched += level
        inner = ((folder, name) for folder in level for name in _model_subfolders(folder) or folder.subfolders())
        level = [folder.enter(name) for folder, name in inner if not is_clutter(name)]
    if archive and archive.damage:
        raise archive.damage[0]
    if name := _most_promising(top, [name for name in _may_be_weights(top) if not is_clutter(name)], archive):
        return name
    for folder in searched:
        model_folders.refuse_config_alone(folder)
    _refuse_what_is_foreign(searched)
    if not top.is_listed:
        raise UnreadableError(top.path(), "the server does not list this folder. Give the URL of one of its files.")
    holds = f"It holds {listed(top.names() + top.subfolders(), 6) or 'nothing'}."
    raise UnreadableError(top.path(), f"no checkpoint was found in it. {holds}")


def _compressed(level: Sequence[Folder]) -> tuple[Folder, str] | None:
    """The one compressed checkpoint of these folders, if there is anything below it to be taken in its place."""
    files = [(folder, name) for folder in level if folder.subfolders() for name in _may_be_weights(folder)]
    found = [(folder, name) for folder, name in files if file_names.is_compressed_entry(name)]
    return found[0] if len(found) == 1 else None


def _current_step(run: Folder, name: str = "") -> Folder | None:
    return next((run.enter(step) for format in FORMATS if (step := format.files.current_step(run, name))), None)


def counts_steps(format: Format) -> bool:
    """Whether scripts save a run in this format, under names of their own."""
    return format.files.counts_steps or format in WEIGHT_FORMATS


def is_step_folder(folder: Folder) -> bool:
    return bool((outer := folder.outer()) and step_name(outer[1], is_folder=True))


def _model_subfolders(folder: Folder) -> list[str]:
    """A sharded step keeps its model and its optimizer in a folder each."""
    return list(filter(_MODEL_FOLDER.fullmatch, folder.subfolders())) if is_step_folder(folder) else []


def _last_step(top: Folder, found: Sequence[Origin | Spot]) -> Origin | Spot | None:
    """If these checkpoints are those of one run, and what it keeps beside them."""
    by_path: dict[str, Origin | Spot] = {}
    for each in found:
        name = each.entry if isinstance(each, Origin) else each.name
        if lies_beside_steps(name):
            continue
        if isinstance(each, Origin) and step_name(name) and each.folder is top and not counts_steps(each.format):
            return None
        by_path[PurePath(os.path.relpath(each.folder.path(name), top.path())).as_posix()] = each
    is_one_kind = len({suffix_of(path) for path in by_path if "/" not in path}) <= 1
    if len(by_path) == 1:  # which a folder's name, or its own, must show to be a step
        ((path, only),) = by_path.items()
        return only if step_name(PurePath(path).name) or is_step_folder(only.folder) else None
    return by_path[ordered[-1]] if is_one_kind and (ordered := in_order(list(by_path))) else None


def _may_be_weights(folder: Folder) -> list[str]:
    """What a trainer keeps for itself, beside a library's config or the files of its ranks, is never the model."""
    if claimed := list(filter(claimant, folder.names())):
        return claimed
    names = [name for name in folder.names() if name != PIPELINE_INDEX]
    has_model = library_of(folder) or _model_subfolders(folder)
    return [name for name in names if not is_training_state(name)] if has_model else names


def _refuse_what_is_foreign(folders: Sequence[Folder]) -> None:
    files = ((folder, name) for folder in folders for name in folder.names() if not is_clutter(name))
    for folder, name in islice(files, file_names.FEW):
        error = None
        with suppress(UnreadableError):
            error = foreign(folder.open(name))
        if error:
            raise error


def _shortlisted(folder: Folder, names: list[str], prefix: str = "") -> list[tuple[Format, Candidate]]:
    """On a disk, the checkpoints of all these files. In a store, of `prefix` and of what could be a run's last."""
    if folder.is_remote:
        named = [name for name in names if prefix and re.match(rf"{re.escape(prefix)}(\.|$)", name)]
        names = sorted({*named, *file_names.shortlist(names)})
    return candidates(folder, names)


def _most_promising(folder: Folder, names: list[str], archive: Archive | None) -> str | None:
    """Where no file is a checkpoint, one that is named like a checkpoint or an archive."""
    named = [name for name in names if file_names.confidence(file_names.COMPRESSED.sub("", name))]
    packed = [] if archive else [name for name in names if file_names.ARCHIVE.search(name)]
    if len(packed) > 1:
        choices = tuple(map(folder.path, packed))
        raise SeveralCheckpointsError(
            f"{folder.path()}: there are several archives. Open one of {listed(packed, 12)}.", choices
        )
    if name := next(iter(packed or named[::-1]), None):
        return name
    if len(names) == 1 and (error := impostor(folder.open(names[0]))):
        raise error
    return None

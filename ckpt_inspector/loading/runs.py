"""Finds the checkpoints of a training run. Names decide, so that a step that cannot be read is still one."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import PurePath

from ..core.errors import CheckpointError, OptionError, SeveralCheckpointsError, UnreadableError
from ..core.folder import Folder, is_clutter
from ..core.text import listed, natural
from ..registry import WEIGHT_FORMATS
from ..storage.credentials import StorageOptions
from ..storage.place import Place
from ..storage.resolving import place_of, places_of
from . import file_names
from .choosing import choose, counts_steps, is_step_folder
from .identifying import candidates, near
from .origin import Origin
from .placing import Spot, spot_of
from .reading import locate, opening
from .step_names import in_order, is_optimizer, runs_among, step_name, suffix_of

Steps = dict[str, str]  # oldest first: each one's name, and a path that opens it

_USAGE = "give a run's folder, one of its checkpoints, or a list of the paths of its steps."
_DEEPEST = 2  # a step's files lie in its folder, or in one below


def steps_of(origin: Origin) -> Steps:
    """The run that a checkpoint belongs to."""
    origin = _in_own_folder(origin)
    if len(beside := _files_beside(origin)) > 1:
        return beside
    inside = [origin.entry] if _is_picked_by_name(origin) else []
    return _folders_beside(origin.folder, inside, origin.url.at if origin.url else str) or beside


def steps_at(given: str | os.PathLike[str], storage_options: StorageOptions | None = None) -> Steps:
    """The run that a folder holds, or that a path is a step of."""
    if not os.fspath(given):
        raise OptionError(_USAGE)
    with opening(given):
        place = place_of(given, storage_options)
        spot = spot_of(place)
        # Before the folder's own files, since a Trainer leaves its final model beside the steps.
        inner = [] if spot.name or step_name(place.name, is_folder=True) else _step_folders(spot.folder)
        if len(inner) == 1 and (len(inner[0]) > 1 or not spot.folder.names()):
            return _run_of_folders(place, inner[0])
        try:
            return steps_of(locate(place))
        except SeveralCheckpointsError as error:
            return _only_run(place, error)
        except UnreadableError:  # the step that was named may be the broken one
            around = spot_of(place.parent)
            names = around.folder.names() if spot.name else around.folder.subfolders()
            alike = (name for name in names if suffix_of(name) == suffix_of(place.name))
            if len(run := _run_with(place.name, alike, are_folders=not spot.name)) > 1:
                return {name: _path(place.parent / name) for name in run}
            if place.name in names and (found := _folders_beside(around.folder, [place.name], place.link_to)):
                return found
            raise


def listed_steps(given: Iterable[str | os.PathLike[str]], storage_options: StorageOptions | None = None) -> Steps:
    """In the order given, unless their names count the steps of one run: a shell puts 10 before 9."""
    paths = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    if not paths or not all(isinstance(path, str | os.PathLike) and os.fspath(path) for path in paths):
        raise OptionError(_USAGE)
    places = {place.normalised().steps: place for place in places_of(paths, storage_options)}
    levels = zip(*(steps[:-1] for steps in places), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    named = {"/".join(steps[shared:]): _path(place) for steps, place in places.items()}
    return {name: named[name] for name in in_order(list(named)) or named}


def optimizer_files(origin: Origin, members: Sequence[str]) -> list[str]:
    """What a script saved apart from the model: `optimizer_10.pt` for `model_10.pt`, or any in a step's folder."""
    own = step_name(PurePath(origin.entry).name)

    def is_of_this_step(name: str) -> bool:
        other = step_name(name)
        return other.order == own.order if own and other else is_step_folder(origin.folder)

    names = (name for name in origin.folder.names() if is_optimizer(name) and name not in members)
    files = [origin.path_of(name) for name in names if file_names.confidence(name) and is_of_this_step(name)]
    return files + _optimizer_folders(_in_own_folder(origin))


def _optimizer_folders(origin: Origin) -> list[str]:
    """In a step's folder: FSDP's `optimizer_0`, or the `global_step9` that DeepSpeed writes for a Trainer."""
    step, own = origin.folder, ""
    if not is_step_folder(step):
        if not (outer := step.outer()) or not is_step_folder(outer[0]):
            return []
        step, own = outer
    names = (name for name in step.subfolders() if is_optimizer(name) or name.startswith("global_step"))
    paths = (step.path(name) for name in names if name != own)
    return [origin.url.at(path) if origin.url else path for path in paths]


def _in_own_folder(origin: Origin) -> Origin:
    """A DeepSpeed step is read from the folder above its own, where `latest` lies."""
    inner, _, entry = origin.entry.rpartition("/")
    return replace(origin, folder=origin.folder.enter(inner), entry=entry) if inner else origin


def _path(place: Place) -> str:
    return place.location if isinstance(place.location, str) else str(place.location)


def _step_folders(folder: Folder) -> list[list[str]]:
    return runs_among((name for name in folder.subfolders() if not is_clutter(name)), are_folders=True)


def _run_with(name: str, names: Iterable[str], are_folders: bool = False) -> list[str]:
    runs = runs_among((each for each in names if not is_clutter(each)), are_folders)
    return next((run for run in runs if name in run), [])


def _run_of_folders(place: Place, names: list[str]) -> Steps:
    for name in reversed(names):
        with suppress(CheckpointError):
            if list(found := steps_of(locate(place / name))) == names:
                return found
    return {name: _path(place / name) for name in names}


def _only_run(place: Place, several: SeveralCheckpointsError) -> Steps:
    """Of a folder that holds other checkpoints too."""
    runs: list[Steps] = []
    for choice in several.choices:
        if not is_optimizer(PurePath(choice).name) and not any(choice in run.values() for run in runs):
            with suppress(CheckpointError):
                if len(run := steps_of(locate(place_of(choice)))) > 1 and run not in runs:
                    runs.append(run)
    if len(runs) == 1:
        return runs[0]
    if not runs:
        message = f"{place}: the names of its checkpoints count no steps. Give their paths, oldest first."
        raise SeveralCheckpointsError(message, several.choices)
    lasts = tuple(list(run.values())[-1] for run in runs)
    names = listed((os.path.relpath(last, str(place)) for last in lasts), 12)
    raise SeveralCheckpointsError(f"{place}: there are several runs. Give a step of one: {names}.", lasts)


def _files_beside(origin: Origin) -> Steps:
    folder, format = origin.folder, origin.format
    nearby = sorted({*near(folder, origin.entry), *_run_with(origin.entry, folder.names())})
    everything = candidates(folder, nearby)
    found = [candidate for each, candidate in everything if each.name == format.name]
    if not (own := next((candidate for candidate in found if origin.entry in candidate.members), None)):
        return {origin.entry: origin.path}
    series = [candidate for candidate in found if candidate.series == own.series]
    # A file that is too broken to be recognised is told by its ending.
    taken = {name for _, candidate in everything for name in candidate.members}
    endings = {suffix_of(candidate.entry) for candidate in series}
    broken = {PurePath(name).stem: name for name in nearby if name not in taken and suffix_of(name) in endings}
    if counts_steps(format):
        # Of one prefix, the file that is named as the open one is: model_1.pt, and not model_1.pt.bak.
        alike = (each for each in found if suffix_of(each.prefix) == suffix_of(own.prefix))
        entries = broken | {each.prefix: each.entry for each in alike} | {own.prefix: own.entry}
        run = _run_with(own.prefix, entries) or [own.prefix]
    else:  # the format knows its own series
        entries = {each.prefix: each.entry for each in series}
        lost = _run_with(own.prefix, [own.prefix, *broken]) if own.series != own.prefix else []
        entries = {name: broken[name] for name in lost if name in broken} | entries
        run = sorted(entries, key=natural)
    # A checkpoint that is a whole folder has no prefix.
    return {name or PurePath(folder.path()).name: origin.path_of(entries[name]) for name in run}


def _folders_beside(folder: Folder, inside: Sequence[str], link_to: Callable[[str], str]) -> Steps:
    """Where each step is a folder. `inside` names the file in it, if that is the whole checkpoint."""
    for _ in range(_DEEPEST):
        if not (outer := folder.outer()):
            break
        folder, own = outer
        with suppress(UnreadableError):  # the folder around need not be ours to list
            if step_name(own, is_folder=True) and len(run := _run_with(own, folder.subfolders(), True)) > 1:
                return {name: link_to(folder.path(_counterpart(folder, name, inside))) for name in run}
        inside = [own, *inside]
    return {}


def _is_picked_by_name(origin: Origin) -> bool:
    with suppress(CheckpointError):
        if origin.format not in WEIGHT_FORMATS:
            chosen = choose(Spot(origin.folder, "", origin.archive))
            return not (isinstance(chosen, Origin) and chosen.entry == origin.entry)
    return True


def _counterpart(folder: Folder, step: str, inside: Sequence[str]) -> str:
    """The same path in another step's folder, where names may carry that step's number."""
    path = step
    for name in inside:
        if step_name(name) and name not in (present := folder.names(path) + folder.subfolders(path)):
            alike = (each for each in present if suffix_of(each) == suffix_of(name))
            name = next((each for each in _run_with(name, [name, *alike]) if each != name), name)
        path += f"/{name}"
    return path

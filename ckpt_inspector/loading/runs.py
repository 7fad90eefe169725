"""Finds the checkpoints of a training run. Names decide, so that a step that cannot be read is still one."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import PurePath

from ..core.errors import CheckpointError, OptionError, SeveralCheckpointsError, UnreadableError
from ..core.folder import Folder, is_clutter
from ..core.text import listed, natural
from ..registry import WEIGHT_FORMATS
from ..storage.credentials import StorageOptions
from ..storage.place import Place
from ..storage.resolving import place_of, places_of
from . import file_names
from .choosing import choose, counts_steps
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
    beside = _files_beside(origin)
    return beside if len(beside) > 1 else _folders_beside(origin) or beside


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
            if len(run := _run_with(place.name, alike, are_folders=not spot.name)) < 2:
                raise
            return {name: _path(place.parent / name) for name in run}


def listed_steps(given: Iterable[str | os.PathLike[str]], storage_options: StorageOptions | None = None) -> Steps:
    """In the order given, unless their names count the steps of one run: a shell puts 10 before 9."""
    paths = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    if not paths or not all(isinstance(path, str | os.PathLike) and os.fspath(path) for path in paths):
        raise OptionError(_USAGE)
    places = {place.normalised().steps: place for place in places_of(paths, storage_options)}
    shared = len(os.path.commonprefix([steps[:-1] for steps in places]))
    named = {"/".join(steps[shared:]): _path(place) for steps, place in places.items()}
    return {name: named[name] for name in in_order(list(named)) or named}


def optimizer_files(origin: Origin, members: Sequence[str]) -> list[str]:
    """What a script saved apart from the model: `optimizer_10.pt` for `model_10.pt`, or any in a step's folder."""
    own, outer = step_name(PurePath(origin.entry).name), origin.folder.outer()
    is_step_folder = bool(outer and step_name(outer[1], is_folder=True))

    def is_of_this_step(name: str) -> bool:
        other = step_name(name)
        return other.order == own.order if own and other else is_step_folder

    names = (name for name in origin.folder.names() if is_optimizer(name) and name not in members)
    return [origin.path_of(name) for name in names if file_names.confidence(name) and is_of_this_step(name)]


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
    return {name: origin.path_of(entries[name]) for name in run}


def _folders_beside(origin: Origin) -> Steps:
    """Where each step is a folder. Its path is that of the folder, unless a file in it is the whole checkpoint."""
    folder, inside = origin.folder, [origin.entry] if _is_picked_by_name(origin) else []
    for _ in range(_DEEPEST):
        if not (outer := folder.outer()):
            break
        folder, own = outer
        with suppress(UnreadableError):  # the folder around need not be ours to list
            if step_name(own, is_folder=True) and len(run := _run_with(own, folder.subfolders(), True)) > 1:
                paths = {name: folder.path(_counterpart(folder, name, inside)) for name in run}
                return {name: origin.url.at(path) if origin.url else path for name, path in paths.items()}
        inside.insert(0, own)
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

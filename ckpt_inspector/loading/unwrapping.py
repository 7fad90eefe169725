"""Another folder to look in: an archive, or stand-ins for files that are wrapped, mangled or slightly renamed."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import NoReturn

from ..core.errors import LimitError, TruncatedError, UnreadableError, UnsupportedError
from ..core.folder import Folder, loosely
from ..core.source import Source
from ..core.views import Amended, StandIn
from ..wire.archive import Archive, open_archive
from ..wire.compression import unwrapped, wrapper_of
from ..wire.mangling import mangling
from . import file_names
from .placing import Spot


def unpacked(spot: Spot) -> Spot | None:
    """What is inside a file, if it is a wrapper or an archive. An archive inside another stays closed."""
    folder, name, archive = spot
    if is_wrapped(folder, name):
        return Spot(*_without_wrappers(folder, name), archive)
    if archive is None and (archive := _sound_archive(folder.open(name))):
        return Spot(archive.folder, "", archive)
    return None


def is_wrapped(folder: Folder, name: str) -> bool:
    """A zip of one file is an archive all the same, unless it has some other suffix."""
    wrapper = "" if folder.wrapper(name) else wrapper_of(folder.open(name))
    return bool(wrapper and (wrapper != "zip" or ("." in name and not file_names.ARCHIVE.search(name))))


def _sound_archive(source: Source) -> Archive | None:
    try:
        archive = open_archive(source)
    except LimitError:
        raise
    except UnreadableError as error:
        raise mangling(source) or error from None
    if archive and archive.damage and (mangled := mangling(source)):
        raise mangled
    return archive


def _without_wrappers(folder: Folder, name: str) -> tuple[Folder, str]:
    """The folder with this file unwrapped, and its name there. So are its companions, as after `gzip model*`."""
    present, stem = set(folder.names()), file_names.stem(name)
    alike = [n for n in present if n.startswith(stem) and file_names.COMPRESSED.sub("", n) not in present]
    plain = {each: file_names.COMPRESSED.sub("", each) for each in (*alike, name)}
    stand_ins = {plain[each]: found for each in plain if (found := _unwrapped(folder, each, plain[each]))}
    return Amended(folder, stand_ins), plain[name]


def second_look(folder: Folder, members: Iterable[str], damage: Sequence[UnreadableError]) -> Folder | None:
    """The folder to read again, if a stand-in mends or explains any of the damage."""
    stand_ins: dict[str, StandIn] = {}
    top, known = folder.path().rstrip("/"), {folder.path(name): name for name in members}
    for fault in damage:
        # A fault may lie in a member of a member, such as an array of an npz.
        around = accumulate(fault.file.split("/"), lambda outer, part: f"{outer}/{part}")
        path = next((path for path in around if path in known), None)
        name = known[path] if path else fault.file[len(top) + 1 :] if fault.file.startswith(top) else ""
        if name and name not in stand_ins and not folder.wrapper(name):
            with suppress(UnreadableError):
                if found := _stand_in(folder, name, fault):
                    stand_ins[name] = found
    return Amended(folder, stand_ins) if stand_ins else None


def _stand_in(folder: Folder, name: str, fault: UnreadableError) -> StandIn | None:
    if isinstance(fault, LimitError):  # its format was recognised, so there is no wrapper to take off
        return _withheld(folder, name, fault)
    if folder.has(name):
        return _unwrapped(folder, name, name) or _withheld(folder, name, fault)
    for other in folder.names():
        if loosely(file_names.COMPRESSED.sub("", other)) == loosely(name):
            return _unwrapped(folder, other, name) or StandIn(other, partial(folder.open, other))
    return None


def _unwrapped(folder: Folder, name: str, plain_name: str) -> StandIn | None:
    source = folder.open(name)
    wrapper = wrapper_of(source)
    return StandIn(name, partial(unwrapped, source, folder.path(plain_name)), wrapper) if wrapper else None


def _withheld(folder: Folder, name: str, fault: UnreadableError) -> StandIn | None:
    """The tensors of a mangled file that seem whole hold shifted bytes, so none of it is read."""

    def refuse() -> NoReturn:
        assert error
        raise error

    error = mangling(folder.open(name), fewest_lines=2 if isinstance(fault, TruncatedError | UnsupportedError) else 1)
    return StandIn(name, refuse) if error else None

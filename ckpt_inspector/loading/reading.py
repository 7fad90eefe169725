"""Opens a checkpoint: place, choose, unwrap, and then read no more of its files than its format needs."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ..core import limits
from ..core.contents import Contents
from ..core.damage import Attempts
from ..core.errors import OptionError, SeveralCheckpointsError, UnreadableError, UnsupportedError
from ..core.listing import Listing
from ..core.options import checked_options
from ..models.contents import FolderContents
from ..storage.credentials import StorageOptions
from ..storage.place import Place
from ..storage.resolving import place_of
from ..storage.url import shown
from .choosing import choose, damaged_member, refusal
from .model_folders import implied_options, of_its_variant, with_its_folder
from .origin import Origin
from .placing import Spot, spot_of
from .salvage_mark import with_mark
from .unwrapping import second_look, unpacked


def open_path(
    given: str | os.PathLike[str], options: Mapping[str, Any], storage_options: StorageOptions | None = None
) -> tuple[Origin, Contents]:
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise OptionError(f"{given!r} is not a path. Give a checkpoint's file, prefix, folder, archive or URL.")
    with opening(given):
        place = place_of(given, storage_options)
        origin = locate(place, str(options.get("variant") or ""))
    folder, entry = origin.format.files.root(origin.folder, origin.entry)
    try:
        options = checked_options(origin.format.options, {**implied_options(origin, place.name), **options})
    except OptionError as error:
        raise OptionError(f"{origin.path}: {error}") from None
    origin, contents = read(replace(origin, folder=folder, entry=entry, options=options))
    origin.finish_opening(contents)
    return origin, contents


@contextmanager
def opening(given: str | os.PathLike[str]) -> Iterator[None]:
    """Turns what the system says of a path into our error."""
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UnreadableError(shown(given), f"it cannot be opened ({cause}).") from error


def locate(place: Place, variant: str = "") -> Origin:
    try:
        return of_its_variant(origin_at(spot_of(place), variant), variant)
    except SeveralCheckpointsError as error:
        error.choices = tuple(map(place.link_to, error.choices))
        raise


def origin_at(spot: Spot, variant: str = "") -> Origin:
    """A wrapper or an archive gives another folder to choose in. This ends, since neither is opened inside its like."""
    while not isinstance(chosen := choose(spot, variant), Origin):
        if (inside := unpacked(chosen)) is None:
            if origin := damaged_member(chosen):
                return with_its_folder(origin)
            raise refusal(chosen)
        spot = inside
    return with_its_folder(chosen)


def read(origin: Origin) -> tuple[Origin, Contents]:
    """Damage that turns out to be a wrapper or a mangling leads to a second reading, and so to another origin."""
    try:
        contents = _read(origin)
        amended = second_look(origin.folder, contents.members, contents.damage)
    except UnreadableError as error:
        if (amended := second_look(origin.folder, [origin.entry], [error])) is None:
            raise
    if amended:
        origin = replace(origin, folder=amended)
        contents = _read(origin)
    if origin.archive and isinstance(contents, FolderContents):  # an export keeps all of an archive's other members
        contents = replace(contents, left_out={})
    wrapped = {name: wrapper for name in contents.members if (wrapper := origin.folder.wrapper(name))}
    if wrapped or (origin.archive and origin.archive.damage):
        around = origin.archive.damage if origin.archive else ()
        contents = replace(contents, wrapped=wrapped, damage=(*around, *contents.damage))
    return origin, with_mark(contents, origin.folder)


def _read(origin: Origin) -> Contents:
    try:
        contents = origin.format.read(origin.folder, origin.entry, **origin.options)
    except RecursionError:
        raise UnsupportedError.variant(origin.path, "files that are nested this deeply") from None
    limits.TENSORS.check(len(contents.tensors), origin.path)
    # Bytes can stand for many more without compression: a constant that repeats, a view with a stride of zero.
    tensors = contents.tensors
    declared = sum(
        filter(None, tensors.columns.nbytes if isinstance(tensors, Listing) else (t.nbytes for t in tensors))
    )
    if declared > limits.FREE_UNPACKED_BYTES:
        files = Attempts().each(origin.folder.open, contents.members)
        limits.check_unpacking(sum(file.size for file in files), declared, origin.path)
    return contents

"""The work of a worker: rows for what was found. Whatever goes wrong with one checkpoint stays in its row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isfinite

from ..core.errors import DisagreementError
from ..core.folder import Folder, is_clutter
from ..loading.unwrapping import is_wrapped
from ..storage.place import Place
from ..wire.archive import Archive, open_archive
from . import mending
from .describing import described
from .entry import ScanEntry
from .finding import Item
from .grouping import group
from .model_folders import without_parts
from .plan import ScanPlan
from .rows import Row


def check_each(plan: ScanPlan, items: Sequence[Item]) -> list[list[Row]]:
    """An archive gives a row for each checkpoint in it, and anything else one row."""
    results = []
    for item in items:
        place = item.place / item.found.entry
        try:
            entries = _entries(item)
        except Exception as error:
            results.append([Row.unopened(place, error, item.found.path, item.found.format)])
        else:
            results.append([_check_one(entry, place, plan) for entry in entries])
    return results


def _check_one(entry: ScanEntry, place: Place, plan: ScanPlan) -> Row:
    found, row = entry.found, None
    try:
        if plan.mending and (resumed := mending.resumed(entry, plan, plan.mending)):
            return resumed
        state = entry.open(plan.mending.recipe.load_options if plan.mending else {})
        row = described(found.path, state, plan)
        return mending.mend(entry, state, row, plan, plan.mending) if plan.mending else row
    except Exception as error:
        if row is None:
            return Row.unopened(place, error, found.path, found.format)
        gap = error.numeric_error if isinstance(error, DisagreementError) and isfinite(error.numeric_error) else None
        return replace(row, error=place.describe(error), numeric_error=gap)


def _entries(item: Item) -> list[ScanEntry]:
    folder = item.place.folder(will_list=False)
    is_packed = not (item.found.format or item.found.is_folder or is_wrapped(folder, item.found.entry))
    archive = open_archive(folder.open(item.found.entry)) if is_packed else None
    if archive is None:
        return [ScanEntry(item.found, item.mirror, folder)]
    inside: dict[str, ScanEntry] = {}
    for entry in without_parts(list(_inside(archive, archive.folder, (*item.mirror, item.found.entry)))):
        inside.setdefault(entry.found.path, entry)
    if archive.damage and not inside:
        raise archive.damage[0]
    # An export repacks an archive for one checkpoint. Several are unpacked, into a folder of the archive's name.
    if len(inside) == 1:
        return [replace(entry, mirror=item.mirror, stays_packed=True) for entry in inside.values()]
    return list(inside.values())


def _inside(archive: Archive, folder: Folder, mirror: tuple[str, ...]) -> Iterator[ScanEntry]:
    for found in group(folder, [name for name in folder.names() if not is_clutter(name)]):
        yield ScanEntry(found, mirror, folder, archive)
    for name in folder.subfolders():
        if not is_clutter(name):
            yield from _inside(archive, folder.enter(name), (*mirror, name))

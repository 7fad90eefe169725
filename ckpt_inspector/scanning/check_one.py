"""The work of a worker: rows for what was found. Whatever goes wrong with one checkpoint stays in its row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..core.folder import Folder, is_clutter
from ..loading.unwrapping import is_wrapped
from ..wire.archive import Archive, open_archive
from . import mending
from .describing import described
from .entry import Subject
from .finding import Item
from .grouping import group
from .places import Place
from .plan import Plan
from .rows import Row


def examine_each(plan: Plan, items: Sequence[Item]) -> list[list[Row]]:
    """An archive gives a row for each checkpoint in it, and anything else one row."""
    results = []
    for item in items:
        place = item.place / item.found.entry
        try:
            subjects = _subjects(item)
        except Exception as error:
            results.append([place.failure(error, item.found.path, item.found.format)])
        else:
            results.append([_examine(subject, place, plan) for subject in subjects])
    return results


def _examine(subject: Subject, place: Place, plan: Plan) -> Row:
    found, row = subject.found, None
    try:
        if plan.mending and (resumed := mending.resumed(subject, plan, plan.mending)):
            return resumed
        checkpoint = subject.open(plan.mending.recipe.load_options if plan.mending else {})
        row = described(found.path, checkpoint, plan)
        return mending.mend(subject, checkpoint, row, plan, plan.mending) if plan.mending else row
    except Exception as error:
        return replace(row, error=place.describe(error)) if row else place.failure(error, found.path, found.format)


def _subjects(item: Item) -> list[Subject]:
    folder = item.place.folder(will_list=False)
    is_packed = not item.found.format and not is_wrapped(folder, item.found.entry)
    archive = open_archive(folder.open(item.found.entry)) if is_packed else None
    if archive is None:
        return [Subject(folder, item.found, item.mirror)]
    inside: dict[str, Subject] = {}
    for subject in _inside(archive, archive.folder, (*item.mirror, item.found.entry)):
        inside.setdefault(subject.found.path, subject)
    if archive.damage and not inside:
        raise archive.damage[0]
    # An export repacks an archive for one checkpoint. Several are unpacked, into a folder of the archive's name.
    if len(inside) == 1:
        return [replace(subject, mirror=item.mirror, stays_packed=True) for subject in inside.values()]
    return list(inside.values())


def _inside(archive: Archive, folder: Folder, mirror: tuple[str, ...]) -> Iterator[Subject]:
    for found in group(folder, [name for name in folder.names() if not is_clutter(name)]):
        yield Subject(folder, found, mirror, archive)
    for name in folder.subfolders():
        if not is_clutter(name):
            yield from _inside(archive, folder.enter(name), (*mirror, name))

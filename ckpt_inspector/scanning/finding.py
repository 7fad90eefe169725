"""Groups the files of many folders into checkpoints, on the workers, and drops those that were found twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..core import progress
from ..storage.place import Place
from .found import Found, Mirrored
from .grouping import group
from .model_folders import without_parts
from .pools import Pool
from .rows import Row
from .walking import Site


@dataclass(frozen=True)
class Item(Mirrored):
    """Something that was found in `place`."""

    place: Place
    real_files: frozenset[str]  # with links followed
    is_link: bool


def find(sites: Sequence[Site], pool: Pool) -> tuple[list[Item], list[Row]]:
    """What there is to examine, and rows for the files that could not even be recognised."""
    outcomes: list[Item | Row] = []
    troubled = []
    with progress.counting("Grouping", sum(len(site.names) for site in sites), "files") as count:
        for site, result in pool.run(_group_each, sites):
            if isinstance(result, list):
                outcomes += result
            else:
                troubled.append(site)
            count(len(site.names))
    for site in troubled:
        outcomes += _apart(site, pool)
    items = [each for each in outcomes if isinstance(each, Item)]
    return _distinct(without_parts(items)), [each for each in outcomes if isinstance(each, Row)]


def _group_each(sites: Sequence[Site]) -> list[list[Item] | Row]:
    results: list[list[Item] | Row] = []
    for site in sites:
        try:
            results.append([_item(site, found) for found in group(site.place.folder(), site.names, site.wanted)])
        except Exception as error:
            culprit = site.place / site.names[0] if len(site.names) == 1 else site.place
            results.append(Row.unopened(culprit, error))
    return results


def _item(site: Site, found: Found) -> Item:
    real_files = frozenset((site.place / name).identity for name in (found.entry, *found.members))
    return Item(found, site.mirror, site.place, real_files, (site.place / found.entry).is_link)


def _apart(site: Site, pool: Pool) -> Iterator[Item | Row]:
    """Some file stops the grouping of its folder, or kills the process. Try each alone, and group the sound ones."""
    faulty = set()
    for single, result in pool.run(_group_each, [replace(site, names=(name,), wanted=None) for name in site.names]):
        if not isinstance(result, list):
            faulty.add(name := single.names[0])
            if site.wanted is None or name in site.wanted:
                yield result or Row.crashed(str(site.place / name))
    sound = replace(site, names=tuple(sorted(set(site.names) - faulty)), wanted=site.wanted and site.wanted - faulty)
    for _, result in pool.run(_group_each, [sound]):
        yield from result if isinstance(result, list) else [result or Row.crashed(str(site.place))]


def _distinct(items: list[Item]) -> list[Item]:
    """A file counts under its own name rather than a link's."""
    paths: set[str] = set()
    contents: set[frozenset[str]] = set()
    kept = []
    for item in sorted(items, key=lambda i: (i.is_link, i.found.path, i.found.levels_up)):
        if item.found.path not in paths and item.real_files not in contents:
            kept.append(item)
        paths.add(item.found.path)
        contents.add(item.real_files)
    return sorted(kept, key=lambda item: item.found.path)

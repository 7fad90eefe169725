"""Groups the files of many folders into checkpoints, on the workers, and drops those that were found twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..core import progress
from ..core.views import Showing
from ..loading.identifying import candidates
from .grouping import Found, group
from .places import Place
from .pools import Runner
from .rows import Row
from .walking import Site


@dataclass(frozen=True)
class Item:
    """Something that was found in `place`, which is `mirror` in the output tree."""

    place: Place
    mirror: tuple[str, ...]
    found: Found
    real_files: frozenset[str]  # with links followed
    is_link: bool


def find(sites: Sequence[Site], runner: Runner) -> tuple[list[Item], list[Row]]:
    """What there is to examine, and rows for the files that could not even be recognised."""
    items: list[Item] = []
    failures: list[Row] = []
    troubled: list[Site] = []
    with progress.counting("Grouping", sum(len(site.names) for site in sites), "files") as count:
        for site, result in runner.run(_group_each, sites):
            if isinstance(result, list):
                items += result
            else:
                troubled.append(site)
            count(len(site.names))
    for site in troubled:
        for outcome in _file_by_file(site, runner):
            (failures.append(outcome) if isinstance(outcome, Row) else items.append(outcome))
    return _distinct(items), failures


def _group_each(sites: Sequence[Site]) -> list[list[Item] | Row]:
    results: list[list[Item] | Row] = []
    for site in sites:
        try:
            results.append([_item(site, found) for found in group(site.place.folder(), site.names, site.wanted)])
        except Exception as error:
            results.append(site.place.failure(error))
    return results


def _item(site: Site, found: Found) -> Item:
    real_files = frozenset((site.place / name).identity for name in (found.entry, *found.members))
    return Item(site.place, site.mirror, found, real_files, (site.place / found.entry).is_link)


def _file_by_file(site: Site, runner: Runner) -> Iterator[Item | Row]:
    """Some file stops the grouping of its folder. Find which, and group the others."""
    sound = set(site.names)
    for single, failures in runner.run(_probe_each, [replace(site, names=(name,), wanted=None) for name in site.names]):
        if failures != []:
            (name,) = single.names
            sound.remove(name)
            if site.wanted is None or name in site.wanted:
                yield from failures or [Row.crashed(str(site.place / name))]
    wanted = site.wanted and site.wanted - (set(site.names) - sound)
    for _, result in runner.run(_group_each, [replace(site, names=tuple(sorted(sound)), wanted=wanted)]):
        yield from result if isinstance(result, list) else [result or Row.crashed(str(site.place))]


def _probe_each(singles: Sequence[Site]) -> list[list[Row]]:
    failures: list[list[Row]] = []
    for single in singles:
        try:
            candidates(Showing(single.place.folder(), single.names), list(single.names))
            failures.append([])
        except Exception as error:
            failures.append([(single.place / single.names[0]).failure(error)])
    return failures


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

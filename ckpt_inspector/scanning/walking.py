"""From the paths that were given to the folders that have to be looked into. Only listings are read."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from ..core import progress
from ..core.errors import CheckpointError, OptionError, UnreadableError
from ..core.folder import is_clutter
from ..loading.identifying import ask_for_companions
from ..storage.folder import RemoteFolder
from ..storage.place import Place
from ..storage.store import RefusedError
from .rows import Row

_HASH = re.compile(r"[0-9a-f]{32,}")


@dataclass(frozen=True)
class Site:
    """A folder, its files, and where it lies in a mirrored tree. `wanted` is None for all that it holds."""

    place: Place
    mirror: tuple[str, ...]
    names: tuple[str, ...]
    wanted: frozenset[str] | None = None


def walk(inputs: Sequence[Place], output: Place | None) -> tuple[list[Site], list[Row]]:
    """Each folder once, by its own name rather than a link's, and never the output tree. Unlisted ones get rows."""
    for place in inputs:
        if output and place.is_within(output):
            raise OptionError(f"{place}: it lies in the output folder {output}. Choose another folder for the output.")
    trees, parts = list[Place](), dict[str, tuple[Place, set[str]]]()
    for place in inputs:
        if place.kind() == "folder":
            trees.append(place)
        else:
            parts.setdefault(str(place.parent), (place.parent, set()))[1].add(place.name)
    depth = len(shared_start([place.steps for place in (*trees, *(folder for folder, _ in parts.values()))]))
    seen = {output.identity} if output else set()
    sites, unlisted = _walk_trees(sorted(trees, key=lambda place: place.steps), depth, seen)
    for _, (folder, wanted) in sorted(parts.items()):
        names = _names_with(folder, wanted)
        if folder.identity not in seen:
            sites.append(Site(folder, folder.steps[depth:], names, frozenset(wanted)))
    return _without_blobs(sites), unlisted


def _without_blobs(sites: list[Site]) -> list[Site]:
    """A cache names each file by its hash, and links to it from beside its companions. Only the link counts."""
    if not any(_HASH.fullmatch(name) for site in sites for name in site.names):
        return sites
    files = (site.place / name for site in sites for name in site.wanted or site.names if not _HASH.fullmatch(name))
    linked = {file.identity for file in files if file.is_link}

    def kept(site: Site) -> tuple[str, ...]:
        return tuple(
            name for name in site.names if not (_HASH.fullmatch(name) and (site.place / name).identity in linked)
        )

    return [site if site.wanted else replace(site, names=kept(site)) for site in sites]


def shared_start(paths: Sequence[Sequence[str]]) -> list[str]:
    """The steps with which all of these paths begin."""
    return [steps[0] for steps in takewhile(lambda steps: len(set(steps)) == 1, zip(*paths, strict=False))]


def _walk_trees(trees: Sequence[Place], depth: int, seen: set[str]) -> tuple[list[Site], list[Row]]:
    sites, unlisted = [], []
    plain, links = deque[Place](), deque[Place]()
    for tree in trees:
        (links if tree.is_link else plain).append(tree)
    with progress.counting("Listing", len(trees), "folders") as count:
        while plain or links:
            place = (plain or links).popleft()
            count(1)
            if (identity := place.identity) in seen:
                continue
            seen.add(identity)
            try:
                folder = place.folder()
                names, subfolders = folder.names(), folder.subfolders()
                if not folder.is_listed:
                    raise UnreadableError(
                        str(place),
                        "the server does not list this folder, or not to these credentials. Give its files' URLs.",
                    )
            except (CheckpointError, OSError) as error:
                unlisted.append(Row.unopened(place, error))
                continue
            if visible := tuple(name for name in names if not is_clutter(name)):
                sites.append(Site(place, place.steps[depth:], visible))
            for inner in (place / name for name in subfolders if not is_clutter(name)):
                (links if inner.is_link else plain).append(inner)
    return sites, unlisted


def _names_with(place: Place, wanted: set[str]) -> tuple[str, ...]:
    """The files of a folder, once it is sure that each of `wanted` is a file or a prefix there."""
    folder = place.folder()
    files = {name for name in wanted if folder.has(name)}  # even if hidden, or on a server that gives no listing
    for name in files:
        ask_for_companions(folder, name)
    names = files | {name for name in folder.names() if not is_clutter(name)}
    if prefixes := wanted - names:
        known = {name[: mark.start()] for name in names for mark in re.finditer(r"[-_.]", name)}
        for name in sorted(prefixes - known):
            if isinstance(folder, RemoteFolder) and isinstance(refusal := folder.ask(name), RefusedError):
                raise refusal
            cause = "there is no such file, folder or checkpoint prefix. Check the path."
            raise UnreadableError(folder.path(name), cause)
    return tuple(sorted(names))

"""Reads the members of a checkpoint, each as far as it can be read."""

import os
from collections.abc import Callable
from dataclasses import replace

from ...core.damage import Attempts
from ...core.errors import UnreadableError
from ...core.folder import Folder, ListedFolder
from ...core.source import Source
from ...wire.impostors import genuine
from .arrays import hdf5, npz
from .bundles import bundle, v1
from .bundles.state_file import StateFile, base_name, read_state, without_shards
from .contents import TFContents
from .graphs.constants import constants
from .graphs.graph_file import GraphFile, read_graph_file
from .graphs.variables import graph_variables
from .members import Siblings, StoreKind
from .store import Stored

_STORES: dict[StoreKind, Callable[[Folder, str], Stored]] = {
    "bundle": bundle.read,
    "v1": v1.read,
    "npz": npz.read,
    "hdf5": hdf5.read,
}


def read(folder: Folder, entry: str) -> TFContents:
    siblings = Siblings(folder)
    group, attempt = siblings.group(entry), Attempts()

    def member(name: str) -> Source:
        return genuine(folder.open(name))

    def read_graph(name: str) -> GraphFile:
        file = read_graph_file(name, member(name), attempt.damage)
        graph_variables(file.meta)  # its collections are messages of their own, and may be damaged too
        file.asset_names()
        return file

    def read_store(name: str) -> Stored:
        assert group.store_kind
        member(name)
        return _STORES[group.store_kind](folder, name)

    def read_run(name: str) -> StateFile:
        state = read_state(name, member(name))
        path, prefix = without_shards(state.current), base_name(state.current)
        here = os.path.normpath(folder.path(prefix)) == os.path.normpath(os.path.join(folder.path(), path))  # noqa: PTH118
        return replace(state, present=tuple(siblings.prefixes), leads_there=here and prefix in siblings.prefixes)

    if not (group.graph or group.store):
        cause = "its content does not fit its name, and it has no companions. Give it back its original name."
        raise UnreadableError(folder.path(entry), cause)
    graph = attempt(read_graph, group.graph)
    stored = attempt(read_store, group.store)
    state = attempt(read_run, group.state)
    attempt.require(graph or stored)
    tensors = stored.tensors if stored else ()
    if graph and graph.kind == "GraphDef":
        tensors = attempt(lambda file: constants(file, folder.path(file.name)), graph) or ()
    store_members = stored.members if stored else [group.store] if group.store and folder.has(group.store) else []
    # The graph names its assets, so they are found where the folder cannot be listed too.
    assets = filter(folder.has, graph.asset_names()) if graph else ()
    extras = dict.fromkeys([*group.extras, *assets])
    is_unlisted = graph is not None and graph.kind == "SavedModel" and not folder.enter(group.prefix).is_listed
    return TFContents(
        name=(group.prefix if group.store_kind == "bundle" else group.store) or entry,
        members=tuple(filter(None, [*store_members, group.graph, group.state, *extras])),
        tensors=tensors,
        damage=(*attempt.damage, *(stored.damage if stored else ())),
        store=stored.store if stored else None,
        graph_file=graph,
        state=state,
        extras={name: folder.open(name) for name in extras},
        is_unlisted=is_unlisted,
        strays=() if isinstance(folder.real, ListedFolder) else group.strays,  # an archive is repacked with them
    )

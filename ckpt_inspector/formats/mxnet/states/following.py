"""Edits that keep states in step with their weights."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ....core.target import Version, format_version
from ....wire.pickle import Dict
from ..ndarray import NDArray
from .fresh import master_is_last
from .model import Key, States, Tree
from .numbering import Numbering, Parameters
from .optimizer import Optimizer


def followed(
    states: States, numbering: Numbering, before: Parameters, after: Parameters, names: Mapping[str, str | None]
) -> States:
    """The states once parameters have these new names. None stands for one that has left the model."""
    is_reordered = [names.get(name, name) for name in sorted(before.names)] != sorted(after.names)
    if is_reordered and numbering.scheme is None and any(isinstance(key, int) for key in states.trees):
        caveat = "The order of the optimizer states' keys is unknown, so they did not follow the parameters."
        states = replace(states, caveats=tuple(dict.fromkeys((*states.caveats, caveat))))
    renamed = {index: names.get(name, name) for index, name in sorted(numbering.names.items())}
    staying = {index: name for index, name in renamed.items() if name is not None}
    moves: dict[Key, Key | None] = dict.fromkeys(renamed.keys() - staying.keys())
    moves.update(names.items())
    match numbering.scheme:
        case "sorted":
            moves |= _positions(staying, sorted(staying.values()))
        case "module" if after.in_graph:
            moves |= _positions(staying, after.in_graph)
        case "module" | "collected":
            moves |= _positions(staying, list(staying.values()))
    return _moved(states, moves)


def without(states: States, numbering: Numbering, names: Collection[str]) -> States:
    """Without the states of these parameters. The others keep their keys."""
    kept = {key: tree for key, tree in states.trees.items() if numbering.parameter(key) not in names}
    return states if len(kept) == len(states.trees) else states.edited(kept, states.optimizer)


def ported(
    states: States, numbering: Numbering, parameters: Parameters, release: Version
) -> tuple[States, list[str], list[str]]:
    """The states for another release, with what changed and what was lost."""
    optimizer, changes, losses = states.optimizer, [], []
    sorts, version = release >= (1, 6), format_version(release)
    if numbering.scheme == ("collected" if sorts else "sorted"):
        order = sorted(parameters.names) if sorts else parameters.collected
        if set(order) == set(numbering.names.values()):
            moved = _moved(states, _positions(numbering.names, order))
            changes += [f"Numbered the optimizer states as the Trainer of {version} does."] * (moved is not states)
            states, optimizer = moved, moved.optimizer
    trees = {key: _nested_for(release, tree, optimizer) for key, tree in states.trees.items()}
    if any(trees[key] is not tree for key, tree in states.trees.items()):
        changes.append(f"Nested the optimizer states as MXNet {version} does.")
    if optimizer and (optimizer.version >= (2,)) != (release >= (2,)):
        settings = f"begin_num_update={optimizer.steps or 0}, {optimizer.facts()['Optimizer settings']}"
        losses.append(
            f"The pickled {optimizer.kind.name}, which MXNet {version} cannot use; its states are kept. "
            f"Create it again with {settings}."
        )
        optimizer = None
        changes.append("Removed the pickled optimizer.")
    elif optimizer and (optimizer.version >= (1, 6)) != sorts:
        counts = optimizer.attributes.get("_index_update_count", Dict())
        by_device = optimizer.attributes.get("_all_index_update_counts", Dict([(0, counts)]))
        added = {"_all_index_update_counts": by_device, "allow_np_array": False}
        optimizer = optimizer.with_attributes(added, without=() if sorts else ("allow_np_array",))
        changes.append(f"Gave the pickled optimizer the attributes of MXNet {version}.")
    return states.edited(trees, optimizer) if changes else states, changes, losses


def _nested_for(release: Version, tree: Tree, optimizer: Optimizer | None) -> Tree:
    match tree:
        case (NDArray() as only,) if release >= (2,):  # RMSProp's
            return only
        case NDArray() if optimizer and optimizer.name == "rmsprop" and release < (2,):
            return (tree,)
        case (first, second) if optimizer and optimizer.attributes.get("multi_precision") is True:
            if master_is_last(optimizer.name, optimizer.version) != master_is_last(optimizer.name, release):
                return second, first
            if optimizer.name == "rmsprop":
                inner = _nested_for(release, second, optimizer)
                return tree if inner is second else (first, inner)
    return tree


def _positions(names: Mapping[int, str], order: Sequence[str]) -> dict[Key, Key | None]:
    """Each index's new one, when parameters are numbered in this order. A parameter's devices stay together."""
    rank = {name: position for position, name in enumerate(order)}
    ranked = sorted(names, key=lambda index: (rank.get(names[index], len(rank)), index))
    return {old: new for new, old in enumerate(ranked)}


def _moved(states: States, moves: Mapping[Key, Key | None]) -> States:
    changed = {old: new for old, new in moves.items() if old != new}
    if not changed or not (changed.keys() & states.trees.keys() or states.optimizer):
        return states
    # An orphan under a key that is now another parameter's gives way.
    moves = {**dict.fromkeys(new for new in changed.values() if new is not None), **moves}
    trees = {new: tree for key, tree in states.trees.items() if (new := moves.get(key, key)) is not None}
    return states.edited(trees, states.optimizer and states.optimizer.rekeyed(lambda key: moves.get(key, key)))

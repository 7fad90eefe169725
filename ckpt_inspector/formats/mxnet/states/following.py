"""Edits that keep states in step with their weights."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ....core.errors import FixRefusedError
from ....core.losses import Loss
from ....core.target import Version, format_version
from ....wire.pickle.records import Dict
from .model import Key, States
from .nesting import nested_for
from .numbering import Numbering, Parameters

_UNKNOWN_ORDER = "the files do not tell in which order the keys of the optimizer state number the parameters"


def followed(
    states: States, numbering: Numbering, before: Parameters, after: Parameters, names: Mapping[str, str | None]
) -> States:
    """The states once parameters have these new names. None stands for one that has left the model."""
    is_reordered = [names.get(name, name) for name in sorted(before.names)] != sorted(after.names)
    if is_reordered and _is_in_doubt(states, numbering):
        if None not in names.values():
            raise FixRefusedError(
                f"{_UNKNOWN_ORDER}, so under the new names the state might reach the wrong ones. Apply "
                "strip-optimizer first, or choose names that sort as the old ones do."
            )
        loss = Loss("behaviour", f"The optimizer state may reach the wrong parameters: {_UNKNOWN_ORDER}.")
        states = replace(states, losses=(loss,))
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
    states: States, numbering: Numbering, parameters: Parameters, release: Version, named: str | None, written: Version
) -> tuple[States, list[str], list[Loss]]:
    """The states for another release, with what changed and what was lost. `named` is the optimizer, as told."""
    optimizer, changes, losses = states.optimizer, [], []
    sorts, version = release >= (1, 6), format_version(release)
    trees = nested_for(release, states, numbering, parameters, named, written)
    if any(trees[key] is not tree for key, tree in states.trees.items()):
        changes.append(f"Nested the optimizer states as MXNet {version} does.")
        states = states.edited(trees, optimizer)
    if optimizer and (optimizer.version >= (1, 6)) != sorts and _is_in_doubt(states, numbering):
        losses.append(Loss("behaviour", f"On MXNet {version} the state may reach other parameters: {_UNKNOWN_ORDER}."))
    if numbering.scheme == ("collected" if sorts else "sorted"):
        order = sorted(parameters.names) if sorts else parameters.collected
        if set(order) == set(numbering.names.values()):
            moved = _moved(states, _positions(numbering.names, order))
            if moved is not states:
                changes.append(f"Numbered the optimizer states as the Trainer of {version} does.")
            states, optimizer = moved, moved.optimizer
    if optimizer and (optimizer.version >= (2,)) != (release >= (2,)):
        settings = f"begin_num_update={optimizer.steps or 0}, {optimizer.facts()['Optimizer settings']}"
        wording = (
            f"The pickled {optimizer.kind.name} {{}}, which MXNet {version} cannot use; its states are kept. "
            f"Create it again with {settings}."
        )
        losses.append(Loss("object", wording, ["optimizer"]))
        optimizer = None
        changes.append("Removed the pickled optimizer.")
    elif optimizer and (optimizer.version >= (1, 6)) != sorts:
        counts = optimizer.attributes.get("_index_update_count", Dict())
        by_device = optimizer.attributes.get("_all_index_update_counts", Dict([(0, counts)]))
        added = {"_all_index_update_counts": by_device, "allow_np_array": False}
        optimizer = optimizer.with_attributes(added, without=() if sorts else ("allow_np_array",))
        changes.append(f"Gave the pickled optimizer the attributes of MXNet {version}.")
    return states.edited(states.trees, optimizer) if changes else states, changes, losses


def _is_in_doubt(states: States, numbering: Numbering) -> bool:
    return (numbering.scheme is None or numbering.has_rival) and any(isinstance(key, int) for key in states.trees)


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

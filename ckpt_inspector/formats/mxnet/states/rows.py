"""State arrays as rows of the table."""

from collections.abc import Collection
from dataclasses import replace

from ....core.contents import unique_names
from ....core.tensor import Slot
from ..ndarray import NDArray
from .fresh import SLOTS, master_is_last
from .model import States, Tree, leaves, slots
from .numbering import Numbering


def state_rows(states: States, numbering: Numbering, taken: Collection[str]) -> list[NDArray]:
    """Named like `fc_weight/mean`, or `#3/state0` where neither parameter nor optimizer is known."""
    arrays, names = [], []
    for key, tree in states.trees.items():
        parameter, labels = numbering.parameter(key), _labels(states, tree)
        for position, array in slots(tree).items():
            slot = Slot(key, position, parameter, is_inferred=key in numbering.inferred)
            arrays.append(replace(array, role="optimizer", slot=slot))
            names.append(f"{parameter or f'#{key}'}/{labels[position]}")
    unique = unique_names([*taken, *names])[len(taken) :]
    return [replace(array, name=name) for array, name in zip(arrays, unique, strict=True)]


def _labels(states: States, tree: Tree) -> list[str]:
    count, optimizer = len(list(leaves(tree))), states.optimizer
    labels = list(SLOTS.get(optimizer.name, ())) if optimizer else []
    if optimizer and optimizer.name == "rmsprop" and not optimizer.attributes.get("centered"):
        labels = labels[:1]
    if optimizer and optimizer.attributes.get("multi_precision") is True and labels and count == len(labels) + 1:
        labels.insert(count if master_is_last(optimizer.name, optimizer.version) else 0, "master")
    return labels if len(labels) == count else [f"state{position}" for position in range(count)]

"""Ties the state of a torch.optim optimizer to its parameters."""

from collections.abc import Mapping

from ...core.dtypes import is_float
from ...core.tensor import Slot
from ...wire.pickle import text_of
from .records import TorchTensor
from .tree import Tree, entries, key_text


def optimizer_slots(tree: Tree, tensors: Mapping[str, TorchTensor]) -> dict[str, Slot]:
    """By the name of each state tensor."""
    slots: dict[str, Slot] = {}
    for home, container in tree.containers():
        parts = _by_text(container)
        if "state" not in parts or "param_groups" not in parts:
            continue
        states = {
            key: [
                name
                for inner, _ in entries(state) or ()
                if (name := f"{home}state.{key_text(key)}.{key_text(inner)}") in tensors
            ]
            for key, state in entries(parts["state"]) or ()
            if isinstance(key, int | str)
        }
        groups = [_by_text(group) for _, group in entries(parts["param_groups"]) or ()]
        order = [key for group in groups for _, key in entries(group.get("params")) or () if isinstance(key, int | str)]
        given = [key_text(name) for group in groups for _, name in entries(group.get("param_names")) or ()]
        owners = _owners(order, given, states, tensors)
        slots |= {
            name: Slot(key, position, owners.get(key))
            for key, names in states.items()
            for position, name in enumerate(names)
        }
    return slots


def _by_text(container: object) -> dict[str, object]:
    return {text: value for key, value in entries(container) or () if (text := text_of(key)) is not None}


def _owners(
    order: list[int | str], given: list[str], states: Mapping[int | str, list[str]], tensors: Mapping[str, TorchTensor]
) -> dict[int | str, str]:
    """The state has only positions. A state dict is its model if its weights, in order, have just the right shapes."""
    models: dict[str, dict[object, str]] = {}
    for tensor in tensors.values():
        if tensor.role == "weight" and is_float(tensor.dtype or ""):  # tied weights are one parameter
            models.setdefault(tensor.home, {}).setdefault(tensor.identity, tensor.name)
    for home, weights in models.items():
        names = [home + name for name in given] or list(weights.values())
        if len(names) == len(order) and all(name in tensors for name in names):
            owners = dict(zip(order, names, strict=True))
            shapes = (
                (tensors[slot].shape, tensors[owner].shape)
                for key, owner in owners.items()
                for slot in states.get(key, ())
            )
            if all(shape in ((), wanted) for shape, wanted in shapes):
                return owners
    return {}

"""How each release nests one parameter's state: RMSProp's tuple, and the place of the float32 master weight."""

import numpy as np

from ....core.dtypes import numpy_dtype
from ....core.errors import FixRefusedError
from ....core.target import Version
from ....core.tensor import Tensor
from ..ndarray import NDArray
from .fresh import master_is_last
from .model import Key, States, Tree
from .numbering import Numbering, Parameters

_SAMPLE_VALUES = 1024


class OptimizerUnknownError(FixRefusedError):
    """The option `optimizer` is needed."""


def nested_for(
    release: Version, states: States, numbering: Numbering, parameters: Parameters, named: str | None, written: Version
) -> dict[Key, Tree]:
    """A tree that needs no change is the same object. `named` and `written` stand in for a pickled optimizer."""
    weights = {key: parameters.rows.get(numbering.parameter(key) or "") for key in states.trees}
    if optimizer := states.optimizer:
        name: str | None = optimizer.name
        is_last = master_is_last(optimizer.name, optimizer.version)
        mixed = [key for key, tree in states.trees.items() if _may_have_master(tree, weights[key])]
        mixed = mixed if optimizer.attributes.get("multi_precision") is True else []
    else:
        has_float16 = any(row.dtype == "float16" for row in parameters.rows.values())
        mixed = [key for key, tree in states.trees.items() if has_float16 and _may_have_master(tree, weights[key])]
        places = (_master_place(states.trees[key], weights[key]) for key in mixed)
        place = next((place for place in places if place is not None), None)
        # Only SGD and NAG put the master last, and 2.0 puts it first for every optimizer.
        name, is_last = named or ("sgd" if place == 1 else None), place == 1
        is_crossing = (written >= (2,)) != (release >= (2,))
        if mixed and is_crossing and name is None and (place is None or release < (2,)):
            raise OptimizerUnknownError(
                "where the float32 copy of a float16 weight goes depends on the optimizer, which the states do not "
                "name. Give it as 'optimizer'."
            )
        if place is None and name:
            is_last = master_is_last(name, written)
    swaps, with_master = name is not None and is_last != master_is_last(name, release), set(mixed)

    def nested(key: Key, tree: Tree) -> Tree:
        match tree:
            case (first, second) if key in with_master:
                inner = _rmsprop_for(release, second, name)
                return (second, first) if swaps else tree if inner is second else (first, inner)
        return _rmsprop_for(release, tree, name)

    return {key: nested(key, tree) for key, tree in states.trees.items()}


def _rmsprop_for(release: Version, tree: Tree, optimizer: str | None) -> Tree:
    match tree:
        case (NDArray() as only,) if release >= (2,):
            return only
        case NDArray() if optimizer == "rmsprop" and release < (2,):
            return (tree,)
    return tree


def _may_have_master(tree: Tree, weight: Tensor | None) -> bool:
    if not (isinstance(tree, tuple | list) and len(tree) == 2) or (weight and weight.dtype not in ("float16", None)):
        return False
    return any(isinstance(branch, NDArray) and branch.dtype == "float32" for branch in tree)


def _master_place(tree: Tree, weight: Tensor | None) -> int | None:
    """Told by its type or, beside another array, by being what the weight was rounded from."""
    assert isinstance(tree, tuple | list)
    arrays = {place: branch for place, branch in enumerate(tree) if isinstance(branch, NDArray)}
    if len(arrays) > 1 and weight and weight.stored:
        rounded = _sample(weight)
        arrays = {
            place: array
            for place, array in arrays.items()
            if array.shape == weight.shape and np.allclose(_sample(array), rounded, rtol=2e-3, atol=1e-7)
        }
    return next(iter(arrays)) if len(arrays) == 1 else None


def _sample(tensor: Tensor) -> "np.typing.NDArray[np.float32]":
    count = min(tensor.size or 0, _SAMPLE_VALUES)
    return tensor.dense().elements(numpy_dtype(tensor.parts()[2]), 0, count).astype(np.float32)

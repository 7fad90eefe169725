"""The parameters that an optimizer's state belongs to.

The state names its parameters by position only. The order in which they were given to the optimizer is in no file, so
an owner is named only where the shapes leave no choice, given that each group has them in the model's order.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...core.capabilities import InnerModel
from ...core.dtypes import is_float
from ...core.tensor import Shape, role_by_name
from .optimizers import Optimizer
from .tree import Node
from .values import Values

_COPY = re.compile(r"(?<![a-z])(ema|swa|avg|averaged?|shadow|teacher|target|best)(?![a-z])", re.IGNORECASE)
_NOT_DECAYED = re.compile(r"bias|norm", re.IGNORECASE)
_WRAPPER = re.compile(r"(?<![^.])(?:module|_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module)\.")


class Owner(NamedTuple):
    leaf: Node
    is_inferred: bool


def models_in(
    tree: Node, values: Mapping[Node, Values], optimizers: Sequence[Optimizer], averages: Sequence[InnerModel]
) -> dict[str, list[Node]]:
    """The tensors that may be parameters, by the start of their names. Tied weights are one parameter."""
    training = {node for optimizer in optimizers for state in optimizer.parts for node in state.walk()}
    averaged = tuple(average.prefix for average in averages)
    training |= {leaf for leaf in values if leaf.name.startswith(averaged)}
    models = {}
    for node in (node for node in tree.walk() if node not in training):
        leaves = (leaf for leaf in node.children if leaf in values and leaf not in training)
        weights: dict[object, Node] = {}
        for leaf in leaves:
            dtype = values[leaf].dtype or ""
            if role_by_name(leaf.name) == "weight" and (is_float(dtype) or dtype.startswith("complex")):
                weights.setdefault(values[leaf].identity, leaf)
        models[node.home] = list(weights.values())
    return {home: weights for home, weights in models.items() if weights}


def owners_in(optimizers: Sequence[Optimizer], models: Mapping[str, list[Node]]) -> dict[Optimizer, dict[str, Owner]]:
    """Where two optimizers seem to have the same tensor, one of them may have a model that looks like the other's."""
    found = {optimizer: _owners_of(optimizer, models) for optimizer in optimizers}
    claims = Counter(owner.leaf for owners in found.values() for owner in owners.values())
    return {
        optimizer: {key: owner for key, owner in owners.items() if claims[owner.leaf] == 1 or not owner.is_inferred}
        for optimizer, owners in found.items()
    }


def _owners_of(optimizer: Optimizer, models: Mapping[str, list[Node]]) -> dict[str, Owner]:
    if any("line_search_fn" in group for group in optimizer.groups):
        return {}  # L-BFGS keeps the state of all parameters under the first
    live = {home: leaves for home, leaves in models.items() if not _COPY.search(home)} or models
    everything = [leaf for leaves in live.values() for leaf in leaves]
    by_record = {id(leaf.value): leaf for leaf in everything}
    if held := {k: Owner(by_record[id(s.key)], False) for k, s in optimizer.states.items() if id(s.key) in by_record}:
        return held  # a whole optimizer was pickled, whose keys are the parameters themselves
    if named := _by_name(optimizer, live):
        return named
    count = sum(map(len, optimizer.keys))
    fitting = [(leaves, found) for leaves in live.values() if (found := _by_order(optimizer, leaves)) is not None]
    fitting = [pair for pair in fitting if len(pair[0]) == count] or fitting
    if len(fitting) > 1:
        return {}
    leaves, found = fitting[0] if fitting else (everything, _by_order(optimizer, everything))
    shapes = Counter(optimizer.values[leaf].shape for each in models.values() for leaf in each)
    if found is None:  # out of order, so only a shape that one tensor has says anything
        sole = {optimizer.values[leaf].shape: leaf for leaf in everything if shapes[optimizer.values[leaf].shape] == 1}
        wanted = Counter(optimizer.shapes.values())
        return {
            k: Owner(sole[shape], True) for k, shape in optimizer.shapes.items() if shape in sole and wanted[shape] == 1
        }
    is_sure = {key for key, shape in optimizer.shapes.items() if len(leaves) == count and shapes[shape] == 1}
    return {key: Owner(leaf, key not in is_sure) for key, leaf in found.items()}


def _by_name(optimizer: Optimizer, models: Mapping[str, list[Node]]) -> dict[str, Owner]:
    """The names may be those of a part of the model, or of the model inside or outside a wrapper."""
    names = {key: _WRAPPER.sub("", name) for key, name in optimizer.names.items()}
    if not names or len(names) < len(optimizer.all_keys):
        return {}
    found: list[tuple[str, dict[str, Node]]] = []
    first = next(iter(names.values()))
    for leaves in models.values():
        bare = {_WRAPPER.sub("", leaf.label): leaf for leaf in leaves}
        scopes = (label.removesuffix(first) for label in bare if f".{label}".endswith(f".{first}"))
        for scope in scopes if len(bare) == len(leaves) else ():
            if all(scope + name in bare for name in names.values()):
                found.append((scope, {key: bare[scope + name] for key, name in names.items()}))
    shapes = optimizer.shapes.items()
    fitting = [held for _, held in found if all(k in held and optimizer.values[held[k]].shape == s for k, s in shapes)]
    # With the very names, a shape that does not fit is stale state, and no reason to doubt the owner.
    chosen = fitting or [held for scope, held in found if not scope]
    return {key: Owner(leaf, False) for key, leaf in chosen[0].items()} if len(chosen) == 1 else {}


def followed_name(name: str, old: str, new: str) -> str:
    """What an optimizer would call a parameter that it knows as `name`, once its key `old` has become `new`."""
    if name == old:
        return new
    own, before, after = (_WRAPPER.sub("", each) for each in (name, old, new))
    if f".{after}".endswith(f".{own}"):
        return name
    return (name.removesuffix(own) if name.endswith(own) else "") + after.removeprefix(before.removesuffix(own))


def _by_order(optimizer: Optimizer, leaves: Sequence[Node]) -> dict[str, Node] | None:
    """The owners that the order settles. None if the state does not fit these tensors."""
    if sum(map(len, optimizer.keys)) > len(leaves):
        return None
    shapes = [optimizer.values[leaf].shape for leaf in leaves]
    wanted = [[optimizer.shapes.get(key) for key in keys] for keys in optimizer.keys]
    # The usual two groups keep biases and norms from decaying, which is taken as so where it fits exactly.
    exempt = [group.get("weight_decay") == 0 for group in optimizer.groups]
    if sorted(exempt) == [False, True]:
        pools = [[at for at, x in enumerate(leaves) if bool(_NOT_DECAYED.search(x.label)) == free] for free in exempt]
        if all([shapes[at] for at in pool] == group for pool, group in zip(pools, wanted, strict=True)):
            pairs = (zip(keys, pool, strict=True) for keys, pool in zip(optimizer.keys, pools, strict=True))
            return {key: leaves[at] for group in pairs for key, at in group}
    settled: dict[str, int] = {}
    for _ in range(2):  # what one group takes may settle another
        taken, places = set(settled.values()), defaultdict[Shape | None, list[int]](list)
        for at in (at for at in range(len(leaves)) if at not in taken):
            for shape in {shapes[at], None}:
                places[shape].append(at)
        for keys, group in zip(optimizer.keys, wanted, strict=True):
            options = [[settled[k]] if k in settled else places[shape] for k, shape in zip(keys, group, strict=True)]
            if (forced := _forced(options)) is None:
                return None
            settled |= {key: at for key, at in zip(keys, forced, strict=True) if at is not None}
    if len(set(settled.values())) < len(settled):
        return None
    return {key: leaves[at] for key, at in settled.items()}


def _forced(options: Sequence[Sequence[int]]) -> list[int | None] | None:
    """Picks ascending places, one from each list, and gives those where the earliest and the latest pick agree."""
    earliest, place = [], -1
    for places in options:
        if (index := bisect_right(places, place)) == len(places):
            return None
        earliest.append(place := places[index])
    forced, place = list[int | None](), 1 << 62
    for places, first in zip(reversed(options), reversed(earliest), strict=True):
        place = places[bisect_left(places, place) - 1]
        forced.append(place if place == first else None)
    return forced[::-1]


def misfits(optimizer: Optimizer, leaves: Sequence[Node]) -> list[str]:
    """The keys whose state has a shape that too few of these tensors have."""
    spare = Counter[Shape | None](optimizer.shapes.values()) - Counter(optimizer.values[leaf].shape for leaf in leaves)
    return [key for key, shape in optimizer.shapes.items() if shape in spare]

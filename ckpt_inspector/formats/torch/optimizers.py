"""The state of torch.optim's optimizers, and the parameters that it belongs to.

The state names its parameters by position only. The order in which they were given to the optimizer is in no file, so
an owner is named only where the shapes leave no choice, given that each group has them in the model's order.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ...core.capabilities import SavedGroup, SavedOptimizer, SavedParameter
from ...core.dtypes import is_float
from ...core.tensor import Shape, role_by_name
from ...wire.pickle.records import text_of
from .objects import by_text, entries, key_text
from .tree import Node
from .values import Values

# The slots that have their parameter's shape. Others may be scalars, factors or blocks.
_FULL_SLOTS = ("exp_avg", "exp_avg_sq", "momentum_buffer", "square_avg", "sum", "exp_inf", "ax", "prev", "variance")
_FULL_SLOTS += ("state1", "codes")  # of the 8-bit optimizers of bitsandbytes and torchao
_MOST_NESTED, _MOST_ENTRIES = 3, 16  # of the containers in which an optimizer with no tensors is looked for
_AVERAGE = re.compile(r"(?<![a-z])(ema|swa|avg|averaged?|teacher|target|best)(?![a-z])", re.IGNORECASE)
_NOT_DECAYED = re.compile(r"bias|norm", re.IGNORECASE)


class Owner(NamedTuple):
    leaf: Node
    is_inferred: bool


@dataclass(frozen=True, eq=False)
class Optimizer:
    """Its parameters go by the text of their keys."""

    home: str
    parts: Sequence[Node]  # its state and its groups
    states: Mapping[str, Node]
    groups: Sequence[Mapping[str, object]]
    values: Mapping[Node, Values]

    @cached_property
    def keys(self) -> list[list[str]]:
        """For each group."""
        return [[key_text(key) for _, key in entries(group.get("params")) or ()] for group in self.groups]

    @cached_property
    def all_keys(self) -> list[str]:
        return [key for keys in self.keys for key in keys]

    @property
    def is_numbered(self) -> bool:
        """As since PyTorch 1.6. Before, the keys were addresses; in distributed training they are names."""
        listed = [key for group in self.groups for _, key in entries(group.get("params")) or ()]
        return listed == list(range(len(listed)))

    @cached_property
    def names(self) -> dict[str, str]:
        """An optimizer that was given named parameters keeps the names, and distributed training has them for keys."""
        names: dict[str, str] = {}
        for group, keys in zip(self.groups, self.keys, strict=True):
            given = [text_of(name) or "" for _, name in entries(group.get("param_names")) or ()]
            names |= zip(keys, given if len(given) == len(keys) else keys, strict=True)
        return {key: name for key, name in names.items() if not name.isdigit()}

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        """Of the parameters whose state tells."""
        slots = {key: {x.label: self.values[x].shape for x in state.leaves()} for key, state in self.states.items()}
        return {key: shape for key, held in slots.items() if (shape := _parameter_shape(held)) is not None}

    def described(self) -> SavedOptimizer:
        def parameter(key: str) -> SavedParameter:
            slots = [leaf.name for leaf in self.states[key].leaves()] if key in self.states else []
            return SavedParameter(key, self.names.get(key), self.shapes.get(key), slots)

        options = [{k: v for k, v in group.items() if isinstance(v, int | float | str)} for group in self.groups]
        pairs = zip(self.keys, options, strict=True)
        return SavedOptimizer(self.home, [SavedGroup(list(map(parameter, keys)), held) for keys, held in pairs])


def _parameter_shape(slots: Mapping[str, Shape | None]) -> Shape | None:
    # Adafactor keeps a mean over each of the last two axes: PyTorch's with that axis as 1, and Transformers' without.
    if (rows := slots.get("row_var")) and (columns := slots.get("col_var")):
        return (*rows[:-1], columns[-1])
    if (rows := slots.get("exp_avg_sq_row")) and (columns := slots.get("exp_avg_sq_col")):
        return (*rows, columns[-1])
    return next((slots[label] for label in _FULL_SLOTS if label in slots), None)


def optimizers_in(tree: Node, values: Mapping[Node, Values]) -> Iterator[Optimizer]:
    for node in (each for node in tree.walk() if node.kind != "tensor" for each in _opened(node)):
        parts = {child.label: child for child in node.children}
        if "state" in parts and "param_groups" in parts:
            groups = [by_text(group) for _, group in entries(parts["param_groups"].value) or ()]
            states = {state.label: state for state in parts["state"].children}
            yield Optimizer(node.home, (parts["state"], parts["param_groups"]), states, groups, values)


def _opened(node: Node, depth: int = _MOST_NESTED) -> Iterator[Node]:
    """The tree does not enter what holds no tensor, such as the state dict of plain SGD."""
    if node.kind != "other":
        yield node
    elif depth and len(held := entries(node.value) or ()) <= _MOST_ENTRIES:
        inner = [Node(key, key_text(key), node.home + key_text(key), item, "other") for key, item in held]
        yield replace(node, children=inner)
        for child in inner:
            yield from _opened(child, depth - 1)


def models_in(tree: Node, values: Mapping[Node, Values], optimizers: Sequence[Optimizer]) -> dict[str, list[Node]]:
    """The tensors that may be parameters, by the start of their names. Tied weights are one parameter."""
    training = {node for optimizer in optimizers for state in optimizer.parts for node in state.walk()}
    models = {}
    for node in (node for node in tree.walk() if node not in training):
        leaves = (leaf for leaf in node.children if leaf in values and role_by_name(leaf.name) == "weight")
        weights: dict[object, Node] = {}
        for leaf in leaves:
            if is_float(dtype := values[leaf].dtype or "") or dtype.startswith("complex"):
                weights.setdefault(values[leaf].identity, leaf)
        models[node.home] = list(weights.values())
    return {home: weights for home, weights in models.items() if weights}


def owners_of(optimizer: Optimizer, models: Mapping[str, list[Node]]) -> dict[str, Owner]:
    live = {home: leaves for home, leaves in models.items() if not _AVERAGE.search(home)} or models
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
    """An optimizer that was given named parameters keeps the names, and distributed training has them for keys."""
    names: dict[str, str] = {}
    for group, keys in zip(optimizer.groups, optimizer.keys, strict=True):
        given = [text_of(name) or "" for _, name in entries(group.get("param_names")) or ()]
        names |= zip(keys, given if len(given) == len(keys) else keys, strict=True)
    found = []
    for leaves in models.values():
        by_label = {leaf.label: leaf for leaf in leaves}
        if names and all(name in by_label and not name.isdigit() for name in names.values()):
            found.append({key: by_label[name] for key, name in names.items()})
    return {key: Owner(leaf, len(found) > 1) for key, leaf in found[0].items()} if found else {}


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

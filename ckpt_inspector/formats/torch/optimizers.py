"""The state dicts of torch.optim's optimizers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ...core.capabilities import SavedGroup, SavedOptimizer, SavedParameter
from ...core.tensor import Shape
from ...wire.pickle.records import text_of
from .objects import by_text, entries, key_text
from .tree import Node
from .values import Values

# The slots that have their parameter's shape. Others may be scalars, factors or blocks.
_FULL_SLOTS = (
    *("exp_avg", "exp_avg_sq", "momentum_buffer", "square_avg", "sum", "exp_inf", "ax", "prev", "variance"),
    *("state1", "codes"),  # of the 8-bit optimizers of bitsandbytes and torchao
)
_MOST_NESTED, _MOST_ENTRIES = 3, 16  # of the containers in which an optimizer with no tensors is looked for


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
        return {key: shape for key, held in slots.items() if (shape := parameter_shape(held)) is not None}

    def described(self) -> SavedOptimizer:
        def parameter(key: str) -> SavedParameter:
            slots = [leaf.name for leaf in self.states[key].leaves()] if key in self.states else []
            return SavedParameter(key, self.names.get(key), self.shapes.get(key), slots)

        options = [{k: v for k, v in group.items() if isinstance(v, int | float | str)} for group in self.groups]
        pairs = zip(self.keys, options, strict=True)
        return SavedOptimizer(self.home, [SavedGroup(list(map(parameter, keys)), held) for keys, held in pairs])


def parameter_shape(slots: Mapping[str, Shape | None]) -> Shape | None:
    # Adafactor keeps a mean over each of the last two axes: PyTorch's with that axis as 1, and Transformers' without.
    if (rows := slots.get("row_var")) and (columns := slots.get("col_var")):
        return (*rows[:-1], columns[-1])
    if (rows := slots.get("exp_avg_sq_row")) and (columns := slots.get("exp_avg_sq_col")):
        return (*rows, columns[-1])
    return next((slots[label] for label in _FULL_SLOTS if label in slots), None)


def optimizers_in(tree: Node, values: Mapping[Node, Values]) -> Iterator[Optimizer]:
    for node in (each for held in tree.walk() if held.kind != "tensor" for each in _opened(held)):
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

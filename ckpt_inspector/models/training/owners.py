"""Which tensor each parameter of an optimizer is, where the two lie in different files.

The optimizer numbers its parameters in the order of the model's modules, and safetensors does not keep that order.
What is left of it: a module's parameters stay together, numbered modules ascend, and the shapes must match. Every
order that allows is considered, so a parameter has one candidate only if all of them agree.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ...core.tensor import Shape
from .orders import Order

K = TypeVar("K")
Candidates = list[frozenset[str]]  # for each parameter in turn, the tensors that it may be

_NOT_DECAYED = re.compile(r"bias|layernorm|rmsnorm|(^|[._])norm($|\.)")  # Trainer.get_decay_parameter_names
_NEVER_TRAINED = re.compile(r"(final_logits_bias|masked_bias|inv_freq|encoder\.embed_positions\.weight)$")
_MOST_STEPS = 200_000
_DEEPEST = 40


class _TooManyOrders(Exception):
    pass


@dataclass(eq=False)
class _Module:
    children: dict[str, "_Module"] = field(default_factory=dict)
    tensor: str = ""
    count: int = 0  # of the tensors in it


def candidates(
    groups: Sequence[Mapping[K, Shape | None]], tensors: Mapping[str, Shape], orders: Sequence[Order]
) -> dict[K, frozenset[str]]:
    """`groups` have each parameter's shape, if its state tells. `orders` are those known of this kind of model."""
    groups = [group for group in groups if group]
    if sum(map(len, groups)) < len(tensors):
        trained = {name: shape for name, shape in tensors.items() if not _NEVER_TRAINED.search(name)}
        tensors = trained if sum(map(len, groups)) == len(trained) else tensors
    found = defaultdict[K, frozenset[str]](frozenset)
    try:
        for pools in _splits(tensors, [len(group) for group in groups]):
            pairs = zip(groups, pools, strict=True)
            placed = [_Search(list(group.values()), tensors, orders).run(pool) for group, pool in pairs]
            for group, each in zip(groups, placed, strict=True) if all(placed) else ():
                found |= {key: found[key] | names for key, names in zip(group, each, strict=True)}
    except _TooManyOrders:
        found.clear()
    return dict(found) or _by_shape({key: shape for group in groups for key, shape in group.items()}, tensors)


def _by_shape(shapes: Mapping[K, Shape | None], tensors: Mapping[str, Shape]) -> dict[K, frozenset[str]]:
    """For when some tensors are frozen, or are saved in another form than the model has them in."""
    names, wanted = defaultdict[Shape | None, list[str]](list), Counter(shapes.values())
    for name, shape in tensors.items():
        names[shape].append(name)
    pools = {shape: frozenset(names[shape] if count <= len(names[shape]) else ()) for shape, count in wanted.items()}
    return {key: pools[shape] for key, shape in shapes.items()}


def _splits(tensors: Mapping[str, Shape], sizes: list[int]) -> Iterator[list[list[str]]]:
    """The ways in which a Trainer may have made groups of these sizes. A norm is exempt by its name or its class."""
    if sizes == [len(tensors)]:
        yield [list(tensors)]
        return

    def is_scale(name: str) -> bool:
        return len(tensors[name]) == 1 and name.endswith(".weight")

    rules: Sequence[Callable[[str], object]] = (
        lambda name: False,
        is_scale,
        lambda name: is_scale(name) and name.removesuffix("weight") + "bias" in tensors,
    )
    named = {name for name in tensors if _NOT_DECAYED.search(name.lower())}
    for exempt in {frozenset(named.union(filter(rule, tensors))) for rule in rules}:
        if sizes == [len(tensors) - len(exempt), len(exempt)]:
            yield [[name for name in tensors if name not in exempt], sorted(exempt)]


class _Search:
    """Lays the tensors of one group along the shapes of its parameters."""

    def __init__(self, wanted: Sequence[Shape | None], shapes: Mapping[str, Shape], orders: Sequence[Order]) -> None:
        self._wanted, self._shapes, self._orders = wanted, shapes, orders
        self._known: dict[tuple[_Module, int], Candidates] = {}
        self._steps = 0

    def run(self, names: Sequence[str]) -> Candidates:
        """Empty if they fit in no order."""
        root = _Module(count=len(names))
        for name in names:
            module = root
            for word in name.split(".", _DEEPEST):
                module = module.children.setdefault(word, _Module())
                module.count += 1
            module.tensor = name
        return self._placed(root, 0)

    def _placed(self, module: _Module, start: int) -> Candidates:
        if module.tensor:
            fits = not module.children and self._wanted[start] in (None, self._shapes[module.tensor])
            return [frozenset([module.tensor])] if fits else []
        if (module, start) not in self._known:
            order = self._order(list(module.children))
            self._known[module, start] = self._in_order(module, order, start) if order else self._in_any(module, start)
        return self._known[module, start]

    def _order(self, words: list[str]) -> list[str] | None:
        if all(word.isdecimal() for word in words):
            return sorted(words, key=lambda word: (len(word), word))
        known = {tuple(word for word in order if word in words) for order in self._orders if set(words) <= set(order)}
        return list(known.pop()) if len(known) == 1 else None

    def _in_order(self, module: _Module, order: Sequence[str], start: int) -> Candidates:
        found: Candidates = []
        for word in order:
            if not (placed := self._placed(module.children[word], start + len(found))):
                return []
            found += placed
        return found

    def _in_any(self, module: _Module, start: int) -> Candidates:
        """Goes forwards through the sets of children that can come first, and back along the ways that succeed."""
        reached, moves = {frozenset[_Module](): 0}, []
        for _ in module.children:
            level, reached = reached, {}
            for used, at in level.items():
                self._steps += len(module.children)
                if self._steps > _MOST_STEPS:
                    raise _TooManyOrders
                for child in module.children.values():
                    if child not in used and (placed := self._placed(child, start + at)):
                        reached[used | {child}] = at + child.count
                        moves.append((used, child, at, placed))
        alive, found = set(reached), [frozenset[str]()] * module.count
        for used, child, at, placed in reversed(moves):
            if used | {child} in alive:
                alive.add(used)
                for position, names in enumerate(placed, at):
                    found[position] |= names
        return found if reached else []

"""The number of layers against the config, and each layer against its siblings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ...core.tensor import Tensor
from ...core.text import counted, listed
from .layout import Fault, Layout, Stack
from .roles import role_in_layer, split
from .sections import Section, Size, side_of

_DEPTHS = ("num_hidden_layers", "n_layer", "n_layers", "num_layers", "depth")
# What stands before the list's own name in a model's main stack. Adapters, heads and resamplers have layers too.
_SIDE_STACK = re.compile(
    r"adapt|head|mtp|proj|resampler|perceiver|(pre|post)_?net|merger|connector|conv|pool|mlp|classifier|stem|fusion"
)
_PREDICTS_AHEAD = re.compile(r"(eh_proj|enorm|hnorm|shared_head|mtp\w*)\.")
_MOST_SUBJECTS = 50


class Counted(NamedTuple):
    """The stacks that a key may be about, the largest first."""

    size: Size
    stacks: list[Stack]


def counted_stacks(layout: Layout) -> list[Counted]:
    stacks: dict[Size, list[Stack]] = defaultdict(list)
    for stack in sorted(layout.stacks, key=lambda stack: -stack.parameters):
        if is_main(stack) and stack.section and (size := _depth_key(stack.section, side_of(stack.name))):
            stacks[size].append(stack)
    return [Counted(*pair) for pair in stacks.items()]


def is_main(stack: Stack) -> bool:
    """Whether it is a model's own list of Transformer layers, or the like."""
    has_roles = any(role_in_layer(split(name)[0]) for layer in stack.layers.values() for name in layer)
    return has_roles and not _SIDE_STACK.search(stack.name)


def own_layers(stack: Stack, size: Size) -> dict[int, dict[str, Tensor]]:
    """Without the layers for predicting further tokens, which follow the counted ones and which loading ignores."""
    extra = stack.section and stack.section.size("num_nextn_predict_layers", "num_mtp_layers", "mtp_num_hidden_layers")
    return {
        index: layer
        for index, layer in stack.layers.items()
        if index < size.value
        or not (any(map(_PREDICTS_AHEAD.match, layer)) or (extra and stack.depth == size.value + extra.value))
    }


def wrong_depths(layout: Layout) -> Iterator[Fault]:
    for size, stacks in counted_stacks(layout):
        depths = [max(own_layers(stack, size), default=-1) + 1 for stack in stacks]
        stack, depth = stacks[0], depths[0]
        if size.value in depths or not depth or _is_repeated(stack, size, depth):
            continue
        if depth > size.value:
            effect = f"the last {counted(depth - size.value, 'layer')} would be ignored, and the outputs wrong"
            subjects = [t.name for index, layer in stack.layers.items() if index >= size.value for t in layer.values()]
        elif layout.is_whole:
            effect = f"{counted(size.value - depth, 'layer')} would be left at random values"
            subjects = [stack.name]
        else:
            continue
        message = f"{size}, but the weights have {depth} in {stack.name}, so {effect}."
        yield Fault(message, tuple(subjects[:_MOST_SUBJECTS]), {size.key: depth})


def absent_layers(layout: Layout) -> Iterator[Fault]:
    for size, stacks in counted_stacks(layout) if layout.is_whole else ():
        stack = stacks[0]
        depth = min(stack.depth, size.value)
        if absent := list(islice((i for i in range(depth) if i not in stack.layers), _MOST_SUBJECTS)):
            names = tuple(f"{stack.name}.{index}" for index in absent)
            yield Fault(
                f"{size}, but the weights have nothing of {listed(names)}, which would be left at random values. "
                "Restore what is missing or, if layers were pruned, rename the rest to count from 0 without a gap.",
                names,
            )


def absent_tensors(layout: Layout) -> Iterator[Fault]:
    """Layers may differ by design, so only a layer that is like the others but for such a tensor is at fault."""
    for size, stacks in counted_stacks(layout) if layout.is_whole else ():
        for stack in stacks:
            kinds: dict[str, dict[int, frozenset[str]]] = defaultdict(dict)
            for index, layer in own_layers(stack, size).items():
                kinds[_kind(stack, size, index)][index] = frozenset(layer)
            if names := [name for layers in kinds.values() for name in _lacking(stack, layers)]:
                yield Fault(
                    f"the weights lack {listed(names)}, which the other layers of {stack.name} have. Loading leaves "
                    "random values there. Save or download the model again, or use fill-missing with a sound copy.",
                    tuple(names[:_MOST_SUBJECTS]),
                )


def _lacking(stack: Stack, layers: dict[int, frozenset[str]]) -> Iterator[str]:
    sets = Counter(layers.values())
    usual = max(sets, key=lambda names: (sets[names], len(names)))
    for index, names in sorted(layers.items()):
        if names < usual and sets[names] == 1:
            lacking = sorted(usual - names)
            if all(_is_needed(name, index, names, sets[usual]) for name in lacking):
                yield from (f"{stack.name}.{index}.{name}" for name in lacking)


def _is_needed(name: str, index: int, present: frozenset[str], siblings: int) -> bool:
    module, parameter = split(name)
    role = role_in_layer(module)
    if role is None or not parameter:
        return siblings > 2 and index > 0 and bool(parameter)
    if role.name == "norm" and index == 0:  # a norm after the embedding can stand in for the first layer's
        return module in ("input_layernorm", "post_attention_layernorm") or any(split(n)[0] == module for n in present)
    return role.name != "relative"


def _kind(stack: Stack, size: Size, index: int) -> str:
    """What the config says of this layer alone."""
    values = stack.section.values if stack.section else {}
    entries = [
        value[index] for value in values.values() if isinstance(value, list) and index < len(value) == size.value
    ]
    shared = values.get("num_kv_shared_layers")
    return repr((entries, type(shared) is int and index >= size.value - shared))


def _depth_key(section: Section, side: str) -> Size | None:
    own = (f"{side}_layers", f"num_{side}_layers", f"{side}_num_hidden_layers") if side else ()
    return section.size(*own, *_DEPTHS)


def _is_repeated(stack: Stack, size: Size, depth: int) -> bool:
    """Whether another key counts these layers, as where a stack runs several times or a layer is counted by halves."""
    values = stack.section.values if stack.section else {}
    counts = [values.get(name) for name in ("num_layers_per_stack", "num_hidden_groups", "num_layers")]
    if isinstance(types := values.get("layer_types"), list):
        counts.append(types.count("mlp"))
    return size.key[-1] == "num_hidden_layers" and depth in counts


def is_depth(key: str) -> bool:
    return key in _DEPTHS or key.endswith("_layers")

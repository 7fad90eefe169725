"""Operators that permute, repeat, stretch, join or split axes."""

from collections.abc import Mapping
from itertools import pairwise

from .....translation.builder import Value
from ...operators.layouts import distinct_axes
from ...operators.table import axis_of
from ..translation import Refusal, Size, Translation, translates
from .axes import permuted
from .reshaping import reshape_output, sizes_of, squeeze, unsqueeze


@translates("transpose", "_np_transpose", "_npi_transpose")
def _transpose(t: Translation) -> Value:
    axes = t.settings.integers("axes") or range(len(t.shape(t.inputs[0])))[::-1]
    return permuted(t, t.inputs[0], distinct_axes(axes, len(axes)))


@translates("SwapAxis")
def _swap_axes(t: Translation) -> Value:
    rank = len(t.shape(t.inputs[0]))
    a, b = (axis_of(t.settings.integer(name), rank) for name in ("dim1", "dim2"))
    return permuted(t, t.inputs[0], ({a: b, b: a}.get(axis, axis) for axis in range(rank)))


@translates("depth_to_space")
def _depth_to_space(t: Translation) -> Value:
    return t.op("DepthToSpace", t.inputs[0], blocksize=t.settings.integer("block_size"))


@translates("space_to_depth")
def _space_to_depth(t: Translation) -> Value:
    return t.op("SpaceToDepth", t.inputs[0], blocksize=t.settings.integer("block_size"))


@translates("tile")
def _tile(t: Translation) -> Value:
    x, reps = t.inputs[0], t.settings.integers("reps")
    rank = len(t.shape(x))
    return t.op("Tile", unsqueeze(t, x, range(len(reps) - rank)), t.constant((1,) * (rank - len(reps)) + reps))


@translates("repeat", limits="One count for all elements.")
def _repeat(t: Translation) -> Value:
    x, counts = t.inputs[0], t.settings.integers("repeats")
    if len(counts) != 1:
        raise Refusal("has a count for each element")
    if t.settings.is_set("axis"):
        sizes = sizes_of(t, x)
        axis = axis_of(t.settings.integer("axis"), len(sizes))
        sizes[axis] = t.calculate("Mul", sizes[axis], counts[0])
    else:
        x, axis, sizes = t.reshape(x, [-1]), 0, [-1]
    reps = [counts[0] if a == axis + 1 else 1 for a in range(len(sizes) + 1)]
    return reshape_output(t, t.op("Tile", unsqueeze(t, x, [axis + 1]), t.constant(reps)), sizes)


@translates("broadcast_to")
def _broadcast_to(t: Translation) -> Value:
    """A 0 keeps a size."""
    return t.op("Expand", t.inputs[0], t.constant([max(size, 1) for size in t.settings.integers("shape")]))


@translates("_npi_broadcast_to", "_np_broadcast_to")
def _numpy_broadcast_to(t: Translation) -> Value:
    """A -2 keeps a size."""
    return t.op("Expand", t.inputs[0], t.constant([1 if size < 0 else size for size in t.settings.integers("shape")]))


def _stretch(t: Translation, sizes: Mapping[int, Size]) -> Value:
    rank = len(t.shape(t.inputs[0]))
    wanted = {axis_of(axis, rank): size for axis, size in sizes.items()}
    return t.op("Expand", t.inputs[0], t.sizes([wanted.get(axis, 1) for axis in range(rank)]))


@translates("broadcast_axis")
def _broadcast_axis(t: Translation) -> Value:
    return _stretch(t, dict(zip(t.settings.integers("axis"), t.settings.integers("size"), strict=True)))


@translates("broadcast_like")
def _broadcast_like(t: Translation) -> Value:
    like = sizes_of(t, t.inputs[1])
    axes, like_axes = t.settings.integers("lhs_axes"), t.settings.integers("rhs_axes")
    if not (axes and like_axes):
        return _stretch(t, dict(enumerate(like)))
    return _stretch(t, {axis: like[source] for axis, source in zip(axes, like_axes, strict=True)})


@translates("Concat", "_npi_concatenate", limits="The inputs have to be of one type.")
def _concat(t: Translation) -> Value:
    setting = "axis" if t.node.op == "_npi_concatenate" and "dim" not in t.node.settings else "dim"
    if len(dtypes := {x.dtype for x in t.inputs if x.name}) > 1:  # one without a name follows an obstacle
        raise Refusal(f"has no translation for a mix of {' and '.join(sorted(dtypes))}")
    if not t.settings.is_set(setting):
        return t.op("Concat", *(t.reshape(x, [-1]) for x in t.inputs), axis=0)
    return t.op("Concat", *t.inputs, axis=t.settings.integer(setting))


@translates("stack", "_npi_stack")
def _stack(t: Translation) -> Value:
    axis = t.settings.integer("axis")
    return t.op("Concat", *(unsqueeze(t, x, [axis]) for x in t.inputs), axis=axis)


def _squeezed(t: Translation, parts: list[Value], axis: int) -> list[Value]:
    return [squeeze(t, part, [axis]) for part in parts] if t.settings.flag("squeeze_axis") else parts


@translates("SliceChannel")
def _slice_channel(t: Translation) -> list[Value]:
    x, axis, count = t.inputs[0], t.settings.integer("axis"), t.settings.integer("num_outputs")
    return _squeezed(t, t.ops("Split", [x.dtype] * count, x, axis=axis, num_outputs=count), axis)


@translates("_split_v2", ignores=("indices",))  # beside `sections`, they have no effect
def _split(t: Translation) -> list[Value]:
    x, axis, count = t.inputs[0], t.settings.integer("axis"), t.settings.integer("sections")
    whole = t.size(x, axis)
    if count > 0:  # the longer parts come first
        sizes = [t.calculate("Div", t.calculate("Add", whole, later), count) for later in reversed(range(count))]
    elif (starts := t.settings.integers("indices"))[:1] == (0,):
        edges: list[Size] = [*starts, whole]
        sizes = [t.calculate("Sub", end, start) for start, end in pairwise(edges)]
    else:
        raise Refusal("has indices that do not start at 0")
    return _squeezed(t, t.ops("Split", [x.dtype] * len(sizes), x, t.sizes(sizes), axis=axis), axis)

"""Operators that measure, make, reshape, join and pad."""

from .....translation.emitting import NEEDS_RANK, Refusal, Value
from .....translation.formulas import flipped
from ..node import Translation
from ..table import translates

_CONSTANT_AXIS = "The axis is a constant."


def size_vector(t: Translation, sizes: Value) -> Value:
    """ONNX takes sizes as a vector of int64. Old graphs may give one size as a scalar."""
    wide = t.cast(sizes, "int64")
    return t.unsqueeze(wide, [0]) if sizes.shape == () else wide


@translates("Shape", "ShapeN", "VariableShape")
def shape(t: Translation) -> list[Value]:
    return [t.op("Shape", x) for x in t.inputs]


@translates("Size")
def size(t: Translation) -> Value:
    return t.op("Size", t.inputs[0])


@translates("Rank")
def rank(t: Translation) -> Value:
    return t.op("Size", t.op("Shape", t.inputs[0]))


@translates("Reshape")
def reshape(t: Translation) -> Value:
    """A 0 is a size, where ONNX's default is to copy the input's."""
    x, sizes = t.inputs
    known = t.known(sizes)
    if fixed := t.facts.origins.fixed_sizes(x, sizes, t.partial(sizes) or ()):
        return t.op("Reshape", x, t.constant(fixed))
    return t.op("Reshape", x, size_vector(t, sizes), allowzero=1 if known is None or 0 in known else None)


@translates("ExpandDims", limits=_CONSTANT_AXIS)
def expand_dims(t: Translation) -> Value:
    return t.unsqueeze(t.inputs[0], [t.integer(t.inputs[1], "axis")])


@translates("Squeeze")
def squeeze(t: Translation) -> Value:
    x, axes = t.inputs[0], t.attr("squeeze_dims")
    if not axes and (x.shape is None or None in x.shape):
        return t.op("Squeeze", x)
    axes = axes or [axis for axis, size in enumerate(t.shape(x)) if size == 1]
    return t.op("Squeeze", x, t.constant(axes)) if axes else x


@translates("Transpose", limits="The order is a constant.")
def transpose(t: Translation) -> Value:
    order = t.integers(t.inputs[1], "order")
    return t.permuted(t.shaped(t.inputs[0], [None] * len(order)), [axis % len(order) for axis in order])


@translates("InvertPermutation")
def invert_permutation(t: Translation) -> Value:
    order = t.cast(t.inputs[0], "int64")
    if (known := t.known(order)) is not None:
        return t.constant(known.argsort())
    return t.op("ScatterElements", order, order, t.count_to(t.size(order, 0)))


@translates("BroadcastTo")
def broadcast_to(t: Translation) -> Value:
    return t.op("Expand", t.inputs[0], size_vector(t, t.inputs[1]))


@translates("BroadcastArgs")
def broadcast_sizes(t: Translation) -> Value:
    lengths = [length for sizes in t.inputs if (length := t.shape(sizes)[0]) is not None]
    if len(lengths) < len(t.inputs):
        raise Refusal(NEEDS_RANK)
    a, b = (
        t.op("Concat", t.constant([1] * (max(lengths) - length), sizes.dtype), sizes, axis=0)
        for sizes, length in zip(t.inputs, lengths, strict=True)
    )
    return t.op("Where", t.with_number("Equal", a, 1), b, a)


@translates("Fill")
def fill(t: Translation) -> Value:
    return t.op("Expand", t.inputs[1], size_vector(t, t.inputs[0]))


@translates("ZerosLike", "OnesLike")
def fill_like(t: Translation) -> Value:
    x = t.inputs[0]
    return t.op("Expand", t.number(t.node.op == "OnesLike", x.dtype), t.op("Shape", x))


@translates("Range")
def count(t: Translation) -> Value:
    return t.op("Range", *t.inputs)


@translates("LinSpace")
def evenly_spaced(t: Translation) -> Value:
    start, stop, number = t.inputs
    number = t.cast(number, "int64")
    gaps = t.with_number("Max", t.with_number("Sub", number, 1), 1)
    step = t.op("Div", t.op("Sub", stop, start), t.cast(gaps, start.dtype))
    places = t.op("Range", t.constant(0), number, t.constant(1))
    return t.op("Add", start, t.op("Mul", step, t.cast(places, start.dtype)))


@translates("ConcatV2", "Concat", limits=_CONSTANT_AXIS)
def concatenate(t: Translation) -> Value:
    axis, *parts = t.inputs if t.node.op == "Concat" else (t.inputs[-1], *t.inputs[:-1])
    return t.op("Concat", *parts, axis=t.integer(axis, "axis"))


@translates("Pack")
def stack(t: Translation) -> Value:
    axis = t.attr("axis")
    parts = [t.unsqueeze(x, [axis]) for x in t.inputs]
    return t.op("Concat", *parts, axis=axis) if len(parts) > 1 else parts[0]


@translates("Unpack")
def unstack(t: Translation) -> list[Value]:
    return [t.op("Gather", t.inputs[0], t.constant(k), axis=t.attr("axis")) for k in range(len(t.dtypes))]


@translates("Split", limits=_CONSTANT_AXIS)
def split_evenly(t: Translation) -> list[Value]:
    axis, x = t.inputs
    if len(t.dtypes) == 1:
        return [x]
    return t.ops("Split", t.dtypes, x, axis=t.integer(axis, "axis"), num_outputs=len(t.dtypes))


@translates("SplitV", limits=_CONSTANT_AXIS)
def split(t: Translation) -> list[Value]:
    """A size of -1 takes the rest."""
    x, sizes, axis = t.inputs[0], size_vector(t, t.inputs[1]), t.integer(t.inputs[2], "axis")
    stated = t.partial(sizes) or [None] * len(t.dtypes)
    if None in stated or -1 in stated:
        taken = t.op("ReduceSum", t.with_number("Max", sizes, 0))
        rest = t.op("Sub", t.sizes([t.size(x, axis)]), taken)
        sizes = t.op("Where", t.with_number("Less", sizes, 0), rest, sizes)
    parts = t.ops("Split", t.dtypes, x, sizes, axis=axis)
    if x.shape is None:
        return parts
    before, after = x.shape[: axis % len(x.shape)], x.shape[axis % len(x.shape) + 1 :]
    return [t.shaped(part, (*before, None if n == -1 else n, *after)) for part, n in zip(parts, stated, strict=True)]


@translates("Tile")
def tile(t: Translation) -> Value:
    x, repeats = t.inputs
    result, counts = t.op("Tile", x, size_vector(t, repeats)), t.partial(repeats)
    if x.shape is None or counts is None:
        return result
    return t.shaped(result, [None if a is None or b is None else a * b for a, b in zip(x.shape, counts, strict=True)])


def _padded(t: Translation, value: Value | None = None, mode: str | None = None) -> Value:
    """TensorFlow gives a pair for each axis, and ONNX takes all the starts and then all the ends."""
    x, pairs = t.inputs[:2]
    pads = t.reshape(t.permuted(t.cast(pairs, "int64"), [1, 0]), [-1])
    result, amounts = t.op("Pad", x, pads, value, mode=mode), t.partial(pairs)
    if x.shape is None or amounts is None:
        return result
    triples = zip(x.shape, amounts[::2], amounts[1::2], strict=True)
    return t.shaped(result, [None if a is None or b is None or c is None else a + b + c for a, b, c in triples])


@translates("Pad", "PadV2")
def pad(t: Translation) -> Value:
    return _padded(t, t.inputs[2] if t.node.op == "PadV2" else None)


@translates("MirrorPad", limits="With `SYMMETRIC`, the amounts are constants.")
def mirror_pad(t: Translation) -> Value:
    if t.choice("mode", ("REFLECT", "SYMMETRIC")) == "REFLECT":
        return _padded(t, mode="reflect")
    x, amounts = t.inputs[0], t.array(t.inputs[1], "amounts")
    if (amounts <= 1).all():
        return _padded(t, mode="edge")
    for axis, (before, after) in enumerate(amounts.tolist()):
        head = [flipped(t, t.part(x, 0, before, axis), [axis])] if before else []
        tail = [flipped(t, t.part(x, -after, axis=axis), [axis])] if after else []
        x = t.op("Concat", *head, x, *tail, axis=axis) if before or after else x
    return x

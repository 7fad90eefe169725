"""Moves blocks of an image to the channels or the batch, and back. The latter is how TensorFlow 1 dilates."""

from collections.abc import Sequence
from math import prod

from .....translation.emitting import Size, Value
from ..node import Translation
from ..relations import Relations
from ..table import translates
from .convolution import convolved, kernel_shape
from .windows import Layout, Window, elements, known_sizes, pad_space


@translates("SpaceToDepth", "DepthToSpace", limits="Not NCHW_VECT_C.")
def depth(t: Translation) -> Value:
    layout = Layout.of(t)
    return layout.left(t, t.op(t.node.op, layout.entered(t, t.inputs[0]), blocksize=t.attr("block_size")))


def _blocks(t: Translation) -> tuple[list[int], list[Size], list[Size]]:
    """The size of a block, and the margins before and after, on each axis."""
    block = t.integers(t.inputs[1], "block shape") if t.node.op.endswith("ND") else [t.attr("block_size")] * 2
    margins = elements(t, t.inputs[-1], 2 * len(block))
    return block, margins[::2], margins[1::2]


def _reshaped(t: Translation, x: Value, sizes: Sequence[Size]) -> Value:
    return t.shaped(t.reshape(x, sizes), known_sizes(sizes))


def _cropped(t: Translation, x: Value, first_axis: int, before: Sequence[Size], after: Sequence[Size]) -> Value:
    axes = [first_axis + k for k, ends in enumerate(zip(before, after, strict=True)) if ends != (0, 0)]
    if not axes:
        return x
    starts = [before[axis - first_axis] for axis in axes]
    stops = [t.calculate("Sub", t.size(x, axis), after[axis - first_axis]) for axis in axes]
    cropped = t.op("Slice", x, t.sizes(starts), t.sizes(stops), t.constant(axes))
    return t.shaped(cropped, [None if axis in axes else size for axis, size in enumerate(t.shape(x))])


@translates("SpaceToBatchND", "SpaceToBatch", limits="The block shape has to be constant.")
def space_to_batch(t: Translation) -> Value:
    x, (block, before, after) = t.inputs[0], _blocks(t)
    count, (batch, *sizes) = len(block), t.sizes_of(x)
    rest, cells = sizes[count:], []
    for size, step, start, end in zip(sizes, block, before, after, strict=False):
        cells.append(t.calculate("Div", t.calculate("Add", size, t.calculate("Add", start, end)), step))
    x = t.op("Pad", x, t.sizes([0, *before, *[0] * len(rest), 0, *after, *[0] * len(rest)]))
    x = _reshaped(t, x, [batch, *(size for pair in zip(cells, block, strict=True) for size in pair), *rest])
    x = t.permuted(x, [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, t.rank(x))])
    return _reshaped(t, x, [t.calculate("Mul", batch, prod(block)), *cells, *rest])


@translates("BatchToSpaceND", "BatchToSpace", limits="The block shape has to be constant.")
def batch_to_space(t: Translation) -> Value:
    x, (block, before, after) = t.inputs[0], _blocks(t)
    if dilated := _dilated(t, block, before, after):
        return dilated
    count, (stacked, *sizes) = len(block), t.sizes_of(x)
    batch = t.calculate("Div", stacked, prod(block))
    x = _reshaped(t, x, [*block, batch, *sizes])
    pairs = (axis for k in range(count) for axis in (count + 1 + k, k))
    x = t.permuted(x, [count, *pairs, *range(2 * count + 1, t.rank(x))])
    whole = [t.calculate("Mul", size, step) for size, step in zip(sizes, block, strict=False)]
    return _cropped(t, _reshaped(t, x, [batch, *whole, *sizes[count:]]), 1, before, after)


def _beside(t: Translation, text: str, *ops: str) -> Translation | None:
    """The node that computes a value, if it is one of these."""
    node = t.scope.producer(text)
    if node is None or node.op not in ops:
        return None
    return Translation(t.scope, node, [t.scope.value(source) for source in t.scope.sources(node)])


def _dilated(t: Translation, block: list[int], before: list[Size], after: list[Size]) -> Value | None:
    """A VALID convolution of every block is one dilated convolution of the padded image."""
    layer = _beside(t, t.node.input[0], "Conv2D", "Conv3D", "DepthwiseConv2dNative")
    split = layer and _beside(t, layer.node.input[0], "SpaceToBatchND", "SpaceToBatch")
    if not layer or not split or t.inputs[0].name in t.scope.lowering.obstacles:
        return None
    layout, kernel = Layout.of(layer), layer.inputs[1]
    window = Window.of(layer, layout, kernel_shape(layer, kernel)[:-2], layer.attr("strides"))
    split_block, starts, ends = _blocks(split)
    is_plain = window.pads and not any(window.pads) and {*window.strides, *window.dilations} == {1}
    if not is_plain or layout.is_first or split_block != block or len(block) != len(window.kernel):
        return None
    x, window = layout.entered(layer, split.inputs[0]), window._replace(dilations=block)
    # What is added to fill the last block is cropped again, so it cancels even where the image's size is open.
    pairs, relations = zip(starts + ends, before + after, strict=True), Relations(t.facts)
    pads = [relations.settled(t.calculate("Sub", pad, crop)) for pad, crop in pairs]
    fixed = [pad for pad in pads if isinstance(pad, int) and pad >= 0]
    if len(fixed) == len(pads):
        window = window._replace(pads=fixed)
    else:  # a negative pad crops
        x = pad_space(layer, x, t.sizes(pads[: len(block)]), t.sizes(pads[len(block) :]))
    return layout.left(layer, convolved(layer, x, kernel, window, layer.node.op == "DepthwiseConv2dNative"))

"""Moves blocks of an image to the channels or the batch, and back. The latter is how TensorFlow 1 dilates."""

from collections.abc import Sequence
from math import prod

from .....translation.emitting import Size, Value
from ..node import Translation
from ..relations import Relations
from ..table import translates
from .convolution import convolved, kernel_shape
from .windows import Layout, Window, elements, known_sizes, pad_space

_LINE = ([1], [-3])  # the axis of the height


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


def _beside(t: Translation, taker: Translation, *ops: str) -> Translation | None:
    """The node that computes the first input of another, if it is one of these."""
    node = t.scope.producer(taker.node.input[0])
    if node is None or node.op not in ops:
        return None
    return Translation(t.scope, node, [t.scope.value(source) for source in t.scope.sources(node)])


def _dilated(t: Translation, block: list[int], before: list[Size], after: list[Size]) -> Value | None:
    """A VALID convolution of every block is one dilated convolution of the padded image."""
    squeeze = _beside(t, t, "Squeeze")  # around a convolution in one dimension, whose image is a single line
    layer = _beside(t, squeeze or t, "Conv2D", "Conv3D", "DepthwiseConv2dNative")
    expand = layer and squeeze and _beside(t, layer, "ExpandDims")
    split = layer and _beside(t, expand or layer, "SpaceToBatchND", "SpaceToBatch")
    if not layer or not split or t.inputs[0].name in t.scope.lowering.doubtful:
        return None
    if squeeze and not (expand and squeeze.attr("squeeze_dims") in _LINE and t.integers(expand.inputs[1]) in _LINE):
        return None
    layout, kernel, line = Layout.of(layer), layer.inputs[1], [1] if squeeze else []
    window = Window.of(layer, layout, kernel_shape(layer, kernel)[:-2], layer.attr("strides"))
    split_block, starts, ends = _blocks(split)
    is_plain = window.pads and not any(window.pads) and {*window.strides, *window.dilations} == {1}
    if not is_plain or layout.is_first or split_block != block or len(line + block) != len(window.kernel):
        return None
    x, window = layout.entered(layer, t.unsqueeze(split.inputs[0], line)), window._replace(dilations=line + block)
    # What is added to fill the last block is cropped again, so it cancels even where the image's size is open.
    relations, sides = Relations(t.facts), list[list[Size]]()
    for pads, crops in (starts, before), (ends, after):
        left = [relations.settled(t.calculate("Sub", pad, crop)) for pad, crop in zip(pads, crops, strict=True)]
        sides.append([*[0] * len(line), *left])
    fixed = [pad for side in sides for pad in side if isinstance(pad, int) and pad >= 0]
    if len(fixed) == 2 * len(window.kernel):
        window = window._replace(pads=fixed)
    else:  # a negative pad crops
        x = pad_space(layer, x, t.sizes(sides[0]), t.sizes(sides[1]))
    y = layout.left(layer, convolved(layer, x, kernel, window, layer.node.op == "DepthwiseConv2dNative"))
    return t.op("Squeeze", y, t.constant(line)) if line else y

"""The largest and the mean value of a sliding window. Padding counts for neither."""

import math

from .....translation.emitting import Value, floating
from ..node import Translation
from ..table import translates
from .windows import Layout, Window


@translates("MaxPool", "MaxPoolV2", "MaxPool3D", "AvgPool", "AvgPool3D", limits="Not across the batch or the channels.")
def pool(t: Translation) -> Value:
    layout = Layout.of(t)
    if t.node.op == "MaxPoolV2":
        kernel, strides = t.integers(t.inputs[1], "window"), t.integers(t.inputs[2], "strides")
    else:
        kernel, strides = t.attr("ksize"), t.attr("strides")
    window = Window.of(t, layout, layout.spatial(kernel, "a window"), strides)
    x = layout.entered(t, floating(t.inputs[0]))
    op = "MaxPool" if t.node.op.startswith("Max") else "AveragePool"
    if (padding := window.padding(t, x)) is not None:
        y = t.op(op, x, **window.attributes(**padding))
    elif op == "MaxPool":
        y = t.op(op, window.padded(t, x, -math.inf), **window.attributes())
    else:
        ones = t.shaped(t.op("Expand", t.number(1, x.dtype), t.sizes([1, 1, *t.sizes_of(x)[2:]])), [None] * layout.rank)
        y = t.op("Div", *(t.op(op, window.padded(t, each), **window.attributes()) for each in (x, ones)))
    return layout.left(t, y)


@translates("MaxPoolWithArgmax", limits="Not across the batch or the channels.")
def pool_with_places(t: Translation) -> list[Value]:
    """A place counts through an image with its channels last. Of equal values, the first is taken."""
    largest, layout = pool(t), Layout.of(t)
    window = Window.of(t, layout, layout.spatial(t.attr("ksize"), "a window"), t.attr("strides"))
    x = t.shaped(t.inputs[0], [None] * 4)
    batch, *image = t.sizes_of(x)
    sizes = [batch if t.attr("include_batch_in_index") else 1, *image]
    numbers = t.shaped(t.reshape(t.count_to(t.product(sizes)), sizes), (None, *t.shape(x)[1:]))
    values, places = (
        window.places(t, layout.entered(t, each), filling) for each, filling in ((x, -math.inf), (numbers, 0))
    )
    wanted, found = layout.entered(t, largest), places[-1]
    for value, place in zip(values[::-1], places[::-1], strict=True):
        found = t.op("Where", t.op("Equal", value, wanted), place, found)
    return [largest, t.shaped(layout.left(t, found), largest.shape)]

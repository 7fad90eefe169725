"""Convolutions: plain, grouped, depthwise and transposed, in two and three dimensions."""

from .....core.tensor import Shape, known_shape
from .....translation.emitting import NEEDS_RANK, Refusal, Size, Value, floating
from ..node import Translation
from ..relations import Relations
from ..table import translates
from .windows import Layout, Window, elements, known_sizes

_SPEED = ["use_cudnn_on_gpu"]
_LIMITS = "The kernel's shape has to be known."


def kernel_shape(t: Translation, kernel: Value) -> Shape:
    if (shape := known_shape(t.shape(kernel))) is None:
        raise Refusal("needs to know the shape of its kernel")
    return shape


def _filters_first(t: Translation, kernel: Value) -> Value:
    rank = t.rank(kernel)
    return t.permuted(kernel, [rank - 1, rank - 2, *range(rank - 2)])


def convolved(t: Translation, x: Value, kernel: Value, window: Window, is_depthwise: bool) -> Value:
    """x has its channels first, and the kernel is as TensorFlow stores it."""
    *sizes, channels, filters = kernel_shape(t, kernel)
    if is_depthwise:
        kernel, groups = t.reshape(kernel, [*sizes, 1, channels * filters]), channels
    else:
        groups, rest = divmod(t.shape(x)[1] or channels, channels)
        if rest or filters % groups:
            raise Refusal(f"has a kernel for {channels} channels, and an input with {t.shape(x)[1]}")
    if (padding := window.padding(t, floating(x))) is None:
        x, padding = window.padded(t, x), {}
    return t.op("Conv", x, _filters_first(t, kernel), **window.attributes(group=groups, **padding))


@translates("Conv2D", "Conv3D", "DepthwiseConv2dNative", ignores=_SPEED, limits=_LIMITS)
def convolution(t: Translation) -> Value:
    (x, kernel), layout = t.inputs, Layout.of(t)
    window = Window.of(t, layout, kernel_shape(t, kernel)[:-2], t.attr("strides"))
    return layout.left(t, convolved(t, layout.entered(t, x), kernel, window, t.node.op == "DepthwiseConv2dNative"))


@translates("Conv2DBackpropInput", "Conv3DBackpropInputV2", ignores=_SPEED, limits=_LIMITS)
def transposed_convolution(t: Translation) -> Value:
    """The node is given the sizes of its result, of which several shrink to the same input."""
    (wanted, kernel, x), layout = t.inputs, Layout.of(t)
    *sizes, channels, _ = kernel_shape(t, kernel)
    window, x = Window.of(t, layout, sizes, t.attr("strides")), layout.entered(t, floating(x))
    if (count := t.shape(wanted)[0]) is None:
        raise Refusal(NEEDS_RANK)
    given, groups = elements(t, wanted, count), 1
    if count == layout.rank:
        groups = (known_sizes(given)[1 if layout.is_first else -1] or channels) // channels
        given = [given[axis] for axis in layout.spatial_axes]

    before, after, extra, cuts = [], [], [], list[tuple[int, Size, Size]]()
    for k, (size, stride, span) in enumerate(zip(given, window.strides, window.spans, strict=True)):
        if stride == 1:  # only one size is possible
            ends = window.pads[k :: len(sizes)] if window.pads else [(span - 1) // 2, span // 2]
            start, end = ends[0], ends[1]
        else:
            reach = t.calculate("Add", t.calculate("Mul", t.size(x, 2 + k), stride), span - stride)
            excess = Relations(t.facts).settled(t.calculate("Sub", reach, size))
            skipped = window.pads[k] if window.pads else _half(t, excess)
            if isinstance(excess, int) and isinstance(skipped, int):
                start, end = skipped, excess - skipped
            else:  # make the most that can be asked for, and cut it at run time
                start, end = 0, 1 - stride if window.pads else min(span - stride, 0)
                cuts.append((2 + k, skipped, t.calculate("Add", skipped, size)))
        before.append(start)
        after.append(max(end, 0))
        extra.append(max(-end, 0))
    attributes = window.attributes(group=groups, pads=before + after, output_padding=extra if any(extra) else None)
    y = t.op("ConvTranspose", x, _filters_first(t, kernel), **attributes)
    if cuts:
        axes, starts, stops = zip(*cuts, strict=True)
        y = t.op("Slice", y, t.sizes(starts), t.sizes(stops), t.constant(axes))
    return layout.left(t, t.shaped(y, [t.shape(x)[0], channels * groups, *known_sizes(given)]))


def _half(t: Translation, excess: Size) -> Size:
    if isinstance(excess, int):
        return max(excess, 0) // 2
    return t.with_number("Div", t.with_number("Max", excess, 0), 2)

"""Batch normalisation and local response normalisation."""

from .....translation.emitting import Value, floating
from ..node import Translation
from ..table import translates
from .windows import Layout

_IN_TRAINING = "Kept batch normalisation in training mode, as the graph has it: a result depends on its whole batch."


@translates("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3", limits="Not the outputs for the gradient.")
def batch_norm(t: Translation) -> list[Value]:
    (x, scale, offset, mean, variance), layout = t.inputs, Layout.of(t)
    x, epsilon = layout.entered(t, t.cast(x, scale.dtype)), t.attr("epsilon")
    rate = t.attr("exponential_avg_factor", 1.0)
    if not t.attr("is_training"):
        y = t.op("BatchNormalization", x, scale, offset, mean, variance, epsilon=epsilon)
        return [layout.left(t, y), mean, variance]

    others = [0, *range(2, layout.rank)]
    centre = t.op("ReduceMean", x, t.constant(others))
    centred = t.op("Sub", x, centre)
    spread = t.op("ReduceMean", t.op("Mul", centred, centred), t.constant(others))
    factor = t.op("Div", t.along(scale, 1, layout.rank), t.op("Sqrt", t.with_number("Add", spread, epsilon)))
    y = t.op("Add", t.op("Mul", centred, factor), t.along(offset, 1, layout.rank))
    if width := _row_width(t, x):
        ones = t.constant([1] * width, x.dtype)
        rows = t.op("LayerNormalization", t.reshape(x, [-1, width]), ones, axis=-1, epsilon=epsilon)
        y = t.reshape(rows, [1, -1, width, 1])
    else:
        t.report(_IN_TRAINING)

    def updated(old: Value, batch: Value) -> Value:
        new = t.op("Squeeze", batch, t.constant(others))
        return new if rate == 1 else t.op("Add", t.with_number("Mul", old, 1 - rate), t.with_number("Mul", new, rate))

    count = t.cast(t.as_scalar(t.product([t.size(x, axis) for axis in others])), x.dtype)
    unbiased = t.op("Mul", spread, t.op("Div", count, t.with_number("Max", t.with_number("Sub", count, 1), 1)))
    return [layout.left(t, y), updated(mean, centre), updated(variance, unbiased)]


def _row_width(t: Translation, x: Value) -> int | None:
    """Keras 2 normalises a layer's rows as the channels of one image, with a scale of 1 and an offset of 0."""
    if x.dtype != "float32" or x.shape is None or len(x.shape) != 4 or x.shape[::3] != (1, 1):
        return None
    for text, neutral in zip(t.scope.sources(t.node)[1:3], (1, 0), strict=True):
        fill = t.scope.producer(text)
        if not fill or fill.op != "Fill" or t.known(t.scope.value(fill.input[1])) != neutral:
            return None
    return x.shape[2]


@translates("BatchNormWithGlobalNormalization")
def early_batch_norm(t: Translation) -> Value:
    """Of graphs from 2015, such as the first published Inception."""
    (x, mean, variance, offset, scale), layout = t.inputs, Layout(4, is_first=False)
    if not t.attr("scale_after_normalization"):
        scale = t.op("Expand", t.number(1, x.dtype), t.op("Shape", mean))
    y = t.op(
        "BatchNormalization", layout.entered(t, x), scale, offset, mean, variance, epsilon=t.attr("variance_epsilon")
    )
    return layout.left(t, y)


@translates("AdjustContrastv2")
def contrast(t: Translation) -> Value:
    x, factor = t.inputs
    mean = t.op("ReduceMean", x, t.constant([-3, -2]))
    return t.op("Add", t.op("Mul", t.op("Sub", x, mean), t.cast(factor, x.dtype)), mean)


@translates("LRN")
def local_response(t: Translation) -> Value:
    """TensorFlow's alpha scales the sum of the squares, and ONNX's their mean."""
    layout, size = Layout(4, is_first=False), 2 * t.attr("depth_radius") + 1
    x = layout.entered(t, floating(t.inputs[0]))
    y = t.op("LRN", x, size=size, alpha=t.attr("alpha") * size, beta=t.attr("beta"), bias=t.attr("bias"))
    return layout.left(t, y)

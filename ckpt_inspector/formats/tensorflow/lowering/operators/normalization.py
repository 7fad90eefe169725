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

    if _IN_TRAINING not in t.scope.lowering.changes:
        t.scope.lowering.changes.append(_IN_TRAINING)
    others = [0, *range(2, layout.rank)]
    centre = t.op("ReduceMean", x, t.constant(others))
    centred = t.op("Sub", x, centre)
    spread = t.op("ReduceMean", t.op("Mul", centred, centred), t.constant(others))
    factor = t.op("Div", t.along(scale, 1, layout.rank), t.op("Sqrt", t.with_number("Add", spread, epsilon)))
    y = t.op("Add", t.op("Mul", centred, factor), t.along(offset, 1, layout.rank))

    def updated(old: Value, batch: Value) -> Value:
        new = t.op("Squeeze", batch, t.constant(others))
        return new if rate == 1 else t.op("Add", t.with_number("Mul", old, 1 - rate), t.with_number("Mul", new, rate))

    count = t.cast(t.as_scalar(t.product([t.size(x, axis) for axis in others])), x.dtype)
    unbiased = t.op("Mul", spread, t.op("Div", count, t.with_number("Max", t.with_number("Sub", count, 1), 1)))
    return [layout.left(t, y), updated(mean, centre), updated(variance, unbiased)]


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


@translates("LRN")
def local_response(t: Translation) -> Value:
    """TensorFlow's alpha scales the sum of the squares, and ONNX's their mean."""
    layout, size = Layout(4, is_first=False), 2 * t.attr("depth_radius") + 1
    x = layout.entered(t, floating(t.inputs[0]))
    y = t.op("LRN", x, size=size, alpha=t.attr("alpha") * size, beta=t.attr("beta"), bias=t.attr("bias"))
    return layout.left(t, y)

"""Convolutions and fully connected layers."""

from .....translation.builder import Value
from ...operators.windows import Layout, Window, per_axis, windows
from ..translation import Refusal, Translation, translates
from .axes import channels_first, own_layout


def _bias(t: Translation) -> Value | None:
    if t.settings.flag("no_bias"):
        return None
    if len(t.inputs) < 3:
        raise Refusal("lacks its bias")
    return t.inputs[2]


def _convolve(t: Translation, op: str, axes: list[Window], pads: list[int], adj: list[int] | None = None) -> Value:
    layout = Layout.of(t.settings, len(axes) + 2)
    result = t.op(
        op,
        *(channels_first(t, value, layout) for value in t.inputs[:2]),
        _bias(t),
        kernel_shape=[axis.kernel for axis in axes],
        strides=[axis.stride for axis in axes],
        dilations=[axis.dilate for axis in axes],
        pads=pads,
        group=t.settings.integer("num_group"),
        output_padding=adj,
    )
    return own_layout(t, result, layout)


@translates("Convolution", "Convolution_v1", ignores=("num_filter",))
def _convolution(t: Translation) -> Value:
    axes = windows(t.settings)
    return _convolve(t, "Conv", axes, [axis.pad for axis in axes] * 2)


@translates("Deconvolution", ignores=("num_filter",), limits="`target_shape` needs an image of fixed size.")
def _deconvolution(t: Translation) -> Value:
    axes = windows(t.settings)
    adj = per_axis(t.settings, "adj", 0, len(axes))
    if not any(targets := t.settings.integers("target_shape")):
        return _convolve(t, "ConvTranspose", axes, [axis.pad for axis in axes] * 2, list(adj))
    sizes = Layout.of(t.settings, len(axes) + 2).standard(t.inputs[0].shape)[2:]
    surplus = []  # which takes the place of pad and adj
    for axis, size, target in zip(axes, sizes, targets, strict=True):
        if size is None:
            raise Refusal("with target_shape needs an image of fixed size")
        surplus.append(axis.stride * (size - 1) + axis.span - target)
    return _convolve(t, "ConvTranspose", axes, [(n + 1) // 2 for n in surplus] + [n // 2 for n in surplus])


@translates("FullyConnected", ignores=("num_hidden",))
def _fully_connected(t: Translation) -> Value:
    data, weight = t.inputs[:2]
    flattens, bias = t.settings.flag("flatten"), _bias(t)
    if bias and len(t.shape(bias)) == 2:  # a bias that was sparse is a column
        bias = t.reshape(bias, [-1])
    is_matrix = data.shape is not None and len(data.shape) == 2
    if is_matrix or flattens:
        return t.op("Gemm", data if is_matrix else t.op("Flatten", data), weight, bias, transB=1)
    product = t.op("MatMul", data, t.op("Transpose", weight, perm=[1, 0]))
    return t.op("Add", product, bias) if bias else product

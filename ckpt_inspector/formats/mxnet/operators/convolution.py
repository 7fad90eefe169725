"""Convolutions and fully connected layers."""

from ....translation.emitting import Refusal, Value
from .lowering import Translation, translates
from .shapes import fitted, shape_of
from .sizes import at_least, divided, first_known, replaced, size_at, times, volume
from .table import ShapeCall, ShapeError, operator, pairs
from .windows import AxisOrder, Window, per_axis, windows

_WINDOW = pairs("stride=() dilate=() pad=() num_group=1 workspace=1024 no_bias=False layout=None")
CONVOLUTION = _WINDOW | pairs("cudnn_tune=None cudnn_off=False")
FULLY_CONNECTED = pairs("no_bias=False flatten=True")
_DEFORMABLE = _WINDOW | pairs("num_deformable_group=1")


def weighted_sums(call: ShapeCall, weight: int = 1) -> int | None:
    """Each output value takes one row of the weight."""
    shape = shape_of(call, weight)
    return None if shape is None else times(volume(call.output()), *shape[1:])


@operator("Convolution|_npx_convolution", "Convolution_v1", defaults=CONVOLUTION, multiply_adds=weighted_sums)
def convolution(call: ShapeCall, weight: int = 1) -> None:
    axes = windows(call.settings)
    layout = AxisOrder.of(call.settings, len(axes) + 2)
    filters, groups = call.settings.positive("num_filter"), call.settings.positive("num_group")
    divided(filters, groups, "filters")
    batch, channels, *space = layout.data(call)
    kernel = (axis.kernel for axis in axes)
    per_group = layout.need(call, weight, filters, divided(channels, groups, "channels"), *kernel)[1]
    _bias(call, weight + 1, filters)
    call.give(layout.own(batch, filters, *map(Window.steps, axes, space)))
    batch, _, *sizes = layout.standard(call.output())
    layout.need(call, 0, batch, times(per_group, groups), *map(_size_before, axes, sizes))


def _size_before(axis: Window, size: int | None) -> int | None:
    return size + axis.span - 1 - 2 * axis.pad if size is not None and axis.stride == 1 else None


def _bias(call: ShapeCall, index: int, size: int) -> None:
    if not call.settings.flag("no_bias"):
        call.need(index, (size,))


@translates("Convolution", "Convolution_v1", ignores=("num_filter",))
def _convolution_to_onnx(t: Translation) -> Value:
    axes = windows(t.settings)
    return _emit_convolution(t, "Conv", axes, [axis.pad for axis in axes] * 2)


def _emit_convolution(
    t: Translation, op: str, axes: list[Window], pads: list[int], adj: list[int] | None = None
) -> Value:
    layout = AxisOrder.of(t.settings, len(axes) + 2)
    result = t.op(
        op,
        *(layout.emit_standard(t, value) for value in t.inputs[:2]),
        _bias_input(t),
        kernel_shape=[axis.kernel for axis in axes],
        strides=[axis.stride for axis in axes],
        dilations=[axis.dilate for axis in axes],
        pads=pads,
        group=t.settings.integer("num_group"),
        output_padding=adj,
    )
    return layout.emit_own(t, result)


def _bias_input(t: Translation) -> Value | None:
    if t.settings.flag("no_bias"):
        return None
    if len(t.inputs) < 3:
        raise Refusal("lacks its bias")
    return t.inputs[2]


@operator(
    "_contrib_DeformableConvolution",
    "_npx_deformable_convolution",
    defaults=_DEFORMABLE,
    multiply_adds=lambda call: weighted_sums(call, 2),
)
@operator(
    "_contrib_ModulatedDeformableConvolution",
    "_npx_modulated_deformable_convolution",
    defaults=_DEFORMABLE | pairs("im2col_step=64"),
    multiply_adds=lambda call: weighted_sums(call, 3),
)
def _deformable(call: ShapeCall) -> None:
    weight = 3 if "modulated" in call.node.op.lower() else 2
    convolution(call, weight)
    if (output := call.output()) is not None and len(output) == 4:
        for index in range(1, weight):  # the offsets, and the mask if there is one
            call.need(index, replaced(output, 1, None))


def scattered_sums(call: ShapeCall) -> int | None:
    """Each input value takes one row of the weight."""
    weight = shape_of(call, 1)
    return None if weight is None else times(volume(shape_of(call)), *weight[1:])


@operator(
    "Deconvolution|_npx_deconvolution",
    defaults=CONVOLUTION | pairs("adj=() target_shape=() workspace=512 no_bias=True"),
    multiply_adds=scattered_sums,
)
def _deconvolution(call: ShapeCall) -> None:
    settings, axes = call.settings, windows(call.settings)
    layout = AxisOrder.of(settings, len(axes) + 2)
    filters, groups = call.settings.positive("num_filter"), call.settings.positive("num_group")
    batch, channels, *space = layout.data(call)
    divided(channels, groups, "channels")
    if len(axes) == 3 and any(axis.dilate > 1 for axis in axes):
        raise ShapeError("it cannot dilate in three dimensions")
    channels = layout.need(call, 1, channels, divided(filters, groups, "filters"), *(axis.kernel for axis in axes))[0]
    _bias(call, 2, filters)
    if any(settings.integers("target_shape")):
        sizes = map(_targeted, axes, space, per_axis(settings, "target_shape", 0, len(axes)))
    else:
        sizes = map(_spread, axes, space, per_axis(settings, "adj", 0, len(axes)))
    call.give(layout.own(batch, filters, *sizes))
    layout.need(call, 0, layout.standard(call.output())[0], channels, *space)


def _spread(axis: Window, size: int | None, adj: int) -> int | None:
    if adj >= axis.stride:
        raise ShapeError(f"its adj of {adj} must be less than its stride of {axis.stride}")
    return None if size is None else axis.spread(size) - 2 * axis.pad + adj


def _targeted(axis: Window, size: int | None, target: int) -> int | None:
    if size is not None:
        # The surplus becomes padding on both sides, and an odd one needs an adj of 1.
        surplus = axis.spread(size) - target
        if surplus < 0 or surplus % 2 >= axis.stride:
            raise ShapeError(f"it cannot make its target size {target} from {size}")
    return target or None


@translates("Deconvolution", ignores=("num_filter",), limits="`target_shape` needs an image of fixed size.")
def _deconvolution_to_onnx(t: Translation) -> Value:
    axes = windows(t.settings)
    adj = per_axis(t.settings, "adj", 0, len(axes))
    if not any(targets := t.settings.integers("target_shape")):
        return _emit_convolution(t, "ConvTranspose", axes, [axis.pad for axis in axes] * 2, list(adj))
    sizes = AxisOrder.of(t.settings, len(axes) + 2).standard(t.inputs[0].shape)[2:]
    surplus = []  # which takes the place of pad and adj
    for axis, size, target in zip(axes, sizes, targets, strict=True):
        if size is None:
            raise Refusal("with target_shape needs an image of fixed size")
        surplus.append(axis.spread(size) - target)
    return _emit_convolution(t, "ConvTranspose", axes, [(n + 1) // 2 for n in surplus] + [n // 2 for n in surplus])


@operator(
    "FullyConnected|_npx_fully_connected|_sparse_FullyConnected", defaults=FULLY_CONNECTED, multiply_adds=weighted_sums
)
def fully_connected(call: ShapeCall) -> None:
    units, flattens = call.settings.positive("num_hidden"), call.settings.flag("flatten")
    data = shape_of(call)
    if data is None and not flattens and (output := call.output()):
        data = (*output[:-1], None)
    if data is not None:
        at_least(data, 1)
    row = None if data is None else data[1:] if flattens else data[-1:]
    features = fitted(call, 1, units, volume(row))[1]
    # A sparse bias is a column.
    if call.settings.flag("no_bias") or shape_of(call, 2) != (units, 1):
        _bias(call, 2, units)
    if data is None or row is None:
        call.give((None, units) if flattens else None)
        return
    leading = data[:1] if flattens else data[:-1]
    call.give((*leading, units))
    if row.count(None) == 1 and (rest := volume(size for size in row if size is not None)):
        missing = divided(features, rest, "features")
        row = tuple(first_known(size, missing) for size in row)
    call.need(0, (*(size_at(call.output(), len(leading) + 1, axis) for axis in range(len(leading))), *row))


@translates("FullyConnected", ignores=("num_hidden",))
def _fully_connected_to_onnx(t: Translation) -> Value:
    data, weight = t.inputs[:2]
    flattens, bias = t.settings.flag("flatten"), _bias_input(t)
    if bias and t.rank(bias) == 2:  # a bias that was sparse is a column
        bias = t.reshape(bias, [-1])
    is_matrix = data.shape is not None and len(data.shape) == 2
    if is_matrix or flattens:
        return t.op("Gemm", data if is_matrix else t.op("Flatten", data), weight, bias, transB=1)
    product = t.op("MatMul", data, t.op("Transpose", weight, perm=[1, 0]))
    return t.op("Add", product, bias) if bias else product

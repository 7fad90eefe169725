"""Convolutions and fully connected layers."""

from .layers import at_least, divided, first_known, fitted, known, pairs, positive, replaced, size_at, times, volume
from .table import Call, ShapeError, operator
from .windows import Layout, Window, per_axis, windows

_WINDOW = pairs("stride=() dilate=() pad=() num_group=1 workspace=1024 no_bias=False layout=None")
CONVOLUTION = _WINDOW | pairs("cudnn_tune=None cudnn_off=False")
FULLY_CONNECTED = pairs("no_bias=False flatten=True")
_DEFORMABLE = _WINDOW | pairs("num_deformable_group=1")


def weighted_sums(call: Call, weight: int = 1) -> int | None:
    """Each output value takes one row of the weight."""
    shape = known(call, weight)
    return None if shape is None else times(volume(call.output()), *shape[1:])


@operator("Convolution|_npx_convolution", "Convolution_v1", defaults=CONVOLUTION, multiply_adds=weighted_sums)
def convolution(call: Call) -> None:
    _convolve(call, weight=1)


def _convolve(call: Call, weight: int) -> None:
    axes = windows(call.settings)
    layout = Layout.of(call.settings, len(axes) + 2)
    filters, groups = positive(call, "num_filter"), positive(call, "num_group")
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


def _bias(call: Call, index: int, size: int) -> None:
    if not call.settings.flag("no_bias"):
        call.need(index, (size,))


@operator(
    "_contrib_DeformableConvolution",
    "_npx_deformable_convolution",
    defaults=_DEFORMABLE,
    multiply_adds=lambda call: weighted_sums(call, 2),
)
def _deformable(call: Call) -> None:
    _deform(call, weight=2)


def _deform(call: Call, weight: int) -> None:
    _convolve(call, weight)
    if (output := call.output()) is not None and len(output) == 4:
        for index in range(1, weight):  # the offsets, and the mask if there is one
            call.need(index, replaced(output, 1, None))


@operator(
    "_contrib_ModulatedDeformableConvolution",
    "_npx_modulated_deformable_convolution",
    defaults=_DEFORMABLE | pairs("im2col_step=64"),
    multiply_adds=lambda call: weighted_sums(call, 3),
)
def _modulated(call: Call) -> None:
    _deform(call, weight=3)


def scattered_sums(call: Call) -> int | None:
    """Each input value takes one row of the weight."""
    weight = known(call, 1)
    return None if weight is None else times(volume(known(call, 0)), *weight[1:])


@operator(
    "Deconvolution|_npx_deconvolution",
    defaults=CONVOLUTION | pairs("adj=() target_shape=() workspace=512 no_bias=True"),
    multiply_adds=scattered_sums,
)
def _deconvolution(call: Call) -> None:
    settings, axes = call.settings, windows(call.settings)
    layout = Layout.of(settings, len(axes) + 2)
    filters, groups = positive(call, "num_filter"), positive(call, "num_group")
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
    return None if size is None else axis.stride * (size - 1) + axis.span - 2 * axis.pad + adj


def _targeted(axis: Window, size: int | None, target: int) -> int | None:
    if size is not None:
        # The surplus becomes padding on both sides, and an odd one needs an adj of 1.
        surplus = axis.stride * (size - 1) + axis.span - target
        if surplus < 0 or surplus % 2 >= axis.stride:
            raise ShapeError(f"it cannot make its target size {target} from {size}")
    return target or None


@operator(
    "FullyConnected|_npx_fully_connected|_sparse_FullyConnected", defaults=FULLY_CONNECTED, multiply_adds=weighted_sums
)
def fully_connected(call: Call) -> None:
    units, flattens = positive(call, "num_hidden"), call.settings.flag("flatten")
    data = known(call, 0)
    if data is None and not flattens and (output := call.output()):
        data = (*output[:-1], None)
    if data is not None:
        at_least(data, 1)
    row = None if data is None else data[1:] if flattens else data[-1:]
    features = fitted(call, 1, units, volume(row))[1]
    # A sparse bias is a column.
    if call.settings.flag("no_bias") or known(call, 2) != (units, 1):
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

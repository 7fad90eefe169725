"""Quantised operators. A tensor travels with its lowest and highest value, which follow the ordinary inputs."""

from collections.abc import Sequence

from ..settings import Settings
from .convolution import CONVOLUTION, FULLY_CONNECTED, convolution, fully_connected, weighted_sums
from .normalization import BATCH_NORM, batch_norm_inputs
from .pooling import POOLING, pooling
from .shapes import passed_through, same_shape, shape_of
from .sizes import axis_of, replaced, total, volume
from .table import ShapeCall, numbered_outputs, operator, pairs

_CALIBRATION = pairs("min_calib_range=None max_calib_range=None")


def with_range(settings: Settings) -> Sequence[str]:
    return ("output",) if settings.flag("enable_float_output") else ("output", "min_output", "max_output")


def ranges(call: ShapeCall, first: int) -> None:
    """The inputs from `first` on, and the outputs after the first, are single values."""
    for index in range(first, len(call.node.inputs)):
        if shape_of(call, index) is None:  # one that is known may be a scalar, or have a value for each channel
            call.need(index, (1,))
    call.give((1,), 1)
    call.give((1,), 2)


@operator(
    "_contrib_quantize|_npx_contrib_quantize",
    defaults=pairs("out_type=uint8"),
    outputs=lambda settings: numbered_outputs(3),
)
@operator(
    "_contrib_quantize_v2|_npx_contrib_quantize_v2",
    "_contrib_requantize|_npx_requantize",
    defaults=_CALIBRATION | pairs("out_type=int8"),
    outputs=lambda settings: numbered_outputs(3),
)
@operator("_contrib_quantize_asym", defaults=_CALIBRATION, outputs=lambda settings: ("output", "scale", "shift"))
@operator("_contrib_dequantize", defaults=pairs("out_type=float32"))
@operator("_contrib_quantized_act|_npx_quantized_act", outputs=with_range)
def _keeps_shape(call: ShapeCall) -> None:
    passed_through(call)
    ranges(call, 1)


@operator(
    "_contrib_quantized_fully_connected|_npx_quantized_fully_connected",
    defaults=FULLY_CONNECTED,
    outputs=with_range,
    multiply_adds=weighted_sums,
)
@operator(
    "_contrib_quantized_conv|_npx_quantized_conv", defaults=CONVOLUTION, outputs=with_range, multiply_adds=weighted_sums
)
def _weighted(call: ShapeCall) -> None:
    rule = convolution if call.node.op.endswith("_conv") else fully_connected
    rule(call)
    ranges(call, 2 if call.settings.flag("no_bias") else 3)


@operator("_contrib_quantized_pooling|_npx_quantized_pooling", defaults=POOLING, outputs=with_range)
def _pooling(call: ShapeCall) -> None:
    pooling(call)
    ranges(call, 1)


@operator("_contrib_quantized_batch_norm", defaults=BATCH_NORM, outputs=with_range)
def _batch_norm(call: ShapeCall) -> None:
    batch_norm_inputs(call)
    ranges(call, 5)


@operator("_contrib_quantized_flatten|_npx_quantized_flatten", outputs=with_range)
def _flatten(call: ShapeCall) -> None:
    shape = shape_of(call)
    call.give((shape[0], volume(shape[1:])) if shape else (None, None))
    ranges(call, 1)


@operator("_contrib_quantized_elemwise_add|_npx_quantized_elemwise_add", defaults=_CALIBRATION, outputs=with_range)
@operator(
    "_contrib_quantized_elemwise_mul|_npx_quantized_elemwise_mul",
    defaults=_CALIBRATION | pairs("enable_float_output=False"),
    outputs=with_range,
)
def _elementwise(call: ShapeCall) -> None:
    same_shape(call, 0, 1)
    ranges(call, 2)


@operator(
    "_contrib_quantized_embedding|_npx_quantized_embedding",
    defaults=pairs("dtype=float32 sparse_grad=False"),
    outputs=with_range,
)
def _embedding(call: ShapeCall) -> None:
    indices, size = shape_of(call), call.settings.positive("output_dim")
    call.need(1, (call.settings.positive("input_dim"), size))
    call.give(None if indices is None else (*indices, size))
    ranges(call, 2)


@operator("_contrib_quantized_concat", defaults=pairs("dim=1"), outputs=with_range)
def _concat(call: ShapeCall) -> None:
    count = len(call.node.inputs) // 3
    ranges(call, count)
    if (first := next((shape for shape in call.inputs[:count] if shape), None)) is None:
        return
    axis = axis_of(call.settings.integer("dim"), len(first))
    shapes = [call.need(index, replaced(first, axis, None)) for index in range(count)]
    call.give(replaced(first, axis, total([shape[axis] if shape else None for shape in shapes])))

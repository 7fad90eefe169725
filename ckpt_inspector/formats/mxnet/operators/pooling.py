"""Pooling over windows and whole images."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ....translation.emitting import Refusal, Size, Value
from ....translation.formulas import cube_root
from ..settings import Settings
from .lowering import Translation, translates
from .shapes import shape_of
from .table import ShapeCall, ShapeError, operator, pairs
from .windows import AxisOrder, Window, windows

_POOLING_V1 = pairs("kernel=() pool_type=max global_pool=False pooling_convention=valid stride=() pad=()")
POOLING = _POOLING_V1 | pairs("cudnn_off=False p_value=None count_include_pad=None layout=None output_size=None")


@operator("Pooling|_npx_pooling", defaults=POOLING)
@operator("Pooling_v1", defaults=_POOLING_V1)
def pooling(call: ShapeCall) -> None:
    settings = call.settings
    if settings.flag("global_pool") or settings.is_set("output_size"):
        if (shape := shape_of(call) or call.output()) is None:
            return
        if not 3 <= len(shape) <= 5:
            raise ShapeError("it needs 3 to 5 dimensions")
        layout = AxisOrder.of(settings, len(shape))
        sizes = [1 if settings.flag("global_pool") else None] * (len(shape) - 2)
    else:
        axes, convention = windows(settings), settings.text("pooling_convention")
        layout = AxisOrder.of(settings, len(axes) + 2)
        space = layout.data(call)[2:]
        sizes = [axis.steps(size, rounds_up=convention == "full") for axis, size in zip(axes, space, strict=True)]
        if convention == "same":
            if len(axes) > 1 or axes[0].pad:
                raise ShapeError("the convention 'same' is for one axis without padding")
            sizes = [None if space[0] is None else -(-space[0] // axes[0].stride)]
    resized(call, layout, *sizes)


def resized(call: ShapeCall, layout: AxisOrder, *sizes: int | None) -> None:
    """The output has the input's batch and channels, and these sizes."""
    call.give(layout.own(*layout.data(call)[:2], *sizes))
    layout.need(call, 0, *layout.standard(call.output())[:2], *(None for _ in sizes))


@dataclass(frozen=True)
class _Pool:
    """`overhang` is how far the last window may reach beyond the padding. It never counts towards an average.

    It stands in for ONNX's `ceil_mode`, which drops a last window that MXNet keeps.
    """

    t: Translation
    axes: list[Window]
    overhang: list[int]

    @property
    def pads(self) -> list[int]:
        before = [axis.pad for axis in self.axes]
        return before + [pad + more for pad, more in zip(before, self.overhang, strict=True)]

    @property
    def has_empty_windows(self) -> bool:
        """Whether one may lie wholly outside the image, which ONNX Runtime does not allow."""
        return any(pad >= axis.kernel for pad, axis in zip(self.pads, self.axes * 2, strict=True))

    def maximum(self, data: Value) -> Value:
        lowest = np.iinfo(data.dtype).min if "int" in data.dtype else float(np.finfo(data.dtype).min)
        return self._slide("MaxPool", data, lowest)

    def total(self, data: Value) -> Value:
        volume = math.prod(axis.kernel for axis in self.axes)
        return self.t.op("Mul", self.mean_of_kernel(data), self.t.constant(volume, data.dtype))

    def mean_of_kernel(self, data: Value) -> Value:
        return self._slide("AveragePool", data, 0, count_include_pad=1)

    def mean_of_image(self, data: Value) -> Value:
        """An empty window gives 0."""
        t = self.t
        if not self.has_empty_windows:
            return self._slide("AveragePool", data, 0)
        one = t.constant(1, data.dtype)
        ones = t.op("Expand", one, t.sizes([1, 1, t.op("Shape", data, start=2)]))
        return t.op("Div", self.total(data), t.op("Max", self.total(ones), one))

    def with_zeros(self, data: Value) -> tuple["_Pool", Value]:
        """Makes the padding part of the image."""
        data = self._padded(data, [axis.pad for axis in self.axes] * 2, 0)
        return replace(self, axes=[replace(axis, pad=0) for axis in self.axes]), data

    def _slide(self, op: str, data: Value, filler: float, **attributes: int) -> Value:
        pads = self.pads
        if self.has_empty_windows:
            data, pads = self._padded(data, pads, filler), [0] * len(pads)
        kernel, strides = [axis.kernel for axis in self.axes], [axis.stride for axis in self.axes]
        return self.t.op(op, data, kernel_shape=kernel, strides=strides, pads=pads, **attributes)

    def _padded(self, data: Value, pads: list[int], filler: float) -> Value:
        if not any(pads):
            return data
        t, count = self.t, len(self.axes)
        return t.op("Pad", data, t.constant([0, 0, *pads[:count], 0, 0, *pads[count:]]), t.constant(filler, data.dtype))


def _overhang(t: Translation, axis: Window, size: int | None) -> int:
    overhangs = {"valid": 0, "full": axis.stride - 1, "same": axis.kernel - 1}
    most = overhangs[t.settings.choice("pooling_convention", overhangs)]
    return most if size is None else max(0, most - (size + 2 * axis.pad + most - axis.kernel) % axis.stride)


@translates(
    "Pooling",
    "Pooling_v1",
    ignores=("kernel", "stride", "pad", "pooling_convention", "p_value", "count_include_pad"),
    limits="`output_size` is refused, and a 3-D average wholly outside the image is 0 where MXNet may give NaN.",
)
def _pooling_to_onnx(t: Translation) -> Value:
    """The ignored settings are those that only some kinds of pooling read."""
    kind = t.settings.choice("pool_type", ("max", "avg", "sum", "lp"))
    layout = AxisOrder.of(t.settings, t.rank(t.inputs[0]))
    pool = _over_image if t.settings.flag("global_pool") else _over_windows
    return layout.emit_own(t, pool(t, kind, layout.emit_standard(t, t.inputs[0])))


def _over_image(t: Translation, kind: str, data: Value) -> Value:
    if kind in ("max", "avg"):
        return t.op("GlobalMaxPool" if kind == "max" else "GlobalAveragePool", data)
    space = t.constant(range(2, t.rank(data)))
    return _norm(t, kind, data, lambda powers: t.op("ReduceSum", powers, space))


def _over_windows(t: Translation, kind: str, data: Value) -> Value:
    axes = windows(t.settings)
    pool = _Pool(t, axes, list(map(partial(_overhang, t), axes, t.shape(data)[2:])))
    is_v1 = t.node.op == "Pooling_v1"  # whose padding is zeros even for a maximum, and whose overhang counts
    if kind == "max":
        pool, data = pool.with_zeros(data) if is_v1 else (pool, data)
        return pool.maximum(data)
    if kind != "avg":
        return _norm(t, kind, data, pool.total)
    if not t.settings.is_set("count_include_pad") or t.settings.flag("count_include_pad"):
        if is_v1 or not any(pool.overhang):
            return pool.mean_of_kernel(data)
        pool, data = pool.with_zeros(data)
    return pool.mean_of_image(data)


def _norm(t: Translation, kind: str, data: Value, total: Callable[[Value], Value]) -> Value:
    """Unlike ONNX's LpPool, MXNet's keeps the signs under an odd power."""
    match t.settings.integer("p_value") if kind == "lp" else 1:
        case 1:
            return total(data)
        case 2:
            return t.op("Sqrt", total(t.op("Mul", data, data)))
        case 3:
            return cube_root(t, total(t.with_number("Pow", data, 3)))
    raise Refusal("takes only 1, 2 or 3 for p_value")


def _output_size(settings: Settings) -> tuple[int, ...]:
    sizes = settings.integers("output_size")
    return (sizes * 2)[:2] if len(sizes) in (1, 2) else (1, 1)


@operator("_contrib_AdaptiveAvgPooling2D", defaults=POOLING)
def _adaptive(call: ShapeCall) -> None:
    resized(call, AxisOrder(4, is_channels_last=False), *_output_size(call.settings))


@translates("_contrib_AdaptiveAvgPooling2D", ignores=tuple(POOLING))  # 2.0 spells out those of Pooling
def _adaptive_to_onnx(t: Translation) -> Value:
    data = t.inputs[0]
    rows, columns = _output_size(t.settings)
    if min(rows, columns) < 1:
        raise t.settings.unreadable("output_size")
    if rows == columns == 1:
        return t.op("GlobalAveragePool", data)
    height, width = t.size(data, 2), t.size(data, 3)
    if isinstance(height, int) and isinstance(width, int) and height % rows == width % columns == 0:
        kernel = [height // rows, width // columns]
        return t.op("AveragePool", data, kernel_shape=kernel, strides=kernel)
    narrowed = t.op("MatMul", data, t.op("Transpose", _bins(t, width, columns, data.dtype), perm=[1, 0]))
    return t.op("MatMul", _bins(t, height, rows, data.dtype), narrowed)


def _bins(t: Translation, size: Size, count: int, dtype: str) -> Value:
    """A row of weights for each bin, which averages every pixel that it touches."""
    # In units of 1 / count pixels, every edge is a whole number.
    length, step = t.op("Squeeze", t.sizes([size])), t.constant(count)
    pixels = t.op("Range", t.constant(0), t.op("Mul", length, step), step)
    bins = t.op("Mul", t.constant(np.arange(count)[:, None]), length)
    starts_before_end = t.op("Less", pixels, t.op("Add", bins, length))
    ends_after_start = t.op("Greater", t.op("Add", pixels, step), bins)
    touched = t.cast(t.op("And", starts_before_end, ends_after_start), dtype)
    return t.op("Div", touched, t.op("ReduceSum", touched, t.constant([1])))

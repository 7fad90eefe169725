"""Operators that stretch axes of size 1."""

from collections.abc import Mapping

from ....core.tensor import PartialShape
from ....translation.emitting import Size, Value
from .lowering import Translation, translates
from .shapes import Same, lay_out, ranked, resize, shape_of
from .sizes import axis_of
from .table import ShapeCall, ShapeError, operator


def _stretch(call: ShapeCall, data: PartialShape, sizes: dict[int, int | None]) -> None:
    for axis, size in sizes.items():
        if size is not None and data[axis] not in (None, 1, size):
            raise ShapeError(f"the size {data[axis]} cannot be broadcast to {size}")
    resize(call, data, {axis: data[axis] if data[axis] not in (None, 1) else size for axis, size in sizes.items()})


@operator("broadcast_to", defaults={"shape": "()"})
def _broadcast_to(call: ShapeCall) -> None:
    sizes = call.settings.integers("shape")
    data = call.need(0, (None,) * len(sizes)) or ()
    _stretch(call, data, {axis: size if size > 0 else None for axis, size in enumerate(sizes) if size != 0})


@operator("_npi_broadcast_to", "_np_broadcast_to", defaults={"shape": "()"})
def _numpy_broadcast_to(call: ShapeCall) -> None:
    """The input may have fewer axes, and -2 keeps a size."""
    sizes, data = call.settings.integers("shape"), shape_of(call)
    wanted = tuple(size if size >= 0 else None for size in sizes)
    call.give(wanted)
    if data is not None:
        added = len(sizes) - len(data)
        if added < 0 or any(n not in (None, 1, m) for n, m in zip(data, wanted[added:], strict=True) if m is not None):
            raise ShapeError(f"that cannot be broadcast to {sizes}")
        kept = [Same(axis - added) if size == -2 and axis >= added else None for axis, size in enumerate(sizes)]
        lay_out(call, len(data), list(kept))


@translates("broadcast_to", "_npi_broadcast_to", "_np_broadcast_to")
def _broadcast_to_to_onnx(t: Translation) -> Value:
    """A negative number keeps a size, and so does a 0 in the classic operator."""
    least = 1 if t.node.op == "broadcast_to" else 0
    return t.op("Expand", t.inputs[0], t.constant([n if n >= least else 1 for n in t.settings.integers("shape")]))


def _stretch_ones(call: ShapeCall, data: PartialShape, sizes: dict[int, int | None]) -> None:
    call.need(0, tuple(1 if axis in sizes else None for axis in range(len(data))))
    resize(call, data, sizes)


def _emit_expand(t: Translation, sizes: Mapping[int, Size]) -> Value:
    rank = t.rank(t.inputs[0])
    wanted = {axis_of(axis, rank): size for axis, size in sizes.items()}
    return t.op("Expand", t.inputs[0], t.sizes([wanted.get(axis, 1) for axis in range(rank)]))


@operator("broadcast_axis|broadcast_axes", defaults={"axis": "()", "size": "()"})
def _broadcast_axis(call: ShapeCall) -> None:
    axes, sizes = call.settings.integers("axis"), call.settings.integers("size")
    if len(axes) != len(sizes):
        raise ShapeError("it needs one size for each axis")
    if (data := ranked(call)) is not None:
        _stretch_ones(call, data, {axis_of(axis, len(data)): size for axis, size in zip(axes, sizes, strict=True)})


@translates("broadcast_axis")
def _broadcast_axis_to_onnx(t: Translation) -> Value:
    return _emit_expand(t, dict(zip(t.settings.integers("axis"), t.settings.integers("size"), strict=True)))


@operator("broadcast_like|_npx_broadcast_like", defaults={"lhs_axes": "None", "rhs_axes": "None"})
def _broadcast_like(call: ShapeCall) -> None:
    data, like = ranked(call), shape_of(call, 1)
    if not (call.settings.is_set("lhs_axes") and call.settings.is_set("rhs_axes")):
        call.give(call.need(1, call.output()))
        if like is not None:
            _stretch(call, call.need(0, (None,) * len(like)) or (), dict(enumerate(like)))
        return
    axes, like_axes = call.settings.integers("lhs_axes"), call.settings.integers("rhs_axes")
    if len(axes) != len(like_axes):
        raise ShapeError("lhs_axes and rhs_axes differ in length")
    if data is not None:
        sizes = [None if like is None else like[axis_of(axis, len(like))] for axis in like_axes]
        _stretch_ones(call, data, {axis_of(axis, len(data)): size for axis, size in zip(axes, sizes, strict=True)})


@translates("broadcast_like")
def _broadcast_like_to_onnx(t: Translation) -> Value:
    like = t.sizes_of(t.inputs[1])
    axes, like_axes = t.settings.integers("lhs_axes"), t.settings.integers("rhs_axes")
    if not (axes and like_axes):
        return _emit_expand(t, dict(enumerate(like)))
    return _emit_expand(t, {axis: like[source] for axis, source in zip(axes, like_axes, strict=True)})

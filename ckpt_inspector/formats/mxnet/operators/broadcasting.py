"""Operators that stretch axes of size 1."""

from ....core.tensor import PartialShape
from .layouts import Same, broadcast, lay_out, ranked, resize, shape_of
from .table import Call, ShapeError, axis_of, operator

_PLAIN = "equal not_equal greater_equal lesser lesser_equal logical_and logical_or logical_xor hypot mod power"
_NUMPY = """add arctan2 bitwise_and bitwise_or bitwise_xor copysign equal floor_divide fmax fmin fmod greater
    greater_equal hypot less less_equal logical_and logical_or logical_xor mod multiply not_equal power subtract
    true_divide"""


@operator(
    "broadcast_add|broadcast_plus|_sparse_broadcast_add|_sparse_broadcast_plus",
    "broadcast_sub|broadcast_minus|_sparse_broadcast_sub|_sparse_broadcast_minus",
    "broadcast_mul|_sparse_broadcast_mul",
    "broadcast_div|_sparse_broadcast_div",
    "broadcast_greater|_npx_broadcast_greater",
    "broadcast_maximum|_npi_maximum",
    "broadcast_minimum|_npi_minimum",
    *(f"broadcast_{name}" for name in _PLAIN.split()),
    *(f"_npi_{name}" for name in _NUMPY.split()),
    "_npi_where",
)
@operator("_npi_where_lscalar", "_npi_where_rscalar", defaults={"scalar": "0"})
def _broadcast_together(call: Call) -> None:
    shapes = [shape for shape in call.inputs if shape is not None]
    if not 0 < len(shapes) == len(call.node.inputs) <= 3:
        return
    call.give(broadcast(shapes))
    result = call.output() or ()
    for index, shape in enumerate(shapes):
        # An input is sure to have the result's size where that is 1, or where no other input can have caused it.
        others = (1,) * len(result) + broadcast(shapes[:index] + shapes[index + 1 :])
        call.need(index, tuple(result[a] if 1 in (result[a], others[a]) else None for a in range(-len(shape), 0)))


def _stretch(call: Call, data: PartialShape, sizes: dict[int, int | None]) -> None:
    for axis, size in sizes.items():
        if size is not None and data[axis] not in (None, 1, size):
            raise ShapeError(f"the size {data[axis]} cannot be broadcast to {size}")
    resize(call, data, {axis: data[axis] if data[axis] not in (None, 1) else size for axis, size in sizes.items()})


@operator("broadcast_to", defaults={"shape": "()"})
def _broadcast_to(call: Call) -> None:
    sizes = call.settings.integers("shape")
    data = call.need(0, (None,) * len(sizes)) or ()
    _stretch(call, data, {axis: size if size > 0 else None for axis, size in enumerate(sizes) if size != 0})


@operator("_npi_broadcast_to", "_np_broadcast_to", defaults={"shape": "()"})
def _numpy_broadcast_to(call: Call) -> None:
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


@operator("broadcast_axis|broadcast_axes", defaults={"axis": "()", "size": "()"})
def _broadcast_axis(call: Call) -> None:
    axes, sizes = call.settings.integers("axis"), call.settings.integers("size")
    if len(axes) != len(sizes):
        raise ShapeError("it needs one size for each axis")
    if (data := ranked(call)) is not None:
        _stretch_ones(call, data, {axis_of(axis, len(data)): size for axis, size in zip(axes, sizes, strict=True)})


@operator("broadcast_like|_npx_broadcast_like", defaults={"lhs_axes": "None", "rhs_axes": "None"})
def _broadcast_like(call: Call) -> None:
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


def _stretch_ones(call: Call, data: PartialShape, sizes: dict[int, int | None]) -> None:
    call.need(0, tuple(1 if axis in sizes else None for axis in range(len(data))))
    resize(call, data, sizes)

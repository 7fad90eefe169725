"""Operators that permute axes, or repeat, pad or shuffle what lies along them."""

from .layouts import (
    Same,
    distinct_axes,
    lay_out,
    product,
    quotient,
    ranked,
    resize,
    same_axes,
    shape_of,
    total,
)
from .table import Call, ShapeError, axis_of, operator

_IMAGES = (None, None, None, None)


@operator("transpose", defaults={"axes": "()"})
@operator("_np_transpose", "_npi_transpose", defaults={"axes": "None"})
def _transpose(call: Call) -> None:
    if axes := call.settings.integers("axes"):
        lay_out(call, len(axes), same_axes(distinct_axes(axes, len(axes))))
    elif (data := ranked(call)) is not None:
        lay_out(call, len(data), same_axes(reversed(range(len(data)))))


@operator("SwapAxis|swapaxes|_npi_swapaxes", defaults={"dim1": "0", "dim2": "0"})
def _swap_axes(call: Call) -> None:
    if (data := ranked(call)) is not None:
        a, b = (axis_of(call.settings.integer(name), len(data)) for name in ("dim1", "dim2"))
        lay_out(call, len(data), same_axes({a: b, b: a}.get(axis, axis) for axis in range(len(data))))


@operator("_np_moveaxis", "_npi_moveaxis")
def _move_axes(call: Call) -> None:
    if (data := ranked(call)) is not None:
        sources, targets = (distinct_axes(call.settings.integers(key), len(data)) for key in ("source", "destination"))
        if len(sources) != len(targets):
            raise ShapeError("source and destination differ in length")
        order = [axis for axis in range(len(data)) if axis not in sources]
        for target, source in sorted(zip(targets, sources, strict=True)):
            order.insert(target, source)
        lay_out(call, len(data), same_axes(order))


@operator("tile|_npi_tile")
def _tile(call: Call) -> None:
    """Whichever of the shape and `reps` is shorter is filled up with ones in front."""
    if (data := shape_of(call)) is not None:
        reps = call.settings.integers("reps")
        added = max(len(reps) - len(data), 0)
        own = (1,) * (len(data) - len(reps)) + reps[added:]
        tiled = [Same(axis) if times == 1 else product([data[axis], times]) for axis, times in enumerate(own)]
        lay_out(call, len(data), [*reps[:added], *tiled])


@operator("repeat|_np_repeat|_npi_repeat", "_npi_repeats", defaults={"axis": "None"})
def _repeat(call: Call) -> None:
    """2.0 can take one count for each element. With no axis, the input is flattened."""
    counts = call.settings.integers("repeats")

    def repeated(size: int | None) -> int | None:
        return product([size, *counts]) if len(counts) == 1 else sum(counts)

    if not call.settings.is_set("axis"):
        data = shape_of(call)
        call.give((repeated(None if data is None else product(data)),))
    elif (data := ranked(call)) is not None:
        axis = axis_of(call.settings.integer("axis"), len(data))
        resize(call, data, {axis: repeated(data[axis])})


@operator("Pad|pad|_npx_pad", defaults={"constant_value": "0"})
def _pad(call: Call) -> None:
    widths = call.settings.integers("pad_width")
    added = [before + after for before, after in zip(widths[::2], widths[1::2], strict=False)]
    data = call.need(0, (None,) * len(added)) or ()
    resize(call, data, {axis: total([data[axis], more]) for axis, more in enumerate(added) if more})


@operator(
    "_npi_pad", defaults={"mode": "constant", "constant_value": "0", "constant_values": "0", "reflect_type": "even"}
)
def _numpy_pad(call: Call) -> None:
    """`pad_width` is a pair for each axis."""
    items = [item.strip("()[] ") for item in call.settings.items("pad_width")]
    widths = [int(item) for item in items if item.isascii() and item.isdigit() and len(item) < 19]
    if (data := ranked(call)) is not None:
        is_understood = len(widths) == len(items) == 2 * len(data)
        sizes = [total([size, *widths[2 * a : 2 * a + 2]]) if is_understood else None for a, size in enumerate(data)]
        resize(call, data, dict(enumerate(sizes)))


@operator("depth_to_space")
def _depth_to_space(call: Call) -> None:
    block, (_, depth, height, width) = _block_size(call), call.need(0, _IMAGES) or _IMAGES
    lay_out(call, 4, [Same(0), quotient(depth, block * block), product([height, block]), product([width, block])])
    call.need(0, (None, product([(call.output() or ())[1], block, block]), None, None))


@operator("space_to_depth")
def _space_to_depth(call: Call) -> None:
    block, (_, depth, height, width) = _block_size(call), call.need(0, _IMAGES) or _IMAGES
    lay_out(call, 4, [Same(0), product([depth, block, block]), quotient(height, block), quotient(width, block)])
    call.need(0, (None, quotient((call.output() or ())[1], block * block), None, None))


def _block_size(call: Call) -> int:
    block = call.settings.integer("block_size")
    if block < 1:
        raise call.settings.unreadable("block_size")
    return block


@operator("_npi_tril", "_npi_triu", defaults={"k": "0"})
def _triangle(call: Call) -> None:
    """A vector is repeated to make a square."""
    if data := shape_of(call):
        lay_out(call, len(data), same_axes(range(len(data)) if len(data) > 1 else (0, 0)))

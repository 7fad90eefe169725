"""Operators that permute axes, or repeat, pad or shuffle what lies along them."""

from ....translation.emitting import Refusal, Value
from ..settings import Settings
from .lowering import Translation, translates
from .shapes import Same, lay_out, ranked, resize, same_axes, shape_of
from .sizes import axis_of, distinct_axes, quotient, times, total, volume
from .table import ShapeCall, ShapeError, operator

_IMAGES = (None, None, None, None)


@operator("transpose", defaults={"axes": "()"})
@operator("_np_transpose", "_npi_transpose", defaults={"axes": "None"})
def _transpose(call: ShapeCall) -> None:
    if axes := call.settings.integers("axes"):
        lay_out(call, len(axes), same_axes(distinct_axes(axes, len(axes))))
    elif (data := ranked(call)) is not None:
        lay_out(call, len(data), same_axes(reversed(range(len(data)))))


@translates("transpose", "_np_transpose", "_npi_transpose")
def _transpose_to_onnx(t: Translation) -> Value:
    axes = t.settings.integers("axes") or range(t.rank(t.inputs[0]))[::-1]
    return t.permuted(t.inputs[0], distinct_axes(axes, len(axes)))


def _swapped(settings: Settings, rank: int) -> list[int]:
    a, b = (axis_of(settings.integer(name), rank) for name in ("dim1", "dim2"))
    return [{a: b, b: a}.get(axis, axis) for axis in range(rank)]


@operator("SwapAxis|swapaxes|_npi_swapaxes", defaults={"dim1": "0", "dim2": "0"})
def _swap_axes(call: ShapeCall) -> None:
    if (data := ranked(call)) is not None:
        lay_out(call, len(data), same_axes(_swapped(call.settings, len(data))))


@translates("SwapAxis")
def _swap_axes_to_onnx(t: Translation) -> Value:
    return t.permuted(t.inputs[0], _swapped(t.settings, t.rank(t.inputs[0])))


@operator("_np_moveaxis", "_npi_moveaxis")
def _move_axes(call: ShapeCall) -> None:
    if (data := ranked(call)) is not None:
        sources, targets = (distinct_axes(call.settings.integers(key), len(data)) for key in ("source", "destination"))
        if len(sources) != len(targets):
            raise ShapeError("source and destination differ in length")
        order = [axis for axis in range(len(data)) if axis not in sources]
        for target, source in sorted(zip(targets, sources, strict=True)):
            order.insert(target, source)
        lay_out(call, len(data), same_axes(order))


@operator("tile|_npi_tile")
def _tile(call: ShapeCall) -> None:
    """Whichever of the shape and `reps` is shorter is filled up with ones in front."""
    if (data := shape_of(call)) is not None:
        reps = call.settings.integers("reps")
        added = max(len(reps) - len(data), 0)
        own = (1,) * (len(data) - len(reps)) + reps[added:]
        tiled = [Same(axis) if count == 1 else times(data[axis], count) for axis, count in enumerate(own)]
        lay_out(call, len(data), [*reps[:added], *tiled])


@translates("tile")
def _tile_to_onnx(t: Translation) -> Value:
    x, reps = t.inputs[0], t.settings.integers("reps")
    rank = t.rank(x)
    return t.op("Tile", t.unsqueeze(x, range(len(reps) - rank)), t.constant((1,) * (rank - len(reps)) + reps))


@operator("repeat|_np_repeat|_npi_repeat", "_npi_repeats", defaults={"axis": "None"})
def _repeat(call: ShapeCall) -> None:
    """2.0 can take one count for each element. With no axis, the input is flattened."""
    counts = call.settings.integers("repeats")

    def repeated(size: int | None) -> int | None:
        return times(size, *counts) if len(counts) == 1 else sum(counts)

    if not call.settings.is_set("axis"):
        call.give((repeated(volume(shape_of(call))),))
    elif (data := ranked(call)) is not None:
        axis = axis_of(call.settings.integer("axis"), len(data))
        resize(call, data, {axis: repeated(data[axis])})


@translates("repeat", limits="One count for all elements.")
def _repeat_to_onnx(t: Translation) -> Value:
    x, counts = t.inputs[0], t.settings.integers("repeats")
    if len(counts) != 1:
        raise Refusal("has a count for each element")
    if t.settings.is_set("axis"):
        sizes = t.sizes_of(x)
        axis = axis_of(t.settings.integer("axis"), len(sizes))
        sizes[axis] = t.calculate("Mul", sizes[axis], counts[0])
    else:
        x, axis, sizes = t.reshape(x, [-1]), 0, [-1]
    reps = [counts[0] if a == axis + 1 else 1 for a in range(len(sizes) + 1)]
    return t.reshape_output(t.op("Tile", t.unsqueeze(x, [axis + 1]), t.constant(reps)), sizes)


@operator("Pad|pad|_npx_pad", defaults={"constant_value": "0"})
def _pad(call: ShapeCall) -> None:
    widths = call.settings.integers("pad_width")
    added = [before + after for before, after in zip(widths[::2], widths[1::2], strict=False)]
    data = call.need(0, (None,) * len(added)) or ()
    resize(call, data, {axis: total([data[axis], more]) for axis, more in enumerate(added) if more})


@translates("Pad")
def _pad_to_onnx(t: Translation) -> Value:
    data, widths = t.inputs[0], t.settings.integers("pad_width")
    mode = t.settings.choice("mode", ("constant", "edge", "reflect"))
    filler = t.constant(t.settings.number("constant_value"), data.dtype)
    return t.op("Pad", data, t.constant(widths[::2] + widths[1::2]), filler if mode == "constant" else None, mode=mode)


@operator(
    "_npi_pad", defaults={"mode": "constant", "constant_value": "0", "constant_values": "0", "reflect_type": "even"}
)
def _numpy_pad(call: ShapeCall) -> None:
    """`pad_width` is a pair for each axis."""
    items = [item.strip("()[] ") for item in call.settings.items("pad_width")]
    widths = [int(item) for item in items if item.isascii() and item.isdigit() and len(item) < 19]
    if (data := ranked(call)) is not None:
        is_understood = len(widths) == len(items) == 2 * len(data)
        sizes = [total([size, *widths[2 * a : 2 * a + 2]]) if is_understood else None for a, size in enumerate(data)]
        resize(call, data, dict(enumerate(sizes)))


@operator("depth_to_space")
def _depth_to_space(call: ShapeCall) -> None:
    block, (_, depth, height, width) = call.settings.positive("block_size"), call.need(0, _IMAGES) or _IMAGES
    lay_out(call, 4, [Same(0), quotient(depth, block * block), times(height, block), times(width, block)])
    call.need(0, (None, times((call.output() or ())[1], block, block), None, None))


@operator("space_to_depth")
def _space_to_depth(call: ShapeCall) -> None:
    block, (_, depth, height, width) = call.settings.positive("block_size"), call.need(0, _IMAGES) or _IMAGES
    lay_out(call, 4, [Same(0), times(depth, block, block), quotient(height, block), quotient(width, block)])
    call.need(0, (None, quotient((call.output() or ())[1], block * block), None, None))


@translates("depth_to_space", "space_to_depth")
def _blocks_to_onnx(t: Translation) -> Value:
    op = "DepthToSpace" if t.node.op == "depth_to_space" else "SpaceToDepth"
    return t.op(op, t.inputs[0], blocksize=t.settings.integer("block_size"))


@operator("_npi_tril", "_npi_triu", defaults={"k": "0"})
def _triangle(call: ShapeCall) -> None:
    """A vector is repeated to make a square."""
    if data := shape_of(call):
        lay_out(call, len(data), same_axes(range(len(data)) if len(data) > 1 else (0, 0)))

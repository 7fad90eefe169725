"""Operators that join arrays or split one."""

from collections.abc import Sequence
from itertools import pairwise

from ....core.tensor import PartialShape
from ....translation.emitting import Refusal, Size, Value
from ..settings import Settings
from ..symbol import SymbolNode
from .lowering import Translation, translates
from .shapes import OutputAxes, insert_axis, lay_out, same_axes, shape_of
from .sizes import axis_of, equal, quotient, times, total, volume
from .table import MAX_OUTPUTS, ShapeCall, ShapeError, numbered_outputs, operator


def _axis_setting(node: SymbolNode) -> str:
    """In 1.6, the NumPy operator has the name that Concat uses."""
    return "axis" if node.op == "_npi_concatenate" and "dim" not in node.settings else "dim"


@operator("Concat|concat|_sparse_concat", defaults={"dim": "1"})
@operator("_npi_concatenate", defaults={"axis": "0", "dim": "1"}, outputs=lambda settings: ("out",))
def _join(call: ShapeCall, *, unknown_parts: int = 1) -> None:
    """What the output has left over goes to the inputs of unknown size, if they are at most `unknown_parts`."""
    shapes, axis_setting = call.inputs, _axis_setting(call.node)
    if not call.settings.is_set(axis_setting):  # the inputs are flattened
        call.give((total([volume(shape) for shape in shapes]),))
        return
    known = [shape for shape in (*shapes, call.output()) if shape is not None]
    if not known:
        return
    rank = len(known[0])
    axis = axis_of(call.settings.integer(axis_setting), rank)
    common: list[int | None] = [None] * rank
    for shape in known:
        if len(shape) != rank:
            raise ShapeError("they differ in the number of axes")
        common = [None if a == axis else equal(common[a], size) for a, size in enumerate(shape)]

    def along(size: int | None) -> PartialShape:
        return (*common[:axis], size, *common[axis + 1 :])

    sizes = [None if shape is None else shape[axis] for shape in shapes]
    call.give(along(total(sizes)))
    whole, share = (call.output() or ())[axis], None
    if whole is not None and 0 < sizes.count(None) <= unknown_parts:
        share = quotient(whole - sum(size or 0 for size in sizes), sizes.count(None))
        if share is not None and share < 0:
            raise ShapeError(f"later nodes need only {whole} along axis {axis}")
    for index, size in enumerate(sizes):
        call.need(index, along(share if size is None else size))


@translates("Concat", "_npi_concatenate", limits="The inputs have to be of one type.")
def _concat_to_onnx(t: Translation) -> Value:
    setting = _axis_setting(t.node)
    if len(dtypes := {x.dtype for x in t.inputs if x.name}) > 1:  # one without a name follows an obstacle
        raise Refusal(f"has no translation for a mix of {' and '.join(sorted(dtypes))}")
    if not t.settings.is_set(setting):
        return t.op("Concat", *(t.reshape(x, [-1]) for x in t.inputs), axis=0)
    return t.op("Concat", *t.inputs, axis=t.settings.integer(setting))


@operator("_rnn_param_concat|_npi_rnn_param_concat", defaults={"dim": "1"})
def _rnn_param_concat(call: ShapeCall) -> None:
    """Gluon leaves open only the first layer's input weights, which are alike in both directions."""
    is_declared = all(shape is not None for shape in call.inputs)
    _join(call, unknown_parts=2 if is_declared else 1)


@translates("_rnn_param_concat")
def _rnn_param_concat_to_onnx(t: Translation) -> Value:
    return t.op("Concat", *t.inputs, axis=t.settings.integer("dim"))


@operator("stack", "_npi_stack", defaults={"axis": "0"})
def _stack(call: ShapeCall) -> None:
    count, common = len(call.node.inputs), None
    for index in range(count):
        common = call.need(index, common)
    call.need(0, common)
    insert_axis(call, call.settings.integer("axis"), count)
    for index in range(count):
        call.need(index, shape_of(call))


@translates("stack", "_npi_stack")
def _stack_to_onnx(t: Translation) -> Value:
    axis = t.settings.integer("axis")
    return t.op("Concat", *(t.unsqueeze(x, [axis]) for x in t.inputs), axis=axis)


def _split_input(call: ShapeCall, count: int) -> tuple[PartialShape, int] | None:
    """The input and the axis to split, once any input or output tells the rank."""
    data = shape_of(call)
    if count > MAX_OUTPUTS:
        return None
    if data is None:
        part = next((part for index in range(count) if (part := call.output(index)) is not None), None)
        if part is None or (call.settings.flag("squeeze_axis") and len(part) < 2):
            return None  # squeezing a vector leaves one axis too
        data = (None,) * (len(part) + call.settings.flag("squeeze_axis"))
    return data, axis_of(call.settings.integer("axis"), len(data))


def _split_into(call: ShapeCall, rank: int, axis: int, sizes: Sequence[int | None]) -> None:
    squeezes = call.settings.flag("squeeze_axis")
    if squeezes and any(size not in (None, 1) for size in sizes):
        raise ShapeError("it can only squeeze parts of size 1")
    for index, size in 2 * list(enumerate(sizes)):  # twice, so that the first part learns from the last
        middle: OutputAxes = [] if squeezes else [size]
        lay_out(call, rank, [*same_axes(range(axis)), *middle, *same_axes(range(axis + 1, rank))], output=index)


def _squeezed(t: Translation, parts: list[Value], axis: int) -> list[Value]:
    return [t.squeeze(part, [axis]) for part in parts] if t.settings.flag("squeeze_axis") else parts


def _channel_outputs(settings: Settings) -> list[str]:
    names = numbered_outputs(settings.integer("num_outputs"))
    return names if len(names) > 1 else ["output0"]


@operator(
    "SliceChannel|split|_npx_slice_channel", defaults={"axis": "1", "squeeze_axis": "False"}, outputs=_channel_outputs
)
def _slice_channel(call: ShapeCall) -> None:
    count = call.settings.positive("num_outputs")
    if (found := _split_input(call, count)) is None:
        return
    data, axis = found
    size = quotient(data[axis], count)
    if call.settings.flag("squeeze_axis"):
        size = 1 if size is None else size
    else:
        parts = (part for index in range(count) if (part := call.output(index)) and len(part) == len(data))
        size = next((known for known in (size, *(part[axis] for part in parts)) if known is not None), None)
    call.need(0, tuple(times(size, count) if a == axis else None for a in range(len(data))))
    _split_into(call, len(data), axis, [size] * count)


@translates("SliceChannel")
def _slice_channel_to_onnx(t: Translation) -> list[Value]:
    x, axis, count = t.inputs[0], t.settings.integer("axis"), t.settings.integer("num_outputs")
    return _squeezed(t, t.ops("Split", [x.dtype] * count, x, axis=axis, num_outputs=count), axis)


def _part_count(settings: Settings) -> int:
    sections = settings.integer("sections")
    return sections if sections > 0 else len(settings.integers("indices"))


@operator(
    "_split_v2|_npi_split|_npi_array_split",
    defaults={"axis": "1", "squeeze_axis": "False", "sections": "0"},
    outputs=lambda settings: numbered_outputs(_part_count(settings)),
)
def _split(call: ShapeCall) -> None:
    """`indices` are where the parts start. Sections may be uneven, with the longer ones first."""
    count = _part_count(call.settings)
    if (found := _split_input(call, count)) is None:
        return
    data, axis = found
    whole = data[axis]
    if call.settings.integer("sections") > 0:
        sizes = [None if whole is None else whole // count + (index < whole % count) for index in range(count)]
    else:
        edges = [*call.settings.integers("indices"), whole]
        sizes = [None if end is None or start is None else end - start for start, end in pairwise(edges)]
    if any(size is not None and size < 0 for size in sizes):
        raise ShapeError("its indices have to ascend, and to lie within the axis")
    _split_into(call, len(data), axis, sizes)


@translates("_split_v2", ignores=("indices",))  # beside `sections`, they have no effect
def _split_to_onnx(t: Translation) -> list[Value]:
    x, axis, count = t.inputs[0], t.settings.integer("axis"), t.settings.integer("sections")
    whole = t.size(x, axis)
    if count > 0:  # the longer parts come first
        sizes = [t.calculate("Div", t.calculate("Add", whole, later), count) for later in reversed(range(count))]
    elif (starts := t.settings.integers("indices"))[:1] == (0,):
        edges: list[Size] = [*starts, whole]
        sizes = [t.calculate("Sub", end, start) for start, end in pairwise(edges)]
    else:
        raise Refusal("has indices that do not start at 0")
    return _squeezed(t, t.ops("Split", [x.dtype] * len(sizes), x, t.sizes(sizes), axis=axis), axis)

"""What shape rules share: saying once how axes correspond, and using that in both directions."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ....core.tensor import PartialShape
from .sizes import axis_of
from .table import ShapeCall


def shape_of(call: ShapeCall, index: int = 0) -> PartialShape | None:
    """What is known of an input; None also if the node lacks it."""
    return call.need(index, None)


def fitted(call: ShapeCall, index: int, *shape: int | None) -> PartialShape:
    """`ShapeCall.need` for a shape of known rank."""
    return call.need(index, shape) or shape


def with_rank(call: ShapeCall, index: int, rank: int) -> PartialShape:
    return fitted(call, index, *(None,) * rank)


def ranked(call: ShapeCall) -> PartialShape | None:
    """The first input of an operator that keeps the rank, which its output may be the first to tell."""
    result = call.output()
    return call.need(0, None if result is None else (None,) * len(result))


def passed_through(call: ShapeCall) -> PartialShape | None:
    """The first input and the first output have one shape, which is returned."""
    shape = call.need(0, call.output())
    call.give(shape)
    return shape


def same_shape(call: ShapeCall, *inputs: int) -> None:
    """These inputs and the first output all have one shape."""
    for index in inputs:
        call.give(call.need(index, call.output()))
    for index in inputs:
        call.need(index, call.output())


@dataclass(frozen=True)
class Same:
    """An axis of the output that has the size of this axis of the input."""

    axis: int


OutputAxes = list[Same | int | None]


def same_axes(axes: Iterable[int]) -> OutputAxes:
    return [Same(axis) for axis in axes]


def reduced(rank: int, axes: Collection[int], keepdims: bool) -> OutputAxes:
    return [1 if axis in axes else Same(axis) for axis in range(rank) if keepdims or axis not in axes]


def lay_out(call: ShapeCall, rank: int, layout: OutputAxes, *, output: int = 0) -> None:
    """The first input has this rank, and the output has this layout."""
    data = call.need(0, (None,) * rank) or ()
    call.give(tuple(data[item.axis] if isinstance(item, Same) else item for item in layout), output)
    sizes = zip(layout, call.output(output) or (), strict=False)
    known = {item.axis: size for item, size in sizes if isinstance(item, Same)}
    call.need(0, tuple(known.get(axis) for axis in range(rank)))


def resize(call: ShapeCall, data: PartialShape, sizes: dict[int, int | None], *, output: int = 0) -> None:
    """The output is like the first input but for these axes."""
    lay_out(call, len(data), [sizes.get(axis, Same(axis)) for axis in range(len(data))], output=output)


def insert_axis(call: ShapeCall, axis: int, size: int) -> None:
    """The output is like the first input with one more axis."""
    data, result = shape_of(call), call.output()
    if data is not None or (result and (len(result) > 1 or call.is_np_shape)):
        rank = len(result or ()) - 1 if data is None else len(data)
        layout = same_axes(range(rank))
        layout.insert(axis_of(axis, rank + 1), size)
        lay_out(call, rank, layout)

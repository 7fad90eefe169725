"""Slices, and operators that reverse or rotate an axis."""

from collections.abc import Sequence
from typing import NamedTuple

from .....translation.emitting import Refusal, Size, Value
from .....translation.formulas import flipped
from ..node import Translation
from ..table import translates

_END = 1 << 62  # beyond any axis
_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


class _Range(NamedTuple):
    axis: int
    start: Size
    end: Size
    step: int = 1


def _element(t: Translation, vector: Value, k: int) -> Size:
    known = t.partial(vector)
    if known is not None and (number := known[k]) is not None:
        return number
    return t.part(t.cast(vector, "int64"), k, k + 1, 0)


def _sliced(t: Translation, x: Value, ranges: Sequence[_Range]) -> Value:
    """The steps are positive."""
    ranges = [each for each in ranges if each[1:] != (0, _END, 1)]
    if not ranges:
        return x
    axes, starts, ends, steps = zip(*ranges, strict=True)
    strides = None if set(steps) == {1} else t.constant(steps)
    result = t.op("Slice", x, t.sizes(starts), t.sizes(ends), t.constant(axes), strides)
    if x.shape is None:
        return result
    shape = list(x.shape)  # ONNX's rule forgets every size if one bound is open
    for axis, start, end, step in ranges:
        size = shape[axis]
        if size is not None and isinstance(start, int) and isinstance(end, int):
            shape[axis] = len(range(size)[start:end:step])
        else:
            shape[axis] = None
    return t.shaped(result, shape)


@translates("StridedSlice", limits="The strides are constants.")
def strided_slice(t: Translation) -> Value:
    """An entry is an ellipsis, a new axis, an index or a range: the first of these that its masks allow.

    Axes after the ellipsis count from the end. A range that runs backwards is taken forwards from the flipped axis,
    since ONNX clamps such a range otherwise.
    """
    x, begin, end, strides = t.inputs
    steps = t.integers(strides, "strides")
    from_start, to_end, ellipsis, new, shrunk = ({k for k in range(len(steps)) if t.attr(m) >> k & 1} for m in _MASKS)
    if len(ellipsis) > 1 or 0 in steps:
        raise Refusal("has several ellipses or a stride of 0")
    new -= ellipsis
    shrunk -= ellipsis | new
    gap = min(ellipsis, default=len(steps))

    def place(k: int, absent: set[int]) -> int:
        entries = [entry for entry in range(len(steps)) if entry not in absent | ellipsis]
        return entries.index(k) - (len(entries) if k > gap else 0)

    ranges, backwards = [], []
    for k in sorted(set(range(len(steps))) - ellipsis - new - shrunk):
        bounds = [_element(t, begin, k), _element(t, end, k)]
        if steps[k] < 0:
            backwards.append(place(k, new))
            bounds = [t.calculate("Sub", -1, bound) for bound in bounds]
        start, stop = 0 if k in from_start else bounds[0], _END if k in to_end else bounds[1]
        ranges.append(_Range(place(k, new), start, stop, abs(steps[k])))
    x = _sliced(t, flipped(t, x, backwards), ranges)
    for k in sorted(shrunk, key=lambda k: abs(k - gap)):  # from the inside, so that the other axes keep their numbers
        x = t.op("Gather", x, t.as_scalar(_element(t, begin, k)), axis=place(k, new))
    return t.unsqueeze(x, [place(k, shrunk) for k in sorted(new)])


@translates("Slice")
def slice_by_size(t: Translation) -> Value:
    """A size of -1 takes the rest."""
    x, begin, sizes = t.inputs
    stated = t.partial(sizes) or [None] * t.rank(x)
    ranges = []
    for axis in range(len(stated)):
        start, size = _element(t, begin, axis), _element(t, sizes, axis)
        end = _END if size == -1 else t.calculate("Add", start, size)
        if isinstance(size, Value):
            end = t.op("Where", t.with_number("Less", size, 0), t.constant([_END]), t.sizes([end]))
        ranges.append(_Range(axis, start, end))
    return t.shaped(_sliced(t, x, ranges), [None if size == -1 else size for size in stated])


@translates("ReverseV2", limits="The axes are constants.")
def reverse(t: Translation) -> Value:
    return flipped(t, t.inputs[0], t.integers(t.inputs[1], "axes"))


@translates("ReverseSequence")
def reverse_sequences(t: Translation) -> Value:
    """ONNX's operator of this name takes only the first two axes."""
    x, axis = t.inputs[0], t.attr("seq_dim")
    lengths = t.along(t.cast(t.inputs[1], "int64"), t.attr("batch_dim"), t.rank(x))
    places = t.along(t.count_to(t.size(x, axis)), axis, t.rank(x))
    mirrored = t.op("Sub", t.with_number("Sub", lengths, 1), places)
    sources = t.op("Where", t.op("Less", places, lengths), mirrored, places)
    return t.shaped(t.op("GatherElements", x, t.op("Expand", sources, t.op("Shape", x)), axis=axis), x.shape)


@translates("Roll", limits="The axes are constants.")
def roll(t: Translation) -> Value:
    x, shifts = t.inputs[0], t.reshape(t.inputs[1], [-1])
    for k, axis in enumerate(t.integers(t.inputs[2], "axes")):
        size = t.sizes([t.size(x, axis)])
        cut = t.op("Mod", t.op("Neg", t.sizes([_element(t, shifts, k)])), t.with_number("Max", size, 1))
        parts = (_sliced(t, x, [_Range(axis, *bounds)]) for bounds in ((cut, _END), (0, cut)))
        x = t.shaped(t.op("Concat", *parts, axis=axis), x.shape)
    return x

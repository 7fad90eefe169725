"""Operators that regroup the elements without moving them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial, reduce

from .....translation.builder import Value
from ...operators.layouts import distinct_axes, optional_integer
from ...operators.reshaping import LEGACY_CODES, NPX_CODES, NUMPY_CODES, decode_shape, misplaces_inferred_size
from ..translation import Refusal, Size, Translation, translates


def sizes_of(t: Translation, value: Value) -> list[Size]:
    return [t.size(value, axis) for axis in range(len(t.shape(value)))]


def product(t: Translation, sizes: Sequence[Size]) -> Size:
    return reduce(partial(t.calculate, "Mul"), sizes) if sizes else 1


def as_scalar(t: Translation, size: Size) -> Value:
    return t.constant(size) if isinstance(size, int) else t.op("Squeeze", size)


def unsqueeze(t: Translation, value: Value, axes: Iterable[int]) -> Value:
    added = list(axes)
    return t.op("Unsqueeze", value, t.constant(added)) if added else value


def keep_one_axis(t: Translation, result: Value) -> Value:
    """For a result that ONNX may make a scalar, where MXNet has the shape (1,)."""
    return t.reshape(result, [1]) if t.shapes[0] == (1,) else result


def squeeze(t: Translation, value: Value, axes: Sequence[int]) -> Value:
    return keep_one_axis(t, t.op("Squeeze", value, t.constant(axes)) if axes else value)


def reshape_output(t: Translation, value: Value, sizes: Sequence[Size]) -> Value:
    """Reshape to the node's output, with a constant shape unless two of its sizes are dynamic."""
    inferred = t.shapes[0]
    if inferred is None:
        return t.reshape(value, sizes)
    if inferred.count(None) <= (0 if 0 in inferred else 1):
        return t.reshape(value, [-1 if size is None else size for size in inferred])
    return t.reshape(value, [size if known is None else known for size, known in zip(sizes, inferred, strict=True)])


def _by_codes(t: Translation, codes: Sequence[int], meanings: Mapping[int, str], reverse: bool = False) -> Value:
    x = t.inputs[0]
    before = sizes_of(t, x)
    rank = len(before)
    plan = decode_shape(codes[::-1], meanings, rank).mirrored(rank) if reverse else decode_shape(codes, meanings, rank)
    sizes: list[Size] = [-1 if size is None else size for size in plan.sizes]
    for sources, targets in plan.groups:
        for target in (axis for axis in targets if plan.sizes[axis] is None):
            count = product(t, [before[axis] for axis in sources])
            others = product(t, [sizes[axis] for axis in targets if axis != target])
            sizes[target] = count if others in (0, 1) else t.calculate("Div", count, others)
    return reshape_output(t, x, sizes)


@translates(
    "Reshape",
    ignores=("target_shape", "keep_highest", "reverse"),  # each counts with only one of the two ways to give a shape
    limits="A -1 after a -2 or a -4 is refused, since MXNet puts its size on another axis.",
)
def _reshape(t: Translation) -> Value:
    if codes := t.settings.integers("shape"):
        reverse = t.settings.flag("reverse")
        if misplaces_inferred_size(codes[::-1] if reverse else codes):
            raise Refusal("has a -1 after a -2 or a -4, whose size MXNet puts on another axis")
        return _by_codes(t, codes, LEGACY_CODES, reverse)
    old = [size or -1 for size in t.settings.integers("target_shape")]
    if not old:
        raise Refusal("states no shape")
    return _by_codes(t, [0, *old[1:]] if t.settings.flag("keep_highest") else old, LEGACY_CODES)


@translates("_npx_reshape", limits="Only `order=C`.")
def _npx_reshape(t: Translation) -> Value:
    return _by_codes(t, t.settings.integers("newshape"), NPX_CODES, t.settings.flag("reverse"))


@translates("_np_reshape", limits="Only `order=C`.")
def _numpy_reshape(t: Translation) -> Value:
    return _by_codes(t, t.settings.integers("newshape"), NUMPY_CODES)


@translates("Flatten")
def _flatten(t: Translation) -> Value:
    return t.op("Flatten", t.inputs[0], axis=1)


@translates("reshape_like")
def _reshape_like(t: Translation) -> Value:
    own, like = (sizes_of(t, value) for value in t.inputs)
    replaced, taken = (
        slice(optional_integer(t.settings, f"{side}_begin"), optional_integer(t.settings, f"{side}_end"))
        for side in ("lhs", "rhs")
    )
    own[replaced] = like[taken]
    return reshape_output(t, t.inputs[0], own)


@translates("expand_dims")
def _expand_dims(t: Translation) -> Value:
    return unsqueeze(t, t.inputs[0], [t.settings.integer("axis")])


@translates("squeeze", "_np_squeeze", "_npi_squeeze", limits="With a dynamic size, `axis` has to be given.")
def _squeeze(t: Translation) -> Value:
    x = t.inputs[0]
    shape = t.shape(x)
    if t.settings.is_set("axis"):
        return squeeze(t, x, distinct_axes(t.settings.integers("axis"), len(shape)))
    if None in shape:
        raise Refusal("names no axis, so a dynamic size would decide the rank of its output")
    return squeeze(t, x, [axis for axis, size in enumerate(shape) if size == 1])

"""Operators that regroup the elements without moving them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ....core import limits
from ....core.tensor import PartialShape
from ....translation.emitting import Refusal, Size, Value
from ..settings import Settings
from .lowering import Translation, translates
from .shapes import insert_axis, lay_out, same_axes, shape_of
from .sizes import distinct_axes, volume
from .table import ShapeCall, ShapeError, operator

_LEGACY_CODES = {0: "copy", -1: "infer", -2: "rest", -3: "merge", -4: "split"}
_NPX_CODES = {-1: "infer", -2: "copy", -3: "drop", -4: "rest", -5: "merge", -6: "split"}
_NUMPY_CODES = {-1: "infer"}
_AXES_TAKEN = {"copy": 1, "drop": 1, "merge": 2, "split": 1}


@dataclass
class _Regrouping:
    """The output's sizes, and groups of input and output axes that hold equally many elements.

    Axes in no group form one more. Keeping them apart gives `(0, -1)` a width even when the batch is unknown.
    """

    sizes: list[int | None] = field(default_factory=list)
    groups: list[tuple[Sequence[int], Sequence[int]]] = field(default_factory=list)

    def add(self, sources: Sequence[int], *sizes: int | None) -> None:
        self.groups.append((sources, range(len(self.sizes), len(self.sizes) + len(sizes))))
        self.sizes += sizes

    def mirrored(self, rank: int) -> "_Regrouping":
        last = len(self.sizes) - 1
        return _Regrouping(
            self.sizes[::-1], [([rank - 1 - a for a in ins], [last - a for a in outs]) for ins, outs in self.groups]
        )

    def apply(self, call: ShapeCall, data: PartialShape) -> None:
        call.give(tuple(self.sizes))
        before, after = list(data), list(call.output() or ())[: len(self.sizes)]
        other_ins = [a for a in range(len(before)) if not any(a in ins for ins, _ in self.groups)]
        other_outs = [a for a in range(len(after)) if not any(a in outs for _, outs in self.groups)]
        if 0 in before:  # an empty array fits almost any shape
            return
        for ins, outs in [*self.groups, (other_ins, other_outs)]:
            _balance(after, outs, volume([before[axis] for axis in ins]))
            _balance(before, ins, volume([after[axis] for axis in outs]))
        call.give(tuple(after))
        call.need(0, tuple(before))


def _balance(shape: list[int | None], axes: Sequence[int], count: int | None) -> None:
    """These axes hold `count` elements, which settles one that is unknown."""
    unknown = [axis for axis in axes if shape[axis] is None]
    known = volume([shape[axis] for axis in axes if axis not in unknown])
    if count is None or not known:
        return
    if count % known if unknown else count != known:
        raise ShapeError(f"{count} elements cannot be regrouped as {'a multiple of ' if unknown else ''}{known}")
    if len(unknown) == 1:
        shape[unknown[0]] = count // known


def _decode_shape(codes: Sequence[int], meanings: Mapping[int, str], rank: int, reverse: bool) -> _Regrouping:
    plan, axis, left = _Regrouping(), 0, list(codes[::-1] if reverse else codes)
    inferred = 0
    while left:
        code = left.pop(0)
        meaning = meanings.get(code, "size")
        taken = range(axis, axis + _AXES_TAKEN.get(meaning, 0))
        if taken and taken.stop > rank:
            raise ShapeError(f"its shape setting needs more than {rank} axes")
        if meaning == "rest":
            taken = range(axis, rank)
            for source in taken:
                plan.add([source], None)
        elif meaning == "split":
            parts, left = left[:2], left[2:]
            if len(parts) < 2 or parts == [-1, -1]:
                raise ShapeError(f"{code} has to be followed by two sizes, of which one may be -1")
            plan.add(taken, *(None if part == -1 else part for part in parts))
        elif meaning == "drop":
            plan.add(taken)
        elif taken:
            plan.add(taken, None)
        else:
            plan.sizes.append(None if meaning == "infer" else code)
            inferred += meaning == "infer"
        axis += len(taken) if meaning == "rest" else len(taken) or 1
    if inferred > 1:
        raise ShapeError("only one size can be -1")
    return plan.mirrored(rank) if reverse else plan


def _reshape_by_codes(
    call: ShapeCall, codes: Sequence[int], meanings: Mapping[int, str], reverse: bool = False
) -> None:
    if len(codes) > 3 * limits.RANK.value:
        raise ShapeError("its shape setting is too long")
    data = shape_of(call)
    if data is None and any(meanings.get(code) == "rest" for code in codes):
        return
    rank = 2 * len(codes) if data is None else len(data)  # without an input, enough for any code
    plan = _decode_shape(codes, meanings, rank, reverse)
    if data is None:
        call.give(tuple(plan.sizes))
    else:
        plan.apply(call, data)


def _by_codes(t: Translation, codes: Sequence[int], meanings: Mapping[int, str], reverse: bool = False) -> Value:
    x = t.inputs[0]
    before = t.sizes_of(x)
    plan = _decode_shape(codes, meanings, len(before), reverse)
    sizes: list[Size] = [-1 if size is None else size for size in plan.sizes]
    for sources, targets in plan.groups:
        for target in (axis for axis in targets if plan.sizes[axis] is None):
            count = t.product([before[axis] for axis in sources])
            others = t.product([sizes[axis] for axis in targets if axis != target])
            sizes[target] = count if others in (0, 1) else t.calculate("Div", count, others)
    return t.reshape_output(x, sizes)


def _misplaces_inferred_size(codes: Sequence[int]) -> bool:
    """MXNet writes the size for -1 at the position of the code, which is another axis after a -2 or -4."""
    own = [code for place, code in enumerate(codes) if -4 not in codes[max(place - 2, 0) : place]]
    return own.count(-1) == 1 and not {-2, -4}.isdisjoint(own[: own.index(-1)])


def _oldest_codes(settings: Settings) -> list[int]:
    """`target_shape`, in which 0 is the size to infer, as the codes of `shape`."""
    codes = [size or -1 for size in settings.integers("target_shape")]
    return [0, *codes[1:]] if codes and settings.flag("keep_highest") else codes


@operator(
    "Reshape|reshape", defaults={"shape": "()", "reverse": "False", "target_shape": "()", "keep_highest": "False"}
)
def _reshape(call: ShapeCall) -> None:
    settings = call.settings
    if codes := settings.integers("shape"):
        reverse = settings.flag("reverse")
        if not _misplaces_inferred_size(codes[::-1] if reverse else codes):
            _reshape_by_codes(call, codes, _LEGACY_CODES, reverse)
    elif (old := _oldest_codes(settings)) and old.count(-1) < 2:
        _reshape_by_codes(call, old, _LEGACY_CODES)


@translates(
    "Reshape",
    ignores=("target_shape", "keep_highest", "reverse"),  # each counts with only one of the two ways to give a shape
    limits="A -1 after a -2 or a -4 is refused, since MXNet puts its size on another axis.",
)
def _reshape_to_onnx(t: Translation) -> Value:
    if codes := t.settings.integers("shape"):
        reverse = t.settings.flag("reverse")
        if _misplaces_inferred_size(codes[::-1] if reverse else codes):
            raise Refusal("has a -1 after a -2 or a -4, whose size MXNet puts on another axis")
        return _by_codes(t, codes, _LEGACY_CODES, reverse)
    if not (old := _oldest_codes(t.settings)):
        raise Refusal("states no shape")
    return _by_codes(t, old, _LEGACY_CODES)


@operator("_npx_reshape|_npi_reshape", defaults={"reverse": "False", "order": "C"})
def _npx_reshape(call: ShapeCall) -> None:
    codes = call.settings.integers("newshape")
    if codes.count(-1) > 1:  # here those in a split count too
        raise ShapeError("only one size can be -1")
    _reshape_by_codes(call, codes, _NPX_CODES, call.settings.flag("reverse"))


@translates("_npx_reshape", limits="Only `order=C`.")
def _npx_reshape_to_onnx(t: Translation) -> Value:
    return _by_codes(t, t.settings.integers("newshape"), _NPX_CODES, t.settings.flag("reverse"))


@operator("_np_reshape", defaults={"order": "C"})
def _numpy_reshape(call: ShapeCall) -> None:
    _reshape_by_codes(call, call.settings.integers("newshape"), _NUMPY_CODES)


@translates("_np_reshape", limits="Only `order=C`.")
def _numpy_reshape_to_onnx(t: Translation) -> Value:
    return _by_codes(t, t.settings.integers("newshape"), _NUMPY_CODES)


@operator("Flatten|flatten|_npx_batch_flatten")
def _flatten(call: ShapeCall) -> None:
    _reshape_by_codes(call, (0, -1), _LEGACY_CODES)


@translates("Flatten")
def _flatten_to_onnx(t: Translation) -> Value:
    return t.op("Flatten", t.inputs[0], axis=1)


def _span(call: ShapeCall, side: str, rank: int) -> tuple[int, int]:
    begin, end = (call.settings.optional_integer(f"{side}_{edge}") for edge in ("begin", "end"))
    begin, end = (edge + rank if edge < 0 else edge for edge in (begin or 0, rank if end is None else end))
    if not 0 <= begin <= end <= rank:
        raise ShapeError(f"there are no axes {begin} to {end} among {rank}")
    return begin, end


@operator(
    "reshape_like|_npx_reshape_like", defaults=dict.fromkeys(["lhs_begin", "lhs_end", "rhs_begin", "rhs_end"], "None")
)
def _reshape_like(call: ShapeCall) -> None:
    data, like = shape_of(call), shape_of(call, 1)
    if like is None:
        return
    sizes = like[slice(*_span(call, "rhs", len(like)))]
    if data is None:
        if not (call.settings.is_set("lhs_begin") or call.settings.is_set("lhs_end")):
            call.give(sizes)
        return
    plan, (begin, end) = _Regrouping(), _span(call, "lhs", len(data))
    for axis in range(begin):
        plan.add([axis], None)
    plan.sizes += sizes
    for axis in range(end, len(data)):
        plan.add([axis], None)
    plan.apply(call, data)


@translates("reshape_like")
def _reshape_like_to_onnx(t: Translation) -> Value:
    own, like = (t.sizes_of(value) for value in t.inputs)
    replaced, taken = (
        slice(t.settings.optional_integer(f"{side}_begin"), t.settings.optional_integer(f"{side}_end"))
        for side in ("lhs", "rhs")
    )
    own[replaced] = like[taken]
    return t.reshape_output(t.inputs[0], own)


@operator("expand_dims|_npi_expand_dims")
def _expand_dims(call: ShapeCall) -> None:
    insert_axis(call, call.settings.integer("axis"), 1)


@translates("expand_dims")
def _expand_dims_to_onnx(t: Translation) -> Value:
    return t.unsqueeze(t.inputs[0], [t.settings.integer("axis")])


@operator("squeeze", "_np_squeeze", "_npi_squeeze", defaults={"axis": "None"})
def _squeeze(call: ShapeCall) -> None:
    """The classic operator leaves one axis, even under NumPy semantics."""
    data, nothing = shape_of(call), (1,) if call.node.op == "squeeze" else ()
    if data is None or (None in data and not call.settings.is_set("axis")):
        return
    if call.settings.is_set("axis") and (data or nothing):  # NumPy's takes any axis for a scalar
        axes = distinct_axes(call.settings.integers("axis"), len(data))
        call.need(0, tuple(1 if axis in axes else None for axis in range(len(data))))
    else:
        axes = [axis for axis, size in enumerate(data) if size == 1]
    lay_out(call, len(data), same_axes(axis for axis in range(len(data)) if axis not in axes) or list(nothing))


@translates("squeeze", "_np_squeeze", "_npi_squeeze", limits="With a dynamic size, `axis` has to be given.")
def _squeeze_to_onnx(t: Translation) -> Value:
    x = t.inputs[0]
    shape = t.shape(x)
    if t.settings.is_set("axis"):
        return t.squeeze(x, distinct_axes(t.settings.integers("axis"), len(shape)))
    if None in shape:
        raise Refusal("names no axis, so a dynamic size would decide the rank of its output")
    return t.squeeze(x, [axis for axis, size in enumerate(shape) if size == 1])

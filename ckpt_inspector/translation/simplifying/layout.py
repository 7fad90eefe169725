"""Cancels the transposes between layers.

ONNX's layers have their channels first, so a layer with its channels last is lowered between two transposes. The
second sinks through every operator that works in any layout, until it meets the first of the next layer.
"""

from collections.abc import Callable, Sequence

from ..emitting import OnnxNode
from .draft import Draft, given

_ELEMENTWISE = """
    Abs Acos Acosh Add And Asin Asinh Atan Atanh Cast Ceil Celu Clip Cos Cosh Div Elu Equal Erf Exp Floor Gelu Greater
    GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mod Mul Neg Not Or
    Pow PRelu Reciprocal Relu Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Sum Tan Tanh Where Xor
"""
_REDUCTIONS = "ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare"

Results = list[str] | None


def channels_last(rank: int) -> list[int]:
    return [0, *range(2, rank), 1]


def channels_first(rank: int) -> list[int]:
    return [0, rank - 1, *range(1, rank - 1)]


def sink_transpose(draft: Draft, node: OnnxNode) -> Results:
    if node.op == "Transpose" and "perm" in node.attributes:
        is_second = draft.producer(node.inputs[0], "Transpose")
        return [draft.transposed(node.inputs[0], node.attributes["perm"])] if is_second else None
    if node.op not in _RULES:
        return None
    for name in node.inputs if _RULES[node.op] in (_elementwise, _concat) else node.inputs[:1]:
        earlier = draft.producer(name, "Transpose")
        order = list(earlier.attributes.get("perm", ())) if earlier else []
        if earlier and order == channels_last(len(order)):
            return _RULES[node.op](draft, node, earlier.inputs[0], order)
    return None


def _restored(draft: Draft, names: Sequence[str], order: Sequence[int]) -> list[str]:
    return [draft.transposed(name, order) for name in names]


def _elementwise(draft: Draft, node: OnnxNode, _: str, order: list[int]) -> Results:
    rank, inputs = len(order), []
    for name in node.inputs:
        shape, earlier = draft.shapes.get(name) if name else (), draft.producer(name, "Transpose")
        if earlier and len(earlier.attributes.get("perm", ())) == rank:
            inputs.append(draft.transposed(name, channels_first(rank)))
        elif shape is None or len(shape) > rank:
            return None
        elif all(size == 1 for size in shape):
            inputs.append(name)
        elif len(shape) == 1 and shape[0]:
            inputs.append(draft.reshaped(name, [shape[0], *[1] * (rank - 2)]))
        else:
            added = range(rank - len(shape))
            whole = draft.add("Unsqueeze", [name, draft.constant(added)], (1,) * len(added) + shape) if added else name
            inputs.append(draft.transposed(whole, channels_first(rank)))
    return _restored(draft, draft.add_like(node, inputs), order)


def _concat(draft: Draft, node: OnnxNode, _: str, order: list[int]) -> Results:
    inputs = _restored(draft, node.inputs, channels_first(len(order)))
    return _restored(draft, draft.add_like(node, inputs, axis=order[node.attributes["axis"]]), order)


def _along_axis(draft: Draft, node: OnnxNode, x: str, order: list[int]) -> Results:
    axis = node.attributes.get("axis", 0 if node.op == "Split" else -1)
    return _restored(draft, draft.add_like(node, [x, *node.inputs[1:]], axis=order[axis]), order)


def _without(order: Sequence[int], dropped: Sequence[int]) -> list[int]:
    kept = [axis for axis in order if axis not in dropped]
    return [sorted(kept).index(axis) for axis in kept]


def _reduction(draft: Draft, node: OnnxNode, x: str, order: list[int]) -> Results:
    if not (axes := draft.integers(node, 1)):
        return None
    moved = sorted(order[axis] for axis in axes)
    keeps_rank = node.op != "Squeeze" and node.attributes.get("keepdims", 1)
    results = draft.add_like(node, [x, draft.constant(moved)])
    return _restored(draft, results, order if keeps_rank else _without(order, moved))


def _position(draft: Draft, node: OnnxNode, x: str, order: list[int]) -> Results:
    axis = order[node.attributes.get("axis", 0)]
    results = draft.add_like(node, [x], axis=axis)
    return _restored(draft, results, order if node.attributes.get("keepdims", 1) else _without(order, [axis]))


def _unsqueeze(draft: Draft, node: OnnxNode, x: str, order: list[int]) -> Results:
    axes = draft.integers(node, 1) or []
    wider = channels_last(len(order) + len(axes))
    moved = [wider[axis] for axis in axes]
    if min(moved, default=0) < 2:  # only a new spatial axis leaves the batch and the channels where they are
        return None
    return _restored(draft, draft.add_like(node, [x, draft.constant(moved)]), wider)


def _slice(draft: Draft, node: OnnxNode, x: str, order: list[int]) -> Results:
    count = len(draft.integers(node, 1) or ())
    if not (axes := draft.integers(node, 3) if given(node, 3) else range(count)):
        return None
    inputs = [x, *node.inputs[1:3], draft.constant([order[axis] for axis in axes]), *node.inputs[4:]]
    return _restored(draft, draft.add_like(node, inputs), order)


def _pad(draft: Draft, node: OnnxNode, x: str, order: list[int]) -> Results:
    rank, pads = len(order), draft.integers(node, 1)
    if pads and not given(node, 3):
        moved = [pads[side + axis] for side in (0, rank) for axis in channels_first(rank)]
        inputs = [x, draft.constant(moved), *node.inputs[2:]]
    elif axes := draft.integers(node, 3) if given(node, 3) else range(rank):
        inputs = [x, node.inputs[1], given(node, 2), draft.constant([order[axis] for axis in axes])]
    else:
        return None
    return _restored(draft, draft.add_like(node, inputs), order)


def _tile(draft: Draft, node: OnnxNode, x: str, order: list[int]) -> Results:
    if not (repeats := draft.integers(node, 1)):
        return None
    moved = draft.constant([repeats[axis] for axis in channels_first(len(order))])
    return _restored(draft, draft.add_like(node, [x, moved]), order)


def _shape(draft: Draft, node: OnnxNode, x: str, order: list[int]) -> Results:
    axes = order[node.attributes.get("start") : node.attributes.get("end")]
    sizes = [draft.add("Shape", [x], (1,), start=axis, end=axis + 1) for axis in axes]
    return [draft.add("Concat", sizes, (len(sizes),), axis=0)] if len(sizes) > 1 else sizes or None


def _reshape(draft: Draft, node: OnnxNode, x: str, _: list[int]) -> Results:
    """After a global pooling, both layouts have their elements in the same order."""
    shape, sizes = draft.shapes.get(node.inputs[0]), draft.integers(node, 1)
    if not shape or not sizes or 0 in sizes or any(size != 1 for size in shape[1:-1]):
        return None
    return draft.add_like(node, [x, node.inputs[1]])


_RULES: dict[str, Callable[[Draft, OnnxNode, str, list[int]], Results]] = {
    **dict.fromkeys(_ELEMENTWISE.split(), _elementwise),
    **dict.fromkeys([*_REDUCTIONS.split(), "Squeeze"], _reduction),
    **dict.fromkeys(["Split", "Softmax", "LogSoftmax"], _along_axis),
    **dict.fromkeys(["ArgMax", "ArgMin"], _position),
    "Concat": _concat,
    "Unsqueeze": _unsqueeze,
    "Slice": _slice,
    "Pad": _pad,
    "Tile": _tile,
    "Shape": _shape,
    "Reshape": _reshape,
}

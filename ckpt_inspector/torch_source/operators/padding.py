"""Pad. A negative amount crops."""

from collections.abc import Iterable

from ...core.dtypes import is_float
from ...translation.emitting import Refusal
from ..node import Node, writes
from ..values import Size, Value, literal

_MODES = {"reflect": "reflect", "edge": "replicate", "wrap": "circular"}

_PAD_AXIS = '''
def pad_axis(x, dim, before, after, mode):
    """As F.pad with a mode, but along any axis and by any amount."""
    x = x.narrow(dim, max(-before, 0), x.shape[dim] + min(before, 0) + min(after, 0))
    size = x.shape[dim]
    positions = torch.arange(-max(before, 0), size + max(after, 0), device=x.device)
    if mode == "reflect":
        positions = size - 1 - (positions % max(2 * size - 2, 1) - size + 1).abs()
    elif mode == "circular":
        positions = positions % size
    return x.index_select(dim, positions.clamp(0, size - 1))
'''

_PAD_AND_CROP = '''
def pad_and_crop(x, amounts, value=0):
    """As F.pad, but one side may crop into the padding of the other."""
    return F.pad(F.pad(x, [max(each, 0) for each in amounts], value=value), [min(each, 0) for each in amounts])
'''


@writes("Pad")
def pad(n: Node) -> str | list[Value]:
    x, mode, amounts = n.inputs[0], n.attribute("mode", "constant"), _amounts(n)
    fill = _fill(n)
    if not amounts:
        return [x]
    last_first = [amount for axis in range(-1, min(amounts) - 1, -1) for amount in amounts.get(axis, (0, 0))]
    listed = f"({', '.join(map(str, last_first))})"
    if mode == "constant":
        function = n.helper(_PAD_AND_CROP) if _may_crop_its_padding(n, amounts.values()) else "F.pad"
        return f"{function}({x}, {listed}{'' if fill in ('0', '0.0', 'False') else f', value={fill}'})"
    if mode not in _MODES:
        raise Refusal(f"has the unknown mode {mode!r}")
    only_grows = all(isinstance(amount, int) and amount >= 0 for amount in last_first)
    padded = -min(amounts)
    if mode != "wrap" and only_grows and is_float(x.dtype) and padded <= 3 and x.rank - padded in (1, 2):
        return f"F.pad({x}, {listed}, mode={_MODES[mode]!r})"
    code = f"{x}"
    for axis, (before, after) in amounts.items():
        code = f"{n.helper(_PAD_AXIS)}({code}, {axis}, {before}, {after}, {_MODES[mode]!r})"
    return code


def _may_crop_its_padding(n: Node, pairs: Iterable[tuple[Size, Size]]) -> bool:
    if n.opset >= 11 and n.inputs[1].array is None:
        return n.inputs[1].sizes is None
    return any(int(before) * int(after) < 0 for before, after in pairs)


def _amounts(n: Node) -> dict[int, tuple[Size, Size]]:
    """Before and after each axis that changes, which is counted from the end."""
    x, given_axes = n.inputs[0], n.input(3)
    pads = n.attribute("pads", []) if n.opset < 11 else n.ints(n.inputs[1])
    if pads is None:
        listed = n.let(n.int_list(n.inputs[1]))
        pads = [
            f"{listed}[{index}]" for index in range(2 * (x.rank if given_axes is None else n.constant(given_axes).size))
        ]
    half = len(pads) // 2
    axes = range(-half, 0) if given_axes is None else [int(axis) % x.rank - x.rank for axis in n.constant(given_axes)]
    if len(pads) != 2 * len(axes):
        raise Refusal("needs two amounts for each axis")
    pairs = zip(pads[:half], pads[half:], strict=True)
    return {axis: pair for axis, pair in zip(axes, pairs, strict=True) if pair != (0, 0)}


def _fill(n: Node) -> str:
    if n.opset < 11:
        return literal(n.attribute("value", 0.0))
    value = n.input(2)
    return "0" if value is None else n.scalar(value)

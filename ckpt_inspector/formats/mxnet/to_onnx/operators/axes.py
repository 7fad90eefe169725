"""What the translations of layers share: moving the channels, and spreading a vector along them."""

from collections.abc import Iterable

from .....translation.builder import Value
from ...operators.windows import Layout
from ..translation import Translation


def permuted(t: Translation, value: Value, axes: Iterable[int]) -> Value:
    order = list(axes)
    if order == sorted(order):
        return value
    shape = value.shape and tuple(value.shape[axis] for axis in order)
    return t.op("Transpose", value, perm=order)._replace(shape=shape)


def channels_first(t: Translation, value: Value, layout: Layout) -> Value:
    return permuted(t, value, [0, layout.rank - 1, *range(1, layout.rank - 1)]) if layout.is_channels_last else value


def own_layout(t: Translation, value: Value, layout: Layout) -> Value:
    return permuted(t, value, [0, *range(2, layout.rank), 1]) if layout.is_channels_last else value


def along(t: Translation, values: Value, axis: int, rank: int) -> Value:
    """Shaped so that their last axis broadcasts against this axis of a tensor."""
    added = range(axis + 1 - rank, 0)
    return t.op("Unsqueeze", values, t.constant(added)) if added else values

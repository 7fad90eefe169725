"""`transpose`."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from ..analysis.rearranging import transposed
from ..core.bulk import in_bulk
from ..core.contents import Contents
from ..core.errors import OptionError
from ..core.options import Help, Match, Names
from ..core.rules import Edit, remedy
from ..core.tensor import Tensor
from .in_place import C, chosen, rearranged
from .reshaping import movable


@remedy(
    "transpose",
    "Transpose",
    "Puts the axes of tensors in another order, as NumPy does. Optimizer state follows. A tied tensor that is not "
    "named stays as it is, and is then tied no longer.",
    "review",
    after=("resize",),
    topic="Tensors",
)
def transpose_fix(
    contents: Contents,
    *,
    names: Names = None,
    match: Match = None,
    axes: Annotated[
        list[int] | None, Help("The old axes in their new order: 3, 2, 0, 1 takes HWIO to OIHW. Left out, reversed.")
    ] = None,
) -> Edit:
    return transpose(contents, dict.fromkeys(chosen(contents, names, match), axes))


@in_bulk()
def transpose(contents: C, axes: Mapping[str, Sequence[int] | None]) -> Edit[C]:
    """`axes` has the order for each tensor."""
    orders, checked = {}, dict[object, tuple[int, ...]]()
    for name, given in axes.items():
        row = movable(contents, name, axes, is_kept_whole=True)
        if (key := (id(given), row.shape)) not in checked:
            checked[key] = _order(row, given)
        if checked[key]:
            orders[name] = checked[key]
    return rearranged(contents, orders, transposed, "Transposed", lambda order: f" by {order}")


def _order(row: Tensor, axes: Sequence[int] | None) -> tuple[int, ...]:
    """Empty if it changes nothing."""
    rank = len(row.shape or ())
    order = tuple(reversed(range(rank)) if axes is None else (axis + rank if axis < 0 else axis for axis in axes))
    if sorted(order) != list(range(rank)):
        raise OptionError(f"{row.name} has the shape {row.shape}, so 'axes' must name each of {rank} axes once.")
    return () if order == tuple(range(rank)) else order

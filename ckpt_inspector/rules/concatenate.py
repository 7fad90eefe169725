"""`concatenate`."""

from collections.abc import Sequence
from typing import Annotated

from ..analysis.fused_names import Fused, expanded
from ..analysis.rearranging import concatenated
from ..core.bulk import in_bulk
from ..core.contents import Contents
from ..core.errors import FixRefusedError, OptionError
from ..core.options import Help
from ..core.rules import Edit, remedy
from ..core.shapes import format_shape
from ..core.tensor import Tensor
from ..core.text import listed
from .fusing import C, exchanged, slot_groups
from .rename import shortened
from .reshaping import axis_of, movable


@remedy(
    "concatenate",
    "Concatenate",
    "Joins tensors end to end along one axis, as when q, k and v become one projection. A `*` in the names stands "
    "for any text, the same in all of them, so one step can join the tensors of every layer.",
    "review",
    after=("reshape",),
    topic="Tensors",
)
@in_bulk()
def concatenate_fix(
    contents: Contents,
    *,
    names: Annotated[list[str], Help("The tensors to join, in their order.", label="Tensors")],
    to: Annotated[str, Help("The name of the result.", label="New name")],
    axis: Annotated[int, Help("The axis to join them along. -1 is the last.")] = 0,
) -> Edit:
    if len(names) < 2:
        raise OptionError("name at least two tensors to join.")
    return concatenate(contents, expanded(Fused(to, tuple(names), axis), names, contents.by_name))


@in_bulk()
def concatenate(contents: C, groups: Sequence[Fused]) -> Edit[C]:
    groups = [*groups, *slot_groups(contents, groups, is_split=False)]
    old = {name: None for group in groups for name in group.parts}
    new = [(g.whole, _joined([movable(contents, name, old) for name in g.parts], g.axis)) for g in groups]
    changes = [f"Joined {', '.join(group.parts)} along axis {group.axis}, as {group.whole}." for group in groups]
    return exchanged(contents, old, new, shortened(changes, "Made"))


def _joined(rows: Sequence[Tensor], axis: int) -> Tensor:
    if len({row.dtype for row in rows}) > 1:
        raise FixRefusedError(f"the types differ: {listed(f'{r.name} is {r.dtype}' for r in rows)}. Cast them first.")
    axis, shapes = axis_of(rows[0], axis), [row.shape or () for row in rows]
    if len({(len(shape), shape[:axis], shape[axis + 1 :]) for shape in shapes}) > 1:
        told = listed(f"{row.name} is {format_shape(row.shape)}" for row in rows)
        raise FixRefusedError(f"the shapes may differ only along axis {axis}, but {told}.")
    return concatenated(rows, axis)

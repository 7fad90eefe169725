"""`split`."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Annotated

from ..analysis.fused_names import Fused, expanded
from ..analysis.rearranging import section
from ..core.bulk import in_bulk
from ..core.contents import Contents
from ..core.errors import FixRefusedError, OptionError
from ..core.options import Help
from ..core.rules import Edit, remedy
from ..core.tensor import Tensor
from .fusing import C, exchanged, slot_groups
from .rename import shortened
from .reshaping import axis_of, movable


@remedy(
    "split",
    "Split",
    "Cuts a tensor into parts along one axis, as when one projection becomes q, k and v. A `*` in the names stands "
    "for any text, the same in all of them, so one step can cut the tensors of every layer.",
    "review",
    after=("concatenate",),
    topic="Tensors",
)
@in_bulk()
def split_fix(
    contents: Contents,
    *,
    name: Annotated[str, Help("The tensor to cut.", label="Tensor")],
    to: Annotated[list[str], Help("The names of the parts, in their order.", label="New names")],
    axis: Annotated[int, Help("The axis to cut. -1 is the last.")] = 0,
    sizes: Annotated[list[int] | None, Help("The length of each part; left out, they are equal.")] = None,
) -> Edit:
    if len(to) < 2:
        raise OptionError("name at least two parts.")
    pattern = Fused(name, tuple(to), axis, None if sizes is None else tuple(sizes))
    return split(contents, expanded(pattern, [name], contents.by_name))


@in_bulk()
def split(contents: C, groups: Sequence[Fused]) -> Edit[C]:
    groups = [*groups, *slot_groups(contents, groups, is_split=True)]
    old = dict.fromkeys(group.whole for group in groups)
    new = [part for group in groups for part in _parts(movable(contents, group.whole, old), group)]
    changes = [f"Cut {group.whole} along axis {group.axis} into {', '.join(group.parts)}." for group in groups]
    return exchanged(contents, old, new, shortened(changes, "Cut"))


def _parts(row: Tensor, group: Fused) -> Iterator[tuple[str, Tensor]]:
    axis, count = axis_of(row, group.axis), len(group.parts)
    length, sizes = row.parts()[1][axis], group.sizes
    if sizes is None:
        if length % count:
            raise FixRefusedError(
                f"axis {axis} of {row.name} is {length:,} long, which gives no {count} equal parts. Give 'sizes'."
            )
        sizes = (length // count,) * count
    elif len(sizes) != count or min(sizes) < 0 or sum(sizes) != length:
        raise OptionError(f"'sizes' must be {count} lengths that add up to the {length:,} of {row.name}.")
    for name, stop, size in zip(group.parts, accumulate(sizes), sizes, strict=True):
        yield name, section(row, axis, stop - size, size)

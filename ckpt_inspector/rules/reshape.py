"""`reshape`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import Annotated

from ..core.bulk import in_bulk
from ..core.contents import Contents
from ..core.errors import OptionError
from ..core.options import Help, Match, Names
from ..core.rules import Edit, remedy
from ..core.shapes import format_shape
from ..core.tensor import Shape, Tensor
from .in_place import C, chosen, rearranged
from .reshaping import movable


@remedy(
    "reshape",
    "Reshape",
    "Gives tensors another shape, with their elements in the same order. Optimizer state and ties are treated as "
    "`transpose` treats them.",
    "review",
    after=("transpose",),
    topic="Tensors",
)
def reshape_fix(
    contents: Contents,
    *,
    names: Names = None,
    match: Match = None,
    shape: Annotated[list[int], Help("The new shape. One length may be -1, for what is left.")],
) -> Edit:
    return reshape(contents, dict.fromkeys(chosen(contents, names, match), shape))


@in_bulk()
def reshape(contents: C, shapes: Mapping[str, Sequence[int]]) -> Edit[C]:
    given = {name: _whole(movable(contents, name, shapes, is_kept_whole=True), each) for name, each in shapes.items()}
    changed = {name: shape for name, shape in given.items() if shape != contents.by_name[name].shape}
    return rearranged(contents, changed, lambda row, shape: replace(row, shape=shape, data=row.dense()), "Reshaped")


def _whole(row: Tensor, shape: Sequence[int]) -> Shape:
    known = prod(size for size in shape if size != -1)
    rest = (row.size or 0) // known if known > 0 and shape.count(-1) == 1 else -1
    sizes = tuple(rest if size == -1 else size for size in shape)
    if min(sizes, default=0) < 0 or prod(sizes) != row.size:
        raise OptionError(f"{row.name} is {format_shape(row.shape)}, which cannot take the shape {list(shape)}.")
    return sizes

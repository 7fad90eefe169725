"""Tensors that keep their names and their elements, in another layout: what `transpose` and `reshape` share."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import TypeVar

from ..core.capabilities import ties_of
from ..core.contents import Contents
from ..core.errors import OptionError
from ..core.losses import Loss
from ..core.options import pick
from ..core.rules import Edit
from ..core.shapes import format_shape
from ..core.tensor import Shape, Tensor
from ..core.text import listed
from .rename import shortened
from .reshaping import densified, inferred_owners, is_elementwise, owner_of, require_graph_to_agree

C = TypeVar("C", bound=Contents)
Numbers = tuple[int, ...]  # an order of axes, or a shape
Mover = Callable[[Tensor, Numbers], Tensor]


def chosen(contents: Contents, names: list[str] | None, match: str | None) -> list[str]:
    """A pattern passes over optimizer state, which follows its parameter."""
    if names is None and match is None:
        raise OptionError("say which tensors to change, with 'names' or 'match'.")
    named = set(names or ())
    return [name for name in pick(contents.tensors, names, match) if name in named or not contents.tensor(name).slot]


def rearranged(
    contents: C, moves: Mapping[str, Numbers], move: Mover, verb: str, how: Callable[[Numbers], str] = lambda _: ""
) -> Edit[C]:
    """Each tensor of `moves` is replaced by what `move` makes of it and its numbers. `verb` and `how` word that."""
    if not moves:
        return Edit(contents)
    made = _moved(contents, moves, move)
    require_graph_to_agree(contents, (), {name: tensor.shape for name, tensor in made.items()})
    slots, stale = _following_slots(contents, moves, move)
    result = contents.with_slots(slots) if slots else contents
    if untied := _to_untie(contents, moves):
        result = result.without(untied)

    @cache
    def told(numbers: Numbers, old: Shape, new: Shape) -> str:
        return f"{how(numbers)} from {format_shape(old)} to {format_shape(new)}"

    rows = contents.by_name
    changes = shortened([f"{verb} {n}{told(moves[n], rows[n].shape, new.shape)}." for n, new in made.items()], verb)
    changes += [f"{verb} the optimizer state {listed(slots)} to match."] if slots else []
    changes += inferred_owners(map(contents.tensor, slots))
    losses = (
        densified(map(contents.tensor, made)),
        Loss("behaviour", "The fit of the optimizer state {}, which stays as it is: training may not resume.", stale),
    )
    return Edit(result.with_values(made), changes, [loss for loss in losses if loss.names])


def _moved(contents: Contents, moves: Mapping[str, Numbers], move: Mover) -> dict[str, Tensor]:
    """Names of one tensor get one source again, so that its format sees the tie without reading it."""
    made, shared = {}, dict[object, Tensor]()
    for name, numbers in moves.items():
        row = contents.by_name[name]
        twin = shared.get(key := (id(row.data), row.shape, row.dtype, numbers))
        made[name] = shared[key] = replace(row, shape=twin.shape, data=twin.data) if twin else move(row, numbers)
    return made


def _to_untie(contents: Contents, moves: Mapping[str, Numbers]) -> set[str]:
    """The tensors whose new values their format would also give to others, which must not get them."""
    untied = set()
    for tie in ties_of(contents):
        if len({moves.get(name) for name in tie}) > 1:
            rows = [contents.by_name[name] for name in tie]
            largest, first = max(row.size or 0 for row in rows), dict[object, Numbers | None]()
            mixed = {
                row.footprint
                for row in rows
                if first.setdefault(row.footprint, moves.get(row.name)) != moves.get(row.name)
            }
            untied |= {r.name for r in rows if r.name in moves and (r.size == largest or r.footprint in mixed)}
    return untied


def _following_slots(
    contents: Contents, moves: Mapping[str, Numbers], move: Mover
) -> tuple[dict[str, Tensor], list[str]]:
    """The rearranged optimizer state of these tensors, and the names of what may be theirs and cannot follow."""
    shapes = {contents.by_name[name].shape for name in moves}
    following, stale = {}, []
    for row in contents.rows:
        if (owner := owner_of(row)) is None or row.name in moves or row.size == 1:
            continue
        if owner in moves and row.shape == contents.by_name[owner].shape and is_elementwise(row):
            following[row.name] = move(row, moves[owner])
        elif owner in moves or (not owner and row.shape in shapes):
            stale.append(row.name)
    return following, stale

"""Pairs the tensors of two sides by their aliases and shapes, and finds how each is carried over."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from ..analysis.matching import match
from ..core.plan import Basis, Move, Pair, Share, joined
from ..core.shapes import fits
from ..core.tensor import PartialShape, Shape, known_shape
from .forms import BY_SHAPE, Side, carrying, signature
from .fusion import Piece, pieces
from .templates import taken_apart

Items = Mapping[str, PartialShape | None]  # by alias
Link = tuple[str, str, Basis]  # the stored and the wanted one

_MANY = 2000  # names, above which it pays to pair them by series
_LEAST_SERIES = 16
_STACKED = "the projections are taken to be stacked whole and in their usual order, not interleaved by head"


def pair_up(ours: Side, theirs: Side) -> tuple[list[Pair], dict[str, str]]:
    """The pairs, and the stored names with those of their namesakes that have another size."""
    split, fused = pieces(ours.aliases, theirs.aliases.values()), pieces(theirs.aliases, ours.aliases.values())
    stored, wanted = ours.by_alias, theirs.by_alias
    pairs, misfits = [], {}
    to_split, to_fuse = defaultdict[str, dict[int, str]](dict), defaultdict[str, dict[int, str]](dict)
    for old, new, basis in _links(_items(ours, split), _items(theirs, fused)):
        if piece := split.get(old):
            to_split[piece.name] |= {piece.number: wanted[new]} if new not in fused and piece.is_played_by(new) else {}
        elif piece := fused.get(new):
            to_fuse[piece.name] |= {piece.number: stored[old]} if piece.is_played_by(old) else {}
        elif way := carrying(ours, stored[old], theirs, wanted[new], theirs.shapes[wanted[new]]):
            pairs.append(Pair((stored[old],), wanted[new], basis, way.move, doubt=way.doubt))
        else:
            misfits[stored[old]] = wanted[new]
    for name, parts in _complete(to_split, split):
        pairs += _split(ours, name, theirs, parts)
    for name, parts in _complete(to_fuse, fused):
        pairs += _fused(ours, parts, theirs, name)
    return pairs, misfits


def _items(side: Side, in_pieces: Mapping[str, Piece]) -> Items:
    """In the side's order. The size of a piece is open, since k and v may have fewer heads than q."""
    by_whole = defaultdict(list)
    for alias, piece in in_pieces.items():
        by_whole[piece.name].append(alias)
    items: dict[str, PartialShape | None] = {}
    for name, alias in side.aliases.items():
        if name in by_whole:
            items |= dict.fromkeys(by_whole[name])
        else:
            items[alias] = side.usual_shape(name)
    return items


def _links(stored: Items, wanted: Items) -> Sequence[Link]:
    if stored.keys() <= wanted.keys() or wanted.keys() <= stored.keys():
        return [(alias, alias, "name") for alias in stored if alias in wanted]
    ours, theirs = (os.path.commonprefix(list(side)).rfind(".") + 1 for side in (stored, wanted))  # noqa: RUF071
    rests = {alias[theirs:]: alias for alias in wanted}
    if rests.keys() == {alias[ours:] for alias in stored} and any("." in rest for rest in rests):
        return [(alias, rests[alias[ours:]], "name") for alias in stored]

    links = list(_by_series(stored, wanted)) if len(stored) > _MANY else []
    done = [{link[side] for link in links} for side in (0, 1)]
    stored, wanted = (
        {a: s for a, s in side.items() if a not in d} for side, d in zip((stored, wanted), done, strict=True)
    )
    return [*links, *_one_by_one(stored, wanted)]


def _by_series(stored: Items, wanted: Items) -> Iterator[Link]:
    """Names that differ only in their numbers are paired as a whole, by the first of each."""
    ours, theirs = _series(stored), _series(wanted)
    for length in {len(names) for names in ours.values() if len(names) > _LEAST_SERIES}:
        firsts = [
            {first: side[first] for first, names in series.items() if len(names) == length}
            for series, side in ((ours, stored), (theirs, wanted))
        ]
        # With more on one side, a series could take the place of one that is only longer or shorter.
        for old, new, basis in _one_by_one(*firsts) if len(firsts[0]) == len(firsts[1]) else ():
            links = [(a, b, basis) for a, b in zip(ours[old], theirs[new], strict=True)]
            shapes = {(stored[a], wanted[b]) for a, b, _ in links}
            yield from links if all(fits(signature(a), signature(b)) for a, b in shapes) else ()


def _series(items: Items) -> dict[str, list[str]]:
    """Each in the order of its numbers, under its first name."""
    found = defaultdict(list)
    for alias in items:
        template, numbers = taken_apart(alias)
        found[template].append((tuple(map(int, numbers)), alias))
    ordered = ([alias for _, alias in sorted(members)] for members in found.values())
    return {names[0]: names for names in ordered}


def _one_by_one(stored: Items, wanted: Items) -> Sequence[Link]:
    def matched(seen: Callable[[PartialShape | None], PartialShape | None]) -> Sequence[Link]:
        return match(*([(alias, seen(shape)) for alias, shape in side.items()] for side in (stored, wanted)))

    links = matched(lambda shape: shape)
    if len(links) == min(len(stored), len(wanted)):
        return links
    # The axes may be in an order that nothing told of.
    taken = [{link[side] for link in links} for side in (0, 1)]
    rest = [
        {signature(s) for a, s in side.items() if a not in t} for side, t in zip((stored, wanted), taken, strict=True)
    ]
    return max(links, matched(signature), key=len) if rest[0] & rest[1] else links


def _complete(groups: Mapping[str, Mapping[int, str]], known: Mapping[str, Piece]) -> Iterator[tuple[str, list[str]]]:
    totals = {piece.name: piece.total for piece in known.values()}
    return ((name, [parts[n] for n in sorted(parts)]) for name, parts in groups.items() if len(parts) == totals[name])


def _output_axis(side: Side, name: str, rank: int) -> int:
    return rank - 1 if name in side.forms or (side.shapes[name] is None and side.has_outputs_last(name)) else 0


def _ways(form: Move | None, shape: Shape, axis: int) -> Iterator[tuple[Move | None, str]]:
    """To have the outputs on `axis`: as the form says, or else the other way, which is that of GPT-2's Conv1D."""
    if len(shape) != 2 or (form and form.axes != (1, 0)) or (form and form.view):
        yield (form if axis == 0 else None), ""
    else:
        is_turned = (form is not None) != (axis == 1)
        yield (Move((1, 0)) if is_turned else None), ""
        yield (None if is_turned else Move((1, 0))), BY_SHAPE


def _split(ours: Side, name: str, theirs: Side, parts: Sequence[str]) -> Iterator[Pair]:
    if not (shape := known_shape(ours.shapes[name])):
        return
    axis = _output_axis(theirs, parts[0], len(shape))
    goals = [goal for part in parts if (goal := known_shape(theirs.shapes[part]))]
    for move, doubt in _ways(ours.forms.get(name), shape, axis):
        whole = move.of(shape) if move else shape
        if len(goals) == len(parts) and joined(goals, axis) == whole:
            sizes = tuple(goal[axis] for goal in goals)
        elif not goals and whole[axis] % len(parts) == 0 and whole[axis] == max(whole):
            sizes = (whole[axis] // len(parts),) * len(parts)
        else:
            continue
        for number, part in enumerate(parts):
            yield Pair((name,), part, "name", move, axis, Share(number, sizes), doubt or _STACKED)
        return


def _fused(ours: Side, parts: Sequence[str], theirs: Side, name: str) -> Iterator[Pair]:
    shapes = [known_shape(ours.shapes[part]) or () for part in parts]
    if len({len(shape) for shape in shapes}) > 1 or not shapes[0]:
        return
    form, goal = ours.forms.get(parts[0]), theirs.shapes[name]
    if form and (form.view or form.shape) and len(set(shapes)) > 1:
        return
    usual = _output_axis(theirs, name, len(shapes[0]))
    for axis in (usual, 1 - usual) if len(shapes[0]) == 2 else (usual,):
        for move, doubt in _ways(form, shapes[0], axis):
            whole = joined([move.of(shape) if move else shape for shape in shapes], axis)
            if whole is not None and fits(whole, goal):
                yield Pair(
                    tuple(parts), name, "name", move, axis, doubt=doubt or (_STACKED if axis == usual else BY_SHAPE)
                )
                return

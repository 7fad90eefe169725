"""Where each trained parameter lies in the flat partitions."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import NamedTuple

from ....core.errors import DamagedError, UnsupportedError
from ....core.tensor import Shape
from .partitions import Partition, Span
from .ranks import OptimizerFile, count_of, items

Groups = Sequence[Mapping[str, Shape]]


class Place(NamedTuple):
    """`flat` is the position of the flat tensor in each rank's file. The rest is as in `Span`."""

    name: str
    shape: Shape
    flat: int
    share: int
    start: int = 0
    base: int = 0

    def span(self, ranks: Sequence[Partition | None]) -> Span:
        return Span(ranks, prod(self.shape), self.share, self.start, self.base)


def share_of(count: int, ranks: int) -> int:
    return -(-count // ranks)


def places_of(groups: Groups, ranks: Sequence[OptimizerFile | None]) -> list[Place]:
    """Raises unless the parameters account for the partitions exactly, since a wrong cut would go unnoticed."""
    lengths = {number: _lengths(rank) for number, rank in enumerate(ranks) if rank}
    first = next(rank for rank in ranks if rank)
    own = _lengths(first)
    for number, each in lengths.items():
        if each != own if first.is_stage_3 else len(each) != len(own):
            rank = ranks[number]
            assert rank
            cause = f"its partitions have other sizes than those of {first.file.name}, so the two are not of one run."
            raise DamagedError(rank.path, f"{cause} Copy the files of one step into an empty folder.")
    if first.is_stage_3:
        return list(_by_parameter(groups, own, len(ranks), first))
    return list(_by_group(groups, lengths, len(ranks), first))


def _lengths(rank: OptimizerFile) -> list[int]:
    shapes = [values.shape if (values := rank.values(record)) else None for record in rank.weights]
    if None in shapes:
        raise UnsupportedError.variant(rank.path, "partitions that are no plain tensors, as after offloading to NVMe")
    return [prod(shape or ()) for shape in shapes]


def _misfit(first: OptimizerFile, groups: Groups) -> UnsupportedError:
    count = sum(prod(shape) for group in groups for shape in group.values())
    return UnsupportedError(
        first.path,
        f"the partitions do not add up to the {count:,} values that param_shapes lists, so no weight is assembled. "
        "Either the model's file is from another run, or this is a layout that ckpt_inspector does not read.",
    )


def _by_parameter(groups: Groups, lengths: Sequence[int], world: int, first: OptimizerFile) -> Iterator[Place]:
    """Stage 3: each rank has an equal share of each parameter, and a sub-group holds whole shares."""
    flat = base = used = 0
    for name, shape in (pair for group in groups for pair in group.items()):
        share = share_of(prod(shape), world)
        while share and flat < len(lengths) and base == lengths[flat]:
            flat, base = flat + 1, 0
        if flat == len(lengths) or base + share > lengths[flat]:
            raise _misfit(first, groups)
        yield Place(name, shape, flat, share, base=base)
        base, used = base + share, used + share
    if used != sum(lengths):
        raise _misfit(first, groups)


def _by_group(
    groups: Groups, lengths: Mapping[int, Sequence[int]], world: int, first: OptimizerFile
) -> Iterator[Place]:
    """Stages 1 and 2: a group's parameters lie end to end, and each rank has an equal share of that."""
    paddings = items(first.zero.get("param_alignment_paddings")) or [[0] * len(group) for group in groups]
    if not len(groups) == len(paddings) == len(first.weights):
        raise _misfit(first, groups)
    for flat, (group, padding) in enumerate(zip(groups, paddings, strict=True)):
        gaps = [gap for gap in map(count_of, items(padding)) if gap is not None]
        total = sum(map(prod, group.values())) + sum(gaps)
        # Shares are even, except in early releases. The padding at the end is saved by some optimizers only.
        fitting = [
            share
            for share in (2 * share_of(total, 2 * world), share_of(total, world))
            if all(min(share, total - rank * share) <= held[flat] <= share for rank, held in lengths.items())
        ]
        if not fitting or len(gaps) != len(group):
            raise _misfit(first, groups)
        start = 0
        for (name, shape), gap in zip(group.items(), gaps, strict=True):
            yield Place(name, shape, flat, fitting[0], start)
            start += prod(shape) + gap

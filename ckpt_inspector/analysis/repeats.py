"""Scopes that no name spells out: a series of repeated siblings, and ranges where there are very many."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..core.graph import Scope

MIN_REPEATS = 4
MAX_PERIOD = 24
MAX_REPEATS_SHOWN = 40
MAX_SIBLINGS_SHOWN = 100
RANGE_LENGTH = 25


class Group(str):
    """A part of a scope that we made up. It is named well enough to be left out of the names of those inside."""

    __slots__ = ()


class Series(Group):
    """All `repeats` of a pattern."""

    repeats: int


class Sibling(NamedTuple):
    """A scope or an operator. Those with the same `stem` count as alike. It `follows` if the last one feeds it."""

    name: str
    stem: str
    follows: bool = True


def may_be_grouped(stems: Sequence[str]) -> bool:
    """A quick test that rules out most scopes."""
    return len(stems) > MAX_SIBLINGS_SHOWN or any(stems.count(stem) >= MIN_REPEATS for stem in set(stems))


def group_siblings(siblings: Sequence[Sibling]) -> list[Scope]:
    """The groups to put around each sibling, outermost first, so that no level shows very many boxes."""
    stems = [sibling.stem for sibling in siblings]
    titles: Counter[str] = Counter()
    entries: list[list[Scope]] = []  # for each box of the top level, the groups of its siblings
    start = 0
    while start < len(stems):
        period, length = longest_repetition(stems, start)
        # With siblings to spare, a block begins where a branch does.
        spare = length % period
        skipped = next((shift for shift in range(spare + 1) if not siblings[start + shift].follows), 0)
        run = siblings[start + skipped : start + skipped + length - spare]
        entries += [[()]] * skipped
        entries.append(_series(run, period, titles) if len(run) > 1 else [()])
        start += skipped + len(run)
    ranges = _ranges(range(1, len(entries) + 1), MAX_SIBLINGS_SHOWN, "part ")
    return [around + groups for around, entry in zip(ranges, entries, strict=True) for groups in entry]


def longest_repetition(stems: Sequence[str], start: int) -> tuple[int, int]:
    """The period and the length of the pattern that reaches furthest from `start`; (1, 1) if there is none."""
    best = (1, 1)
    for period in range(1, min(MAX_PERIOD, (len(stems) - start) // MIN_REPEATS) + 1):
        end = start + period
        while end < len(stems) and stems[end] == stems[end - period]:
            end += 1
        if end - start >= MIN_REPEATS * period and end - start > best[1]:
            best = (period, end - start)
    return best


def _series(run: Sequence[Sibling], period: int, titles: Counter[str]) -> list[Scope]:
    """A pattern of several siblings is a block, and each of its repeats has a group too."""
    repeats = len(run) // period
    stem = (run[0].stem or "block") if period == 1 else f"{run[0].stem} block".lstrip()
    title = f"{stem} \N{MULTIPLICATION SIGN} {repeats:,}"
    series = Series(_distinct(title, titles))
    series.repeats = repeats

    if period == 1:
        return [(series, *around) for around in _ranges([sibling.name for sibling in run], MAX_REPEATS_SHOWN)]
    ranges = _ranges(range(1, repeats + 1), MAX_REPEATS_SHOWN, f"{stem} ")
    blocks = [(series, *around, Group(f"{stem} {number}")) for number, around in enumerate(ranges, 1)]
    return [block for block in blocks for _ in range(period)]


def _ranges(names: Sequence[object], most: int, prefix: str = "") -> list[Scope]:
    """The nested ranges around each name that leave at most `most` on top."""
    around: list[Scope] = [()] * len(names)
    length = 1
    while len(names) > most * length:
        length *= RANGE_LENGTH
        titles: Counter[str] = Counter()
        for start in range(0, len(names), length):
            stop = min(start + length, len(names))
            group = Group(_distinct(f"{prefix}{names[start]} … {names[stop - 1]}", titles))
            around[start:stop] = [(group, *inner) for inner in around[start:stop]]
    return around


def _distinct(title: str, taken: Counter[str]) -> str:
    taken[title] += 1
    return title if taken[title] == 1 else f"{title} ({taken[title]})"

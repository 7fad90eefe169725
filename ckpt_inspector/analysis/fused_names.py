"""The names of a tensor and of its parts, with stars that make one pattern of many such groups."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ..core.errors import OptionError
from ..core.text import listed, suggestion

STAR = "*"
_NUMBER = re.compile(r"\d+")


class Fused(NamedTuple):
    """`whole` is `parts` end to end along `axis`. `sizes` are their lengths, for a split into unequal ones."""

    whole: str
    parts: tuple[str, ...]
    axis: int = 0
    sizes: tuple[int, ...] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.whole, *self.parts

    def named(self, names: Iterable[str]) -> "Fused":
        whole, *parts = names
        return Fused(whole, tuple(parts), self.axis, self.sizes)


def expanded(pattern: Fused, given: Sequence[str], stored: Collection[str]) -> list[Fused]:
    """The groups that a pattern means. `given` are those of its names that stand for stored tensors."""
    if all(name in stored or STAR not in name for name in given):
        return [pattern]
    pieces = [name.split(STAR) for name in pattern.names]
    if len({len(each) for each in pieces}) > 1:
        raise OptionError(f"each of {listed(pattern.names)} must have as many {STAR} as the others.")
    found = {texts: None for name in given for texts in _matches(name, stored)}
    if not found:
        raise OptionError(f"no tensor's name matches {given[0]!r}. {suggestion(given[0], stored)}")
    forms = ["{}".join(piece.replace("{", "{{").replace("}", "}}") for piece in each) for each in pieces]
    return [pattern.named(form.format(*texts) for form in forms) for texts in found]


def _matches(pattern: str, names: Iterable[str]) -> list[tuple[str, ...]]:
    """What the stars stand for in each name that matches. Each but the last takes as little as it can."""
    first, *middle, last = pattern.split(STAR)
    # Atomic groups, so that no number of stars makes the search slow.
    inner = "".join(f"(?>(.*?){re.escape(piece)})" for piece in middle)
    match = re.compile(f"{re.escape(first)}{inner}(.*){re.escape(last)}", re.DOTALL).fullmatch
    return [found.groups() for name in names if name.endswith(last) and (found := match(name))]


def condensed(groups: Iterable[Fused], stored: Collection[str]) -> list[Fused]:
    """Few patterns that mean exactly these groups among these stored names. A group that fits none stays as it is."""
    families = defaultdict[Fused, list[Fused]](list)
    for group in groups:
        families[group.named(_NUMBER.sub("0", name) for name in group.names)].append(group)
    kin = defaultdict[str, list[str]](list)  # a pattern is tried only on the names that end as it does
    for name in stored if families else ():
        kin[name[-1:]].append(name)
    return [each for family in families.values() for each in _condensed(family, stored, kin)]


def _condensed(family: list[Fused], stored: Collection[str], kin: Mapping[str, list[str]]) -> list[Fused]:
    """The names of a family's groups differ only in their numbers."""
    if len(family) == 1 or any(STAR in name for name in family[0].names):
        return family
    pattern = family[0].named(map(_starred, zip(*(group.names for group in family), strict=True)))
    is_split = family[0].whole in stored and not all(part in stored for part in family[0].parts)
    given = [pattern.whole] if is_split else pattern.parts
    names = {name: None for each in given for name in (stored if each.endswith(STAR) else kin[each[-1:]])}
    try:
        return [pattern] if set(expanded(pattern, given, names)) == set(family) else family
    except OptionError:
        return family


def _starred(names: Sequence[str]) -> str:
    """With a star for each number that is not the same in all."""
    columns = zip(*map(_NUMBER.findall, names), strict=True)
    numbers = iter([column[0] if len(set(column)) == 1 else STAR for column in columns])
    return _NUMBER.sub(lambda _: next(numbers), names[0])

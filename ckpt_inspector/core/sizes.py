"""A number of bytes as people write it: 5GB, 512 MiB."""

import re
from fractions import Fraction
from typing import NewType

ByteSize = NewType("ByteSize", int)

# Largest first. GB is decimal, as in Transformers' max_shard_size.
_UNITS = {
    unit: base**power
    for power, letter in reversed(list(enumerate("KMGT", 1)))
    for unit, base in ((f"{letter}iB", 1024), (f"{letter}B", 1000))
} | {"B": 1}
_BY_LOWER_CASE = {unit.lower(): factor for unit, factor in _UNITS.items()} | {"": 1}
_SIZE = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,20})?) *([a-z]*)")


def parse_size(text: str) -> int | None:
    """'1.5KB' gives 1500. None if it is no size."""
    match = _SIZE.fullmatch(text.strip().lower())
    if not match or match[2] not in _BY_LOWER_CASE:
        return None
    return int(Fraction(match[1]) * _BY_LOWER_CASE[match[2]])


def spelt_size(count: int) -> str:
    """In the largest unit that is exact, so that `parse_size` gives `count` back."""
    unit = next(unit for unit, factor in _UNITS.items() if count % factor == 0)
    return f"{count // _UNITS[unit]}{unit}"

"""Wording shared by findings, errors and views."""

import difflib
import re
from collections.abc import Iterable

_DIGITS = re.compile(r"[0-9]+")


def format_bytes(count: float) -> str:
    """1536 gives '1.5 KiB'."""
    if abs(count) < 1024:
        return f"{int(count)} B"
    for unit in ("KiB", "MiB", "GiB", "TiB"):
        count /= 1024
        if abs(count) < 1024 or unit == "TiB":
            break
    return f"{count:,.1f} {unit}"


def exact_bytes(count: int) -> str:
    """1536 gives '1.5 KiB (1,536 bytes)'."""
    return f"{format_bytes(count)} ({count:,} bytes)"


def counted(count: int, noun: str, plural: str = "") -> str:
    """'1 array', '2 arrays'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], most: int = 4) -> str:
    """'a, b and c', shortened to 'a, b and 7 more' past `most`."""
    items = list(names)
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence to follow an 'unknown name' error."""
    names = list(known)
    if close := difflib.get_close_matches(wrong, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from {listed(names, 20)}." if names else "There are none to choose from."


def printable(text: str) -> str:
    """Text with control characters and undecodable bytes spelt out, safe for a terminal or a UTF-8 stream."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode("ascii") for c in text)


def natural(text: str) -> str:
    """A sort key that puts layer2 before layer10: each number is led by its length."""
    return _DIGITS.sub(lambda match: f"{len(digits := match[0].lstrip('0')):04}{digits}", text)


def fresh_name(stem: str, uses: dict[str, int]) -> str:
    """`stem`, `stem_2`, `stem_3` and so on: the first that `uses` lacks, which is then entered there."""
    name = stem
    while name in uses:
        uses[stem] += 1
        name = f"{stem}_{uses[stem]}"
    uses[name] = 1
    return name

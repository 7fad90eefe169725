"""Searching names with patterns that the user types, and that may be half typed or take for ever."""

import fnmatch
from collections.abc import Sequence
from time import monotonic

import regex

from ...core.errors import OptionError

SECONDS_ALLOWED = 2.0
_PLAIN = regex.compile(r"[\w/:-]+")
# No regular expression starts with a wildcard, and in one for names a star follows a dot or a bracket.
_GLOB = regex.compile(r"[*?].*|[\w/:.?-]*[\w/:-]\*[\w/:.*?-]*")
_HUGE_REPEAT = regex.compile(r"\{\d{4}")  # compiling writes a repeat out, and has no time limit


def matching(names: Sequence[str], text: str) -> list[int]:
    """The positions of the `names`, given in lower case, in which each word of `text` is found as a pattern."""
    found, deadline = list(range(len(names))), monotonic() + SECONDS_ALLOWED
    for word in text.split():
        if _PLAIN.fullmatch(word):
            plain = word.lower()
            found = [row for row in found if plain in names[row]]
            continue
        try:
            for pattern in _readings(word):
                left = [row for row in found if pattern.search(names[row], timeout=max(0, deadline - monotonic()))]
                if left:
                    break
            found = left
        except TimeoutError:
            raise OptionError(f"The pattern {word} takes too long. Try one without a repeat inside a repeat.") from None
    return found


def _readings(word: str) -> list["regex.Pattern[str]"]:
    """What a word may mean, best first. A glob is for the whole name, or for a part if no whole name fits."""
    if _GLOB.fullmatch(word):
        return [regex.compile("^" + fnmatch.translate(glob), regex.IGNORECASE) for glob in (word, f"*{word}*")]
    return [_compiled(word)]


def _compiled(word: str) -> "regex.Pattern[str]":
    if _HUGE_REPEAT.search(word):
        raise OptionError(f"The pattern {word} has a repeat count above 999.")
    try:
        return regex.compile(word, regex.IGNORECASE)
    except (regex.error, ValueError, KeyError, RecursionError) as error:
        raise OptionError(f"{word} is not a regular expression: {error}.") from None

"""git-annex leaves a link or a small file in place of content that has not been fetched."""

import re

from .text import exact_bytes

_POINTER = re.compile(r"(?:/|(?:\.\./)*\.git/)annex/objects/(?:\w+/\w+/)?\w+(?:-s(\d{1,20}))?-")


def annex_pointer(text: str) -> str:
    """What to say of a link's target or a file's text, if it is such a pointer."""
    if not (pointer := _POINTER.match(text)):
        return ""
    real = f" of {exact_bytes(int(pointer[1]))}" if pointer[1] else ""
    return f"this is a git-annex pointer, not the real file{real}. Run `git annex get` or `datalad get` on it."

"""The strings that a symbol stores as settings, in the spellings of every release. Nothing is evaluated."""

import re
from collections.abc import Iterable


def as_bool(text: str | None, default: bool = False) -> bool:
    word = (text or "None").strip().lower()
    return default if word == "none" else word in ("true", "1")


def as_ints(text: str | None) -> tuple[int, ...] | None:
    """`(3, 3)`, `[3,3]`, `(3L, 3L)` or `3`; None for anything else."""
    items = [item.strip() for item in (text or "None").strip().strip("()[]").split(",") if item.strip()]
    if not all(re.fullmatch(r"[-+]?\d{1,19}L?", item) for item in items):
        return None
    return tuple(int(item.rstrip("L")) for item in items)


def as_int(text: str | None, default: int | None = None) -> int | None:
    numbers = as_ints(text)
    return numbers[0] if numbers and len(numbers) == 1 else default


def ints_text(numbers: Iterable[int]) -> str:
    return str(tuple(numbers))

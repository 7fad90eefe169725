"""The strings that a symbol stores as settings, in the spellings of every release. Nothing is evaluated."""

import re
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from types import MappingProxyType

from .symbol import SymbolNode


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


def is_default(value: str, default: str | None) -> bool:
    return default is not None and _meaning(value) == _meaning(default)


def _meaning(value: str) -> str | float:
    """Equal for the spellings of one value."""
    text = re.sub(r"\s|,(?=\s*[)\]])", "", value).replace("(", "[").replace(")", "]")
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return text


_integers = lru_cache(maxsize=1024)(as_ints)  # a graph repeats a few values many times


class SettingError(Exception):
    """A setting is absent or unreadable. The text follows the node's name."""


class Settings:
    """A node's settings, with the operator's defaults for those that are left out."""

    def __init__(self, node: SymbolNode, defaults: Mapping[str, str] = MappingProxyType({})) -> None:
        self.node = node
        self._given = node.settings
        self._defaults = defaults

    def text(self, name: str, otherwise: str | None = None) -> str:
        value = self._given.get(name, self._defaults.get(name, otherwise))
        if value is None:
            raise SettingError(f"it lacks the setting {name}")
        return value.strip()

    def is_set(self, name: str) -> bool:
        """Whether it has a value other than None."""
        return self._given.get(name, self._defaults.get(name, "None")).strip() != "None"

    def flag(self, name: str) -> bool:
        return as_bool(self.text(name, "False"))

    def choice(self, name: str, allowed: Container[str]) -> str:
        if (text := self.text(name)) not in allowed:
            raise self.unreadable(name)
        return text

    def integers(self, name: str, *, lenient: bool = False) -> tuple[int, ...]:
        """A lone number counts as one item, and None as none. If `lenient`, so does what is unreadable."""
        numbers = _integers(self.text(name)) if self.is_set(name) else ()
        if numbers is None and not lenient:
            raise self.unreadable(name)
        return numbers or ()

    def integer(self, name: str) -> int:
        numbers = _integers(self.text(name))
        if numbers is None or len(numbers) != 1:
            raise self.unreadable(name)
        return numbers[0]

    def optional_integer(self, name: str) -> int | None:
        return self.integer(name) if self.is_set(name) else None

    def positive(self, name: str) -> int:
        if (number := self.integer(name)) < 1:
            raise self.unreadable(name)
        return number

    def positives(self, name: str, count: int) -> tuple[int, ...]:
        numbers = self.integers(name)
        if len(numbers) != count or min(numbers) < 1:
            raise self.unreadable(name)
        return numbers

    def bounds(self, name: str) -> list[int | None]:
        """Those of a slice, of which any may be None."""
        items = self.items(name) if self.is_set(name) else []
        if any(item != "None" and as_int(item) is None for item in items):
            raise self.unreadable(name)
        return [as_int(item) for item in items]

    def number(self, name: str) -> float:
        try:
            return float(self.text(name))
        except ValueError:
            raise self.unreadable(name) from None

    def numbers(self, name: str, count: int | None = None) -> list[float]:
        """At least one."""
        try:
            found = [float(item) for item in self.items(name)]
        except ValueError:
            found = []
        if not found or count not in (None, len(found)):
            raise self.unreadable(name)
        return found

    def items(self, name: str) -> list[str]:
        """The items of a list whose items are not all integers, such as `(None, 2)` or `[0.2, 0.5]`."""
        return [item.strip().removesuffix("L") for item in self.text(name).strip("()[]").split(",") if item.strip()]

    def unreadable(self, name: str) -> SettingError:
        return SettingError(f"its setting {name} cannot be {self.text(name)!r}")

"""What a pickle decodes to, besides None, bool, int, float, str, tuple and list, which stand for themselves.

Values may be shared or cyclic, so a walk over them remembers what it has seen, by `id`. For the same reason records
compare by identity and do not print their contents.
"""

from dataclasses import dataclass, field
from typing import Literal

from ...core.errors import DamagedError
from ...core.source import Source


@dataclass(frozen=True, slots=True)
class Global:
    """A class or function, as the pickle spells it: Python 2's `__builtin__` is not translated."""

    module: str
    name: str

    def __str__(self) -> str:
        return f"{self.module}.{self.name}"


@dataclass(frozen=True, slots=True, eq=False)
class Bytes:
    """A byte string, unread if it is long. The kind `str` is Python 2's, which may be meant as text or as data."""

    kind: Literal["bytes", "bytearray", "str"]
    source: Source


@dataclass(frozen=True, slots=True, eq=False)
class LongText:
    """A long `str`, unread. Python 3 stores binary data this way under protocols 1 and 2."""

    utf8: Source


@dataclass(slots=True, eq=False, repr=False)
class Dict:
    """Keys are never hashed: hashing a deep tuple overflows the C stack, and a widely shared one never ends."""

    entries: list[tuple[object, object]] = field(default_factory=list)

    def by_text(self) -> dict[str, object]:
        """The entries whose keys are text."""
        return {text: value for key, value in self.entries if (text := text_of(key)) is not None}


@dataclass(slots=True, eq=False, repr=False)
class Set:
    items: list[object] = field(default_factory=list)
    frozen: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Call:
    """The object that calling or instantiating `target` would have made, and what would then have been put into it."""

    target: object
    args: tuple[object, ...]
    kwargs: Dict | None = None
    state: object = None
    items: list[object] = field(default_factory=list)
    entries: list[tuple[object, object]] = field(default_factory=list)
    opcode: Literal["REDUCE", "NEWOBJ", "OBJ"] = "REDUCE"  # the last two make an instance without `__init__`


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Persistent:
    """A reference to something that is kept outside the pickle."""

    id: object


def text_of(value: object) -> str | None:
    """The text of any kind of string, with Python 2's taken as Latin-1. None for other values."""
    match value:
        case str():
            return value
        case Bytes("str", source):
            return source.read().decode("latin-1")
        case LongText(utf8):
            try:
                return utf8.read().decode("utf-8", "surrogatepass")
            except UnicodeDecodeError as error:
                raise DamagedError(utf8.name, f"a text in its pickle is damaged ({error.reason}).") from error
    return None

"""A key's value together with its type. llama.cpp refuses a key in any type but the one that it reads."""

import json
import struct
from typing import Any, NamedTuple

from ...core.errors import OptionError

# In the order of their codes. An array's type is that of its items, and then "[]".
TYPE_NAMES = (
    *("uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "bool", "string", "array"),
    *("uint64", "int64", "float64"),
)
LAYOUTS = dict(zip((name for name in TYPE_NAMES if name not in ("string", "array")), "BbHhIif?Qqd", strict=True))
NESTED = "array[]"


class Value(NamedTuple):
    """The items of a `NESTED` array are values themselves, since each has a type of its own."""

    type: str
    data: Any

    @property
    def plain(self) -> Any:
        return [item.plain for item in self.data] if self.type == NESTED else self.data

    @property
    def item_type(self) -> str:
        return self.type.removesuffix("[]")

    @property
    def is_array(self) -> bool:
        return self.type.endswith("[]")


def typed(key: str, given: object, item_type: str | None) -> Value:
    """`given` in that type, or as an array of it. With no type, in the one that converters write for such a value."""
    items = given if isinstance(given, list) else [given]
    if any(item is None or isinstance(item, list | dict) for item in items):
        raise OptionError(f"{key} can hold text, a number, true or false, or a flat list of one of these.")
    item_type = item_type or _usual_type(key, items, isinstance(given, list))
    stored = [_stored(key, item, item_type) for item in items]
    return Value(item_type + "[]", stored) if isinstance(given, list) else Value(item_type, stored[0])


def _usual_type(key: str, items: list[Any], is_array: bool) -> str:
    kinds = set(map(type, items))
    if kinds == {int}:
        for name in ("int32", "int64") if is_array or min(items) < 0 else ("uint32",):
            if _fits(min(items), name) and _fits(max(items), name):
                return name
        return "uint64"
    if kinds in ({float}, {int, float}):
        return "float32"
    if kinds in ({str}, {bool}):
        return "string" if str in kinds else "bool"
    raise OptionError(f"the items of {key} must be of one kind, and at least one is needed to tell their type.")


def _fits(number: float, item_type: str) -> bool:
    try:
        struct.pack("<" + LAYOUTS[item_type], number)
    except (struct.error, OverflowError):
        return False
    return True


def _stored(key: str, item: Any, item_type: str) -> Any:
    """As it will be read back."""
    if item_type == "string":
        text = item if isinstance(item, str) else json.dumps(item)  # the command line reads `value=7` as a number
        try:
            text.encode("utf-8", "surrogateescape")
        except UnicodeEncodeError:
            raise OptionError(f"the value of {key} must be text that UTF-8 can hold.") from None
        return text
    if isinstance(item, float) and "int" in item_type and item.is_integer():
        item = int(item)
    is_of_kind = item in (0, 1) if item_type == "bool" else not isinstance(item, bool | str)
    if not is_of_kind or not _fits(item, item_type):
        raise OptionError(f"{key} has the type {item_type}, which cannot hold {item!r:.40}.")
    layout = "<" + LAYOUTS[item_type]
    return struct.unpack(layout, struct.pack(layout, item))[0]

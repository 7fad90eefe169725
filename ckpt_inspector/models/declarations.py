"""The values that the libraries take for each key of a JSON file, as scripts/record_declarations.py recorded them.

A family of files ("config") has declarations of its own, and so may each of its classes ("config/llama"). A
declaration lists alternatives with "|" between them: a kind, "=" and a word, or "list:" and an alternative for the
items. Bounds in that list hold for any number, and "@" starts an abbreviation. A dot in a key leads into an object.
"""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files
from typing import Any, Literal, NamedTuple

from ..core.text import listed

Family = Literal["config", "generation", "tokenizer", "diffusers"]

_VERSION = re.compile(r"\d+(\.\d+)*(\.?(a|b|rc|post|dev)\d*)*(\+[\w.]+)?")


class _Test(NamedTuple):
    words: str
    holds: Callable[[Any], bool]


def _is_token(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("content"), str)


def _is_by_id(value: object, is_item: Callable[[object], bool]) -> bool:
    return isinstance(value, dict) and all(key.isdecimal() and is_item(item) for key, item in value.items())


def _is_float(value: object) -> bool:
    """Transformers 5 writes an infinity as an object."""
    return type(value) is float or (isinstance(value, dict) and value.keys() == {"__float__"})


# The types are exact: Transformers 5 takes neither 1 for 1.0 nor 1.0 for 1.
_KINDS = {
    "any": _Test("anything", lambda value: True),
    "null": _Test("null", lambda value: value is None),
    "bool": _Test("a boolean", lambda value: type(value) is bool),
    "int": _Test("an integer", lambda value: type(value) is int),
    "float": _Test("a number with a decimal point", _is_float),
    "str": _Test("text", lambda value: type(value) is str),
    "dict": _Test("an object", lambda value: type(value) is dict),
    "token": _Test("an object with a content", _is_token),
    "tokens": _Test("an object of tokens by their ids", lambda value: _is_by_id(value, _is_token)),
    "labels": _Test("an object of labels by their ids", lambda value: _is_by_id(value, lambda item: type(item) is str)),
    "version": _Test("a version", lambda value: type(value) is str and bool(_VERSION.fullmatch(value))),
}
_BOUNDS = {
    ">=0": _Test("at least 0", lambda number: number >= 0),
    ">0": _Test("above 0", lambda number: number > 0),
    "<=1": _Test("at most 1", lambda number: number <= 1),
}


class Declaration(NamedTuple):
    key: str
    alternatives: list[str]

    def wanted_instead_of(self, value: object) -> str:
        """In words. Empty if the value is taken."""
        kinds = [each for each in self.alternatives if each not in _BOUNDS]
        if not _fits(value, kinds):
            return _in_words(kinds)
        bounds = (_BOUNDS[each] for each in self.alternatives if each in _BOUNDS and type(value) in (int, float))
        return next((f"a number that is {bound.words}" for bound in bounds if not bound.holds(value)), "")


def _fits(value: object, kinds: list[str]) -> bool:
    if isinstance(value, list) and (of_items := [each.removeprefix("list:") for each in kinds if each[:5] == "list:"]):
        return all(_fits(item, of_items) for item in value)
    return any(value == each[1:] if each[0] == "=" else each in _KINDS and _KINDS[each].holds(value) for each in kinds)


def _in_words(kinds: list[str]) -> str:
    words = [_KINDS[each].words for each in kinds if each in _KINDS]
    if items := [each.removeprefix("list:") for each in kinds if each.startswith("list:")]:
        words.append(f"a list with {_in_words(items)} for each item")
    if choices := [each[1:] for each in kinds if each.startswith("=")]:
        words.append(f"one of {listed(choices, 6)}")
    return " or ".join(words)


@cache
def _table() -> dict[str, dict[str, str]]:
    return dict(json.loads(files(__package__).joinpath("declarations.json").read_bytes()))


def release_of(family: Family) -> str:
    library = "diffusers" if family == "diffusers" else "transformers"
    return f"{library.title()} {_table()['releases'][library]}"


def has_class(family: Family, name: object) -> bool:
    return f"{family}/{name}" in _table()


def declarations(family: Family, class_name: object) -> Iterator[Declaration]:
    """A key may have two, its class's and the family's, and then both hold."""
    for row in (f"{family}/{class_name}", family):
        for declaration, keys in _table().get(row, {}).items():
            spelt_out = "|".join(_table()["abbreviations"].get(each, each) for each in declaration.split("|"))
            yield from (Declaration(key, spelt_out.split("|")) for key in keys.split())

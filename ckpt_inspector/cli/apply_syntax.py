"""The text of `--apply`: a fix's id, then `option=value` pairs. A backslash is special only inside JSON."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from ..core.errors import OptionError
from ..recipe import Step

_KEY = re.compile(r"\s+([A-Za-z_][\w-]*)=")
_VALUE_END = re.compile(rf"(?={_KEY.pattern})|\Z")
_QUOTED = re.compile(rf"""(['"])(.*?)\1(?:{_VALUE_END.pattern})""", re.DOTALL)
_PLAIN = re.compile(r"[A-Za-z_][\w./:+-]*", re.ASCII)


class _Decimal(float):
    """A number that keeps its spelling, so that an option that wants text gets 1.10 and not 1.1."""

    spelling: str

    def __new__(cls, spelling: str) -> Self:
        number = super().__new__(cls, spelling)
        number.spelling = spelling
        return number

    def __str__(self) -> str:
        return self.spelling


_JSON = json.JSONDecoder(parse_float=_Decimal, parse_constant=str)


def parse_step(text: str) -> Step:
    text = text.strip()
    if not text:
        raise OptionError("--apply is empty. Give the id of a fix, then its options as name=value.")
    fix = text.split()[0]
    options: dict[str, Any] = {}
    position = len(fix)
    while position < len(text):
        key = _KEY.match(text, position)
        if not key:
            raise OptionError(f"--apply {text!r}: {text[position:].strip()!r} is not of the form name=value.")
        if key[1] in options:
            raise OptionError(f"--apply {text!r}: the option {key[1]!r} is given twice.")
        options[key[1]], position = _value(text, key.end())
    return Step(fix, options)


def format_step(fix: str, options: Mapping[str, Any]) -> str:
    """The text that `parse_step` reads back as this fix."""
    return " ".join([fix, *(f"{name}={_spelt(value)}" for name, value in options.items())])


def _value(text: str, start: int) -> tuple[Any, int]:
    """The value at `start`, and where it ends: JSON, else quoted text, else the text up to the next option."""
    with suppress(ValueError, RecursionError):
        value, end = _JSON.raw_decode(text, start)
        if _VALUE_END.match(text, end):
            return value, end
    if quoted := _QUOTED.match(text, start):
        return quoted[2], quoted.end()
    following = _KEY.search(text, start)
    end = following.start() if following else len(text)
    return text[start:end], end


def _spelt(value: Any) -> str:
    if isinstance(value, str) and _PLAIN.fullmatch(value) and _value(value, 0)[0] == value:
        return value
    return json.dumps(value)

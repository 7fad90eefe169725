"""Splits a pickle into opcodes and their arguments. Names and layouts are those of `pickletools`."""

import codecs
import pickletools
import warnings
from collections.abc import Callable
from typing import Any, Literal

from ...core.errors import TruncatedError
from ...core.source import Cursor, MemorySource
from .records import Bytes, Global, LongText

_SHORT_BYTES = 1024  # longer strings are stepped over
_NAMES = {opcode.code.encode("latin-1"): opcode.name for opcode in pickletools.opcodes}

_WINDOW_BYTES = 4096
_LONGEST_HEADER = 9
_LENGTH_BYTES = {
    pickletools.TAKEN_FROM_ARGUMENT1: -1,
    pickletools.TAKEN_FROM_ARGUMENT4: -4,
    pickletools.TAKEN_FROM_ARGUMENT4U: -4,
    pickletools.TAKEN_FROM_ARGUMENT8U: -8,
}

_Reader = Callable[[Cursor], Any]


def read_opcode(cursor: Cursor) -> tuple[str, Any]:
    """The next opcode's name and argument. Raises ValueError if they are malformed."""
    code = cursor.take(1)
    if code not in _NAMES:
        raise ValueError(f"0x{code.hex()} is no opcode")
    name = _NAMES[code]
    return name, _ARGUMENTS[name](cursor) if name in _ARGUMENTS else None


def has_more_opcodes(cursor: Cursor, most: int) -> bool:
    """Whether over `most` come before the pickle's end. This only steps over them, which is many times quicker."""
    source, position = cursor.source, cursor.position
    while 0 <= most < source.size - position:
        window, at = source.read(position, min(_WINDOW_BYTES, source.size - position)), 0
        last = len(window) - _LONGEST_HEADER
        while at < last and (step := _STEPS[window[at]]):
            at += step if step > 0 else 1 - step + int.from_bytes(window[at + 1 : at + 1 - step], "little")
            most -= 1
        if at == 0:  # at a line of text, the end, or a fault
            rest = Cursor(source, position, window_bytes=256)
            try:
                if read_opcode(rest)[0] == "STOP":
                    return False
            except (ValueError, TruncatedError):
                return False
            at, most = rest.position - position, most - 1
        position += at
    return most < 0


def _step(opcode: pickletools.OpcodeInfo) -> int:
    """The bytes of an opcode with its argument; negative, those of the argument's length; 0 if neither is fixed."""
    size = opcode.arg.n if opcode.arg else 0
    return 0 if opcode.name == "STOP" else 1 + size if size >= 0 else _LENGTH_BYTES.get(size, 0)


def _line(cursor: Cursor) -> bytes:
    start, pieces, count = cursor.position, list[bytes](), 64
    while not pieces or b"\n" not in pieces[-1]:
        pieces.append(cursor.take(min(count, cursor.remaining) or 1))
        count *= 2
    line = b"".join(pieces).partition(b"\n")[0]
    cursor.position = start + len(line) + 1
    return line


def _number(layout: str) -> _Reader:
    return lambda cursor: cursor.unpack(layout)[0]


def _int_line(cursor: Cursor) -> int:
    line = _line(cursor)
    return line == b"01" if line in (b"00", b"01") else int(line.removesuffix(b"L"))


def _long(layout: str) -> _Reader:
    return lambda cursor: int.from_bytes(cursor.take(*cursor.unpack(layout)), "little", signed=True)


def _bytes(layout: str, kind: Literal["bytes", "bytearray", "str"]) -> _Reader:
    def read(cursor: Cursor) -> Bytes:
        (size,) = cursor.unpack(layout)
        is_long = size > _SHORT_BYTES
        return Bytes(kind, cursor.skip(size) if is_long else MemorySource(cursor.source.name, cursor.take(size)))

    return read


def _text(layout: str) -> _Reader:
    def read(cursor: Cursor) -> str | LongText:
        (size,) = cursor.unpack(layout)
        return (
            LongText(cursor.skip(size)) if size > _SHORT_BYTES else cursor.take(size).decode("utf-8", "surrogatepass")
        )

    return read


def _quoted_line(cursor: Cursor) -> Bytes:
    line = _line(cursor)
    if len(line) < 2 or line[0] != line[-1] or line[0] not in b"'\"":
        raise ValueError("a string is not quoted")
    with warnings.catch_warnings(action="ignore"):  # an unknown escape stands for itself
        return Bytes(
            "str", MemorySource(cursor.source.name, codecs.decode(line[1:-1], "unicode_escape").encode("latin-1"))
        )


def _global(cursor: Cursor) -> Global:
    return Global(_line(cursor).decode(), _line(cursor).decode())


_KNOWN_STEPS = {ord(opcode.code): _step(opcode) for opcode in pickletools.opcodes}
_STEPS = [_KNOWN_STEPS.get(code, 0) for code in range(256)]
_ARGUMENTS: dict[str, _Reader] = {
    **dict.fromkeys(["INT", "LONG", "GET", "PUT"], _int_line),
    **dict.fromkeys(["BININT1", "BINGET", "BINPUT", "EXT1", "PROTO"], _number("B")),
    **dict.fromkeys(["BININT2", "EXT2"], _number("<H")),
    **dict.fromkeys(["BININT", "EXT4"], _number("<i")),
    **dict.fromkeys(["LONG_BINGET", "LONG_BINPUT"], _number("<I")),
    **dict.fromkeys(["GLOBAL", "INST"], _global),
    "FRAME": _number("<Q"),
    "LONG1": _long("B"),
    "LONG4": _long("<i"),
    "FLOAT": lambda cursor: float(_line(cursor)),
    "BINFLOAT": _number(">d"),
    "STRING": _quoted_line,
    "SHORT_BINSTRING": _bytes("B", "str"),
    "BINSTRING": _bytes("<i", "str"),
    "SHORT_BINBYTES": _bytes("B", "bytes"),
    "BINBYTES": _bytes("<I", "bytes"),
    "BINBYTES8": _bytes("<Q", "bytes"),
    "BYTEARRAY8": _bytes("<Q", "bytearray"),
    "UNICODE": lambda cursor: _line(cursor).decode("raw_unicode_escape"),
    "SHORT_BINUNICODE": _text("B"),
    "BINUNICODE": _text("<I"),
    "BINUNICODE8": _text("<Q"),
    "PERSID": lambda cursor: _line(cursor).decode(),
}

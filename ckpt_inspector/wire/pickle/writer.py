"""Pickles inert records again. Long strings stay unread until the result is."""

import pickle as op
import struct
from collections.abc import Callable
from operator import attrgetter
from typing import Literal

from ...core.computed import joined
from ...core.errors import ExportError
from ...core.source import MemorySource, Source
from .latin1 import to_utf8
from .records import Bytes, Call, Dict, Global, LongText, Persistent, Set

_CONSTANTS = {None: op.NONE, True: op.NEWTRUE, False: op.NEWFALSE}
_MAX_SHORT_LENGTH = (1 << 32) - 1


def pickled(
    name: str,
    value: object,
    protocol: Literal[2, 3] = 3,
    persistent_id: Callable[[Persistent], object] = attrgetter("id"),
) -> Source:
    """The pickle of what `read_pickle` gives, with shared and cyclic values kept so. `name` is for messages.

    Python 2 reads protocol 2, and Python 3 translates Python 2's module names only there. Its byte strings are read
    once here, to learn their size as text. Protocol 3 becomes 4 for what it cannot say, such as 4 GiB in one string.
    """
    writer = _Writer(name, protocol, persistent_id)
    try:
        writer.write(value)
    except RecursionError:
        raise ExportError(f"{name}: its values are nested too deeply to be pickled again.") from None
    parts = [op.PROTO + bytes([writer.protocol]), *writer.parts, op.STOP]
    return joined(name, [part if isinstance(part, Source) else MemorySource(name, part) for part in parts])


class _Writer:
    def __init__(self, name: str, protocol: int, persistent_id: Callable[[Persistent], object]) -> None:
        self.protocol = protocol
        self._persistent_id = persistent_id
        self._name = name
        self._pending = bytearray()
        self.parts: list[bytearray | Source] = [self._pending]
        self._memo: dict[int, tuple[int, object]] = {}  # holds each value, so that its id is not used again
        self._builtins = "__builtin__" if protocol == 2 else "builtins"

    def write(self, value: object) -> None:
        if id(value) in self._memo:
            self._recall(value)
            return
        match value:
            case None | bool():
                self._pending += _CONSTANTS[value]
            case int() if -(1 << 31) <= value < 1 << 31:
                self._pending += op.BININT + struct.pack("<i", value)
            case int():
                digits = value.to_bytes(value.bit_length() // 8 + 1, "little", signed=True)
                # The short forms, here and for strings, are all that a restricted unpickler may know.
                is_short = len(digits) < 256
                self._pending += (
                    op.LONG1 + bytes([len(digits)]) if is_short else op.LONG4 + struct.pack("<i", len(digits))
                )
                self._pending += digits
            case float():
                self._pending += op.BINFLOAT + struct.pack(">d", value)
            case str() | LongText() | Bytes():
                self._string(value)
                self._remember(value)
            case Global():
                self._global(value)
                self._remember(value)
            case Persistent():
                self.write(self._persistent_id(value))
                self._pending += op.BINPERSID
            case tuple():
                self._pending += op.MARK
                for item in value:
                    self.write(item)
                self._made(value, op.TUPLE)
            case list():
                self._made(value, op.EMPTY_LIST)
                self._fill(value, [])
            case Dict():
                self._made(value, op.EMPTY_DICT)
                self._fill([], value.entries)
            case Set():
                self.write(Global(self._builtins, "frozenset" if value.frozen else "set"))
                self.write((value.items,))
                self._made(value, op.REDUCE)
            case Call():
                self._call(value)
            case _:
                raise TypeError(f"a {type(value).__name__} is no record of a pickle")

    def _call(self, call: Call) -> None:
        if call.opcode == "OBJ":
            self._pending += op.MARK
            parts = [call.target, *call.args]
        else:
            parts = [call.target, call.args, *([call.kwargs] if call.kwargs else [])]
        for part in parts:
            self.write(part)
        if call.kwargs:
            self._require_protocol_4("keyword arguments")
        if self._made(call, op.NEWOBJ_EX if call.kwargs else getattr(op, call.opcode)):
            self._fill(call.items, call.entries)
            if call.state is not None:
                self.write(call.state)
                self._pending += op.BUILD

    def _fill(self, items: list[object], entries: list[tuple[object, object]]) -> None:
        for values, opcode in ((items, op.APPENDS), ([part for pair in entries for part in pair], op.SETITEMS)):
            if values:
                self._pending += op.MARK
                for value in values:
                    self.write(value)
                self._pending += opcode

    def _string(self, value: str | LongText | Bytes) -> None:
        match value:
            case str():
                data = value.encode("utf-8", "surrogatepass")
                self._pending += self._length(op.BINUNICODE, op.BINUNICODE8, len(data)) + data
            case LongText(utf8):
                self._stream(self._length(op.BINUNICODE, op.BINUNICODE8, utf8.size), utf8)
            case Bytes("str", source) if source.size < 256:
                self._pending += op.SHORT_BINSTRING + bytes([source.size]) + source.read()
            case Bytes("str", source):
                self._stream(op.BINSTRING + struct.pack("<i", source.size), source)
            case Bytes("bytes", source) if self.protocol > 2:
                self._stream(self._length(op.BINBYTES, op.BINBYTES8, source.size), source)
            case Bytes(kind, source):
                self.write(Global("_codecs", "encode") if kind == "bytes" else Global(self._builtins, "bytearray"))
                self.write((Bytes("bytes", source),) if self.protocol > 2 else (LongText(to_utf8(source)), "latin1"))
                self._pending += op.REDUCE

    def _global(self, name: Global) -> None:
        if name.name.isidentifier() and name.module.replace(".", "_").isidentifier():
            self._pending += op.GLOBAL + f"{name.module}\n{name.name}\n".encode()
        else:
            self._require_protocol_4(f"the name {name}")
            self.write(name.module)
            self.write(name.name)
            self._pending += op.STACK_GLOBAL

    def _length(self, short: bytes, long: bytes, size: int) -> bytes:
        if size <= _MAX_SHORT_LENGTH:
            return short + struct.pack("<I", size)
        self._require_protocol_4("4 GiB in one string")
        return long + struct.pack("<Q", size)

    def _stream(self, header: bytes, source: Source) -> None:
        self._pending += header
        self._pending = bytearray()
        self.parts += [source, self._pending]

    def _require_protocol_4(self, what: str) -> None:
        if self.protocol == 2:
            raise ExportError(f"{self._name}: a pickle that Python 2 can read cannot hold {what}.")
        self.protocol = 4

    def _made(self, value: object, opcode: bytes) -> bool:
        """False if the value's own parts led back to it: then the one that was made there takes this one's place."""
        self._pending += opcode
        if id(value) not in self._memo:
            self._remember(value)
            return True
        self._pending += op.POP
        self._recall(value)
        return False

    def _remember(self, value: object) -> None:
        self._pending += op.LONG_BINPUT + struct.pack("<I", len(self._memo))
        self._memo[id(value)] = len(self._memo), value

    def _recall(self, value: object) -> None:
        self._pending += op.LONG_BINGET + struct.pack("<I", self._memo[id(value)][0])

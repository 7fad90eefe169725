"""Message classes from a compact schema, over the protobuf runtime. Fields left undeclared survive a round trip."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

from ..core.errors import DamagedError, TruncatedError

Message = Any  # the classes are made at run time
MOST_MESSAGE_BYTES = (1 << 31) - 1

_FIELD = re.compile(r"(?P<number>\d+) (?P<name>\w+) (?:(?P<key>\w+)->)?(?P<type>\w+)(?P<repeated>\*)?")
_FIRST_TEXT_FIELD = re.compile(r"(?:\s|#[^\n]*\n)*+(\w+)(?:\s|#[^\n]*\n)*+[:{<]")


class Schema:
    """A message is written as `1 name string, 3 input string*, 5 attr string->AttrValue`.

    The syntax is proto3, which refuses a string that is not UTF-8. Every single field is `optional`, so that a zero
    that is present stays present. The runtime is imported on first use.
    """

    def __init__(self, package: str, messages: Mapping[str, str], enums: Mapping[str, Mapping[str, int]] = {}) -> None:
        self._package = package
        self._messages = messages
        self._enums = enums

    def __getitem__(self, name: str) -> type[Message]:
        return self._classes[name]

    def parse(self, name: str, data: bytes, file: str, file_size: int | None = None) -> Message:
        """`file_size` is for the message, where `data` lacks the large values of the file."""
        try:
            return self._classes[name].FromString(data)
        except import_module("google.protobuf.message").DecodeError as error:  # looked up only after an error
            raise unparsed(name, data, file, file_size) from error

    def parse_text(self, name: str, text: str, file: str) -> tuple[Message, bool]:
        """The message, and whether it is complete: the text format cannot keep fields that we do not declare.

        A field may be given twice, and then the last value counts.
        """
        from google.protobuf import text_format

        for skip_unknown in (False, True):
            try:
                return text_format.Merge(text, self[name](), allow_unknown_field=skip_unknown), not skip_unknown
            # SystemError is the runtime's answer to a word that is not UTF-8.
            except (text_format.Error, ValueError, RecursionError, SystemError) as error:
                fault = str(error)[:200]
        raise DamagedError(file, f"its text is cut short or damaged ({fault}). Copy or download it again.")

    @cached_property
    def _classes(self) -> dict[str, type[Message]]:
        from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

        file = descriptor_pb2.FileDescriptorProto(name=f"{self._package}.proto", package=self._package, syntax="proto3")
        for name, values in self._enums.items():
            file.enum_type.add(name=name, value=[{"name": key, "number": number} for key, number in values.items()])
        for name, fields in self._messages.items():
            message = file.message_type.add(name=name)
            for text in filter(None, fields.split(", ")):
                field = _FIELD.fullmatch(text)
                assert field, text
                kind = field["type"]
                if field["key"]:
                    entry = message.nested_type.add(name=f"{field['name'].title().replace('_', '')}Entry")
                    entry.options.map_entry = True
                    self._add_field(entry, 1, "key", field["key"], False)
                    self._add_field(entry, 2, "value", kind, False)
                    kind = f"{name}.{entry.name}"
                self._add_field(
                    message, int(field["number"]), field["name"], kind, bool(field["key"] or field["repeated"])
                )
        pool = descriptor_pool.DescriptorPool()
        pool.Add(file)
        return {
            name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{self._package}.{name}"))
            for name in self._messages
        }

    def _add_field(self, message: Message, number: int, name: str, kind: str, repeated: bool) -> None:
        field = message.field.add(name=name, number=number)
        field.label = field.LABEL_REPEATED if repeated else field.LABEL_OPTIONAL
        if kind.islower():
            field.type = getattr(field, f"TYPE_{kind.upper()}")
        else:
            field.type = field.TYPE_ENUM if kind in self._enums else field.TYPE_MESSAGE
            field.type_name = f".{self._package}.{kind}"
        if not repeated and not message.options.map_entry:  # `optional` is spelt as a oneof of that one field
            field.proto3_optional, field.oneof_index = True, len(message.oneof_decl)
            message.oneof_decl.add(name=f"_{name}")


def copied(message: Message) -> Message:
    """Contents are immutable and messages are not, so an edit starts from a copy."""
    copy = type(message)()
    copy.CopyFrom(message)
    return copy


def remove_from(items: Message, is_unwanted: Callable[[Message], bool]) -> None:
    """Of a repeated field, in place."""
    for position in reversed([position for position, item in enumerate(items) if is_unwanted(item)]):
        del items[position]


def refill(items: Message, messages: Iterable[Message]) -> None:
    """Put these into a repeated field, in place of what it holds. They may be its own."""
    copies = list(map(copied, messages))
    del items[:]
    items.extend(copies)


def to_bytes(message: Message) -> bytes:
    data: bytes = message.SerializeToString(deterministic=True)
    return data


def to_text(message: Message) -> str:
    from google.protobuf import text_format

    return text_format.MessageToString(message)


def first_text_field(text: str) -> str:
    """The name of the field that a message in the text format starts with, past any comments."""
    return found[1] if (found := _FIRST_TEXT_FIELD.match(text)) else ""


def read_varint(data: bytes, position: int) -> tuple[int, int]:
    """The number at `position`, and the position after it. Raises IndexError where there is none."""
    number = 0
    for shift in range(0, 70, 7):
        byte = data[position]
        position += 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number, position
    raise IndexError("a varint has at most ten bytes")


def varint(number: int) -> bytes:
    data = bytearray()
    while number >= 0x80:
        data.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*data, number])


def leading_fields(head: bytes) -> Iterator[tuple[int, int | bytes]]:
    """Numbers and values of the fields that the first bytes of a message hold, the last perhaps in part.

    A protobuf has no magic number, so this is how one is recognised.
    """
    position = 0
    try:
        while True:
            tag, position = read_varint(head, position)
            value, position = read_varint(head, position)
            if tag & 7 == 0:
                yield tag >> 3, value
            elif tag & 7 == 2:
                yield tag >> 3, head[position : position + value]
                position += value
            else:
                return
    except IndexError:
        return


def unparsed(name: str, data: bytes, file: str, file_size: int | None = None) -> DamagedError:
    """Why a message could not be parsed."""
    if (cut := _cut_field(data)) and cut.stop > len(data):
        return TruncatedError.at(file, len(data), cut.stop)
    size = file_size or len(data)
    cause = f"its {name} is cut short or damaged; it ends at byte {size:,}. Copy or download it again."
    return DamagedError(file, cause)


def whole_fields(data: bytes, inside: int | None = None) -> bytes:
    """A message without the field that its cut runs through. Of the field `inside`, the whole parts stay."""
    cut = _cut_field(data)
    if cut is None or cut.number != inside:
        return data[: cut.start] if cut else data
    kept = whole_fields(data[cut.body :])
    return data[: cut.start] + varint(cut.number << 3 | 2) + varint(len(kept)) + kept


class _Field(NamedTuple):
    number: int
    start: int
    body: int
    stop: int


def _cut_field(data: bytes) -> _Field | None:
    start = 0
    while start < len(data):
        try:
            tag, position = read_varint(data, start)
            value, body = read_varint(data, position)
        except IndexError:
            return _Field(0, start, len(data), len(data) + 1)
        if tag & 7 not in (0, 2):  # the messages that we read have no other kinds at their top
            return None
        if (stop := body + value if tag & 7 == 2 else body) > len(data):
            return _Field(tag >> 3, start, body, stop)
        start = stop
    return None

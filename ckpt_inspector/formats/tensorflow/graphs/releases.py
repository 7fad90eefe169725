"""The operators of TensorFlow releases, as scripts/record_tensorflow_operators.py wrote them down."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ....core.target import Target, parse_version
from ....wire.protobuf import Message
from ..schema import PROTO

_ARGUMENT = re.compile(r"(&?)(?:(\w+)\*)?(\w+)")
_ATTRIBUTE = re.compile(r"(\w+)(?:=([0-9a-f]*))?(?::(.*))?")


class Argument(NamedTuple):
    """`counter` is the attribute that says how many there are. `type` is a code, or the attribute with the types."""

    is_reference: bool
    counter: str
    type: str


class Attribute(NamedTuple):
    """`default` is an AttrValue, or None if there is none. An empty `allowed` allows all."""

    default: Message | None
    allowed: frozenset[int | bytes]


class Operator(NamedTuple):
    inputs: list[Argument]
    outputs: list[Argument]
    attributes: Mapping[str, Attribute]
    removed_in: int  # a version of the graph format, or 0
    runs_on_cpu: bool


@dataclass(frozen=True, eq=False)
class Release:
    name: str
    graph_version: int
    last_type: int  # the highest code of a type
    operators: Mapping[str, str]

    def operator(self, name: str) -> Operator | None:
        return _operator(self.operators[name]) if name in self.operators else None


@cache
def releases() -> list[Release]:
    """Oldest first."""
    found, operators = [], dict[str, str]()
    for each in json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8")):
        operators = {name: text for name, text in (operators | each["operators"]).items() if text is not None}
        found.append(Release(each["release"], each["graph_version"], each["last_type"], operators))
    return found


def release_for(target: Target) -> tuple[Release, bool]:
    """The first that is no older than the target, and whether it is the one that the target means."""
    line = [release for release in releases() if parse_version(release.name)[0] == max(target.version[0], 1)]
    if target.version in ((1,), (2,)):
        return line[-1], True
    release = next((each for each in line if parse_version(each.name) >= target.version[:2]), line[-1])
    return release, parse_version(release.name) == target.version[:2]


@cache
def default_of(op: str, name: str) -> Message | None:
    """The default of an attribute, in the newest release that has it. TensorFlow never changes one."""
    operators = (operator for release in reversed(releases()) if (operator := release.operator(op)))
    return next((each.attributes[name].default for each in operators if name in each.attributes), None)


def is_at_default(node: Message, name: str) -> bool:
    return name in node.attr and node.attr[name] == default_of(node.op, name)


@cache
def _operator(text: str) -> Operator:
    inputs, outputs, attributes, removed_in, no_cpu = (*text.split(";"), "", "", "", "")[:5]
    matches = (match for item in attributes.split(",") if (match := _ATTRIBUTE.fullmatch(item)))
    return Operator(
        _arguments(inputs),
        _arguments(outputs),
        {m[1]: Attribute(_default(m[2]), _allowed(m[3] or "0")) for m in matches},
        int(removed_in or 0),
        not no_cpu,
    )


def _arguments(text: str) -> list[Argument]:
    return [Argument(bool(mark), counter, type) for mark, counter, type in _ARGUMENT.findall(text)]


def _default(text: str | None) -> Message | None:
    return None if text is None else PROTO.parse("AttrValue", bytes.fromhex(text), "releases.json")


def _allowed(text: str) -> frozenset[int | bytes]:
    if text.startswith("|"):
        return frozenset(text[1:].encode().split(b"|"))
    bits = int(text, 16)
    return frozenset(code for code in range(bits.bit_length()) if bits >> code & 1)

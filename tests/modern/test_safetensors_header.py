"""The quick reading of a usual header gives what the lenient parser gives, or declines."""

import json
import random

import pytest

from ckpt_inspector.formats.safetensors.header import _as_usual, _however_written

TENSORS = {
    "é.weight": {"dtype": "BF16", "shape": [2, 3], "data_offsets": [0, 12]},
    "b}, ": {"dtype": "F32", "shape": [], "data_offsets": [12, 16]},
    "": {"dtype": "F4", "shape": [0, 2], "data_offsets": [16, 16]},
}
USUAL = [
    json.dumps(metadata | TENSORS, separators=separators, ensure_ascii=False) + padding
    for metadata in ({}, {"__metadata__": {"format": "pt", "inner": json.dumps(TENSORS)}}, {"__metadata__": {}})
    for separators, padding in (((",", ":"), "   "), ((", ", ": "), ""))
]
ENTRY = '{"dtype":"U8","shape":[1],"data_offsets":[0,1]}'


@pytest.mark.parametrize("text", USUAL)
def test_what_writers_write_is_read_quickly(text):
    assert _as_usual(text, "f") == _however_written(text, "f")


@pytest.mark.parametrize(
    "text",
    [
        '{"a":@,"a":@}',
        '{"__metadata__":@}',
        '{"__metadata__":{"a":@}',
        '{"__metadata__":{"x":{},"a":@}',
        '{"__metadata__":{},"__metadata__":{},"a":@}',
        '{"a\\n":@,"b":@}',
        '{,"a":@}',
        '{"a":@,}',
        '{"a":@}}',
    ],
)
def test_anything_else_is_left_to_the_parser(text):
    assert _as_usual(text.replace("@", ENTRY), "f") is None


def test_no_mutation_is_read_in_two_ways():
    chance, accepted = random.Random(0), 0
    for _ in range(10_000):
        text = chance.choice(USUAL)
        at = chance.randrange(len(text))
        text = text[:at] + chance.choice(["", *'{}[]",: 019\\\n\0fF-.\udc80']) + text[at + chance.randrange(3) :]
        if quick := _as_usual(text, "f"):
            accepted += 1
            assert quick == _however_written(text, "f"), text
    assert accepted > 500

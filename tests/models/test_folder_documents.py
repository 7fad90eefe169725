"""An edit of a config changes its keys, and no other byte."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ckpt_inspector.core.source import MemorySource
from ckpt_inspector.models.documents import edited

KEYS = st.sampled_from(["a", "b", "é", '"}'])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | KEYS,
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=6,
)


def after(text, values, gone=(), encoding="utf-8"):
    return edited(MemorySource("config.json", text.encode(encoding)), values, gone).read()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_all_other_text_stays(encoding):
    text = '{\r\n\t"z": 1e-05,\r\n\t"name": "é\\u00e9",\r\n\t"inner": {"n": 3},\r\n\t"n" : 3,\r\n\t"x": NaN\r\n}'
    assert after(text, {("n",): 40}, encoding=encoding) == text.replace('"n" : 3', '"n" : 40').encode(encoding)


@pytest.mark.parametrize(
    ("text", "values", "gone", "wanted"),
    [
        ('{\n  "a": 1,\n  "c": 3\n}\n', {("b",): [2]}, [], '{\n  "a": 1,\n  "b": [\n    2\n  ],\n  "c": 3\n}\n'),
        ('{\r\n\t"c": 3,\r\n\t"a": 1\r\n}', {("b",): 2}, [], '{\r\n\t"c": 3,\r\n\t"a": 1,\r\n\t"b": 2\r\n}'),
        ('{"a": null}', {("a", "b"): 1}, [], '{"a": {"b": 1}}'),
        ('{"a": 1, "a": 2}', {("a",): 3}, [], '{"a": 1, "a": 3}'),
        ('{"a": 1}', {("a",): True}, [], '{"a": true}'),
        ('{"a": 1, "b": 2, "a": 3}', {}, [("a",)], '{"b": 2}'),
        ('{\n  "a": {\n    "b": 1\n  }\n}', {}, [("a", "b"), ("x", "y")], '{\n  "a": {}\n}'),
    ],
)
def test_keys_come_and_go_in_the_files_style(text, values, gone, wanted):
    assert after(text, values, gone).decode() == wanted


def test_an_edit_that_changes_nothing_gives_the_same_source():
    source = MemorySource("config.json", b'{"a": 1e-05}')
    assert edited(source, {("a",): 0.00001}, [("b",)]) is source


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.dictionaries(KEYS, VALUES), st.sampled_from([None, 0, 2, "\t"]), KEYS, VALUES, KEYS)
def test_it_means_what_the_same_edit_of_the_parsed_document_does(document, indent, key, value, gone):
    result = after(json.dumps(document, indent=indent, ensure_ascii=False), {(key,): value}, [(gone,)])
    assert json.loads(result) == {name: each for name, each in document.items() if name != gone} | {key: value}

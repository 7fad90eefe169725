"""`diff` of two models' folders."""

import json

import ckpt_inspector as ci
from ckpt_inspector.comparing import compared
from tests.models import folders


def differences(a, b):
    parts = ci.diff_parts(a, b).query("status != 'same'")
    return {name: (row.status, row.detail) for name, row in parts.iterrows()}


def test_the_keys_that_differ_are_named_however_deep_they_lie(tmp_path):
    text = {f"key_{n}": n for n in range(30)}
    a = folders.llama(tmp_path / "a", text_config=text | {"theta": 1.0}, use_cache=True)
    b = folders.llama(tmp_path / "b", text_config=text | {"theta": 2.0}, tokens=13)
    assert differences(a, b) == {
        "text_config": ("changed", "theta: 1.0 in A, 2.0 in B."),
        "use_cache": ("only_a", "True"),
        "config.json": ("changed", ""),
        "tokenizer.json": ("changed", "model.vocab.t12: absent in A, 12 in B."),
    }


def test_companions_pair_only_by_name_and_are_compared_by_their_bytes(tmp_path):
    a, b = folders.llama(tmp_path / "a"), folders.llama(tmp_path / "b")
    (a / "vocab.txt").write_text("a")
    (b / "merges.txt").write_text("a")
    (a / "README.md").write_text("one")
    (b / "README.md").write_text("two")
    (b / "config.json").write_text(json.dumps(folders.LLAMA))
    found = differences(a, b)
    assert {name: status for name, (status, _) in found.items()} == {
        "README.md": "changed",
        "config.json": "changed",
        "vocab.txt": "only_a",
        "merges.txt": "only_b",
    }
    assert "values are the same" in found["config.json"][1]


def test_a_lost_tokenizer_is_a_difference_even_between_formats(tmp_path):
    pickled = ci.load(folders.llama(tmp_path / "a", weights="pytorch_model.bin"))
    assert compared(pickled, ci.load(folders.llama(tmp_path / "b"))).agrees
    assert not compared(pickled, ci.load(folders.llama(tmp_path / "c", tokens=0))).agrees

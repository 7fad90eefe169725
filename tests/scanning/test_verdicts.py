"""A row never says more than was looked at."""

import struct

import fsspec
import numpy as np
import pandas as pd
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.cli import main
from ckpt_inspector.editing.repairing import verdict_on
from tests.remote.stores import upload
from tests.scanning.trees import TARGET, put

SPARSE = "mxnet/sparse-linear"


def only_row(tree, **options):
    (row,) = ci.scan(tree, workers=0, **options).itertuples()
    return row


def cut_short(file):
    file.write_bytes(file.read_bytes()[:-9])


def test_after_mending_the_verdict_is_that_of_the_result(tree, out):
    put(SPARSE, tree)
    before, after = only_row(tree, target=TARGET), only_row(tree, target=TARGET, repair=True, output=out)
    assert (before.verdict, before.reason) == ("fails", before.message)
    assert (after.verdict, after.errors) == (verdict_on(state_of(ci.load(out)), TARGET).verdict, before.errors)
    assert after.verdict != "fails"


def test_with_no_target_only_what_holds_for_all_is_a_verdict(tree):
    put(SPARSE, tree)
    assert only_row(tree).verdict is pd.NA
    cut_short(tree / "model-0001.params")
    row = only_row(tree)
    assert (row.verdict, row.loads, row.unchecked) == ("fails", (), ())


def test_a_row_of_another_framework_is_not_checked(tree):
    put("safetensors/safetensors_bf16", tree)
    row = only_row(tree, target=TARGET)
    assert (row.verdict, row.reason) == ("unchecked", "Its format, safetensors, is not one of mxnet's.")


def test_an_error_in_the_values_counts_against_every_target(tree):
    ci.load({"w": np.full(4, 1.5, np.float32)}).export(file := tree / "model.pt")
    file.write_bytes(file.read_bytes().replace(np.float32(1.5).tobytes(), np.float32("nan").tobytes()))
    assert only_row(tree).verdict is pd.NA
    row = only_row(tree, values=True)
    assert (row.verdict, row.loads, row.unchecked) == ("fails", (), ())


def test_a_variant_that_is_not_read_is_neither_damaged_nor_clean(tree, out, capsys):
    (tree / "future.gguf").write_bytes(b"GGUF" + struct.pack("<IQQ", 4, 0, 0))
    row = only_row(tree, repair=True, output=out)
    assert (row.verdict, row.errors, row.codes, row.fails) == ("unchecked", 0, ("unread-file",), ())
    assert row.status == "skipped"
    assert main(["scan", str(tree), "--workers", "0"]) == 1
    assert "0 with errors. Not checked: 1." in capsys.readouterr().out


def test_a_server_that_fails_says_nothing_of_the_file(web):
    put("safetensors/safetensors_bf16", web.root)
    web.has_index, web.admits = True, lambda request: not request.path.endswith(".safetensors")
    row = only_row(web.url)
    assert (row.verdict, row.codes, "refused" in row.reason) == ("unchecked", ("unreadable",), True)


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_salvaged_checkpoint_does_not_look_whole(tree, out, is_remote):
    cut_short(put("safetensors/safetensors_bf16", tree) / "model.safetensors")
    row = only_row(tree, recipe=ci.load(tree).apply("salvage").recipe, output=out)
    assert "salvaged" in row.codes_left
    assert "salvaged" in only_row(upload(out, f"memory://{out}") if is_remote else out).codes
    if is_remote:
        fsspec.filesystem("memory").rm(str(out), recursive=True)

"""Each word of a verdict is earned."""

import gzip
import json
from dataclasses import replace

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.cli import main
from ckpt_inspector.core.coverage import Coverage
from ckpt_inspector.core.errors import DamagedError, UnsupportedError
from ckpt_inspector.editing.state import State
from ckpt_inspector.registry import FORMATS
from tests.support import copy_case, entry

SPARSE = entry("mxnet/sparse-linear")
STRICT = "mxnet-1.9+gluon+np"


def with_contents(checkpoint, **changes):
    return ci.Checkpoint(State(state_of(checkpoint).origin, replace(state_of(checkpoint).contents, **changes)))


@pytest.fixture
def sound(tmp_path):
    return ci.load(
        ci.load({"a": np.ones(4, "f4"), "z": np.ones(400, "f4")}).export(tmp_path / "m.safetensors").files[0]
    )


def test_a_row_for_each_usual_target():
    checkpoint = ci.load(SPARSE)
    row = checkpoint.verdicts().loc[STRICT]
    errors = [finding for finding in checkpoint.diagnose(STRICT) if finding.severity == "error"]
    assert (row.target, row.verdict, row.errors, row.repairable) == (STRICT, "fails", len(errors), True)
    assert checkpoint.repair(STRICT).verdicts().loc[STRICT].tolist() == [STRICT, "loads", 0, False, ""]


def test_a_format_that_declares_no_coverage_never_loads(sound):
    assert list(sound.verdicts().verdict) == ["loads"]
    origin = state_of(sound).origin
    uncovered = replace(origin.format, coverage=tuple(map(Coverage, origin.format.frameworks)))
    bare = ci.Checkpoint(State(replace(origin, format=uncovered), state_of(sound).contents))
    assert set(bare.verdicts().verdict) == {"unchecked"}
    assert [(finding.code, finding.unchecked) for finding in bare.diagnose("safetensors")] == [("not-checked", True)]


@pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.name)
def test_every_format_has_a_verdict_to_give(format):
    names = [known.name for known in format.frameworks]
    assert len(set(names)) == len(names) > 0


@pytest.mark.parametrize(
    ("error", "code", "verdict"),
    [
        (DamagedError("m.safetensors", "its bytes are wrong."), "damaged-file", "fails"),
        (UnsupportedError.variant("m.safetensors", "version 9"), "unread-file", "unchecked"),
    ],
)
def test_a_variant_that_we_do_not_read_is_no_damage(error, code, verdict, sound):
    checkpoint = with_contents(sound, damage=(error,))
    assert [finding.code for finding in checkpoint.diagnose()] == [code]
    assert list(checkpoint.verdicts().verdict) == [verdict]


def test_a_wrapped_file_fails_until_it_is_unwrapped(sound, tmp_path):
    (packed := tmp_path / "packed.safetensors.gz").write_bytes(gzip.compress(sound.files[0].read_bytes()))
    [row] = ci.load(packed).verdicts().itertuples()
    assert (row.verdict, row.repairable) == ("fails", True)


def test_check_and_the_repr_show_the_verdicts(capsys):
    assert f"{STRICT} (repairable)" in repr(ci.load(SPARSE)) and "Fails in" in ci.load(SPARSE)._repr_html_()
    assert main(["check", str(SPARSE)]) == 0 and f"{STRICT} (repairable)" in capsys.readouterr().out
    assert main(["check", str(SPARSE), "--target", STRICT, "--json"]) == 1
    answer = json.loads(capsys.readouterr().out)
    assert answer["verdict"] == "fails" and answer["verdicts"] == ci.load(SPARSE).verdicts().to_dict("records")


def test_an_error_in_the_values_counts_once_they_are_read(tmp_path, capsys):
    [file] = ci.load({"w": np.full(2, np.nan, "f4")}).export(tmp_path / "m.safetensors").files
    for flags, verdict in ([], "loads"), (["--values"], "fails"):
        main(["check", str(file), "--json", *flags])
        assert [row["verdict"] for row in json.loads(capsys.readouterr().out)["verdicts"]] == [verdict]


@pytest.mark.parametrize("case", ["mxnet/sparse-linear", "onnx/onnx_external_data", "tensorflow/tf1_adam_ema"])
def test_a_shape_for_no_input_is_refused(case, tmp_path):
    checkpoint = ci.load(entry(case))
    with pytest.raises(ci.CheckpointError, match="has no input 'nope'"):
        checkpoint.diagnose(inputs={"nope": (1,)})
    with pytest.raises(ci.CheckpointError, match="has no input 'nope'"):
        checkpoint.export(tmp_path / "out", inputs={"nope": (1,)})


def test_an_error_is_ruled_out_only_by_a_check(sound):
    [said] = sound.diagnose(error="Node input 'w' is not a graph input, initializer, or output of a previous node.")
    assert "the file alone cannot tell" in said.message
    said = ci.load(SPARSE).repair(STRICT).diagnose(STRICT, error="ndarray was not saved in np shape semantics")[0]
    assert "does not have the fault" in said.message


@pytest.mark.parametrize("name", ["out", "out.npz", "out.pt"])
def test_a_salvaged_export_says_that_it_is_partial(name, sound, tmp_path):
    whole = sound.files[0].read_bytes()
    (cut := tmp_path / "cut.safetensors").write_bytes(whole[:-100])
    first = ci.load(cut).apply("salvage").export(tmp_path / name).files[0]
    again = ci.load(first).export(tmp_path / "again.safetensors").files[0]
    for file in first, again:
        [finding] = ci.load(file).diagnose()
        assert (finding.code, finding.subjects) == ("salvaged", ("z",))
    again.write_bytes(whole)
    assert ci.load(again).diagnose() == []


def test_what_was_filled_in_again_is_no_longer_partial(tmp_path):
    folder = copy_case("safetensors/safetensors_sharded", tmp_path)
    shard = max(folder.glob("*.safetensors"))
    shard.write_bytes(shard.read_bytes()[:-4])
    salvaged = ci.load(folder).apply("salvage")
    mended = salvaged.apply("fill-missing", source=entry("safetensors/safetensors_sharded"))
    assert "salvaged" in [finding.code for finding in salvaged.diagnose()]
    assert ci.load(mended.export(tmp_path / "out").files[0]).diagnose() == []


@pytest.mark.parametrize(
    "call",
    [lambda c: c.recipe.save("."), lambda c: c.export(None), lambda c: c.array(["a"]), lambda c: c.export("x" * 300)],
)
def test_odd_arguments_get_our_own_error(call, sound, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ci.CheckpointError):
        call(sound)

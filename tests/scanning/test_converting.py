"""A scan that converts what it finds."""

import json
import shutil
import sys

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from tests.small_nets import two_layers
from tests.support import ROOT, interpreter

FACE = ROOT / "notebooks" / "samples" / "face"
DATA = {"data": np.random.default_rng(0).normal(size=(2, 3, 48, 48))}


def test_files_of_one_stem_get_a_result_each(tree, out):
    for value, name in enumerate(["m.npz", "m.pt"]):
        ci.load({"w": np.full(3, value, "f4")}).export(tree / name)
    rows = ci.scan(tree, convert="safetensors", output=out, workers=0)
    assert list(rows.status) == ["converted"] * 2 and rows.numeric_error.isna().all()
    assert [ci.load(path).array("w")[0] for path in rows.output] == [0, 1]


@pytest.mark.parametrize("format", ["onnx", "torch-module"])
def test_a_translation_resumes_until_its_data_changes(tree, out, format):
    shutil.copytree(FACE, tree / "face")
    ci.load({"w": np.ones(3)}).export(tree / "weights.safetensors")
    rows = ci.scan(tree, convert=format, data=DATA, output=out, workers=0)
    assert list(rows.status) == ["converted", "skipped"] and "not translated" in rows.notes[1][0]
    assert ci.scan(tree, convert=format, data=DATA, output=out, workers=0).resumed[0]
    again = ci.scan(tree, convert=format, data={"data": DATA["data"] + 1}, output=out, workers=0)
    assert again.status[0] == "converted" and not again.resumed[0]


def test_the_error_is_a_column_also_when_resumed(tree, out, tmp_path, capsys):
    two_layers(tree / "net.onnx")
    ci.load(tree / "net.onnx").apply("cast", dtype="float16").recipe.save(recipe := tmp_path / "half.json")
    line = ["scan", tree, "--recipe", recipe, "--verify-with", sys.executable, "-o", out, "--workers", 0, "--json"]
    np.savez(data := tmp_path / "batch.npz", x=np.ones((2, 4)))
    line += ["--data", data]
    for is_resumed in False, True:
        assert main(list(map(str, line))) == 0
        [row] = json.loads(capsys.readouterr().out)["checkpoints"]
        assert 0 < row["numeric_error"] < 1e-2 and row["resumed"] == is_resumed


def test_records_without_the_newer_columns_still_resume(tree, out):
    two_layers(tree / "net.onnx")
    assert "numeric_error" not in ci.scan(tree, repair=True, output=out, workers=0)
    [file] = (out / ".ckpt-scan").glob("*.json")
    record = json.loads(file.read_text())
    del record["row"]["numeric_error"], record["row"]["unverified"]
    file.write_text(json.dumps(record))
    assert ci.scan(tree, repair=True, output=out, workers=0).resumed[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"convert": "tflite"}, "no format 'tflite'"), ({"repair": True, "data": DATA}, "nothing would use")],
)
def test_wrong_settings_are_refused_at_once(tree, out, options, message):
    with pytest.raises(ci.CheckpointError, match=message):
        ci.scan(tree, output=out, **options)


@pytest.mark.judge
def test_a_translation_is_measured_against_the_real_framework(out, tmp_path):
    table = tmp_path / "rows.parquet"
    rows = ci.scan(FACE, convert="onnx", data=DATA, verify_with=interpreter("mx19"), output=out, table=table)
    assert rows.numeric_error[0] < 1e-4 and not rows.unverified[0] and table.exists()

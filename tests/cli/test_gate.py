"""`check` in a build."""

import json
import os
import re
import shlex
import sys
import tarfile
from importlib.metadata import version

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from ckpt_inspector.diagnosis.codes import finding_codes
from tests.small_nets import two_layers
from tests.support import ROOT, copy_case

HERE = f"--verify-with {shlex.quote(sys.executable)}"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, key in ("good", "w"), ("wrapped", "module.w"), ("cut", "w"):
        ci.load({key: np.arange(400, dtype="f4")}).export(f"{name}.safetensors")
    os.truncate("cut.safetensors", 900)


@pytest.fixture
def check(capsys):
    def run(line, status):
        assert main(["check", *shlex.split(line)]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in line else printed.out + printed.err

    return run


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"ckpt-inspector {version('ckpt-inspector')}\n"


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("good.safetensors wrapped.safetensors", 0),
        ("cut.safetensors good.safetensors", 1),
        ("wrapped.safetensors --fail-on warning", 1),
        ("wrapped.safetensors --fail-on warning --ignore np-shape,wrapper-prefix", 0),
        ("cut.safetensors --fail-on warning --ignore wrapper-prefix", 1),
        ("good.safetensors --ignore no-such-code", 2),
        ("good.safetensors --fail-on unchecked", 2),
        ("good.safetensors --data batch.npz", 2),
    ],
)
def test_what_fails_the_build(check, line, status):
    assert check(line, status)


def test_what_was_not_checked_can_fail_it(check):
    two_layers("net.onnx")
    assert check("net.onnx --target onnx --json --fail-on unchecked", 0)["verdict"] == "loads"
    assert check("net.onnx --target onnxruntime-1.15 --json", 0)["verdict"] == "unchecked"
    assert not check("net.onnx --target onnxruntime-1.15 --json --fail-on unchecked", 1)["passed"]


def test_an_ignored_error_is_still_told(check):
    result = check("cut.safetensors --ignore damaged-file --json", 0)
    assert result["ignored"] == ["damaged-file"] and {each["verdict"] for each in result["verdicts"]} == {"fails"}


def test_a_path_that_does_not_open_stops_no_other(check):
    result = check("absent.pt cut.safetensors good.safetensors --json", 2)
    assert result["counts"] == {"passed": 1, "failed": 1, "unusable": 1}
    assert "absent.pt" in result["checkpoints"][0]["error"]["message"]


def test_the_files_of_one_checkpoint_count_once(check):
    members = ci.load(copy_case("mxnet/gluon-export", ".")).files
    assert len(members) == 2 and "1 checkpoint: 1 passed" in check(shlex.join(map(str, members)), 0)


def test_every_code_in_the_source_can_be_ignored():
    texts = (file.read_text(encoding="utf-8") for file in (ROOT / "ckpt_inspector").rglob("*.py"))
    assert {code for text in texts for code in re.findall(r'\bFinding\(\s*"([\w-]+)"', text)} - finding_codes() == set()


def test_the_framework_runs_a_file_as_it_stands_also_from_an_archive(check):
    with tarfile.open("net.tar", "w") as archive:
        archive.add(two_layers("net.onnx"))
    printed = check(f"net.onnx net.tar {HERE}", 0)
    assert printed.count("loaded it, and ran it") == 2 and printed.count("unpacked") == 1


def test_its_refusal_is_an_error(check):
    two_layers("net.onnx", "NoSuchOperator")
    assert "framework-refuses" in [each["code"] for each in check(f"net.onnx {HERE} --json", 1)["findings"]]


def test_nan_on_real_data_is_an_error(check):
    two_layers("net.onnx", "Sqrt")
    np.savez("plus.npz", x=np.ones((3, 4)))
    np.savez("minus.npz", x=-np.ones((3, 4)))
    assert "On the given data, its outputs are finite" in check(f"net.onnx {HERE} --data plus.npz", 0)
    assert "error: non-finite-output" in check(f"net.onnx {HERE} --data minus.npz", 1)


def test_a_python_without_the_framework_is_no_pass(check):
    copy_case("mxnet/gluon-export", ".")
    assert "No module named 'mxnet'" in check(f"gluon-export {HERE}", 2)


def test_the_hook_takes_checkpoints_and_not_their_lookalikes():
    hook = (ROOT / ".pre-commit-hooks.yaml").read_text(encoding="utf-8")
    [pattern] = re.findall(r"files: \|\n +((?:.*\n)+?)  \w", hook)
    taken = ["a/m.onnx", "m-symbol.json", "m.ckpt-5.index", "a/saved_model.pb", "pytorch_model-00001-of-00002.bin"]
    others = ["firmware.bin", "data.npz", "table.h5", "config.json", "search.index", "scene.meta", "m.onnx.md"]
    assert [name for name in taken + others if re.search(pattern, name)] == taken

"""The session as Python: each script is run, and its results are held against the workspace's."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.servers import WebServer, serving
from tests.support import FIXTURES, entry


def run(script, **variables):
    exec(script, variables)
    return variables


def export(workspace, path, format=None):
    workspace.current.export(path, format)
    workspace.record_export(workspace.current, path, format)


def written(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_it_repeats_fixes_exports_and_comparisons_in_their_order(workspace):
    original = workspace.checkpoint
    workspace.set_target("mxnet-1.9+gluon+np")
    workspace.set_input("data", (4, 100))
    workspace.apply("drop", names=["bias"])
    export(workspace, "out/undone")
    workspace.undo()
    workspace.apply("densify")
    export(workspace, "out/it's dense.safetensors", "safetensors")
    workspace.apply("rename", pattern="^bias$", to="offset")
    export(workspace, "out/last")
    workspace.record_comparison(workspace.current, original)
    exported, script = written("out"), workspace.script()

    shutil.rmtree("out")
    results = run(script)
    assert written("out") == exported
    assert results["ckpt"].recipe == workspace.current.recipe
    assert results["findings"] == workspace.findings != []
    assert results["tensors"].equals(ci.diff(workspace.current, original))


def test_each_checkpoint_has_its_own_script(workspace):
    workspace.apply("densify")
    first = workspace.checkpoint
    workspace.open(entry("mxnet/module-epochs"))
    workspace.record_comparison(workspace.current, first)
    workspace.record_norms(workspace.current)
    workspace.record_export(first, "late")
    results = run(workspace.script())
    assert results["tensors"].equals(ci.diff(workspace.current, first))
    assert results["run"].norms().equals(ci.run_norms(workspace.current))
    assert "report" not in results
    workspace.go_back(workspace.way_back)
    assert "ckpt.export(ci.unused_path('late'))" in workspace.script()


@pytest.mark.parametrize(
    ("path", "format", "folder"), [("out", "own", "out-2"), ("x.params", "own", "x-2"), ("a/x.npz", "npz", "a/x-2")]
)
def test_it_runs_as_it_stands_and_replaces_nothing(workspace, path, format, folder):
    files = workspace.current.export(path, format).files
    workspace.record_export(workspace.current, path, format)
    for file in files:
        Path(file).write_bytes(b"changed since")
    run(workspace.script())
    run(workspace.script())
    assert {Path(file).read_bytes() for file in files} == {b"changed since"}
    assert {file.name for file in written(folder)} == {Path(file).name for file in files}


def test_it_checks_against_the_same_model(workspace):
    alone = workspace.findings
    workspace.set_like(ci.load(entry("mxnet/gluon-export")))
    assert run(workspace.script())["findings"] == workspace.findings != alone


def test_arrays_in_memory_are_named_by_their_variable(workspace):
    arrays = {"a": np.ones(2), "b": np.zeros(2)}
    for source in (arrays, ci.load(arrays).apply("rename", pattern="b", to="c")):
        workspace.open(source)
        workspace.apply("drop", names=["a"])
        results = run(workspace.script({"_": source, "weights": source}), weights=source)
        assert list(results["ckpt"].tensors) == list(workspace.current.tensors)
    assert "in the place of SOURCE" in workspace.script()


def test_no_credential_is_in_it(workspace):
    with serving(WebServer(FIXTURES)) as web:
        plain = f"{web.url}/mxnet/gluon-export/model-0000.params"
        signed = plain.replace("://", "://me:hunter2@") + "?token=hunter2"
        workspace.open(signed)
        workspace.set_error(f"cannot read {signed}")
        workspace.record_comparison(workspace.current, ci.load(signed))
        assert set(run(workspace.script())["tensors"].status) == {"same"}
        workspace.record_export(workspace.current, signed)
        assert workspace.script().count(plain) == 3
        assert "hunter2" not in workspace.script()

"""The large values of a one-file model stay in it, wherever they are stored, through edits, runs and exports."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core.source import FileSource
from ckpt_inspector.formats.onnx.running import run
from ckpt_inspector.translation import streaming

SIDE = 256
RAW, LISTED, CONSTANT, INNER = np.random.default_rng(0).random((4, SIDE, SIDE), "f4")
FLOAT = onnx.TensorProto.FLOAT


def write_model(path, constant=CONSTANT, listed_type=FLOAT):
    def value(name):
        return helper.make_tensor_value_info(name, FLOAT, (SIDE, SIDE))

    def branch(name):
        node = helper.make_node("Identity", [f"{name}_w"], [name])
        return helper.make_graph([node], name, [], [value(name)], [numpy_helper.from_array(INNER, f"{name}_w")])

    nodes = [
        helper.make_node("Constant", [], ["constant"], value=numpy_helper.from_array(constant)),
        helper.make_node("If", ["flag"], ["inner"], then_branch=branch("yes"), else_branch=branch("no")),
        helper.make_node("Sum", ["x", "raw", "listed", "constant", "inner"], ["y"]),
    ]
    weights = [
        numpy_helper.from_array(RAW, "raw"),
        onnx.TensorProto(name="listed", dims=LISTED.shape, data_type=listed_type, float_data=LISTED.ravel()),
        numpy_helper.from_array(np.array(True), "flag"),
    ]
    graph = helper.make_graph(nodes, "m", [value("x")], [value("y")], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10), path)
    return path


def assert_sums(path, rtol=1e-6):
    [y] = onnxruntime.InferenceSession(path).run(None, {"x": np.ones_like(RAW)})
    np.testing.assert_allclose(y, 1 + RAW + LISTED + CONSTANT + INNER, rtol=rtol)


@pytest.fixture
def path(tmp_path):
    return write_model(tmp_path / "m.onnx")


def test_none_is_read_to_look_or_to_rename(path, monkeypatch):
    sizes, fill = [], FileSource.fill
    monkeypatch.setattr(FileSource, "fill", lambda self, at, out: (sizes.append(len(out)), fill(self, at, out)))
    ckpt = ci.load(path)
    assert not [finding for finding in ckpt.diagnose() if finding.severity == "error"]
    assert "weight" in ckpt.apply("rename", pattern="raw", to="weight").tensors
    assert sum(sizes) < RAW.nbytes


def test_an_unchanged_export_is_identical(path, tmp_path):
    ckpt = ci.load(path)
    assert np.array_equal(ckpt.tensors["raw"].array(), RAW) and np.array_equal(ckpt.tensors["listed"].array(), LISTED)
    assert ckpt.export(tmp_path / "out").files[0].read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("fix", "options"), [("cast", {"dtype": "float16"}), ("retarget-version", {"version": "1.15"})]
)
def test_an_edited_model_computes_the_same(fix, options, path, tmp_path):
    [file] = ci.load(path).apply(fix, **options).export(tmp_path / "out").files
    assert file.read_bytes() != path.read_bytes()
    assert_sums(file, rtol=2e-3)


def test_past_the_limit_they_go_into_a_data_file(path, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "MOST_MESSAGE_BYTES", RAW.nbytes)
    files = ci.load(path).export(tmp_path / "out").files
    assert [file.name for file in files] == ["m.onnx", "m.onnx.data"]
    assert_sums(files[0])
    contents = state_of(ci.load(path)).contents
    np.testing.assert_allclose(run(contents, {"x": RAW}).values["y"], 2 * RAW + LISTED + CONSTANT + INNER, rtol=1e-6)


def test_constants_are_compared_by_value(path, tmp_path):
    def graph(file):
        return next(part.value for part in state_of(ci.load(file)).contents.parts() if part.kind == "graph")

    other = write_model(tmp_path / "other.onnx", constant=CONSTANT + 1)
    assert graph(path) == graph(path) != graph(other)
    assert set(ci.compare(path, path).status) == {"agrees"}
    assert "differs" in set(ci.compare(path, other).status)


def test_floats_listed_for_another_type_are_damage(tmp_path):
    findings = ci.load(write_model(tmp_path / "m.onnx", listed_type=onnx.TensorProto.INT32)).diagnose()
    assert any("listed lists values of another type" in finding.message for finding in findings)

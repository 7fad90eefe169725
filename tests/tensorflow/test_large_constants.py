"""Large constants stay in a graph's file, and are right wherever they are used."""

import shutil

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core.errors import DamagedError, ExportError
from ckpt_inspector.core.source import FileSource
from ckpt_inspector.editing.state import State
from ckpt_inspector.formats.tensorflow import tensor_proto
from ckpt_inspector.formats.tensorflow.graphs import graph_file
from ckpt_inspector.formats.tensorflow.schema import PROTO, shape_message
from ckpt_inspector.wire.protobuf import to_bytes, to_text
from tests.support import entry
from tests.tensorflow.building import graph_def

FLOAT = {"type": 1}
W, V = np.random.default_rng(0).standard_normal((2, 512, 512), "f4")
NAMES = {"GraphDef": "m.pb", "MetaGraphDef": "m.meta", "SavedModel": "saved_model.pb"}
# A field out of its order, which a serializer would move.
UNSORTED = {"GraphDef": b"\x18\x01", "MetaGraphDef": b"\x0a\x00", "SavedModel": b"\x08\x01"}


def constant(name, array):
    tensor = {"dtype": 1, "tensor_shape": shape_message(array.shape), "tensor_content": array.tobytes()}
    return {"name": name, "op": "Const", "attr": {"dtype": FLOAT, "value": {"tensor": tensor}}}


def product(name, *inputs):
    return {"name": name, "op": "MatMul", "input": inputs, "attr": {"T": FLOAT}}


def graph(w=W, v=V):
    """y = x w v, with v inside a function."""
    ends = {"input_arg": [{"name": "h", "type": 1}], "output_arg": [{"name": "out", "type": 1}]}
    body = [constant("v", v), product("p", "h", "v:output:0")]
    function = {"signature": {"name": "f", **ends}, "node_def": body, "ret": {"out": "p:product:0"}}
    types = {"list": {"type": [1]}}
    call = {"Tin": types, "Tout": types, "f": {"func": {"name": "f"}}}
    nodes = [
        {"name": "x", "op": "Placeholder", "attr": {"dtype": FLOAT, "shape": {"shape": shape_message((1, len(w)))}}},
        constant("w", w),
        product("h", "x", "w"),
        {"name": "y", "op": "PartitionedCall", "input": ["h"], "attr": call},
    ]
    return graph_def(node=nodes, library={"function": [function]}, versions={"producer": 134})


def write(folder, kind="GraphDef", **weights):
    message = graph(**weights)
    if kind != "GraphDef":
        message = PROTO["MetaGraphDef"](graph_def=message, meta_info_def={"tags": ["serve"]})
    if kind == "SavedModel":
        message = PROTO[kind](saved_model_schema_version=1, meta_graphs=[message])
    folder.mkdir(exist_ok=True)
    (folder / NAMES[kind]).write_bytes(to_bytes(message))
    return folder / NAMES[kind]


def with_w(path, array):
    state = state_of(ci.load(path))
    return ci.Checkpoint(State(state.origin, state.contents.with_values(dict(ci.load({"w": array}).tensors))))


@pytest.mark.parametrize("kind", NAMES)
def test_looking_and_renaming_read_no_values(kind, tmp_path, monkeypatch):
    path, sizes, fill = write(tmp_path, kind), [], FileSource.fill
    monkeypatch.setattr(
        FileSource, "fill", lambda self, at, buffer: (sizes.append(len(buffer)), fill(self, at, buffer))
    )
    ckpt = ci.load(path)
    ckpt.diagnose()
    ckpt.apply("rename", pattern="^w$", to="kernel").table()
    assert 0 < sum(sizes) < W.nbytes / 4


@pytest.mark.parametrize("kind", NAMES)
def test_an_unchanged_export_is_identical(kind, tmp_path):
    path = write(tmp_path / "in", kind)
    path.write_bytes(path.read_bytes() + UNSORTED[kind])
    (file,) = ci.load(path).export(tmp_path / "out").files
    assert file.read_bytes() == path.read_bytes()


def test_edits_write_the_values(tmp_path):
    edited = with_w(write(tmp_path / "in"), V).apply("rename", pattern="^w$", to="kernel")
    (file,) = edited.export(tmp_path / "out").files
    written = PROTO["GraphDef"].FromString(file.read_bytes())
    assert written.node[1].name == "kernel"
    assert written.node[1].attr["value"].tensor.tensor_content == V.tobytes()
    assert written.library == graph().library


def test_an_edited_text_graph_gets_the_values(tmp_path):
    (tmp_path / "m.pbtxt").write_text(to_text(graph(W[:64, :64], V[:64, :1])))
    (file,) = with_w(tmp_path / "m.pbtxt", V[:64, :64].copy()).export(tmp_path / "out").files
    assert np.array_equal(ci.load(file).array("w"), V[:64, :64])


def test_a_streamed_freeze_writes_the_same_file(tmp_path, monkeypatch):
    def frozen(name):
        return ci.load(entry("tensorflow/tf1_resource")).apply("freeze").export(tmp_path / name).files[0].read_bytes()

    in_memory = frozen("in-memory")
    monkeypatch.setattr(tensor_proto, "LEAST_BYTES", 1)
    assert frozen("streamed") == in_memory


@pytest.mark.parametrize("kind", NAMES)
def test_onnx_gets_the_values(kind, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    ci.load(write(tmp_path / "in", kind)).export(tmp_path / "m.onnx", outputs=["y"])
    (y,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"x": W[:1]})
    np.testing.assert_allclose(y, W[:1] @ W @ V, atol=0.05)


@pytest.mark.parametrize("kind", NAMES)
def test_graphs_compare_by_their_values(kind, tmp_path):
    def status(other):
        parts = ci.diff_parts(path, other)
        return parts.status[parts.kind == "graph"].item()

    path = write(tmp_path / "a", kind)
    packed = shutil.make_archive(tmp_path / "packed", "zip", path.parent)
    assert status(write(tmp_path / "same", kind)) == status(packed) == "same"
    assert status(write(tmp_path / "function", kind, v=-V)) == "changed"
    assert status(write(tmp_path / "top", kind, w=-W)) == ("same" if kind == "GraphDef" else "changed")


def test_damage_is_told_with_the_size_of_the_file(tmp_path):
    path = write(tmp_path)
    path.write_bytes(path.read_bytes().replace(b"MatMul", b"Mat\xff\xffl"))
    with pytest.raises(DamagedError, match=f"ends at byte {path.stat().st_size:,}"):
        ci.load(path)


def test_a_graph_too_large_for_tensorflow_is_not_written(tmp_path, monkeypatch):
    path = write(tmp_path / "in")
    monkeypatch.setattr(graph_file, "MOST_MESSAGE_BYTES", path.stat().st_size - 1)
    with pytest.raises(ExportError, match="reads no graph of 2 GiB"):
        with_w(path, V).export(tmp_path / "out")

"""Graphs and data that parse, and that no framework writes. Each was once a traceback."""

import zipfile

import onnx
import pytest

import ckpt_inspector as ci
from ckpt_inspector.analysis.data import read_data
from tests.tensorflow.building import graph_def


def onnx_file(folder, nodes, old=b"", new=b""):
    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [2]) for name in "xy")
    model = onnx.helper.make_model(
        onnx.helper.make_graph(nodes, "title", [x], [y]), opset_imports=[onnx.helper.make_opsetid("", 17)]
    )
    (file := folder / "model.onnx").write_bytes(model.SerializeToString().replace(old, new))
    return ci.load(file)


ELU = onnx.helper.make_node("Elu", ["x"], ["y"], alpha=0.5)


@pytest.mark.parametrize("nodes", [[], [onnx.helper.make_node("Identity", [], ["y"])]], ids=["no node", "no input"])
def test_an_output_that_nothing_gives(nodes, tmp_path):
    with pytest.raises(ci.CheckpointError, match=r"model\.onnx"):
        onnx_file(tmp_path, nodes).preview("torch-module")


def test_a_title_that_is_not_utf8_stops_no_translation(tmp_path):
    onnx_file(tmp_path, [ELU], b"title", b"titl\xff").export(tmp_path / "out", "torch-module")
    assert "elu" in (tmp_path / "out/model.py").read_text(encoding="utf-8").lower()


def test_a_constant_whose_name_is_not_utf8(tmp_path):
    node = onnx.helper.make_node("Constant", [], ["y"], value=onnx.helper.make_tensor("inner", 1, [2], [1, 2]))
    with pytest.raises(ci.CheckpointError, match="not UTF-8"):
        onnx_file(tmp_path, [node], b"inner", b"inne\xff")


def test_an_attribute_whose_name_is_not_utf8(tmp_path):
    with pytest.raises(ci.CheckpointError, match="not UTF-8"):
        onnx_file(tmp_path, [ELU], b"alpha", b"alph\xff").preview("torch-module")


@pytest.mark.parametrize(
    ("attributes", "said"),
    [
        ({"dtype": {"type": 1}, "value": {"i": 3}}, "attributes that do not fit it"),
        ({"dtype": {"type": 1}, "value": {"tensor": {"dtype": 33, "tensor_content": b"\1"}}}, "float4"),
        ({"dtype": {"type": 27}, "value": {"tensor": {"dtype": 1}}}, "type float8_e4m3b11fnuz"),
    ],
)
def test_a_constant_of_another_kind(attributes, said, tmp_path):
    nodes = [
        {"name": "x", "op": "Placeholder", "attr": {"dtype": {"type": 1}}},
        {"name": "c", "op": "Const", "attr": attributes},
        {"name": "y", "op": "Add", "input": ["x", "c"], "attr": {"T": {"type": 1}}},
    ]
    (file := tmp_path / "graph.pb").write_bytes(graph_def(node=nodes).SerializeToString())
    with pytest.raises(ci.CheckpointError, match=said):
        ci.load(file).preview("onnx", {"x": (2,)}, outputs=["y"])


def test_a_resize_to_no_sizes(tmp_path):
    sizes = {"dtype": 3, "tensor_shape": {"dim": [{"size": 0}]}}
    nodes = [
        {"name": "x", "op": "Placeholder", "attr": {"dtype": {"type": 1}}},
        {"name": "c", "op": "Const", "attr": {"dtype": {"type": 3}, "value": {"tensor": sizes}}},
        {"name": "y", "op": "ResizeBilinear", "input": ["x", "c"], "attr": {"T": {"type": 1}}},
    ]
    (file := tmp_path / "graph.pb").write_bytes(graph_def(node=nodes).SerializeToString())
    with pytest.raises(ci.CheckpointError):
        ci.load(file).export(tmp_path / "out.onnx", "onnx", inputs={"x": (1, 2, 2, 1)}, outputs=["y"])
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize("header", [b"{{}: 1}", b"{'descr': (", b"{'descr': (), 'fortran_order': False, 'shape': ()}"])
def test_data_with_a_damaged_header(header, tmp_path):
    with zipfile.ZipFile(file := tmp_path / "data.npz", "w") as archive:
        archive.writestr("x.npy", b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header)
    with pytest.raises(ci.CheckpointError, match=r"data\.npz is no \.npz of plain arrays"):
        read_data(file)

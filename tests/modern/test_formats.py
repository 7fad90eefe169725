"""safetensors, ONNX, Keras, GGUF and arrays in memory."""

import json

import gguf
import numpy as np
import onnx
import pytest
import scipy.sparse
from onnx import helper, numpy_helper

import ckpt_inspector as ci
from ckpt_inspector.formats.gguf.blocks import TYPES
from tests.mxnet.building import finding
from tests.support import FIXTURES, copy_case, entry


def test_an_unedited_safetensors_file_keeps_its_metadata_and_values(tmp_path):
    source = entry("safetensors/safetensors_bf16")
    (file,) = ci.load(source).export(tmp_path).files
    assert file.read_bytes() == source.read_bytes()


def test_the_index_follows_a_rename_and_names_a_missing_shard(tmp_path):
    folder = copy_case("safetensors/safetensors_sharded", tmp_path)
    ci.load(folder).apply("rename", pattern="^4", to="head").export(tmp_path / "out")
    assert "head.bias" in json.loads((tmp_path / "out/model.safetensors.index.json").read_text())["weight_map"]
    (folder / "model-00002-of-00002.safetensors").unlink()
    assert "00002-of-00002" in finding(ci.load(folder), "damaged-file").message
    assert 0 < ci.load(folder).table()["stored"].sum() < 9


def branching_model(path):
    value = helper.make_tensor_value_info
    branch = helper.make_graph([helper.make_node("Add", ["x", "w"], ["sum"])], "branch", [], [value("sum", 1, [2])])
    weights = [helper.make_tensor("w", 1, [2], [1, 2]), numpy_helper.from_array(np.float32([3]), "spare")]
    choice = helper.make_node("If", ["flag"], ["y"], then_branch=branch, else_branch=branch)
    graph = helper.make_graph(
        [choice], "main", [value("x", 1, [2]), value("flag", 9, [])], [value("y", 1, [2])], weights
    )
    onnx.save(helper.make_model(graph), path)
    return ci.load(path)


def test_onnx_edits_reach_subgraphs(tmp_path):
    ckpt = branching_model(tmp_path / "m.onnx")
    (node,) = ckpt.graph.nodes
    assert (node.tensors, sorted(node.subgraphs), ckpt.array("w").tolist()) == (
        ("w",),
        ["else_branch", "then_branch"],
        [1, 2],
    )
    edited = ckpt.apply(finding(ckpt, "unused-tensors").fixes[0]).apply("rename", pattern="^w$", to="shift")
    onnx.checker.check_model(edited.export(tmp_path / "out").files[0], full_check=True)
    with pytest.raises(ci.CheckpointError, match="the graph needs w"):
        ckpt.apply("drop", names=["w"])


def test_external_data_is_exported_and_never_read_from_outside(tmp_path):
    folder = copy_case("onnx/onnx_external_data", tmp_path)
    ci.load(folder).apply("rename", pattern="fc", to="dense").export(tmp_path / "out")
    assert len(onnx.load(tmp_path / "out/model.onnx").graph.initializer[0].raw_data) == 512
    model = onnx.load(folder / "model.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../out/model.onnx.data"
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    assert "outside its folder" in finding(ci.load(folder), "damaged-file").message


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_keras_layers_have_their_edges_and_weights(name):
    home = FIXTURES / "keras/functional"
    ckpt, weights = ci.load(home / name), json.loads((home / "weights.json").read_text())
    nodes = {node.name: node for node in ckpt.graph.nodes}
    assert [ckpt.graph.nodes[edge.node].name for edge in nodes["sum"].inputs] == ["left", "bn"]
    for layer, values in weights.items():
        assert sorted(str(ckpt.array(row).tolist()) for row in nodes[layer].tensors) == sorted(map(str, values))


def test_block_sizes_are_those_of_the_gguf_package():
    for kind in (kind for kind in gguf.GGMLQuantizationType if kind.value in TYPES):  # an old package knows fewer
        name, *sizes = TYPES[kind.value]
        assert tuple(sizes) == gguf.GGML_QUANT_SIZES[kind] and (sizes[0] == 1 or name == kind.name.lower())


def test_quantised_blocks_convert_to_floats(tmp_path):
    path = entry("gguf/gguf_mixed")
    report = ci.load(path).export(tmp_path / "m.npz")
    assert "now float32" in report.losses[0]
    with np.load(report.files[0]) as arrays:
        for tensor in gguf.GGUFReader(path).tensors:
            np.testing.assert_array_equal(arrays[tensor.name], gguf.quants.dequantize(tensor.data, tensor.tensor_type))


def test_arrays_in_memory_are_a_snapshot(tmp_path):
    values = np.arange(3, dtype=">f4")
    ckpt = ci.load({"layer": {"w": values}, "eye": scipy.sparse.eye_array(2), "step": 7})
    values[0] = 9
    assert ckpt.table()["stype"].tolist() == ["default", "csr", "default"] and ckpt.files == []
    assert ci.load(ckpt.export(tmp_path / "m.safetensors").files[0]).array("layer.w").tolist() == [0, 1, 2]
    with pytest.raises(ci.CheckpointError, match="'name' is a str"):
        ci.load({"name": "net"})


def test_the_widget_opens_arrays_in_memory():
    inspector = ci.Inspector({"w": np.ones((2, 2))}, static=True)
    assert "arrays in memory" in repr(inspector) and list(inspector.checkpoint.tensors) == ["w"]
    inspector.close()

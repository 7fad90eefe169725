import json
import os
from dataclasses import dataclass, replace

import numpy as np
import onnx
import pytest
from onnx import helper

import ckpt_inspector as ci
from ckpt_inspector.analysis.comparison import compare
from ckpt_inspector.cli import main
from ckpt_inspector.comparing import Comparison
from ckpt_inspector.core.contents import ReadOnlyContents
from ckpt_inspector.core.graph import Edge, Graph, Node
from ckpt_inspector.core.losses import Part
from ckpt_inspector.core.tensor import Quantised, Tensor, opaque
from ckpt_inspector.views.part_comparison import compare_parts
from tests.support import entry
from tests.tensors import source, tensor_of


def run(capsys, *arguments):
    return main(["diff", *map(str, arguments)]), capsys.readouterr().out


def safetensors(path, **metadata):
    header = json.dumps({"__metadata__": metadata, "w": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}})
    path.write_bytes(len(header).to_bytes(8, "little") + header.encode() + b"\1")
    return path


def onnx_model(path, op="Add", inputs=("x", "w"), **attributes):
    x, y = (helper.make_tensor_value_info(name, 1, [2]) for name in "xy")
    weight = onnx.numpy_helper.from_array(np.ones(2, "f4"), "w")
    graph = helper.make_graph([helper.make_node(op, inputs, ["y"], "n", **attributes)], "g", [x], [y], [weight])
    onnx.save(helper.make_model(graph), path)
    return path


@dataclass(frozen=True, kw_only=True, eq=False)
class Holding(ReadOnlyContents):
    name: str = "m"
    members: tuple = ()
    held: tuple = ()
    graph: Graph | None = None

    def parts(self):
        return self.held


def test_tensors_that_are_cut_short_are_not_compared(tmp_path, capsys):
    paths = [tmp_path / "a.safetensors", tmp_path / "b.safetensors"]
    for value, path in enumerate(paths):
        ci.load({"a": np.ones(4, "f4"), "z": np.full(400, value, "f4")}).export(path)
        os.truncate(path, path.stat().st_size - 100)
    found = ci.diff(*paths)
    assert found["status"].to_dict() == {"a": "same", "z": "not_compared"}
    assert "in A and B" in found["reason"]["z"]
    status, out = run(capsys, *paths, "--json")
    assert (status, json.loads(out)["counts"]) == (1, {"same": 1, "not_compared": 1})


def test_what_follows_the_cut_is_not_known_to_be_absent(tmp_path):
    for name in "ab":
        ci.load({key: np.ones(100, "f4") for key in "xyz"}).export(tmp_path / f"{name}.params")
    os.truncate(tmp_path / "b.params", 700)
    assert set(ci.diff(tmp_path / "a.params", tmp_path / "b.params")["status"][list("xyz")]) == {"not_compared"}


def test_equal_bytes_of_an_undecoded_type_prove_nothing():
    a, b = ({"w": Tensor(name="w", shape=(1,), dtype="q9", data=opaque(source([1], "u1"), "q9"))} for _ in "ab")
    (found,) = compare(a, b)
    assert found.status == "not_compared" and "q9" in found.reason


def test_quantised_tensors_compare_by_their_floats():
    def scaled(scale):
        data = Quantised(source([1, 2], "i1"), source([scale, 2 * scale], "f4"))
        return {"w": Tensor(name="w", shape=(2,), dtype="qint8", data=data)}

    assert compare(scaled(1), scaled(1))[0][1:3] == ("same", 0)
    assert compare(scaled(1), scaled(10))[0][1:3] == ("changed", 18)
    assert compare(scaled(1), {"w": tensor_of(np.float32([1, 2.25]))})[0][1:3] == ("changed", 0.25)


def test_another_operator_is_a_difference(tmp_path, capsys):
    status, out = run(capsys, onnx_model(tmp_path / "a.onnx"), onnx_model(tmp_path / "b.onnx", "Mul"))
    assert status == 1 and "n is Add in A and Mul in B" in out


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"op": "Sub"}, {"op": "Sub", "inputs": ("w", "x")}),
        ({"sizes": [0] * 20}, {"sizes": [0] * 19 + [1]}),
        ({"alpha": 1.0}, {"alpha": 1.0000001}),
    ],
)
def test_what_the_view_of_a_graph_leaves_out_is_a_difference_too(ours, theirs, tmp_path):
    a, b = onnx_model(tmp_path / "a.onnx", **ours), onnx_model(tmp_path / "b.onnx", **theirs)
    assert ci.diff_parts(a, b)["status"]["a.onnx"] == "changed"
    assert ci.diff_parts(a, a)["status"]["a.onnx"] == "same"


def test_a_graph_with_no_exact_value_can_differ_but_is_never_the_same():
    def holding(*nodes):
        return Holding(held=(Part("graph", "g"),), graph=Graph(nodes, ()))

    x, y = (Node(name=name, op="null", kind="input") for name in "xy")
    pool = Node(name="p", op="Pool", kind="operator", inputs=(Edge(0),), attrs={"size": "2"})
    assert (
        compare_parts(holding(x, y, pool), holding(y, x, replace(pool, inputs=(Edge(1),))))[0].status == "not_compared"
    )
    (found,) = compare_parts(holding(x, y, pool), holding(y, replace(pool, attrs={"size": "3"})))
    assert found.detail == "only A has x (null); p reads x in A and y in B; p has the size 2 in A and 3 in B."


def test_parts_compare_by_value():
    def holding(file, **values):
        parts = [Part("metadata", name, value) for name, value in values.items()]
        return Holding(held=(*parts, Part("object", "args"), Part("file", file)))

    a = holding("m-1.states", lr=0.1, step=3, loss=[float("nan")], old=1, fused=None, decay=None)
    b = holding("m-2.states", lr=0.001, step="3", loss=[float("nan")], new=1, fused=None, decay=0)
    assert {row.name: row.status for row in compare_parts(a, b)} == {
        "lr": "changed",
        "step": "same",
        "loss": "same",
        "fused": "same",
        "decay": "changed",
        "old": "only_a",
        "new": "only_b",
        "args": "not_compared",
        "m-1.states": "not_compared",
    }


def test_metadata_decides_the_exit_status(tmp_path, capsys):
    a = safetensors(tmp_path / "a.safetensors", lr="0.1")
    status, out = run(capsys, a, safetensors(tmp_path / "b.safetensors", lr="0.001"))
    assert status == 1 and "'0.1' in A, '0.001' in B" in out
    assert run(capsys, a, safetensors(tmp_path / "c.safetensors"))[0] == 1
    assert run(capsys, a, a) == (0, "Tensors: 1 same. Besides them: 1 same.\n")


def test_a_conversion_agrees_and_what_it_lacks_is_said(tmp_path, capsys):
    ci.load(model := onnx_model(tmp_path / "a.onnx")).export(tmp_path / "b.safetensors")
    status, out = run(capsys, model, tmp_path / "b.safetensors", "--json")
    assert status == 0
    assert {"name": "a.onnx", "kind": "graph", "status": "only_a", "detail": ""} in json.loads(out)["parts"]


def test_variables_that_are_never_stored_are_no_gap(capsys):
    assert run(capsys, entry("tensorflow/tf1_local"), entry("tensorflow/tf1_local"))[0] == 0


def test_another_collection_is_a_difference():
    found = ci.diff_parts(entry("mxnet/v1-module"), entry("mxnet/module-wrong-collection"))
    assert set(found["status"][found["kind"] == "collection"]) == {"changed"}


@pytest.mark.parametrize(("is_conversion", "agrees"), [(False, False), (True, True)])
def test_a_part_that_was_not_compared_is_no_agreement_within_a_format(is_conversion, agrees):
    held = Holding(held=(Part("object", "args"),))
    assert Comparison([], compare_parts(held, held), is_conversion, is_whole=True).agrees == agrees

"""`cut-graph` and `cast` in ONNX."""

import numpy as np
import onnx
import pytest

import ckpt_inspector as ci
from ckpt_inspector.formats.onnx.precision import in_type
from tests.modern.onnx_models import changes, exported, normal, opened, outputs

LAYERS = """g (float[n, 16] x, float[n, 16] extra) => (float[n, 16] y) {
    [first] h = MatMul(x, a) r = Relu(h) o = MatMul(r, b) y = Add(o, extra) }"""
A, B, X = normal(16, 16), normal(16, 16, seed=1), normal(3, 16, seed=2)


def assert_close(got, wanted, share=5e-3):
    assert got.dtype == wanted.dtype
    np.testing.assert_allclose(got, wanted, atol=share * np.abs(wanted).max())


def test_a_cut_takes_values_and_nodes_and_leaves_unused_external_data_behind(tmp_path):
    cut = opened(tmp_path, LAYERS, external=True, b=B, a=A).apply("cut-graph", outputs=["r", "first"])
    relu, product = outputs(exported(cut, tmp_path / "out"), x=X)
    assert_close(product, X @ A, 1e-6)
    assert_close(relu, np.maximum(X @ A, 0), 1e-6)
    assert (tmp_path / "out/m.data").read_bytes() == A.tobytes()
    assert "extra is no longer taken" in changes(cut) and "the outputs are the same" in changes(cut)


def test_a_cut_keeps_what_a_subgraph_reads_and_refuses_its_inside(tmp_path):
    text = """g (float[n, 16] x, bool c) => (float[n, 16] y) { h = Neg(x)
        i = If(c) <then_branch = t () => (float[n, 16] p) { p = MatMul(h, a) },
                   else_branch = e () => (float[n, 16] q) { q = Abs(h) }>
        y = MatMul(i, b) }"""
    ckpt = opened(tmp_path, text, a=A, b=B)
    half = ckpt.apply("cut-graph", outputs=["i"]).apply("cast", dtype="float16")
    assert {name: row.dtype for name, row in half.tensors.items()} == {"a": "float16"}
    assert_close(outputs(exported(half, tmp_path / "out"), x=X, c=np.array(True))[0], -X @ A)
    with pytest.raises(ci.CheckpointError, match="p lies in a subgraph"):
        ckpt.apply("cut-graph", outputs=["p"])
    assert ckpt.apply("cut-graph", outputs=["y"]) is ckpt


def test_a_cut_above_an_operator_that_nothing_implements_is_still_tried(tmp_path):
    ckpt = opened(tmp_path, "g (float[2] x) => (float[2] y) { h = com.microsoft.Gelu(x) y = local.Mine(h) }")
    assert outputs(exported(ckpt.apply("cut-graph", outputs=["h"]), tmp_path / "out"), x=np.zeros(2, "f"))[0].sum() == 0


def test_float16_halves_external_data_and_can_be_widened_again(tmp_path):
    half = opened(tmp_path, LAYERS, external=True, a=A, b=B).apply("cast", dtype="float16")
    wanted = np.maximum(X @ A, 0) @ B + X
    assert_close(outputs(exported(half, tmp_path / "half"), x=X, extra=X)[0], wanted)
    assert (tmp_path / "half/m.data").stat().st_size == A.nbytes
    assert half.apply("cast", dtype="float16") is half
    wide = half.apply("cast", dtype="float32")
    assert {row.dtype for row in wide.tensors.values()} == {"float32"}
    assert_close(outputs(exported(wide, tmp_path / "wide"), x=X, extra=X)[0], wanted)


@pytest.mark.parametrize(("dtype", "share"), [("float16", 5e-3), ("bfloat16", 3e-2)])
def test_chosen_weights_are_only_stored_in_the_type(tmp_path, dtype, share):
    cast = opened(tmp_path, LAYERS, a=A, b=B).apply("cast", names=["a"], dtype=dtype)
    assert [row.dtype for row in cast.tensors.values()] == [dtype, "float32"]
    assert_close(outputs(exported(cast, tmp_path / "out"), x=X, extra=X)[0], np.maximum(X @ A, 0) @ B + X, share)


def test_a_mask_s_fill_an_epsilon_and_scales_stay_in_float32(tmp_path):
    text = """g (float[1, 1, 3, 16] x, float[16] hidden) => (float[1, 1, 6, 16] y) {
        h = MatMul(x, a) square = Mul(h, h) sum = Add(square, epsilon) root = Sqrt(sum) unit = Div(h, root)
        mask = Mul(hidden, fill) masked = Add(unit, mask) s = Softmax(masked) y = Resize(s, , scales) }"""
    small = {"fill": np.float32(-3e38), "epsilon": np.float32(1e-12), "scales": np.float32([1, 1, 2, 1])}
    half = opened(tmp_path, text, a=A, **small).apply("cast", dtype="float16")
    assert [name for name, row in half.tensors.items() if row.dtype == "float16"] == ["a"]
    assert "Left sum, root, unit" in changes(half) and "beyond the range of float16" in changes(half)
    feeds = {"x": np.zeros((1, 1, 3, 16), "f"), "hidden": np.ones(16, "f")}
    assert_close(outputs(exported(half, tmp_path / "out"), **feeds)[0], np.full((1, 1, 6, 16), 1 / 16, "f"))


def test_nodes_that_overflow_or_are_named_stay_in_float32(tmp_path):
    text = "g (float[3, 16] x) => (float[3, 16] y) { h = MatMul(x, a) i = MatMul(h, b) y = Relu(i) }"
    ckpt = opened(tmp_path, text, a=A * 1e3, b=B * 1e3)
    assert "Left i and y in float32" in changes(ckpt.apply("cast", dtype="float16"))
    converted = in_type(ckpt._state.contents, "float32", "float16", keep={"i", "y"})
    assert ([row.name for row in converted.weights], converted.kept) == (["a"], {"as asked": ["i", "y"]})


def test_an_edit_that_changes_the_outputs_is_refused(tmp_path):
    ckpt = opened(tmp_path, "g (float[n, 16] x) => (float[n, 16] y) { y = MatMul(x, a) }", a=A * 1e-9)
    with pytest.raises(ci.CheckpointError, match="y would change by 1 of its largest magnitude"):
        ckpt.apply("cast", names=["a"], dtype="float16")


@pytest.mark.judge
def test_minilm_is_cut_at_an_inner_layer_and_cast_to_float16(tmp_path):
    from huggingface_hub import hf_hub_download

    source = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    inner = "/encoder/layer.2/output/LayerNorm/Add_1_output_0"
    ids = np.array([[101, 2023, 2003, 2019, 2742, 6251, 102], [101, 7592, 2088, 102, 0, 0, 0]])
    feeds = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": np.zeros_like(ids)}
    (model := onnx.load(source)).graph.output.add(name=inner)
    wanted = outputs(model.SerializeToString(), **feeds)[-1]

    ckpt = ci.load(source)
    shapes = ckpt.shapes(dict.fromkeys(feeds, ids.shape))
    assert shapes[inner] == wanted.shape and all(shape is not None and None not in shape for shape in shapes.values())
    cut = ckpt.apply("cut-graph", outputs=[inner])
    assert_close(outputs(exported(cut, tmp_path / "cut"), **feeds)[0], wanted, 1e-5)
    half = exported(cut.apply("cast", dtype="float16"), tmp_path / "half")
    assert_close(outputs(half, **feeds)[0], wanted)
    assert half.stat().st_size < 0.51 * (tmp_path / "cut/model.onnx").stat().st_size < 36e6

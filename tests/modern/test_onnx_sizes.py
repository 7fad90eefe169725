"""Shapes in ONNX graphs, and `set-input-size`."""

import numpy as np
import onnx
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.shapes import parse_named_shape
from tests.modern.onnx_models import changes, exported, normal, opened, outputs

COMPUTED = """g (float[n, 6, t] x) => (float[a, b, c, d] y)
<int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}> {
    s = Shape(x) n = Gather(s, zero) c = Gather(s, one) half = Div(c, two) rest = Shape<start=2>(x)
    to = Concat<axis=0>(n, two, half, rest) y = Reshape(x, to) }"""


def resized(ckpt, tmp_path, *shape):
    return exported(ckpt.apply("set-input-size", inputs={"x": list(shape)}), tmp_path / "out")


def test_shapes_follow_values_that_are_computed_from_shapes(tmp_path):
    ckpt = opened(tmp_path, COMPUTED)
    assert ckpt.shapes({"x": (4, 6, 7)})["y"] == (4, 2, 3, 7)
    assert ckpt.shapes()["y"] == (None, 2, 3, None)
    with pytest.raises(ci.CheckpointError, match=r"refuses \(4, 8, 7\); set-input-size"):
        ckpt.shapes({"x": (4, 8, 7)})


def test_shapes_pass_through_subgraphs_and_functions_and_count_work(tmp_path):
    text = """g (float[n, 4] x, bool c) => (float[n, m] y) {
        h = local.Twice(x)
        y = If(c) <then_branch = a () => (float[1, 3] p) { p = MatMul(h, w) },
                   else_branch = b () => (float[1, 3] q) { r = MatMul(h, w) q = Neg(r) }>
        z = MatMul(h, w) }
        <domain: "local", opset_import: ["": 17]> Twice (a) => (b) { b = Concat<axis=0>(a, a) }"""
    inference = opened(tmp_path, text, w=normal(4, 3)).infer({"x": (5, 4)})
    assert (inference.named["y"], inference.multiply_adds) == ((10, 3), [None, None, 120])


def test_a_node_that_cannot_take_its_input_is_named_and_a_foreign_one_is_warned_of(tmp_path):
    text = "g (float[n, k] x) => (float[n, 3] y) { h = MatMul(x, w) y = com.microsoft.Gelu(h) }"
    ckpt = opened(tmp_path, text, w=normal(4, 3))
    with pytest.raises(ci.CheckpointError, match=r"at h \(MatMul\), which takes \(2, 5\), \(4, 3\)"):
        ckpt.shapes({"x": (2, 5)})
    with pytest.warns(UserWarning, match="no shape rule for Gelu"):
        assert ckpt.shapes({"x": (2, 4)})["y"] is None


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("sizes", [("batch", 2, 4), (None, None, 4), (3, 5, 4)])
def test_the_batch_is_told_from_heads_and_steps_of_the_same_size(tmp_path, batch, sizes):
    text = f"""g (float[{batch}, 2, 4] x) => (float[{batch}, 2, 4] y) {{
        t = Transpose<perm=[1, 0, 2]>(x) r = Reshape(t, heads) q = Transpose<perm=[1, 0, 2]>(r)
        k = Transpose<perm=[0, 2, 1]>(q) s = MatMul(q, k) o = MatMul(s, q) p = Transpose<perm=[1, 0, 2]>(o)
        f = Reshape(p, flat) u = Reshape(f, back) y = Transpose<perm=[1, 0, 2]>(u) }}"""
    ckpt = opened(tmp_path, text, heads=[2, batch * 2, 2], flat=[2 * batch, 4], back=[2, batch, 4])
    x = normal(3, sizes[1] or 5, 4)
    q = x.reshape(3, -1, 2, 2)
    wanted = np.einsum("bthd,bshd,bshe->bthe", q, q, q).reshape(x.shape)
    np.testing.assert_allclose(outputs(resized(ckpt, tmp_path, *sizes), x=x)[0], wanted, atol=1e-4)


def test_a_resize_follows_the_picture_that_it_matched(tmp_path):
    text = """g (float[1, 1, 4, 4] x) => (float[1, 1, 4, 4] y) {
        mean = AveragePool<kernel_shape=[4, 4]>(x) up = Resize(mean, , , size) y = Sub(x, up) }"""
    path = resized(opened(tmp_path, text, size=[1, 1, 4, 4]), tmp_path, "n", 1, "h", "w")
    x = normal(2, 1, 5, 7)
    np.testing.assert_allclose(outputs(path, x=x)[0], x - x.mean((2, 3), keepdims=True), atol=1e-6)
    dims = onnx.load(path).graph.output[0].type.tensor_type.shape.dim
    assert [dim.dim_param or dim.dim_value for dim in dims] == ["n", 1, "h", "w"]


def test_a_class_token_is_repeated_and_a_slice_does_not_crop(tmp_path):
    text = """g (float[2, 3, 4] x) => (float[2, 4, 4] y) {
        s = Slice(x, one, three, one) t = Expand(token, size) y = Concat<axis=1>(t, s, t) }"""
    ckpt = opened(tmp_path, text, token=(token := normal(1, 1, 4)), size=[2, 1, 4], one=[1], three=[3])
    x, ends = normal(5, 6, 4), token.repeat(5, 0)
    got = outputs(resized(ckpt, tmp_path, None, None, 4), x=x)[0]
    np.testing.assert_array_equal(got, np.concatenate([ends, x[:, 1:], ends], 1))


def test_an_old_model_lists_its_new_constant_among_its_inputs(tmp_path):
    text = "g (float[1, 2, 3] x) => (float[1, 6] y) { y = Reshape(x, to) }"
    path = resized(opened(tmp_path, text, opset=8, ir=3, to=[1, 6]), tmp_path, "n", 2, 3)
    assert outputs(path, x=normal(4, 2, 3))[0].shape == (4, 6)


@pytest.mark.parametrize(
    ("body", "weight", "cause"),
    [
        ("y = Add(x, w)", (1, 3, 4), "the old size is built into w"),
        ("f = Flatten(x) y = MatMul(f, w)", (12, 2), r"would fail at y \(MatMul\)"),
    ],
)
def test_a_size_that_lies_in_a_weight_is_refused(tmp_path, body, weight, cause):
    ckpt = opened(tmp_path, f"g (float[1, 3, 4] x) => (float[] y) {{ {body} }}", w=normal(*weight))
    with pytest.raises(ci.CheckpointError, match=cause):
        ckpt.apply("set-input-size", inputs={"x": [1, 5, 4]})


def test_a_misread_batch_is_refused_since_samples_would_mix(tmp_path):
    text = """g (float[1, 4] x) => (float[1, 4] y) {
        r = Reshape(x, a) s = Softmax<axis=0>(r) m = Mul(s, r) y = Reshape(m, b) }"""
    with pytest.raises(ci.CheckpointError, match="would affect each other"):
        opened(tmp_path, text, a=[1, 1, 4], b=[1, 4]).apply("set-input-size", inputs={"x": [None, 4]})


def test_the_runtime_s_complaint_gets_a_fix_that_is_tried_at_two_sizes(tmp_path):
    ckpt = opened(tmp_path, "g (float[1, 2, 3] x) => (float[1, 6] y) { y = Reshape(x, to) }", to=[1, -1])
    error = "Got invalid dimensions for input: x for the following indices\n index: 0 Got: 4 Expected: 1"
    fixed = ckpt.apply(ckpt.diagnose(error=error)[0].fixes[0])
    assert fixed.shapes({"x": (4, 2, 3)})["y"] == (4, 6)
    assert "also ran on x (2, 2, 3)" in changes(fixed) and "A sample gives the same y" in changes(fixed)
    assert ckpt.apply("set-input-size", inputs={"x": [1, 2, 3]}) is ckpt


@pytest.mark.parametrize("shape", [[1, 6], [0, 6, 2], [-2, 6, 2], ["", 6, 2], "n"])
def test_what_is_no_shape_of_the_input_is_refused(tmp_path, shape):
    with pytest.raises(ci.CheckpointError, match="cannot apply set-input-size"):
        opened(tmp_path, COMPUTED).apply("set-input-size", inputs={"x": shape})


def test_a_typed_shape_may_have_names():
    assert parse_named_shape("(max_batch, 3, ?, 8x8)") == ("max_batch", 3, None, 8, 8)

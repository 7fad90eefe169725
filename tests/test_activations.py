"""Running a model: its inputs, its inner values, and a cast that is told of them."""

import json
import sys
import tracemalloc

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.cli import main
from ckpt_inspector.core.conversion import Request
from ckpt_inspector.exporting.runnables import runnable
from ckpt_inspector.formats.onnx import stages
from tests.modern.onnx_models import changes, exported, normal, opened, outputs
from tests.support import FIXTURES, ROOT

FACE = ROOT / "notebooks" / "samples" / "face"
CHAIN = """g (float[N,8] x) => (float[N,8] y) {
    big = MatMul(x, up) act = Relu(big) small = MatMul(act, down) y = MatMul(small, last) }"""
FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }'
LARGE = {"x": np.full((2, 8), 200, "float32")}


def ready(ckpt, data=None, inputs=None):
    state = state_of(ckpt)
    return runnable(state.format, state.contents, data, inputs)


def values(ckpt, data=None):
    return {value.name: array for value, array in ready(ckpt, data).stream()}


@pytest.fixture
def chain(tmp_path):
    weights = {name: np.abs(normal(8, 8)) * scale for name, scale in {"up": 100, "down": 1e-3, "last": 0.1}.items()}
    return opened(tmp_path, CHAIN, **weights)


def test_each_kind_of_fault_is_found_where_it_starts(tmp_path):
    text = """g (float[2,4] x) => (float[2,4] y) {
        size = Abs(x) less = Neg(size) dead = Relu(less) steep = Div(x, dead) bad = Mul(steep, dead)
        huge = Mul(x, million) tiny = Mul(x, billionth) y = Sum(bad, huge, tiny) }"""
    ckpt = opened(tmp_path, text, million=np.float32(1e6), billionth=np.float32(1e-9))
    rows = ckpt.activations({"x": np.arange(-3, 5).reshape(2, 4)})
    assert list(rows["name"]) == ["size", "less", "dead", "steep", "bad", "huge", "tiny", "y"]
    assert list(rows.note) == [
        "",
        "",
        "dead",
        "NaN, infinite",
        "NaN",
        "overflows float16",
        "vanishes in float16",
        "NaN",
    ]
    assert list(rows.loc["huge", ["shape", "min", "max", "zeros"]]) == [(2, 4), -3e6, 4e6, 1]
    assert list(rows.loc["steep", ["nan", "inf"]]) == [1, 7] and np.isnan(rows.loc["steep", "max"])
    assert not rows.attrs["seeded"] and "The first NaN is in steep, of 3 values" in rows.attrs["remarks"][1]


def test_seeded_inputs_are_owned_up_to(chain):
    rows = chain.activations(inputs={"x": (5, 8)})
    assert rows.attrs["seeded"] and "on seeded x (5, 8)" in rows.attrs["remarks"][0]
    with pytest.raises(ci.CheckpointError, match=r"no input z .* It takes x"):
        chain.activations(inputs={"z": (5, 8)})


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        ({"image": np.ones((1, 8))}, "lacks x and has image"),
        ({"x": np.ones((1, 7))}, r"has the shape \(1, 7\)"),
        ({"x": np.ones(8)}, r"has the shape \(8,\)"),
        ({"x": np.full((1, 8), "a")}, "float32 cannot hold"),
        ({"x": np.full((1, 8), 1e300)}, "float32 cannot hold"),
    ],
)
def test_bad_data_is_told_what_the_model_takes(chain, data, fault):
    with pytest.raises(ci.CheckpointError, match=fault + r".* It takes x: float32 \(\?, 8\)"):
        chain.activations(data)


def test_what_is_no_data_is_refused(chain, tmp_path):
    np.savez(tmp_path / "pickled.npz", x=np.array([{}]))
    for data in (tmp_path / "absent.npz", tmp_path / "pickled.npz", tmp_path / "m.onnx", tmp_path, np.ones((1, 8))):
        with pytest.raises(ci.CheckpointError, match=r"np\.savez"):
            chain.activations(data)
    with pytest.raises(ci.CheckpointError, match="no graph"):
        ci.load({"w": np.ones(2)}).activations()


def test_stages_of_one_node_give_what_one_run_does(tmp_path, monkeypatch):
    text = """g (float[2,8] x, bool flag) => (float[2,8] y) {
        turned = Transpose(w) a = MatMul(x, turned) parts = SplitToSequence(a) narrow = Cast<to=16>(x)
        b = local.twice(x) whole = ConcatFromSequence<axis=0>(parts) wide = Cast<to=1>(narrow)
        c = If(flag) <then_branch = t () => (float[2,8] p) { p = Neg(a) },
                      else_branch = e () => (float[2,8] q) { q = Add(a, b) }>
        y = Sum(whole, wide, c) }
        <domain: "local", opset_import: ["": 17]> twice (u) => (v) { v = Add(u, u) }"""
    ckpt = opened(tmp_path, text, external=True, w=normal(8, 8))
    data = {"x": normal(2, 8), "flag": np.array(False)}
    at_once = values(ckpt, data)
    monkeypatch.setattr(stages, "STAGE_BYTES", 1)
    np.testing.assert_equal(values(ckpt, data), at_once)
    assert list(at_once) == ["a", "narrow", "b", "whole", "wide", "c", "y"]
    np.testing.assert_allclose(at_once["y"], outputs(tmp_path / "m.onnx", **data)[0], rtol=1e-5, atol=1e-5)


def test_the_values_are_not_all_held(tmp_path, monkeypatch):
    nodes = " ".join(f"v{n + 1} = Sin(v{n})" for n in range(64))
    model = ready(opened(tmp_path, f"g (float[65536] v0) => (float[65536] v64) {{ {nodes} }}"))
    monkeypatch.setattr(stages, "STAGE_BYTES", 1 << 20)
    tracemalloc.start()
    total, peak = sum(array.nbytes for _, array in model.stream()), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 16 << 20 and peak < total / 4


def test_an_mxnet_model_gives_mxnets_numbers_under_its_names():
    ckpt = ci.load(FACE)
    model = ready(ckpt, {"data": np.load(FACE / "image.npy")})
    found = list(model.stream())
    assert all(value.name.startswith(ckpt.graph.nodes[value.node].name + "_output") for value, _ in found)
    np.testing.assert_allclose(found[-1][1], np.load(FACE / "mxnet-scores.npy"), atol=1e-4)


def test_tensorflows_values_keep_their_channels_last(tmp_path):
    kernel = " ".join(f"float_val: {n}" for n in range(6))
    ckpt = frozen(
        tmp_path,
        placeholder("x", "DT_FLOAT", 1, 4, 5, 2),
        constant("w", "DT_FLOAT", kernel, 1, 1, 2, 3),
        f"""name: "conv" op: "Conv2D" input: ["x", "w"] {FLOAT} attr {{ key: "padding" value {{ s: "SAME" }} }}
            attr {{ key: "strides" value {{ list {{ i: [1, 1, 1, 1] }} }} }}""",
        f'name: "act" op: "Tanh" input: "conv" {FLOAT}',
    )
    found = values(ckpt, {"x:0": (x := normal(1, 4, 5, 2))})
    assert list(found) == ["conv", "act"]
    np.testing.assert_allclose(found["conv"], x @ np.arange(6).reshape(2, 3), atol=1e-5)


def frozen(folder, *nodes):
    (folder / "g.pbtxt").write_text("\n".join(f"node {{ {node} }}" for node in nodes) + " versions { producer: 27 }")
    return ci.load(folder / "g.pbtxt")


def dims(shape):
    return " ".join(f"dim {{ size: {size} }}" for size in shape)


def placeholder(name, dtype, *shape):
    kind = f'attr {{ key: "dtype" value {{ type: {dtype} }} }}'
    return f'name: "{name}" op: "Placeholder" {kind} attr {{ key: "shape" value {{ shape {{ {dims(shape)} }} }} }}'


def constant(name, dtype, elements, *shape):
    kind = f'attr {{ key: "dtype" value {{ type: {dtype} }} }}'
    tensor = f"dtype: {dtype} tensor_shape {{ {dims(shape)} }} {elements}"
    return f'name: "{name}" op: "Const" {kind} attr {{ key: "value" value {{ tensor {{ {tensor} }} }} }}'


def test_seeded_indices_reach_across_the_smallest_table(tmp_path):
    text = """g (int64[4,64] ids, int64[4,64] shifted, int64[4,64] mask) => (float[4,64,2] y, float[4,64] m) {
        same = Identity(ids) a = Gather(words, same) b = Gather(fewer, ids)
        next = Add(shifted, shifted) c = Gather(words, shifted) d = Gather(words, next) y = Sum(a, b, c, d)
        m = Cast<to=1>(mask) }"""
    ckpt = opened(tmp_path, text, words=normal(50, 2), fewer=normal(20, 2))
    feeds, tried = ready(ckpt).feeds, state_of(ckpt).contents.trial({}).feeds
    assert {name: (each.min(), each.max()) for name, each in feeds.items()} == {
        "ids": (0, 19),
        "shifted": (0, 1),
        "mask": (0, 1),
    }
    assert tried["ids"].max() == 19


def test_tensorflows_indices_are_seeded_in_its_trial_and_its_export(tmp_path):
    types = 'attr { key: "Tparams" value { type: DT_FLOAT } } attr { key: "Tindices" value { type: DT_INT32 } }'
    ckpt = frozen(
        tmp_path,
        placeholder("ids", "DT_INT32", 4, 64),
        constant("table", "DT_FLOAT", "float_val: [1, 2]", 20, 2),
        constant("axis", "DT_INT32", "int_val: 0"),
        f'name: "rows" op: "GatherV2" input: ["table", "ids", "axis"] {types}',
    )
    state = state_of(ckpt)
    translated = state.format.exporters[0].export(state.contents, "m.onnx", Request())
    for feeds in (ready(ckpt).feeds, state.contents.trial({}).feeds, translated.feeds()):
        assert set(feeds["ids"].flat) == set(range(20))


def test_a_cast_with_data_keeps_only_what_would_overflow(chain, tmp_path):
    np.savez(path := tmp_path / "batch.npz", **LARGE)
    assert chain.apply("cast", dtype="float16").tensors["up"].dtype == "float16"
    half = chain.apply("cast", dtype="float16", data=path)
    assert {name: each.dtype for name, each in half.tensors.items()} == {
        "up": "float32",
        "down": "float32",
        "last": "float16",
    }
    assert "Kept big (up to" in changes(half) and "on the given x (2, 8)" in changes(half)
    assert half.activations(LARGE).inf.sum() == 0
    expected = outputs(tmp_path / "m.onnx", **LARGE)
    np.testing.assert_allclose(outputs(exported(half, tmp_path / "half"), **LARGE), expected, rtol=0.01)
    replayed = chain.apply(ci.Recipe.load(half.recipe.save(tmp_path / "recipe.json")))
    assert changes(replayed) == changes(half)


def test_an_input_that_is_too_large_is_not_cast(tmp_path):
    text = "g (float[1,8] x, float[1] unread) => (float[1,8] y) { less = Div(x, scale) y = MatMul(less, w) }"
    ckpt = opened(tmp_path, text, scale=np.float32(1e4), w=normal(8, 8))
    half = ckpt.apply("cast", dtype="float16", data=(data := {"x": np.full((1, 8), 1e6)}))
    assert "Kept x (up to 1e+06)" in changes(half) and half.activations(data).inf.sum() == 0


def assert_saved_recipe_repeats(original, half, folder):
    again = original.apply(ci.Recipe.load(half.recipe.save(folder / "recipe.json")))
    assert set(ci.diff(half, again).status) == set(ci.diff_parts(half, again).status) == {"same"}


@pytest.mark.parametrize("data", [LARGE, {"x": np.ones((1, 8))}])
def test_a_recipe_holds_what_arrays_decided(chain, data, tmp_path):
    half = chain.apply("cast", dtype="float16", data=data)
    assert half.recipe.steps[0].options == {"dtype": "float16", "keep": ["big", "act"] if data is LARGE else []}
    assert_saved_recipe_repeats(chain, half, tmp_path)


def test_options_of_a_cast_that_do_not_go_together(chain):
    with pytest.raises(ci.CheckpointError, match="no value 'bigg'"):
        chain.apply("cast", dtype="float16", keep=["bigg"])
    with pytest.raises(ci.CheckpointError, match="one of them"):
        chain.apply("cast", dtype="float16", keep=["big"], data=LARGE)
    with pytest.raises(ci.CheckpointError, match="whole graph"):
        chain.apply("cast", dtype="float16", names=["up"], data=LARGE)


def test_an_mxnet_graph_gets_casts_around_what_would_overflow(tmp_path):
    nodes = [{"op": "null", "name": "x", "inputs": []}]
    for name in ("first", "up", "down", "last"):
        taken, attrs = [[len(nodes) - 1, 0, 0], [len(nodes), 0, 0]], {"num_hidden": "8", "no_bias": "True"}
        nodes.append({"op": "null", "name": f"{name}_weight", "inputs": []})
        nodes.append({"op": "FullyConnected", "name": name, "inputs": taken, "attrs": attrs})
        nodes.append({"op": "Dropout", "name": f"{name}_drop", "inputs": [[len(nodes) - 1, 0, 0]]})
    symbol = {"nodes": nodes, "arg_nodes": [0, 1, 4, 7, 10], "heads": [[12, 0, 0]]}
    (tmp_path / "m-symbol.json").write_text(json.dumps(symbol | {"attrs": {"mxnet_version": ["int", 10901]}}))
    scales = {"first": 0.2, "up": 100, "down": 1e-3, "last": 0.1}
    ci.load({f"arg:{n}_weight": np.abs(normal(8, 8)) * s for n, s in scales.items()}).export(tmp_path / "m-0000.params")
    ckpt = ci.load(tmp_path / "m-symbol.json")
    half = ckpt.apply("cast", dtype="float16", data=LARGE)
    assert list(half.table().dtype) == ["float16", "float32", "float32", "float16"]
    assert [node.name for node in half.graph.nodes if node.op == "Cast"] == ["up_in0_float32", "down_drop_in0_float16"]
    assert "Kept up_output" in changes(half)
    assert_saved_recipe_repeats(ckpt, half, tmp_path)
    np.testing.assert_allclose(values(half, LARGE)["last_output"], values(ckpt, LARGE)["last_output"], rtol=0.01)


def test_the_command_fails_on_a_nan(chain, tmp_path, capsys):
    assert main(["activations", chain.path]) == 0
    assert "on seeded x (2, 8)" in capsys.readouterr().out
    np.savez(tmp_path / "bad.npz", x=np.full((1, 8), np.nan))
    assert main(["activations", chain.path, "--data", str(tmp_path / "bad.npz"), "--json"]) == 1
    printed = json.loads(capsys.readouterr().out)
    assert printed["first_nan"] == "big" and printed["values"][0]["max"] is None
    assert "The data for x has NaN or infinity already." in printed["remarks"]


def test_a_length_is_guessed_until_the_table_of_positions_has_it(tmp_path):
    text = """g (float[1,T] x) => (float[T,2] y) {
        length = Size(x) places = Range(zero, length, one) y = Gather(table, places) }"""
    ckpt = opened(tmp_path, text, zero=np.int64(0), one=np.int64(1), table=normal(20, 2))
    assert ckpt.activations().loc["y", "shape"] == (16, 2)
    with pytest.raises(ci.CheckpointError, match=r"out of data bounds.* It takes x"):
        ckpt.activations({"x": np.ones((1, 21))})


def test_a_saved_models_input_is_known_without_its_signature(tmp_path):
    ckpt, x = ci.load(FIXTURES / "tensorflow" / "savedmodel_tf2"), normal(2, 5)
    assert ckpt.activations({"x": x}).equals(ckpt.activations({"serving_default_x": x}))
    with pytest.raises(ci.CheckpointError, match=r"serving_default_x has the shape \(2, 4\)"):
        ckpt.export(tmp_path / "m.onnx", data={"x": x[:, :4]}, verify_with=sys.executable)


def test_sizes_that_are_computed_with_stored_bounds_fit(tmp_path):
    text = """g (float[1,1,H,W] x) => (float[1,1,H,W] y) {
        all = Shape(x) sizes = Slice(all, start, end) y = Resize(x, , , sizes) }"""
    ckpt = opened(tmp_path, text, start=np.int64([0]), end=np.int64([4]))
    assert ckpt.activations({"x": np.ones((1, 1, 3, 5))}).loc["y", "shape"] == (1, 1, 3, 5)


def test_a_small_mxnet_model_gets_a_size_that_leaves_something_to_pool():
    assert "data (1, 1, 8, 8)" in ci.load(FIXTURES / "mxnet" / "legacy-module").activations().attrs["remarks"][0]


def test_mxnets_token_ids_are_not_rounded(tmp_path):
    nodes = [{"op": "null", "name": name, "inputs": []} for name in ("ids", "words_weight", "out_weight")]
    nodes += [
        {
            "op": "Embedding",
            "name": "words",
            "inputs": [[0, 0, 0], [1, 0, 0]],
            "attrs": {"input_dim": "3000", "output_dim": "2"},
        },
        {
            "op": "FullyConnected",
            "name": "out",
            "inputs": [[3, 0, 0], [2, 0, 0]],
            "attrs": {"num_hidden": "2", "no_bias": "True"},
        },
    ]
    symbol = {"nodes": nodes, "arg_nodes": [0, 1, 2], "heads": [[4, 0, 0]], "attrs": {"mxnet_version": ["int", 10901]}}
    (tmp_path / "m-symbol.json").write_text(json.dumps(symbol))
    ci.load({"arg:words_weight": normal(3000, 2), "arg:out_weight": normal(2, 2)}).export(tmp_path / "m-0000.params")
    ckpt, data = ci.load(tmp_path / "m-symbol.json"), {"ids": np.array([[2049]])}
    half = ckpt.apply("cast", dtype="float16", data=data)
    assert "Kept ids in float32" in changes(half) and half.tensors["out_weight"].dtype == "float16"
    assert_saved_recipe_repeats(ckpt, half, tmp_path)
    np.testing.assert_equal(values(half, data)["words_output"], values(ckpt, data)["words_output"])

"""Plans, from the finding to the values that they give."""

import json
from pathlib import Path

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.contents import Wanted
from ckpt_inspector.core.errors import OptionError
from ckpt_inspector.fitting.generalising import under_its_prefix
from ckpt_inspector.fitting.steps import as_fix
from tests.models import folders
from tests.support import entry


def arrays(shapes, seed=0):
    rng = np.random.default_rng(seed)
    return {name: rng.normal(size=shape).astype("float32") for name, shape in shapes.items()}


def offered(ckpt, like=None, error=None):
    (found,) = (each for each in ckpt.diagnose(like=like, error=error) if each.code == "unlike-model")
    return found.fixes[0]


def values(ckpt):
    return {name: ckpt.array(name) for name in ckpt.tensors}


def fitted(stored, expected):
    """Follows the first fix, towards a model with other values than the expected ones."""
    ckpt, like = ci.load(stored), {name: np.zeros_like(array) for name, array in expected.items()}
    fix = offered(ckpt, like)
    result = ckpt.apply(fix)
    np.testing.assert_equal(values(result), expected)
    assert len(result.history) == 1 and not [f for f in result.diagnose(like=like) if f.severity != "info"]
    return fix, result


NET = {"a.weight": (4, 3), "a.bias": (4,), "b.weight": (4, 4), "b.bias": (4,), "head.weight": (2, 4), "head.bias": (2,)}


def under(prefix, tensors):
    return {prefix + name: array for name, array in tensors.items()}


@pytest.mark.parametrize(("own", "average"), [("model.", "ema.module."), ("", "model_ema."), ("net.module.", "ema.")])
def test_the_model_is_taken_whole_and_not_its_average(own, average):
    model = arrays(NET)
    fix, _ = fitted(under(average, arrays(NET, 1)) | under(own, model), model)
    assert fix.safety == "lossy" and fix.plan.other_parts


def test_the_average_is_the_second_offer_and_can_be_asked_for():
    model, average = arrays(NET), arrays(NET, 1)
    ckpt = ci.load(under("model.", model) | under("ema.", average))
    second = ckpt.diagnose(like=model)[0].fixes[1]
    for result in (ckpt.apply(second), ckpt.apply("match-names", like=model, part="ema.")):
        np.testing.assert_equal(values(result), average)


def test_twins_under_unknown_names_are_not_mixed():
    first, second = arrays(NET), arrays(NET, 1)
    stored = dict(sorted((under("student.", first) | under("teacher.", second)).items(), key=lambda item: item[0][8:]))
    names = {"a": "stem", "b": "body", "head": "out"}
    fitted(stored, {f"{names[name.split('.')[0]]}.{name.split('.')[1]}": array for name, array in first.items()})


def test_a_head_beside_the_prefix_is_kept():
    model = arrays(NET)
    fitted({name if "head" in name else f"bert.{name}": array for name, array in model.items()}, model)


def test_both_spellings_of_the_norms_and_wrappers_are_safe():
    old = arrays(
        {"a.weight_g": (4, 1), "a.weight_v": (4, 3), "b.weight_orig": (4, 4), "b.weight_u": 4, "b.weight_v": 4}
    )
    ends = ["original0", "original1", "original", "0._u", "0._v"]
    new = {f"{n[0]}._orig_mod.parametrizations.weight.{end}": a for (n, a), end in zip(old.items(), ends, strict=True)}
    assert fitted(old, new)[0].safety == fitted(new, old)[0].safety == "safe"


@pytest.mark.parametrize(
    ("name", "shape", "move"),
    [
        ("conv/kernel", (3, 3, 3, 3), lambda k: k.transpose(3, 2, 0, 1)),
        ("conv/kernel", (5, 2, 4), lambda k: k.transpose(2, 1, 0)),
        ("conv/kernel", (2, 2, 2, 3, 4), lambda k: k.transpose(4, 3, 0, 1, 2)),
        ("conv/depthwise_kernel", (3, 3, 4, 1), lambda k: k.transpose(2, 3, 0, 1)),
        ("conv/depthwise_kernel", (3, 3, 4, 2), lambda k: k.transpose(2, 3, 0, 1).reshape(8, 1, 3, 3)),
        ("conv/kernel", (1, 1, 4, 4), lambda k: k[0, 0].T),
        ("conv/embeddings", (4, 4), lambda k: k),
    ],
)
def test_layouts(name, shape, move):
    stored = arrays({name: shape})
    _, result = fitted(stored, {"conv.weight": move(stored[name])})
    assert not result.history[0].lost
    if len(move(stored[name]).shape) == len(shape):
        fitted({"conv.weight": move(stored[name])}, stored)


def test_a_dense_layer_after_a_flatten_gets_its_inputs_in_the_other_order():
    stored = arrays({"conv/kernel": (3, 3, 1, 4), "fc/kernel": (2 * 3 * 4, 5)})
    dense = stored["fc/kernel"].reshape(2, 3, 4, 5).transpose(3, 2, 0, 1).reshape(5, 24)
    ported = {"conv.weight": stored["conv/kernel"].transpose(3, 2, 0, 1), "fc.weight": dense}
    assert "flatten" in fitted(stored, ported)[0].note
    fitted(ported, stored)


def test_square_kernels_go_with_the_others_but_embeddings_stay():
    model = arrays({"wte.weight": (4, 4), "fc.weight": (8, 4), "mix.weight": (4, 4)})
    fix, _ = fitted({name: array if "wte" in name else array.T for name, array in model.items()}, model)
    assert fix.safety == "review"


@pytest.mark.parametrize(("whole", "turn"), [("qkv_proj", np.asarray), ("c_attn", np.transpose)])
def test_grouped_queries_are_fused_and_split_by_one_step_for_all_layers(whole, turn):
    sizes = {"q": 8, "k": 2, "v": 2}
    apart = arrays({f"h.{n}.attn.{p}_proj.weight": (size, 8) for n in range(3) for p, size in sizes.items()})
    fused = {
        f"h.{n}.attn.{whole}.weight": turn(np.concatenate([apart[f"h.{n}.attn.{p}_proj.weight"] for p in sizes]))
        for n in range(3)
    }
    for (fix, result), step in ((fitted(apart, fused), "concatenate"), (fitted(fused, apart), "split")):
        assert [each.id for each in fix.steps].count(step) == 1
        assert fix.safety == result.history[0].safety == "review"


def test_heads_with_an_axis_of_their_own_are_fused():
    stored = arrays({f"attn/{part}/kernel": (6, 2, 3) for part in ("query", "key", "value")})
    whole = np.concatenate([kernel.reshape(6, 6).T for kernel in stored.values()])
    fitted(stored, {"attn.in_proj_weight": whole})


def meta_llama():
    stored = arrays({f"layers.0.attention.w{part}.weight": (4 if part in "kv" else 8, 8) for part in "qkvo"})
    ported = {}
    for part, array in zip("qkvo", stored.values(), strict=True):
        halves = [row for head in range(0, len(array), 4) for row in (head, head + 2, head + 1, head + 3)]
        ported[f"model.layers.0.self_attn.{part}_proj.weight"] = array[halves] if part in "qk" else array
    return stored, ported


def test_rotary_rows_are_reordered_where_the_heads_are_known(tmp_path):
    stored, ported = meta_llama()
    assert "NOT reordered" in offered(ci.load(stored), ported).note
    np.testing.assert_equal(values(ci.load(stored).apply("match-names", like=ported, heads=2)), ported)
    np.testing.assert_equal(values(ci.load(ported).apply("match-names", like=stored, heads=2)), stored)
    fitted(stored | arrays({"rope.freqs": 2}), ported)
    folders.write_weights(tmp_path / "model.safetensors", ported)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "llama", "num_attention_heads": 2}))
    np.testing.assert_equal(values(ci.load(stored).apply(offered(ci.load(stored), tmp_path))), ported)


def test_recurrent_layers_are_said_not_to_be_carried():
    stored = arrays({"gru/kernel": (4, 12), "gru/recurrent_kernel": (4, 12), "fc/kernel": (4, 2)})
    like = arrays({"gru.weight_ih_l0": (12, 4), "gru.weight_hh_l0": (12, 4), "fc.weight": (2, 4)})
    fix = offered(ci.load(stored), like)
    assert "not carried" in fix.note and list(fix.plan.left) == list(like)[:2] and not fix.plan.copied


def test_a_head_of_another_size_is_left_as_the_model_has_it():
    stored, like = arrays(NET), arrays(NET | {"head.weight": (7, 4), "head.bias": (7,)}, 1)
    ckpt = ci.load(under("module.", stored))
    fix = offered(ckpt, like)
    assert "as the model has them" in fix.note and "7" in fix.plan.left["head.bias"]
    np.testing.assert_equal(values(ckpt.apply(fix)), stored | {name: like[name] for name in like if "head" in name})


def test_a_model_of_another_width_is_not_made_up_from_the_model():
    like = arrays({name: tuple(5 if size == 4 else size for size in shape) for name, shape in NET.items()})
    assert not offered(ci.load(arrays(NET)), like).plan.copied


def test_the_recipe_is_small_and_replays_without_the_model(tmp_path):
    def experts(block, parts, seed):
        names = (f"layers.{n}.{block}.experts.{e}.{p}.weight" for n in range(11) for e in range(12) for p in parts)
        return arrays(dict.fromkeys(names, (2, 2)), seed)

    theirs = ["gate_proj", "down_proj", "up_proj"]
    _, result = fitted(experts("block_sparse_moe", ["w1", "w2", "w3"], 0), experts("mlp", theirs, 0))
    saved = result.recipe.save(tmp_path / "recipe.json")
    assert saved.stat().st_size < 1000
    replayed = ci.load(experts("block_sparse_moe", ["w1", "w2", "w3"], 1)).apply(ci.Recipe.load(saved))
    np.testing.assert_equal(values(replayed), experts("mlp", theirs, 1))


def test_pairs_can_be_swapped_and_a_square_kernel_keeps_its_move():
    stored, like = arrays({"a/kernel": (4, 4), "b/kernel": (4, 4)}), arrays({"a.weight": (4, 4), "b.weight": (4, 4)})
    ckpt = ci.load(stored)
    plan = offered(ckpt, like).plan.with_pair("a.weight", "b/kernel")
    assert (list(plan.left), list(plan.dropped)) == (["b.weight"], ["a/kernel"])
    plan = plan.with_pair("b.weight", "a/kernel")
    swapped = {"a.weight": stored["b/kernel"].T, "b.weight": stored["a/kernel"].T}
    np.testing.assert_equal(values(ckpt.apply(as_fix(plan))), swapped)
    np.testing.assert_equal(values(ckpt.apply("match-names", like=like, pairs={"b/kernel": "a.weight"})), swapped)
    as_stored = ckpt.apply(as_fix(plan.with_pair("b.weight", "a/kernel", axes=())))
    np.testing.assert_equal(as_stored.array("b.weight"), stored["a/kernel"])
    with pytest.raises(OptionError, match="cannot be made of"):
        plan.with_pair("a.weight", list(stored))


def test_match_names_by_itself_drops_nothing_unless_it_is_strict():
    model = arrays(NET)
    ckpt = ci.load({name.replace(".", "_"): array for name, array in model.items()} | arrays({"mask": 9}))
    assert set(ckpt.apply("match-names", like=model).tensors) == {*model, "mask"}
    assert set(ckpt.apply("match-names", like=model, strict=True).tensors) == set(model)


def test_an_added_wrapper_is_read_from_the_error_and_takes_the_counters_along():
    stored = arrays({"bn.weight": 2, "bn.running_mean": 2, "bn.num_batches_tracked": ()})
    error = (
        'Missing key(s) in state_dict: "module.bn.weight", "module.bn.running_mean". '
        'Unexpected key(s) in state_dict: "bn.weight", "bn.running_mean", "bn.num_batches_tracked".'
    )
    result = ci.load(stored).apply(offered(ci.load(stored), error=error))
    np.testing.assert_equal(values(result), under("module.", stored))
    assert not [each for each in result.diagnose(error=error) if each.severity == "error"]


def test_many_experts_under_unknown_names_keep_their_layer_and_number():
    places = [(layer, expert, part) for layer in range(12) for expert in range(60) for part in ("gate", "up", "down")]
    stored = arrays({f"net.blocks.{n}.moe.expert_{e}.{p}.weight": 2 for n, e, p in places})
    wanted = [f"layers.{n}.mlp.experts.{e}.{p}_proj.weight" for n, e, p in places]
    fix = offered(ci.load(dict(sorted(stored.items()))), arrays(dict.fromkeys(wanted, 2)))
    assert {pair.sources[0]: pair.wanted for pair in fix.plan.pairs} == dict(zip(stored, wanted, strict=True))


def test_the_channels_of_a_transposed_convolution_order_a_flatten():
    stored = arrays({"up/kernel": (2, 2, 5, 6), "up/bias": 5, "fc/kernel": (9 * 5, 7)})
    dense = stored["fc/kernel"].reshape(9, 5, 7).T.reshape(7, 45)
    kernel = stored["up/kernel"].transpose(3, 2, 0, 1)
    fitted(stored, {"up.weight": kernel, "up.bias": stored["up/bias"], "fc.weight": dense})


def test_the_numbered_variables_of_keras_go_by_their_layers_names():
    ckpt = ci.load(Path(__file__).with_name("named_layers.keras"))
    stored = {name.removeprefix("layers/").replace("/vars/", ""): array for name, array in values(ckpt).items()}
    kinds = ["weight", "bias", "running_mean", "running_var"]
    expected = {f"norm.{kind}": stored[f"batch_normalization{n}"] for n, kind in enumerate(kinds)}
    layers = [("embedding", "dense_1", (1, 0)), ("hidden", "dense", (1, 0)), ("stem", "conv2d", (3, 2, 0, 1))]
    for name, folder, axes in [*layers, ("depthwise", "depthwise_conv2d", (2, 3, 0, 1))]:
        expected |= {f"{name}.weight": stored[f"{folder}0"].transpose(axes), f"{name}.bias": stored[f"{folder}1"]}
    np.testing.assert_equal(values(ckpt.apply(offered(ckpt, expected))), expected)


def test_only_one_layer_that_stands_for_another_is_copied():
    body = {f"body{n}/bias": n + 1 for n in range(4)}
    ckpt = ci.load(arrays(body | {"old/bias": 9}))
    assert offered(ckpt, arrays(body | {"new/bias": 8})).plan.copied == ["new/bias"]
    assert offered(ckpt, arrays(body | {"new/bias": 8, "more/bias": 7})).plan.copied == []


@pytest.mark.parametrize(
    ("stored", "missing", "wanted"),
    [
        ("net1_a_w net1_b_w", "net0_b_w", "net0_a_w net0_b_w"),
        ("a/w b/w", "model/a/w", "model/a/w model/b/w"),
        ("block1/fc/w block2/fc/w", "block3/fc/w", "block1/fc/w block2/fc/w block3/fc/w"),
    ],
)
def test_one_missing_name_stands_for_all_only_if_all_have_its_prefix(stored, missing, wanted):
    places = [Wanted(name, None) for name in (*stored.split(), missing)]
    assert [place.name for place in under_its_prefix(places, stored.split())] == wanted.split()


@pytest.mark.parametrize("case", ["torch/torch_zip_whole_module", "tensorflow/savedmodel_tf2"])
def test_tensors_that_a_saved_object_knows_by_name_are_taken_out_of_it(case):
    ckpt = ci.load(entry(case))
    rows = [row for row in ckpt.tensors.values() if row.stored and row.role != "optimizer"]
    expected = {f"net.{row.name}": ckpt.array(row.name) for row in rows}
    fix = offered(ckpt, expected)
    assert (fix.safety, fix.steps[0].id) == ("lossy", "extract")
    np.testing.assert_equal(values(ckpt.apply(fix)), expected)


@pytest.mark.parametrize("turn_apart", [np.asarray, np.transpose])
@pytest.mark.parametrize("turn_fused", [np.asarray, np.transpose])
def test_square_projections_are_fused_and_split_in_the_order_of_the_other_kernels(turn_apart, turn_fused):
    parts = arrays({f"attn.{part}_proj.weight": (4, 4) for part in "qkv"})
    rest = arrays({"fc.weight": (9, 4), "time_embedding.mix.weight": (4, 4)}, 1)
    apart = {name: turn_apart(array) for name, array in (parts | rest).items()}
    whole = {"attn.qkv.weight": np.concatenate(list(parts.values()))}
    fused = {name: turn_fused(array) for name, array in (whole | rest).items()}
    fitted(apart, fused)
    fitted(fused, apart)


def test_leaving_only_the_training_state_behind_is_safe_and_said():
    ckpt = ci.load(entry("torch/torch_zip_training_adam"))
    model = {name.removeprefix("model."): ckpt.array(name) for name in ckpt.tensors if name.startswith("model.")}
    fix = offered(ckpt, model)
    fitted = ckpt.apply(fix)
    assert (fix.safety, set(fitted.tensors)) == ("safe", set(model))
    assert "training state" in fix.note
    assert any("optimizer.state.0.exp_avg" in loss.names for loss in fitted.history[-1].lost)

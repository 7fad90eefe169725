import random
from collections import Counter
from itertools import combinations

import pytest

from ckpt_inspector.analysis import matching
from ckpt_inspector.analysis.matching import match
from ckpt_inspector.analysis.names import differ_in_prefix
from tests.scrambling import MODELS, WAYS, only_order


def pairs(stored, wanted, shape=(2,)):
    def items(names):
        return list(names.items()) if isinstance(names, dict) else [(name, shape) for name in names]

    return {pair.stored: pair.wanted for pair in match(items(stored), items(wanted))}


def test_another_prefix_in_any_order():
    found = pairs(["old_b_weight", "old_a_weight"], ["net0_a_weight", "net0_b_weight"])
    assert found == {"old_a_weight": "net0_a_weight", "old_b_weight": "net0_b_weight"}


def test_counters_compare_as_numbers():
    found = pairs(["dense10_weight", "dense9_weight"], ["dense0_weight", "dense1_weight"])
    assert found == {"dense9_weight": "dense0_weight", "dense10_weight": "dense1_weight"}


def test_shifted_counters_beat_names_that_are_equal_by_accident():
    found = pairs(["fc1_weight", "fc2_weight"], ["fc0_weight", "fc1_weight"])
    assert found == {"fc1_weight": "fc0_weight", "fc2_weight": "fc1_weight"}


def test_equals_pair_in_order():
    stored, wanted = [f"body.{n}.weight" for n in range(0, 24, 2)], [f"conv{n}_weight" for n in range(12)]
    assert pairs(stored, wanted) == dict(zip(stored, wanted, strict=True))


def test_a_bias_follows_its_weight():
    stored = {"a.weight": (2, 5), "a.bias": (2,), "b.weight": (2, 3), "b.bias": (2,)}
    wanted = {"x_weight": (2, 3), "x_bias": (2,), "y_weight": (2, 5), "y_bias": (2,)}
    assert pairs(stored, wanted)["a.bias"] == "y_bias"


def test_numbers_do_not_overrule_shapes():
    stored, wanted = {"a1.weight": (2, 5), "a2.weight": (2, 3)}, {"b1.weight": (2, 3), "b2.weight": (2, 5)}
    assert pairs(stored, wanted) == {"a1.weight": "b2.weight", "a2.weight": "b1.weight"}


def test_what_does_not_fit_stays_unpaired():
    assert pairs({"a.weight": (2, 5), "a.gamma": (3,)}, {"x_weight": (3, None), "x_beta": (3,)}) == {}


def test_a_counter_that_is_left_out_is_zero():
    assert pairs(["dense_2/kernel:0", "dense_3/kernel:0"], ["dense.weight", "dense_1.weight"]) == {
        "dense_2/kernel:0": "dense.weight",
        "dense_3/kernel:0": "dense_1.weight",
    }


@pytest.mark.parametrize("blocks", [1, 12])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("a.query a.key a.value a.proj_attn", "a.to_q a.to_k a.to_v a.to_out.0"),
        ("attention.wq attention.wk attention.wv attention.wo", "attn.q_proj attn.k_proj attn.v_proj attn.o_proj"),
        ("feed_forward.w1 feed_forward.w2 feed_forward.w3", "mlp.gate_proj mlp.down_proj mlp.up_proj"),
        ("attention_norm ffn_norm", "input_layernorm post_attention_layernorm"),
    ],
)
def test_the_parts_of_a_block_are_known_by_their_other_names(ours, theirs, blocks):
    stored, wanted = (
        [f"layers.{n}.{part}.weight" for n in range(blocks) for part in side.split()] for side in (ours, theirs)
    )
    assert pairs(sorted(stored), wanted[::-1]) == dict(zip(stored, wanted, strict=True))


@pytest.mark.parametrize("layers", [11, 12])
def test_experts_keep_their_layer_and_number_also_in_a_deeper_model(layers):
    def names(block, parts, count):
        return [f"layers.{n}.{block}.experts.{e}.{p}.weight" for n in range(count) for e in range(12) for p in parts]

    stored, wanted = names("mlp", ["gate_proj", "up_proj", "down_proj"], 11), names("moe", ["w1", "w3", "w2"], layers)
    assert pairs(sorted(stored), sorted(wanted)) == dict(zip(stored, wanted, strict=False))


def test_too_many_to_weigh_at_once_still_pair_by_shape_and_order(monkeypatch):
    monkeypatch.setattr(matching, "_MOST_AT_ONCE", 4)
    stored = {str(n): (n % 3 + 1,) for n in range(30)}
    ordered = sorted(stored, key=stored.get)
    wanted = {f"layer{n}.weight": stored[name] for n, name in enumerate(ordered)}
    assert pairs(stored, wanted) == dict(zip(ordered, wanted, strict=True))


@pytest.mark.parametrize("model", MODELS)
def test_scrambled_names_of_real_models(model):
    """No proven pairing is ever wrong, and 99% of all pairs are right: for each way alone, and for all mixes."""
    wanted = [(name, tuple(shape)) for name, shape in MODELS[model].items()]
    rng, right, total, proven = random.Random(0), Counter(), Counter(), 0
    mixes = [mix for size in range(1, len(WAYS) + 1) for mix in combinations(WAYS, size)]
    for ways in [(only_order,), *mixes, *mixes[: len(WAYS)] * 3]:
        names = [name for name, _ in wanted]
        for way in ways:
            names = way(names, rng)
        truth = dict(zip(names, MODELS[model], strict=True))
        stored = [(name, shape) for name, (_, shape) in zip(names, wanted, strict=True)]
        if only_order not in ways:
            rng.shuffle(stored)
        found = [pair[:2] for pair in match(stored, wanted)]
        if differ_in_prefix(found):
            proven += 1
            assert dict(found) == truth, ways
        label = ways[0].__name__ if len(ways) == 1 else "mixed"
        right[label] += sum(truth[old] == new for old, new in found)
        total[label] += len(wanted)
    assert proven >= 4
    assert {label: right[label] / total[label] for label in total if right[label] < 0.99 * total[label]} == {}

import random
from collections import Counter
from itertools import combinations

import pytest

from ckpt_inspector.analysis.matching import match
from tests.scrambling import MODELS, WAYS, only_order


def pairs(stored, wanted, shape=(2,)):
    def items(names):
        return list(names.items()) if isinstance(names, dict) else [(name, shape) for name in names]

    return {pair.stored: (pair.wanted, pair.certain) for pair in match(items(stored), items(wanted))}


def test_another_prefix_is_certain_in_any_order():
    found = pairs(["old_b_weight", "old_a_weight"], ["net0_a_weight", "net0_b_weight"])
    assert found == {"old_a_weight": ("net0_a_weight", True), "old_b_weight": ("net0_b_weight", True)}


def test_counters_compare_as_numbers():
    found = pairs(["dense10_weight", "dense9_weight"], ["dense0_weight", "dense1_weight"])
    assert found == {"dense9_weight": ("dense0_weight", True), "dense10_weight": ("dense1_weight", True)}


def test_shifted_counters_beat_names_that_are_equal_by_accident():
    found = pairs(["fc1_weight", "fc2_weight"], ["fc0_weight", "fc1_weight"])
    assert found == {"fc1_weight": ("fc0_weight", False), "fc2_weight": ("fc1_weight", False)}


def test_equals_pair_in_order_and_are_guesses():
    stored, wanted = [f"body.{n}.weight" for n in range(0, 24, 2)], [f"conv{n}_weight" for n in range(12)]
    assert pairs(stored, wanted) == {old: (new, False) for old, new in zip(stored, wanted, strict=True)}


def test_a_bias_follows_its_weight():
    stored = {"a.weight": (2, 5), "a.bias": (2,), "b.weight": (2, 3), "b.bias": (2,)}
    wanted = {"x_weight": (2, 3), "x_bias": (2,), "y_weight": (2, 5), "y_bias": (2,)}
    assert pairs(stored, wanted)["a.bias"] == ("y_bias", True)


def test_what_does_not_fit_stays_unpaired():
    assert pairs({"a.weight": (2, 5), "a.gamma": (3,)}, {"x_weight": (3, None), "x_beta": (3,)}) == {}


def test_a_counter_that_is_left_out_is_zero():
    assert pairs(["dense_2/kernel:0", "dense_3/kernel:0"], ["dense.weight", "dense_1.weight"]) == {
        "dense_2/kernel:0": ("dense.weight", True),
        "dense_3/kernel:0": ("dense_1.weight", True),
    }


@pytest.mark.parametrize("model", MODELS)
def test_scrambled_names_of_real_models(model):
    """No pair that is marked certain is ever wrong, and 99% of all are right: for each way alone, and for all mixes."""
    wanted = [(name, tuple(shape)) for name, shape in MODELS[model].items()]
    rng, right, total = random.Random(0), Counter(), Counter()
    mixes = [mix for size in range(1, len(WAYS) + 1) for mix in combinations(WAYS, size)]
    for ways in [(only_order,), *mixes, *mixes[: len(WAYS)] * 3]:
        names = [name for name, _ in wanted]
        for way in ways:
            names = way(names, rng)
        truth = dict(zip(names, MODELS[model], strict=True))
        stored = [(name, shape) for name, (_, shape) in zip(names, wanted, strict=True)]
        if only_order not in ways:
            rng.shuffle(stored)
        found = match(stored, wanted)
        assert [pair for pair in found if pair.certain and truth[pair.stored] != pair.wanted] == [], ways
        label = ways[0].__name__ if len(ways) == 1 else "mixed"
        right[label] += sum(truth[pair.stored] == pair.wanted for pair in found)
        total[label] += len(wanted)
    assert {label: right[label] / total[label] for label in total if right[label] < 0.99 * total[label]} == {}

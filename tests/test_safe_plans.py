"""No plan that is called safe is ever wrong. For more seeds: `python -m tests.test_safe_plans 0 5000`."""

import sys
from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest

import ckpt_inspector as ci
from tests import disguises

SEEDS = (*range(120), 370, 542)  # the last have a model with no prefix beside its average


class Outcome(NamedTuple):
    """`safety` is that of the first fix: "fits" if nothing was found, and "none" if nothing was offered."""

    label: str
    safety: str
    wrong: list[str]
    is_mixed: bool


def outcome(seed):
    label, stored, truth, lost = disguises.case(seed)
    checkpoint, safety = ci.load(stored), "fits"
    model = ci.load({name: np.zeros_like(array) for name, array in truth.items()})
    for finding in (each for each in checkpoint.diagnose(like=model) if each.code == "unlike-model"):
        safety = finding.fixes[0].safety if finding.fixes else "none"
        checkpoint = checkpoint.apply(finding.fixes[0]) if finding.fixes else checkpoint
    given = {name: checkpoint.array(name) for name in checkpoint.tensors}
    # A head of another size is rightly left out, or left as the model has it.
    wrong = [name for name in lost if safety in ("safe", "fits") or np.any(given.get(name, 0))]
    wrong += [name for name in truth.keys() - lost if not np.array_equal(given.get(name), truth[name])]
    wrong += given.keys() - truth.keys()
    fractions = {float(given[name].flat[0] % 1) for name in (truth.keys() - lost) & given.keys()}
    return Outcome(label, safety, sorted(wrong), len(fractions) > 1)


@pytest.fixture(scope="module")
def outcomes():
    return list(map(outcome, SEEDS))


def test_no_safe_plan_is_wrong(outcomes):
    assert [each for each in outcomes if each.safety in ("safe", "fits") and each.wrong] == []
    assert sum(each.safety == "safe" for each in outcomes) >= len(SEEDS) // 6


def test_no_plan_mixes_a_model_with_its_average(outcomes):
    assert [each.label for each in outcomes if each.is_mixed] == []
    assert sum("average_twin" in each.label for each in outcomes) >= 10


def test_most_other_plans_are_right_too(outcomes):
    """Not all can be: some disguises are made to mislead."""
    fair = [each for each in outcomes if not any(way in each.label for way in disguises.MISLEADING)]
    guessed = [each for each in fair if each.safety not in ("safe", "fits")]
    assert sum(not each.wrong for each in guessed) >= 0.8 * len(guessed) > 20


if __name__ == "__main__":
    counts = Counter()
    for each in map(outcome, range(*map(int, sys.argv[1:]))):
        is_misleading = any(way in each.label for way in disguises.MISLEADING)
        counts[each.safety, "misleading" if is_misleading else "fair", "wrong" if each.wrong else "right"] += 1
        if each.is_mixed or (each.wrong and (each.safety in ("safe", "fits") or not is_misleading)):
            print(each.label, "|", each.safety, "mixed" * each.is_mixed, len(each.wrong), each.wrong[:2])
    for kind, count in sorted(counts.items()):
        print(*kind, count)

"""Every shape rule against answers from real MXNet, which scripts/record_mxnet_shapes recorded."""

import json
from collections import defaultdict
from random import Random

import pytest

from ckpt_inspector.formats.mxnet import releases
from ckpt_inspector.formats.mxnet.inference import infer
from ckpt_inspector.formats.mxnet.operators import all_operators
from ckpt_inspector.formats.mxnet.symbol_json import _symbol
from tests.support import FIXTURES

# Operator -> why MXNet cannot be asked about it.
UNRECORDED = {
    "CuDNNBatchNorm": "only builds with cuDNN have it",
    **dict.fromkeys(["_np_broadcast_to", "_np_ones_like", "_np_zeros_like"], "only 1.6 has it"),
    **dict.fromkeys(["_cond", "_npx_cond", "_while_loop", "_npx_while_loop"], "MXNet has to run it to find its shapes"),
}

CASES = defaultdict(list)
for path in sorted((FIXTURES / "mxnet-shape-rules").glob("*.jsonl")):
    for recorded in map(json.loads, path.read_text().splitlines()):
        CASES[path.stem].append(recorded)

each_family = pytest.mark.parametrize("family", CASES)


def run(case, inputs):
    """What we infer for the case's node: its mismatches, its inputs and its outputs by name."""
    names = [f"in{i}" for i in range(len(inputs))]
    node = {"op": case["op"], "name": "node", "inputs": [[i, 0, 0] for i in range(len(names))]}
    node.update(attrs=case.get("settings", {}), subgraphs=case.get("subgraphs", []))
    graph = {
        "nodes": [*({"op": "null", "name": name, "inputs": []} for name in names), node],
        "arg_nodes": list(range(len(names))),
        "heads": [[len(names), 0, 0]],
        "attrs": {"mxnet_version": ["int", 10901], "is_np_shape": ["int", int("np" in case)]},
    }
    given = {name: tuple(shape) for name, shape in zip(names, inputs, strict=True) if shape is not None}
    found = infer(_symbol(graph, 0, "case"), given, {}, names)
    shapes = {name: None if shape is None else list(shape) for name, shape in found.named.items()}
    outputs = {name.removeprefix("node_"): shape for name, shape in shapes.items() if name.startswith("node_")}
    return found.mismatches, [shapes[name] for name in names], outputs


def follows_from(part, whole):
    """Whether `part` says nothing that `whole` does not."""
    if part is None or whole is None:
        return part is None
    return len(part) == len(whole) and all(size in (None, true) for size, true in zip(part, whole, strict=True))


def agree(a, b):
    if a is None or b is None:
        return True
    return len(a) == len(b) and all(x is None or y is None or x == y for x, y in zip(a, b, strict=True))


def true_shapes(case):
    return [*case.get("inferred", case["inputs"]), *case["outputs"].values()]


def hidden(rng, shape):
    if shape is None or rng.random() < 0.2:
        return None
    return [None if rng.random() < 0.35 else size for size in shape]


def assert_none(wrong):
    assert not wrong, f"{len(wrong)} wrong:\n" + "\n".join(map(str, wrong[:20]))


@each_family
def test_rules_give_mxnets_answer(family):
    """We may know more than MXNet only where it leaves something unknown."""
    wrong = []
    for case in CASES[family]:
        mismatches, inputs, outputs = found = run(case, case["inputs"])
        if "refused" in case:
            is_right = bool(mismatches)
        else:
            is_right = not mismatches and list(outputs) == list(case["outputs"])
            is_right = is_right and all(map(follows_from, true_shapes(case), [*inputs, *outputs.values()]))
        if not is_right:
            wrong.append((case, found))
    assert_none(wrong)


@each_family
def test_rules_say_nothing_false_about_partly_hidden_shapes(family):
    rng, wrong = Random(family), []
    for case in (case for case in CASES[family] if "outputs" in case for _ in range(4)):
        shown = [hidden(rng, shape) for shape in case.get("inferred", case["inputs"])]
        mismatches, inputs, outputs = found = run(case, shown)
        if mismatches or not all(map(agree, true_shapes(case), [*inputs, *outputs.values()])):
            wrong.append((case, shown, found))
    assert_none(wrong)


def test_every_operator_has_a_case_that_mxnet_accepts():
    accepted = {case["op"] for cases in CASES.values() for case in cases if "outputs" in case}
    assert accepted - all_operators().keys() == set()
    assert {op.name for op in all_operators().values()} - {
        all_operators()[op].name for op in accepted
    } == UNRECORDED.keys()


def test_every_spelling_is_one_that_mxnet_has():
    assert [name for name in all_operators() if not releases.releases_with(name) and name not in UNRECORDED] == []

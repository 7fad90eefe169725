"""The inference engine, and those parts of rules that answers recorded for a single node cannot show."""

import pytest

import ckpt_inspector as ci
from ckpt_inspector.formats.mxnet.inference import infer
from ckpt_inspector.formats.mxnet.symbol import Symbol, SymbolNode
from tests.mxnet.building import write_model

RELU = {"act_type": "relu"}
CONV = ("Convolution", "conv", ["data", "w", "b"], {"kernel": (3, 3), "num_filter": 8, "num_group": 2})


def graph(*layers, heads=None, version=10901):
    """`layers` are (op, name, input names, settings, *subgraphs); an input that is no layer becomes a variable."""
    nodes, positions = [], {}
    for op, name, inputs, settings, *subgraphs in layers:
        for variable in [i for i in dict.fromkeys(inputs) if i not in positions]:
            positions[variable] = len(nodes)
            nodes.append(SymbolNode("null", variable))
        positions[name] = len(nodes)
        entries = tuple((positions[i], 0, 0) for i in inputs)
        nodes.append(SymbolNode(op, name, entries, {k: str(v) for k, v in settings.items()}, tuple(subgraphs)))
    outputs = tuple((positions[name], 0, 0) for name in heads or [layers[-1][1]])
    return Symbol(tuple(nodes), outputs, {"mxnet_version": ["int", version]} if version else {})


def run(symbol, stored=None, **given):
    return infer(symbol, given, stored or {}, ["data"])


def test_an_unknown_operator_is_named_and_hides_only_what_depends_on_it(tmp_path):
    layers = [
        ("Mystery", "odd", ["data"], {}),
        ("Activation", "after", ["odd"], RELU),
        ("Activation", "beside", ["data"], RELU),
    ]
    found = ci.load(write_model(tmp_path, layers, heads=["after", "beside"])).infer({"data": (2, 3)})
    assert found.named == {"data": (2, 3), "odd_output": None, "after_output": None, "beside_output": (2, 3)}
    assert found.unknown_operators == {"Mystery": ["odd"]}
    assert not found.mismatches


@pytest.mark.parametrize(
    ("layer", "stored", "expected"),
    [
        (CONV, {"w": (8, 3, 3, 3)}, (None, 6, None, None)),
        ((*CONV[:3], {"kernel": (3, 3), "num_filter": 8, "layout": "NHWC"}), {"w": (8, 3, 3, 5)}, (None,) * 3 + (5,)),
        (("Deconvolution", "up", ["data", "w"], {"kernel": 2, "num_filter": 8}), {"w": (5, 8, 2)}, (None, 5, None)),
        (
            ("RNN", "rnn", ["data", "w", "h"], {"mode": "gru", "state_size": 2, "num_layers": 1}),
            {"w": (48,)},
            (None, None, 4),
        ),
    ],
)
def test_weights_fix_what_they_can_of_the_input(layer, stored, expected):
    assert run(graph(layer), stored).inputs == {"data": expected}


def test_weights_reach_the_input_through_earlier_layers():
    pool = ("Pooling", "pool", ["relu"], {"kernel": (2, 2)})
    symbol = graph(("Activation", "relu", ["data"], RELU), pool, (*CONV[:2], ["pool", "w", "b"], CONV[3]))
    assert run(symbol, {"w": (8, 3, 3, 3)}).inputs == {"data": (None, 6, None, None)}


def test_a_dense_layer_fixes_the_one_size_that_is_missing():
    symbol = graph(("FullyConnected", "fc", ["data", "w", "b"], {"num_hidden": 2}))
    assert run(symbol, {"w": (2, 12)}, data=(None, 3, None)).inputs == {"data": (None, 3, 4)}


def test_start_states_take_the_batch_of_the_data():
    zeros = ("_zeros", "start", [], {"shape": (1, 0, 2)})
    rnn = ("RNN", "rnn", ["data", "w", "start"], {"mode": "gru", "state_size": 2, "num_layers": 1})
    assert run(graph(zeros, rnn), data=(5, 3, 4)).named["start_output"] == (1, 3, 2)


def test_the_first_failing_node_is_reported_with_both_shapes():
    pool = ("Pooling", "pool", ["data"], {"kernel": (2, 2), "stride": (2, 2)})
    up = ("UpSampling", "up", ["pool"], {"scale": 2, "sample_type": "nearest"})
    symbol = graph(pool, up, ("elemwise_add", "sum", ["data", "up"], {}), ("elemwise_add", "later", ["up", "data"], {}))
    assert not run(symbol, data=(1, 3, 8, 8)).mismatches
    first = run(symbol, data=(1, 3, 9, 9)).mismatches[0]
    assert symbol.nodes[first.node].name == "sum"
    assert "(1, 3, 9, 9) and (1, 3, 8, 8)" in first.message


def test_a_wrong_weight_is_blamed_and_the_rest_is_still_inferred():
    found = run(graph(CONV), {"w": (8, 3, 5, 5)}, data=(1, 6, 9, 9))
    assert [mismatch.tensor for mismatch in found.mismatches] == ["w"]
    assert found.named["conv_output"] == (1, 8, 7, 7)


def test_the_odd_one_among_a_norms_vectors_is_blamed():
    stored = {"gamma": (5,), "beta": (4,), "mean": (4,), "var": (4,)}
    found = run(graph(("BatchNorm", "bn", ["data", *stored], {})), stored)
    assert [mismatch.tensor for mismatch in found.mismatches] == ["gamma"]


def test_a_very_deep_chain_is_inferred_in_both_directions():
    chain = [("Activation", f"n{i + 1}", [f"n{i}" if i else "data"], RELU) for i in range(20_000)]
    symbol = graph(*chain, (*CONV[:2], ["n20000", "w", "b"], CONV[3]))
    found = run(symbol, {"w": (8, 3, 3, 3)}, data=(1, None, 9, 9))
    assert (found.named["data"], found.named["conv_output"]) == ((1, 6, 9, 9), (1, 8, 7, 7))


def test_deeply_nested_graphs_are_inferred_without_repeating_the_work():
    symbol = graph(("FullyConnected", "fc", ["data", "w"], {"num_hidden": 2, "no_bias": True}))
    for _ in range(60):
        symbol = graph(("_sg_mkldnn_fully_connected", "fused", ["data", "w"], {}, symbol))
    found = run(symbol, data=(3, 4))
    assert (found.named["w"], found.multiply_adds[-1]) == ((2, 4), 24)


def test_results_go_by_the_nodes_of_an_old_graph_that_implies_variables():
    symbol = graph(
        ("BatchNorm", "bn", ["data", "g", "b"], {}), ("Pooling", "pool", ["bn"], {"kernel": 9}), version=None
    )
    found = run(symbol, data=(1, 4, 5))
    assert found.named["bn_moving_var"] == (4,)
    assert (found.outputs[3], [mismatch.node for mismatch in found.mismatches]) == (((1, 4, 5),), [4])


LSTM = {"mode": "lstm", "state_size": 3, "num_layers": 2, "bidirectional": True}


@pytest.mark.parametrize(
    ("layer", "data", "expected"),
    [
        (CONV, (2, 6, 9, 9), 2 * 8 * 7 * 7 * 3 * 3 * 3),
        (CONV, (None, 6, 9, 9), None),
        (("Deconvolution", "up", ["data", "w"], {"kernel": 4, "num_filter": 8, "stride": 2}), (1, 5, 7), 5 * 7 * 8 * 4),
        (("FullyConnected", "fc", ["data", "w", "b"], {"num_hidden": 5, "flatten": False}), (2, 3, 4), 2 * 3 * 4 * 5),
        (("RNN", "rnn", ["data", "w", "h", "c"], LSTM), (7, 2, 5), 7 * 2 * 2 * 4 * 3 * ((5 + 3) + (6 + 3))),
        (("_contrib_interleaved_matmul_selfatt_qk", "qk", ["data"], {"heads": 2}), (7, 3, 24), 3 * 2 * 7 * 7 * 4),
    ],
)
def test_multiply_adds(layer, data, expected):
    assert run(graph(layer), data=data).multiply_adds[-1] == expected


@pytest.mark.parametrize(
    ("op", "settings", "others", "wrong"),
    [
        ("SoftmaxOutput", {"multi_output": True}, [(2, 20), (2, 4, 5), (2, 1, 4, 5), (2, 3, 4, 5)], (2, 5, 4)),
        ("LinearRegressionOutput", {}, [(2, 60), (2, 3, 4, 5)], (2, 3)),
        ("LeakyReLU", {"act_type": "prelu"}, [(1,), (3,), (1, 3, 4, 5)], (4,)),
        ("GroupNorm", {}, [(1,), (3,)], (2,)),
    ],
)
def test_an_input_that_may_have_several_shapes(op, settings, others, wrong):
    symbol = graph((op, "node", ["data", "other"], settings))
    assert not any(run(symbol, data=(2, 3, 4, 5), other=other).mismatches for other in others)
    assert run(symbol, data=(2, 3, 4, 5), other=wrong).mismatches


@pytest.mark.parametrize(("version", "expected"), [(10901, (2,)), (20000, (6,))])
def test_group_norm_scales_follow_the_release(version, expected):
    symbol = graph(("GroupNorm", "norm", ["data", "g", "b"], {"num_groups": 2}), version=version)
    assert run(symbol, data=(1, 6, 4)).named["g"] == expected


def test_same_pooling():
    """The answer of 1.4 and 1.6. It cannot be recorded from 1.9, which trips over an index of its own here."""
    symbol = graph(("Pooling", "pool", ["data"], {"kernel": (2,), "stride": (3,), "pooling_convention": "same"}))
    assert run(symbol, data=(1, 2, 10)).named["pool_output"] == (1, 2, 4)


def test_a_condition_gives_what_its_branches_share():
    kept = graph(("Activation", "relu", ["x"], RELU))
    dense = graph(("FullyConnected", "fc", ["x", "w"], {"num_hidden": 7, "no_bias": True}))
    places = {"cond_input_locs": [0], "then_input_locs": [0], "else_input_locs": [0, 1]}
    found = run(graph(("_cond", "if", ["data", "w"], places, kept, kept, dense)), data=(2, 3))
    assert (found.named["if_output"], found.named["w"]) == ((2, None), (7, 3))


def test_a_while_loop_stacks_its_outputs_up_to_its_limit():
    body = graph(("Activation", "relu", ["x"], RELU), heads=["relu", "relu"])
    settings = {"cond_input_locs": [0], "func_input_locs": [0], "num_out_data": 1, "max_iterations": 9}
    found = run(graph(("_while_loop", "loop", ["data"], settings, body, body)), data=(2, 3))
    assert found.outputs[-1] == ((9, 2, 3), (2, 3))

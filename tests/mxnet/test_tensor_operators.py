"""What the recorded answers cannot show: inference backwards, costs, defaults, and settings that make no sense."""

from dataclasses import replace
from random import Random

import pytest

from ckpt_inspector.formats.mxnet import releases
from ckpt_inspector.formats.mxnet.inference import infer
from ckpt_inspector.formats.mxnet.operators import all_operators
from ckpt_inspector.formats.mxnet.operators.table import ShapeError
from ckpt_inspector.formats.mxnet.settings import SettingError, is_default
from ckpt_inspector.formats.mxnet.symbol import Symbol, SymbolNode

FAMILIES = """arithmetic broadcasting creation elementwise indexing joining ordering products rearranging reductions
    reshaping slicing"""
TENSOR_OPERATORS = {
    op.name: op for op in all_operators().values() if op.rule.__module__.rpartition(".")[2] in FAMILIES.split()
}


def graph(variables, layers, np=False):
    """Each layer is name, operator, inputs and settings. An input is a name, or a name and an output."""
    names = [*variables, *(layer[0] for layer in layers)]
    nodes = [SymbolNode("null", name) for name in variables]
    for name, op, inputs, settings in layers:
        pairs = [(source, 0) if isinstance(source, str) else source for source in inputs]
        entries = tuple((names.index(source), output, 0) for source, output in pairs)
        nodes.append(SymbolNode(op, name, entries, {key: str(value) for key, value in settings.items()}))
    attrs = {"mxnet_version": ["int", 10901], "is_np_shape": ["int", int(np)]}
    return Symbol(tuple(nodes), ((len(nodes) - 1, 0, 0),), attrs)


def shapes(variables, *layers, np=False):
    return infer(graph(variables, layers, np), variables, {}, [])


@pytest.mark.parametrize(
    ("op", "settings", "data", "result", "expected"),
    [
        ("transpose", {"axes": (2, 0, 1)}, None, (4, 2, 3), (2, 3, 4)),
        ("SwapAxis", {"dim1": 0, "dim2": 1}, None, (4, 2, 3), (2, 4, 3)),
        ("expand_dims", {"axis": 1}, None, (4, 1, 3), (4, 3)),
        ("Flatten", {}, (None, 8, None), (2, 24), (2, 8, 3)),
        ("Reshape", {"shape": (-3, 0)}, (None, 5, None), (10, 7), (2, 5, 7)),
        ("slice_axis", {"axis": 1, "begin": 0, "end": 2}, None, (4, 2, 3), (4, None, 3)),
        ("space_to_depth", {"block_size": 2}, None, (1, 12, 5, 5), (1, 3, None, None)),
        ("SliceChannel", {"num_outputs": 4}, None, (2, 5), (2, 20)),
        ("SliceChannel", {"num_outputs": 4, "squeeze_axis": 1}, None, (2, 5), (2, 4, 5)),
        ("Embedding", {"input_dim": 9, "output_dim": 5}, None, (2, 7, 5), (2, 7)),
    ],
)
def test_an_output_tells_of_the_input(op, settings, data, result, expected):
    found = shapes({"x": data, "y": result}, ("a", op, ["x"], settings), ("b", "elemwise_add", ["a", "y"], {}))
    assert (found.named["x"], found.mismatches) == (expected, [])


def test_a_start_state_gets_its_batch_from_the_node_that_takes_it():
    found = shapes({"x": (3, 8)}, ("h", "_zeros", [], {"shape": (0, 8)}), ("b", "elemwise_mul", ["h", "x"], {}))
    assert found.named["h_output"] == (3, 8)


def test_the_width_of_a_reshape_needs_no_batch():
    found = shapes({"x": (None, 8, 7, 7)}, ("a", "Reshape", ["x"], {"shape": (0, -1)}))
    assert found.named["a_output"] == (None, 392)


def test_both_directions_share_what_is_left_of_the_packed_weights():
    variables = {"l": (12, None), "r": (12, None), "bias": (24,), "packed": (144,)}
    flat = [(f"flat_{name}", "Reshape", [name], {"shape": -1}) for name in "lr"]
    pack = ("all", "_rnn_param_concat", ["flat_l", "flat_r", "bias"], {"dim": 0})
    found = shapes(variables, *flat, pack, ("b", "elemwise_add", ["all", "packed"], {}))
    assert found.named["l"] == found.named["r"] == (12, 5)


@pytest.mark.parametrize(("op", "settings"), [("Reshape", {"shape": (0, 5)}), ("stack", {})])
def test_faults_that_mxnet_notices_only_when_running(op, settings):
    assert shapes({"x": (2, 6), "y": (2, 7)}, ("a", op, ["x", "y"][: 1 + (op == "stack")], settings)).mismatches


def test_nothing_is_said_where_mxnet_misplaces_the_inferred_size():
    found = shapes({"x": (4, 3)}, ("a", "Reshape", ["x"], {"shape": (-4, 2, 2, -1)}))
    assert (found.named["a_output"], found.mismatches) == (None, [])


@pytest.mark.parametrize(
    ("op", "settings", "left", "right", "expected"),
    [
        ("dot", {"transpose_b": True}, (2, 3, 5), (7, 5), 210),
        ("batch_dot", {"transpose_a": True}, (2, 5, 3), (2, 5, 7), 210),
        ("batch_dot", {}, (None, 3, 5), (None, 5, 7), None),
        ("_npi_matmul", {}, (2, 1, 3, 5), (11, 5, 7), 2310),
        ("_npi_einsum", {"subscripts": "bqc,bkc->bqk"}, (2, 3, 5), (2, 7, 5), 210),
    ],
)
def test_multiply_adds(op, settings, left, right, expected):
    assert shapes({"x": left, "y": right}, ("a", op, ["x", "y"], settings), np=True).multiply_adds[-1] == expected


def test_defaults_are_complete_and_mxnets_own():
    wrong = []
    for name, op in TENSOR_OPERATORS.items():
        known = [releases.operator(name, release).settings or {} for release in releases.releases_with(name)]
        for key in {key for settings in known for key, setting in settings.items() if setting.default is not None}:
            if key not in op.defaults or not any(
                is_default(op.defaults[key], s[key].default) for s in known if key in s
            ):
                wrong.append((name, key, op.defaults.get(key), [s[key].default for s in known if key in s]))
    assert wrong == []


def test_every_alias_is_known():
    lacking = [
        name
        for name in releases._table()
        for release in releases.releases_with(name)
        if name not in all_operators() and releases.operator(name, release).name in TENSOR_OPERATORS
    ]
    assert lacking == []


ODD_VALUES = [
    "0",
    "1",
    "-1",
    "2",
    "-7",
    "9" * 18,
    "None",
    "()",
    "",
    "x",
    "nan",
    "1e400",
    "(0, 0)",
    "(1, -1, 2)",
    "(-4, 0)",
]
ODD_SHAPES = [None, (), (0,), (1,), (None,), (2, 3), (None, 0), (2, 3, 4), (2, 4, None, 6), (1 << 62, 1 << 62)]


def test_odd_settings_and_inputs_raise_nothing_but_shape_errors(monkeypatch):
    """The solver would turn other errors into a vague mismatch, so they are caught before it."""
    rng, escaped = Random(0), {}
    for op in {(op.rule, tuple(op.defaults)): op for op in TENSOR_OPERATORS.values()}.values():

        def watched(call, op=op):
            try:
                op.rule(call)
            except (ShapeError, SettingError):
                raise
            except Exception as error:
                escaped[op.name] = error, call.node.settings, call.inputs

        monkeypatch.setitem(all_operators(), op.name, replace(op, rule=watched))
        keys = sorted(releases.operator(op.name, releases.releases_with(op.name)[-1]).settings or ())
        for _ in range(100):
            settings = {key: rng.choice(ODD_VALUES) for key in keys if key not in op.defaults or rng.random() < 0.5}
            inputs = {f"x{i}": rng.choice(ODD_SHAPES) for i in range(rng.choice((0, 1, 1, 2, 2, 3)))}
            layers = ("a", op.name, inputs, settings), ("b", "_grad_add", ["a", "y"], {})
            shapes({**inputs, "y": rng.choice(ODD_SHAPES)}, *layers, np=rng.random() < 0.5)
    assert escaped == {}

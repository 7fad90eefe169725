"""The whole table of operators: its names and defaults against the releases, and its rules against nonsense."""

import subprocess
import sys
from random import Random

from ckpt_inspector.formats.mxnet import releases
from ckpt_inspector.formats.mxnet.inference import infer
from ckpt_inspector.formats.mxnet.operators import all_operators
from ckpt_inspector.formats.mxnet.operators.lowering import all_translators
from ckpt_inspector.formats.mxnet.settings import is_default
from ckpt_inspector.formats.mxnet.symbol import Symbol, SymbolNode
from tests.mxnet.test_shape_rules import CASES

ODD_VALUES = ["", "None", "0", "-1", "1e999", "nan", "()", "(0,0)", "(-3,2)", "(1,2,3,4,5,6)", "True", "x", "9" * 18]


def recorded(name):
    return [releases.operator(name, release) for release in releases.releases_with(name)]


def test_defaults_are_those_of_a_release():
    wrong = []
    for name, operator in all_operators().items():
        history = [pair for known in recorded(name) for pair in (known.settings or {}).items()]
        for key in {key for key, setting in history if setting.default is not None}:
            ours = operator.defaults.get(key)
            if ours is None or not any(is_default(ours, setting.default) for other, setting in history if other == key):
                wrong.append((name, key, ours))
    assert wrong == []


def test_every_alias_of_an_operator_is_in_the_table():
    aliases = {
        name: {known.name for known in recorded(name)} for name in releases._table() if name not in all_operators()
    }
    assert [name for name, meant in aliases.items() if meant & all_operators().keys()] == []


def test_a_lowering_lies_in_the_file_of_its_shape_rule():
    files = {name: getattr(found.rule, "func", found.rule).__module__ for name, found in all_translators().items()}
    assert [name for name, file in files.items() if file != all_operators()[name].rule.__module__] == []


def test_families_wait_for_their_first_use_and_import_no_onnx():
    script = """
import sys
from ckpt_inspector.formats.mxnet.operators import all_operators, table
assert not table.OPERATORS
assert all_operators() and "onnx" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_odd_settings_and_inputs_give_at_worst_a_mismatch():
    rng, refused = Random(0), 0
    for case in (case for cases in CASES.values() for case in cases):
        settings = {**all_operators()[case["op"]].defaults, **case.get("settings", {})}
        if settings:
            settings[rng.choice(sorted(settings))] = rng.choice(ODD_VALUES)
        shapes = [rng.choice([shape] * 6 + [None, (), (0, 0), (1 << 62,) * 4]) for shape in case["inputs"]]
        shapes = shapes[: rng.choice([None] * 8 + [0, 1])]
        variables = [SymbolNode("null", str(index)) for index in range(len(shapes))]
        node = SymbolNode(case["op"], "node", tuple((index, 0, 0) for index in range(len(shapes))), settings)
        given = {str(index): tuple(shape) for index, shape in enumerate(shapes) if shape is not None}
        found = infer(Symbol((*variables, node), ((len(shapes), 0, 0),)), given, {}, ())
        assert all(size is None or size >= 0 for shape in found.outputs[-1] for size in shape or ()), node
        refused += bool(found.mismatches)
    assert refused

"""Lowered operators, run in ONNX Runtime, give what real TensorFlow gave. See operator_cases."""

import io
from collections import defaultdict

import numpy as np
import pytest

from ckpt_inspector.core.shapes import fits
from ckpt_inspector.formats.tensorflow.lowering.graph import lower
from ckpt_inspector.formats.tensorflow.lowering.node import Translation
from ckpt_inspector.formats.tensorflow.lowering.signatures import definition
from ckpt_inspector.formats.tensorflow.lowering.table import all_translators
from ckpt_inspector.formats.tensorflow.schema import PROTO
from ckpt_inspector.translation.model import model_files, onnx_model
from ckpt_inspector.translation.translated import described
from tests.tensorflow.operator_cases import cases, families, read_record

onnxruntime = pytest.importorskip("onnxruntime")

IN_WHOLE_MODELS = {"sources", "branches", "dropout", "loops", "lists", "cells"}  # which one node cannot show
TAKING_A_VARIABLE = {"ResourceGather", "ResourceGatherNd", "VariableShape"}  # each shares the rule of a plain operator


def meta_of(record):
    meta = PROTO["MetaGraphDef"]()
    meta.graph_def.MergeFromString(bytes.fromhex(record["graph"]))
    return meta


def session_of(translated):
    file = io.BytesIO()
    model_files(onnx_model(translated, {}), "case.onnx")[0].write(file)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(file.getvalue(), options)


def check(case, record):
    fed = {name: pair for name, pair in case.seeded().items() if not pair[0].stored}
    fixed = {name: leaf.shape for name, (leaf, _) in fed.items()}
    opened = {
        name: tuple(None if axis in leaf.open else size for axis, size in enumerate(leaf.shape))
        for name, (leaf, _) in fed.items()
    }
    meta = meta_of(record)
    if case.refused:
        assert case.refused in described(lower("case", meta, {}, fixed, ["node"], {}).obstacles)
        return
    wanted = [np.array(output["values"], output["dtype"]).reshape(output["shape"]) for output in record["outputs"]]
    for inputs in [fixed] if opened == fixed else [fixed, opened]:
        translated = lower("case", meta, {}, inputs, [f"node:{n}" for n in range(len(wanted))], {})
        assert not translated.obstacles, described(translated.obstacles)
        for value, want in zip(translated.outputs, wanted, strict=True):
            assert value.shape is not None and fits(want.shape, value.shape), f"inferred {value.shape}"
        session = session_of(translated)
        results = session.run(None, {value.name: fed[value.name][1] for value in session.get_inputs()})
        for result, want in zip(results, wanted, strict=True):
            np.testing.assert_allclose(result, want, rtol=case.tolerance, atol=case.tolerance, strict=True)


@pytest.mark.parametrize("family", families())
def test_cases_give_what_tensorflow_gave(family):
    records, faults = read_record(family), []
    assert records.keys() == set(map(repr, cases(family))), "run scripts/record_tensorflow_cases.py"
    for case in cases(family):
        try:
            check(case, records[repr(case)])
        except Exception as error:
            faults.append(f"{case}: {type(error).__name__} {' '.join(str(error).split())[:300]}")
    assert not faults, f"{len(faults)} differ:\n" + "\n".join(faults[:25])


def test_every_rule_has_a_case_and_every_attribute_that_it_reads_two_values(monkeypatch):
    seen, read = defaultdict(set), Translation.attr

    def attr(t, name, *otherwise):
        value = read(t, name, *otherwise)
        if name in definition(t.node.op).attributes:
            seen[all_translators()[t.node.op].rule, name].add(str(value))
        return value

    monkeypatch.setattr(Translation, "attr", attr)
    used = set()
    for family in families():
        records = read_record(family)
        for case in cases(family):
            meta = meta_of(records[repr(case)])
            shapes = {name: leaf.shape for name, (leaf, _) in case.seeded().items() if not leaf.stored}
            lower("case", meta, {}, shapes, ["node"], {})
            used.update(node.op for node in meta.graph_def.node)
    rules = {op: each.rule for op, each in all_translators().items()}
    rules = {op: rule for op, rule in rules.items() if rule.__module__.rpartition(".")[2] not in IN_WHOLE_MODELS}
    assert sorted(rules.keys() - used - TAKING_A_VARIABLE) == []
    assert [
        (rule.__name__, n) for (rule, n), values in seen.items() if rule in rules.values() and len(values) < 2
    ] == []

"""For every format: after a safe fix and after a conversion, a tensor is either equal or named in the report."""

import re
import tempfile
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.registry import FORMATS
from tests.support import FIXTURES, entry, expected

CASES = sorted(path.parent.relative_to(FIXTURES).as_posix() for path in FIXTURES.glob("*/*/expected.json"))
WHOLE = [case for case in CASES if not expected(case).get("damaged")]
BY_FORMAT = {name: list(cases) for name, cases in groupby(WHOLE, key=lambda case: case.partition("/")[0])}
BY_FORMAT["torch-dcp"] = BY_FORMAT.pop("dcp")
BY_FORMAT["keras"] = [f"keras/functional/model.{suffix}" for suffix in ("h5", "keras")]  # files, with no answers
SUFFIXES = {"safetensors": ".safetensors", "torch": ".pt", "npz": ".npz", "mxnet": ".params", "tvm-params": ".params"}
SEEDED = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))


def values_of(checkpoint):
    """By name. A tensor that cannot be decoded is known by its stored bytes, and one with no values is None."""

    def value(tensor):
        if not tensor.stored:
            return None
        try:
            array = checkpoint.array(tensor.name)
        except ci.CheckpointError:
            return tensor.dtype, tensor.shape, tensor.dense().read()
        if tensor.dtype == "string":
            return "string", array.shape, [s.encode() if isinstance(s, str) else s for s in array.ravel().tolist()]
        return array.dtype.name, array.shape, array.tobytes()

    return {name: value(tensor) for name, tensor in checkpoint.tensors.items()}


def unaccounted(source, result, report):
    before, after = values_of(source), values_of(result)
    renamed = [value for name, value in after.items() if name not in before]
    said = " ".join([*report.changes, *report.losses])

    def is_named(name):
        return re.search(rf"(?<![\w/]){re.escape(name)}(?![\w/])", said)

    changed = (name for name, value in before.items() if value is not None and after.get(name) != value)
    return [name for name in changed if before[name] not in renamed and not is_named(name)]


def exported(checkpoint, folder, format):
    """The report and what it wrote, or None if the export is refused, which loses nothing."""
    try:
        report = checkpoint.export(folder / f"out{SUFFIXES[format]}" if format else folder / "out", format)
    except ci.CheckpointError as refusal:
        assert "did not read back" not in str(refusal)
        assert not list(folder.iterdir())
        return None
    return report, ci.load(report.files[0])


def all_targets(checkpoint):
    yield None
    for framework in state_of(checkpoint).frameworks:
        for release in [f"{framework.name}-{version}" for version in framework.versions] or [framework.name]:
            for loader in ["", *framework.loaders]:
                for switch in ["", *framework.switches]:
                    yield "+".join(filter(None, [release, loader, switch]))


def safe_fixes(checkpoint):
    findings = (finding for target in all_targets(checkpoint) for finding in checkpoint.diagnose(target))
    offered = [*state_of(checkpoint).shortcuts, *(fix for finding in findings for fix in finding.fixes)]
    return list({repr((fix.id, fix.options)): fix for fix in offered if fix.safety == "safe"}.values())


@cache
def opened(case):
    return ci.load(FIXTURES / case if (FIXTURES / case).is_file() else entry(case))


def test_every_format_takes_part():
    assert set(BY_FORMAT) == {format.name for format in FORMATS}


def test_the_comparison_sees_a_tensor_that_changed_or_went():
    source = ci.load({"a": np.ones(2), "b": np.zeros(2), "c": np.arange(3)})
    result, report = ci.load({"a": np.full(2, 7.0)}), ci.ExportReport([], ["Dropped c."], [], [])
    assert unaccounted(source, result, report) == ["a", "b"]


@pytest.mark.parametrize("case", [case for cases in BY_FORMAT.values() for case in cases])
def test_each_safe_fix_and_each_conversion(case, tmp_path):
    source = opened(case)
    ways = [*((source.apply(fix), None) for fix in safe_fixes(source)), *((source, format) for format in SUFFIXES)]
    written = 0
    for number, (edited, format) in enumerate(ways):
        assert all(applied.safety == "safe" for applied in edited.history)
        (folder := tmp_path / str(number)).mkdir()
        if outcome := exported(edited, folder, format):
            report, result = outcome
            assert unaccounted(source, result, report) == [], (edited.recipe.steps, format)
            assert format is None or edited.conversion_losses(format) == report.losses
            written += 1
    assert written or not any(tensor.stored for tensor in source.tensors.values()) or "type-codes" in case


@pytest.mark.parametrize("format_name", BY_FORMAT)
@settings(SEEDED, max_examples=12)
@given(data=st.data())
def test_chains_of_safe_fixes(format_name, data):
    source = edited = opened(data.draw(st.sampled_from(BY_FORMAT[format_name])))
    for _ in range(data.draw(st.integers(0, 3))):
        if offered := safe_fixes(edited):
            edited = edited.apply(data.draw(st.sampled_from(offered)))
    with tempfile.TemporaryDirectory() as folder:
        if outcome := exported(edited, Path(folder), data.draw(st.sampled_from([None, *SUFFIXES]))):
            assert unaccounted(source, outcome[1], outcome[0]) == []


NAMES = st.from_regex(r"(module\.)?[a-c]{1,2}([./_][a-c0-9]){0,2}(:0)?", fullmatch=True)
DTYPES = st.sampled_from(["float16", "float32", "float64", "int8", "uint16", "int64", "bool", "complex64"])
ARRAYS = arrays(DTYPES, array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3))
TENSORS = st.dictionaries(NAMES, ARRAYS, min_size=1, max_size=20)


@pytest.mark.parametrize("first", SUFFIXES)
@settings(SEEDED, max_examples=25)
@given(tensors=TENSORS, second=st.sampled_from([None, *SUFFIXES]))
def test_generated_checkpoints_through_two_formats(first, tensors, second):
    source = ci.load(tensors)
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as two:
        for folder, format in (one, first), (two, second):
            edited = source
            for fix in safe_fixes(source)[:1]:
                edited = source.apply(fix)
            if not (outcome := exported(edited, Path(folder), format)):
                return
            assert unaccounted(source, outcome[1], outcome[0]) == []
            source = outcome[1]

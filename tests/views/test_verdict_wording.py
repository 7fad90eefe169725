"""Targets, causes and messages in people's words."""

import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import OptionError
from ckpt_inspector.diagnosis.causes import causes_of
from ckpt_inspector.diagnosis.checking import parse_target
from ckpt_inspector.views.verdicts.chips import target_name
from ckpt_inspector.views.verdicts.fix_words import with_titles
from ckpt_inspector.views.verdicts.strip import Standing, repair_label, strip
from tests.support import entry


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("pytorch", "torch-2.6"),
        ("PyTorch 2.5", "torch-2.5"),
        ("torch==2.5.1", "torch-2.5.1"),
        ("TF2", "tensorflow-2"),
        ("tf-1.x", "tensorflow-1"),
        ("onnxruntime", "onnx"),
        ("llama.cpp", "gguf"),
        ("gluon", "mxnet-2.0+gluon"),
        ("1.9 Gluon + np", "mxnet-1.9+gluon+np"),
        ("torch-2.6+jit", "torch-2.6+jit"),
    ],
)
def test_a_target_may_be_written_as_people_do_and_as_the_screen_does(text, target):
    assert str(parse_target(text)) == target
    assert str(parse_target(target_name(target))) == str(parse_target(target_name(target, is_short=True))) == target


@pytest.mark.parametrize(
    ("text", "advice"),
    [("tensorflw", "Did you mean 'tensorflow'"), ("1.9", "Choose from mxnet"), ("jax", "Choose from"), ("", "Choose")],
)
def test_an_unknown_target_is_explained(text, advice):
    with pytest.raises(OptionError, match=advice):
        parse_target(text)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("Apply fill-missing first.", "Apply “Fill in from another checkpoint” first."),
        ("runs/cut-graph and cut-graph.params drop np-shape", "runs/cut-graph and cut-graph.params drop np-shape"),
        ("m: cannot apply drop: use 'names'.", "m: cannot apply “Drop tensors”: use “Tensors”."),
        ("cannot apply drop: there is no tensor 'names'.", "cannot apply “Drop tensors”: there is no tensor 'names'."),
        ("diagnose() says why.", "Findings says why."),
    ],
)
def test_messages_name_controls(message, words):
    assert with_titles(message, ci.load(entry("mxnet/sparse-linear")).remedies) == words


def error(code, *fixes):
    return ci.Finding(code, "error", f"{code}.", fixes=tuple(ci.Fix(fix, safety="safe") for fix in fixes))


def test_findings_are_grouped_by_their_fix_or_else_their_fault():
    causes = causes_of([error("a", "x"), error("b"), error("c", "x", "y"), error("b"), error("a", "z")])
    assert [[finding.code for finding in cause.findings] for cause in causes] == [["a", "c"], ["b", "b"], ["a"]]
    assert [fix.id for fix in causes[0].fixes] == ["x", "y"]


def test_one_fault_in_several_tensors_has_one_fix_for_them_all():
    findings = [ci.Finding("sum", "error", name, (name,), (ci.Fix("drop", {"names": [name]}),)) for name in "ab"]
    [cause] = causes_of(findings)
    assert cause.fixes == [ci.Fix("drop", {"names": ["a", "b"]})]


@pytest.mark.parametrize(
    ("fixes", "label"),
    [("x", "Repair"), ("xy", "Repair both"), ("xyz", "Repair all 3"), ("x-", "Repair 1 of 2"), ("-", "")],
)
def test_repair_promises_only_what_has_a_safe_fix(fixes, label):
    assert repair_label(causes_of([error(fix, *fix.strip("-")) for fix in fixes])) == label


@pytest.mark.parametrize("is_cured", [False, True])
@pytest.mark.parametrize("target", [None, "mxnet-1.9"])
def test_the_strip_is_green_only_when_all_was_checked(target, is_cured):
    known = {"target": parse_target(target), "loads": ["mxnet-1.9"], "is_cured": is_cured}
    gap = causes_of([ci.Finding("not-checked", "info", "A gap.", unchecked=True)])
    assert strip(Standing([], **known)).tone == "safe"
    for standing in (Standing(gap, **known), Standing([], pending="Reading.", **known)):
        said = strip(standing)
        assert said.tone != "safe" and "loads" not in said.message and "No errors" not in said.message

import re

import pytest

import ckpt_inspector as ci
from ckpt_inspector.registry import FORMATS, own_checks
from tests.support import entry

SYMPTOMS = [(check, symptom) for format in FORMATS for check in own_checks(format) for symptom in check.symptoms]


@pytest.fixture
def ckpt():
    return ci.load(entry("mxnet/sparse-linear"))


def test_a_fix_leaves_the_old_checkpoint_alone(ckpt):
    assert ckpt.apply("densify").tensors["weight"].stype == "default"
    assert ckpt.tensors["weight"].stype == "row_sparse" and not ckpt.recipe.steps


@pytest.mark.parametrize(
    ("fix", "options", "message"),
    [
        ("densfy", {}, "Did you mean 'densify'"),
        ("np-shape", {}, "'on' is needed"),
        ("np-shape", {"on": "yes"}, "true or false"),
        ("densify", {"all": True}, "no option 'all'"),
        ("sparsify", {"names": ["wieght"]}, "Did you mean 'weight'"),
        ("sparsify", {"names": ["weight"], "stype": "coo"}, "cannot be 'coo'"),
        ("rename", {"pattern": "("}, "regular expression"),
        ("rename", {"pattern": "w", "to": r"\2"}, "replacement"),
        ("rename", {"pattern": "nothing"}, "no tensor's name matches"),
    ],
)
def test_bad_fixes_and_options(ckpt, fix, options, message):
    with pytest.raises(ci.CheckpointError, match=rf"model-0001\.params: .*{message}"):
        ckpt.apply(fix, **options)


@pytest.mark.parametrize("target", ["mxent-1.9", "mxnet-1.9+fast", "mxnet-1.9+gluon+module", "1.9", "mxnet-19"])
def test_bad_targets(ckpt, target):
    with pytest.raises(ci.CheckpointError, match=re.escape(target)):
        ckpt.diagnose(target)


@pytest.mark.parametrize(
    ("target", "steps"),
    [("mxnet-1.4+module", []), ("mxnet-1.6+gluon", ["densify"]), ("mxnet-1.9+gluon+np", ["np-shape"])],
)
def test_repair_does_what_the_target_needs_and_no_more(ckpt, target, steps):
    assert [step.fix for step in ckpt.repair(target).recipe] == steps


def test_a_pasted_traceback_leads_whatever_the_target(ckpt):
    traceback = (
        "\x1b[0;31mMXNetError\x1b[0m: Check failed: !Imperative::Get()->is_np_shape(): ndarray was not\n"
        "saved in np shape semantics, but being loaded in np shape semantics."
    )
    first, second = ckpt.diagnose("mxnet-1.9+gluon", error=traceback)
    assert (first.code, first.explains_error, second.code) == ("np-shape", True, "sparse-storage")
    after = ckpt.apply(first.fixes[0]).diagnose(error=traceback)
    assert [finding.code for finding in after] == ["known-error"]
    assert ckpt.diagnose(error="ZeroDivisionError")[-1].code == "unknown-error"


@pytest.mark.parametrize(("check", "symptom"), SYMPTOMS, ids=[check.code for check, _ in SYMPTOMS])
def test_each_documented_error_is_recognised_with_no_file(check, symptom):
    assert check.explanation in ci.explain(symptom.example)[0].message


def test_a_recipe_replays_from_json_and_from_python(ckpt, tmp_path):
    edited = ckpt.apply("np-shape", on=True).apply("rename", pattern=r"^(\w+)$", to='it\'s "\\1"')
    edited.recipe.save(tmp_path / "fix.json")
    recipe = ci.Recipe.load(tmp_path / "fix.json")
    assert recipe == edited.recipe
    assert 'it\'s "fc_bias"' in ci.load(entry("mxnet/sparse-embedding")).apply(recipe).tensors
    namespace = {}
    exec(edited.recipe.to_python(), namespace)
    assert namespace["ckpt"].table().equals(edited.table())
    with pytest.raises(ci.CheckpointError, match="exists"):
        recipe.save(tmp_path / "fix.json")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import os", "not JSON"),
        ("[]", "not a recipe"),
        ('{"format": "ckpt-inspector-recipe", "version": 3, "steps": []}', "version 3"),
        ('{"format": "ckpt-inspector-recipe", "version": 1, "steps": [{"fix": 1}]}', "step 1"),
    ],
)
def test_bad_recipes(text, message, tmp_path):
    (tmp_path / "fix.json").write_text(text)
    with pytest.raises(ci.CheckpointError, match=rf"fix\.json: .*{message}"):
        ci.Recipe.load(tmp_path / "fix.json")

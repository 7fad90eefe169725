import json

import pytest

from ckpt_inspector.formats.mxnet import releases
from tests.support import ROOT, run_in

ENVIRONMENTS = {"mx14": (1, 4), "mx16": (1, 6), "mx19": (1, 9), "mx20": (2, 0)}


def verdicts(op, version, **settings):
    return [(gap.kind, gap.certain) for gap in releases.gaps(op, settings, version)]


@pytest.mark.parametrize(
    ("version", "wanted"),
    [((1, 2), [True]), ((1, 4, 1), [True]), ((1, 5), [False]), ((1, 6), []), ((1, 8), []), ((2,), [])],
)
def test_a_gap_is_certain_only_where_the_record_proves_it(version, wanted):
    assert verdicts("Pooling", version, layout="NCHW") == [("setting", certain) for certain in wanted]


def test_both_neighbours_speak_for_a_release_between_them():
    assert verdicts("Pooling", (1, 7), output_size="None") == [("setting", True)]


def test_an_old_release_may_have_had_a_setting_that_none_on_record_has():
    assert verdicts("Pooling", (0, 8), forgotten="1") == [("setting", False)]


def test_optional_and_foreign_operators_are_never_certain_gaps():
    assert verdicts("_sg_mkldnn_conv", (1, 6)) == verdicts("my_gemm", (1, 9)) == [("operator", False)]
    assert verdicts("BatchNorm_v1", (2, 0)) == [("operator", True)]


def test_annotations_and_operators_without_a_parser_pass():
    assert verdicts("Activation", (1, 4), act_type="relu", __mood__="good") == []
    assert verdicts("relu", (1, 4), anything="1") == verdicts("Custom", (1, 4), anything="1") == []


def test_values_are_checked():
    assert verdicts("LeakyReLU", (1, 4), act_type="gelu") == [("value", True)]
    assert verdicts("Dropout", (1, 4), axes="None") == [("value", True)]
    assert verdicts("Dropout", (1, 6), axes="None") == []
    assert verdicts("Activation", (1, 9)) == [("required", True)]


def test_an_alias_leads_to_its_operator():
    assert releases.operator("_npx_pooling", (1, 9)) == releases.operator("Pooling", (1, 9))


@pytest.mark.judge
@pytest.mark.parametrize("env", ENVIRONMENTS)
def test_the_record_is_what_the_real_release_says(env):
    found = json.loads(run_in(env, ROOT / "scripts" / "record_mxnet_operators.py", "--installed"))["operators"]
    release = ENVIRONMENTS[env]
    assert found == {name: facts[release] for name, facts in releases._table().items() if release in facts}

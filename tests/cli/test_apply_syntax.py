import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ckpt_inspector import CheckpointError
from ckpt_inspector.cli.apply_syntax import format_step, parse_step
from ckpt_inspector.recipe import Step


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("", {}),
        ("on=true", {"on": True}),
        ('on="true"', {"on": "true"}),
        ('names=["a b", "c d=e"]   on=false', {"names": ["a b", "c d=e"], "on": False}),
        ('mapping={"a": "b"}', {"mapping": {"a": "b"}}),
        (r"match=^net(\d+)_(?=w) to=\1.\g<0>", {"match": r"^net(\d+)_(?=w)", "to": r"\1.\g<0>"}),
        ("match=[0-9]+ to=", {"match": "[0-9]+", "to": ""}),
        ("to= match=[1]_w", {"to": "", "match": "[1]_w"}),
        (r"""match="\d a=b" to='true' """, {"match": r"\d a=b", "to": "true"}),
        ("like=my models/it's.json to=0_bias", {"like": "my models/it's.json", "to": "0_bias"}),
        ("match=NaN to=007", {"match": "NaN", "to": "007"}),
    ],
)
def test_values_are_json_where_they_are_json(text, options):
    assert parse_step(f" some-fix {text}") == Step("some-fix", options)


def test_a_number_keeps_its_spelling():
    version = parse_step("retarget-version version=1.10").options["version"]
    assert (version, str(version)) == (1.1, "1.10")


@pytest.mark.parametrize(("text", "complaint"), [(" ", "empty"), ("f on", "name=value"), ("f a=1 a=2", "twice")])
def test_a_malformed_step_is_refused(text, complaint):
    with pytest.raises(CheckpointError, match=complaint):
        parse_step(text)


TEXT = st.text() | st.text("ab=\"'\\ [1") | st.sampled_from(["true", "null", "NaN", "1.6"])


@settings(derandomize=True, database=None, deadline=None)
@given(st.dictionaries(st.sampled_from("abc"), TEXT | st.booleans() | st.lists(TEXT) | st.dictionaries(TEXT, TEXT)))
def test_a_printed_step_reads_back(options):
    text = format_step("fix", options)
    assert text.isprintable()
    assert parse_step(text) == Step("fix", options)

"""A plan from the command line, and from Python."""

import json

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from tests.support import ROOT

SAMPLE = ROOT / "notebooks" / "samples" / "classifier"
TRAINED, NEW, ERROR = (str(SAMPLE / name) for name in ("trained.pt", "new.pt", "error.txt"))
QUESTIONS = [("--like", NEW), ("--error", f"@{ERROR}")]


def assert_fitted(fitted):
    trained = ci.load(TRAINED)
    fused = np.concatenate([trained.array(f"attn.{letter}_proj.weight") for letter in "qkv"])
    np.testing.assert_array_equal(fitted.array("attn.in_proj_weight"), fused)
    np.testing.assert_array_equal(fitted.array("stem.weight"), trained.array("conv1.weight"))


@pytest.mark.parametrize("question", QUESTIONS)
def test_check_prints_the_plan_with_the_guesses_first(question, capsys):
    assert main(["check", TRAINED, *question]) == 1
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    start = next(at for at, words in enumerate(lines) if words[:1] == ["status"])
    assert lines[start + 1][0] == "guess" and ["dropped", "head.weight"] in [words[:2] for words in lines]


@pytest.mark.parametrize("question", QUESTIONS)
def test_fix_follows_the_plan_and_so_do_the_steps_that_check_gives(question, tmp_path, capsys):
    main(["check", TRAINED, *question, "--json"])
    fix = json.loads(capsys.readouterr().out)["findings"][0]["fixes"][0]
    assert fix["apply"] is None and {"stem.weight", "head.bias"} <= {row["wanted"] for row in fix["plan"]}
    assert main(["fix", TRAINED, *(f"--apply={step}" for step in fix["steps"]), "-o", str(tmp_path / "steps")]) == 0
    assert main(["fix", TRAINED, *question, "-o", str(tmp_path / "plan")]) == 0
    assert_fitted(ci.load(tmp_path / "plan"))
    assert set(ci.diff(tmp_path / "steps", tmp_path / "plan")["status"]) == {"same"}


def test_the_table_accounts_for_every_tensor_on_both_sides():
    trained = ci.load(TRAINED)
    plan = trained.plan(like=NEW)
    table = plan.table()
    assert sorted(table["wanted"].dropna()) == sorted(ci.load(NEW).tensors)
    assert sorted(name for names in table["sources"] for name in names) == sorted(trained.tensors)
    assert list(dict.fromkeys(table["status"])) == ["guess", "left", "dropped", "certain"]
    assert_fitted(trained.apply(plan))


def test_there_is_no_plan_for_what_fits_and_none_without_a_model():
    assert ci.load(NEW).plan(like=NEW) is None
    with pytest.raises(ci.CheckpointError, match="needs a model"):
        ci.load(NEW).plan()

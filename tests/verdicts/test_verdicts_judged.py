"""No "loads" that the real framework refuses, no "fails" that it loads, and few that are unchecked."""

from collections import Counter
from importlib import import_module
from pathlib import Path

import pytest

from tests.verdicts.judging import questions

pytestmark = pytest.mark.judge

ASKERS = sorted(path.stem for path in Path(__file__).parent.glob("ask_*.py"))


@pytest.fixture(scope="module")
def asked():
    return list(questions())


@pytest.mark.parametrize("name", ASKERS)
def test_the_framework_agrees(name, asked, tmp_path):
    asker = import_module(f"tests.verdicts.{name}")
    decided = [q for q in asked if q.framework in asker.FRAMEWORKS and q.verdict != "unchecked"]
    pairs = zip(decided, asker.outcomes(decided, tmp_path), strict=True)
    judged = [(question, outcome) for question, outcome in pairs if outcome is not None]
    print(name, Counter(q.verdict for q, _ in judged), "not judged:", len(decided) - len(judged))
    assert {question.verdict for question, _ in judged} == getattr(asker, "VERDICTS", {"loads", "fails"})
    wrong = [
        f"{q.case.name} {q.checkpoint.name} on {q.target}: we say {q.verdict} {q.reason[:150]}; it says {said[:300]!r}"
        for q, said in judged
        if (q.verdict == "fails") != bool(said)
    ]
    assert not wrong, "\n".join(wrong)


def test_every_framework_that_is_said_to_load_a_file_is_asked(asked):
    """The only verdict for one that is not asked is that a file which is cut short or missing fails."""
    served = {name for asker in ASKERS for name in import_module(f"tests.verdicts.{asker}").FRAMEWORKS}
    assert {question.framework for question in asked if question.verdict == "loads"} <= served
    unasked = [q for q in asked if q.verdict == "fails" and q.framework not in served]
    assert all("damaged-file" in [finding.code for finding in q.checkpoint.diagnose()] for q in unasked)


def test_at_most_one_in_five_is_unchecked(asked):
    counts = Counter(question.verdict for question in asked)
    print(counts)
    assert 5 * counts["unchecked"] <= len(asked)

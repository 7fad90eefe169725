"""Holds `verdicts()` against the real frameworks.

Each module `ask_NAME.py` beside this one serves some frameworks. It has `FRAMEWORKS`, their names, and
`outcomes(questions, scratch)`, which gives for each question what the real loader says: "" if it loads and gives the
right numbers, else its error; or None if no environment has that release. It starts each environment once. `VERDICTS`
names the decided verdicts that are given for them, if not both are.
"""

import json
from pathlib import Path
from typing import NamedTuple

import ckpt_inspector as ci
from tests.support import ROOT

SHARED = ROOT.parent / "shared"


class Question(NamedTuple):
    case: Path  # the folder with expected.json or story.json
    checkpoint: ci.Checkpoint
    target: str
    verdict: str
    reason: str

    @property
    def framework(self):
        return self.target.partition("+")[0].partition("-")[0]


def cases():
    """The corpus, the public files, and the stories of faults with the broken files of their trials."""
    described = [*SHARED.glob("corpus/*/*/expected.json"), *SHARED.glob("public/*/expected.json")]
    for file in sorted([*described, *SHARED.glob("stories/faults/*/story.json")]):
        case = json.loads(file.read_text(encoding="utf-8"))
        for name in dict.fromkeys(each["open"] for each in (case, *case.get("trials", ())) if "open" in each):
            yield file.parent, file.parent / name


def questions():
    for case, path in cases():
        try:
            checkpoint = ci.load(path)
        except ci.CheckpointError:
            continue  # no verdict is given
        for row in checkpoint.verdicts().itertuples():
            yield Question(case, checkpoint, row.target, row.verdict, row.reason)

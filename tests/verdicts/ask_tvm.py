"""Asks TVM 0.8, 0.9 and 0.27."""

import json
from pathlib import Path

from tests.verdicts.batches import in_batches

FRAMEWORKS = ("tvm",)
ENVIRONMENTS = {"tvm-0.8": "tvm-old08", "tvm-0.9": "tvm-old09", "tvm-0.27": "tvm"}


def outcomes(questions, scratch):
    environments = [ENVIRONMENTS.get(question.target) for question in questions]
    return in_batches(Path(__file__).with_name("real_tvm.py"), environments, list(map(_job, questions)), scratch)


def _job(question):
    checkpoint = question.checkpoint
    file = next(file for file in checkpoint.files if file.name == checkpoint.name)
    kind = "params" if file.suffix == ".params" else "cache" if "-cache" in file.name else "ir"
    described = next(path for name in ("expected.json", "story.json") if (path := question.case / name).exists())
    case = json.loads(described.read_text(encoding="utf-8"))
    return {"file": str(file), "kind": kind, "rows": case.get("tensors") or case.get("rows") or []}

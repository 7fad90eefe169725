"""Draw each family's cases, put them to MXNet and store the answers, one to a line."""

import argparse
import importlib
import json
import pkgutil
import subprocess
from pathlib import Path
from random import Random
from typing import Any

from . import families

HERE = Path(__file__).resolve().parent
OUTPUT = HERE.parent.parent / "tests" / "fixtures" / "mxnet-shape-rules"


def ask(python: str, questions: list[dict[str, Any]]) -> list[dict[str, Any] | None]:
    """None where that release lacks the operator."""
    if not questions:
        return []
    done = subprocess.run([python, HERE / "ask_mxnet.py"], input=json.dumps(questions), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return list(json.loads(done.stdout.splitlines()[-1]))


def record(family: str, python_v1: str, python_v2: str) -> None:
    cases = importlib.import_module(f"{families.__name__}.{family}").cases(Random(family))
    questions = list({json.dumps(case.question()): case.question() for case in cases}.values())
    answers: dict[int, dict[str, Any]] = {}
    for python, is_v2 in ((python_v1, False), (python_v2, True)):
        left = [i for i, question in enumerate(questions) if i not in answers and (is_v2 or "v2" not in question)]
        found = zip(left, ask(python, [questions[i] for i in left]), strict=True)
        answers.update({i: answer for i, answer in found if answer is not None})
    if lacking := {question["op"] for i, question in enumerate(questions) if i not in answers}:
        raise SystemExit(f"neither release has {', '.join(sorted(lacking))}")
    lines = [json.dumps({**question, **answers[i]}, separators=(",", ":")) for i, question in enumerate(questions)]
    (OUTPUT / f"{family}.jsonl").write_text("\n".join(lines) + "\n")
    print(f"{family}: {len(lines)} cases, {sum('refused' in answer for answer in answers.values())} refused")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.record_mxnet_shapes", description=__doc__)
    parser.add_argument("python_v1", help="an interpreter with MXNet 1.9")
    parser.add_argument("python_v2", help="an interpreter with MXNet 2.0")
    parser.add_argument("family", nargs="*", help="all of them, if none is named")
    arguments = parser.parse_args()
    for family in arguments.family or [module.name for module in pkgutil.iter_modules(families.__path__)]:
        record(family, arguments.python_v1, arguments.python_v2)


if __name__ == "__main__":
    main()

"""Helpers that tests of every layer share."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
JUDGES = ROOT.parent / "shared" / "judges"


def expected(case):
    """What the real framework read from a fixture, such as "mxnet/sparse-linear"."""
    return json.loads((FIXTURES / case / "expected.json").read_text(encoding="utf-8"))


def entry(case):
    """The path that opens a fixture."""
    return FIXTURES / case / expected(case)["open"]


def copy_case(case, folder):
    """A copy of a fixture's checkpoint files, without the answers."""
    answers = shutil.ignore_patterns("expected.json", "reference.json", "intact.json")
    return Path(shutil.copytree(FIXTURES / case, Path(folder) / Path(case).name, ignore=answers))


@cache
def interpreter(env):
    """The Python of a real framework's environment, built on first use. For tests marked `judge`."""
    command = [sys.executable, "-B", str(JUDGES / "environments.py"), env]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def run_in(env, *arguments):
    """Run a real framework's Python, require success and return what it printed."""
    clean = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    command = [interpreter(env), "-B", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=clean, timeout=600)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def judge(env, script, case, exported, *arguments):
    """Have a real framework load an export of a fixture and compare its results with the original's."""
    return run_in(env, JUDGES / script, FIXTURES / case, exported, *arguments)

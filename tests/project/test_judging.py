"""The quick way to run the shared checks has to pass and fail as the plain one does."""

import subprocess
import sys

from tests.support import ROOT

ACCEPT = """
import sys, types
environments = types.SimpleNamespace(interpreter=lambda env: sys.executable)
def run_judge(env, judge, *arguments):
    return True, "in a new Python"
def main():
    for word in ("pass", "refuse", "raise", "crash", "pass"):
        print(run_judge("tf2", "judge.py", word))
    print(run_judge("mx19", "judge.py"))
"""
JUDGE = """
import os
print("imported")
import sys
import neighbour
neighbour.runs += 1
if sys.argv[1] == "raise":
    raise ValueError("wrong numbers")
if sys.argv[1] == "crash":
    os.kill(os.getpid(), 9)
print(sys.argv[1], neighbour.runs)
sys.exit(sys.argv[1] != "pass")
"""


def test_each_trial_has_its_own_state_status_and_last_line(tmp_path):
    (tmp_path / "judges").mkdir()
    (tmp_path / "accept.py").write_text(ACCEPT)
    (tmp_path / "judges/judge.py").write_text(JUDGE)
    (tmp_path / "judges/neighbour.py").write_text("runs = 0")
    command = [sys.executable, ROOT / "scripts/judging/run.py", tmp_path / "accept.py"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [lines[0], lines[1], lines[4], lines[5]] == [
        "(True, 'pass 1')",
        "(False, 'refuse 1')",
        "(True, 'pass 1')",
        "(True, 'in a new Python')",
    ]
    assert lines[2].startswith("(False") and lines[3].startswith("(False")

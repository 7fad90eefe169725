"""python scripts/judging/run.py ../shared/stories.py ARGUMENTS...: the same run, in much less time. Also for accept.py.

Those scripts start a new Python for each trial, and importing PyTorch or TensorFlow takes longer than the trial does.
Here each judge is imported once, and every trial runs the unchanged judge in a fork of that process.
"""

import importlib
import json
import os
import runpy
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

# The environments whose imports are slow and survive a fork, with the modules that their judges import late.
FORKED = {
    "modern": ["torch"],
    "hf": ["transformers.modeling_utils", "transformers.models.auto.tokenization_auto", "transformers.trainer"],
    "tf2": [],
    "keras2": [],
}

sys.dont_write_bytecode = True  # ../shared is not ours
SCRIPT = Path(sys.argv[1]).resolve()
sys.path[0] = str(SCRIPT.parent)
accept: Any = importlib.import_module("accept")
run_in_a_new_python = accept.run_judge


@cache
def forking_judge(env: str, judge: str) -> "subprocess.Popen[str]":
    """It ends with this process, which closes its input."""
    server = Path(__file__).with_name("forking_judge.py")
    command = [accept.environments.interpreter(env), "-B", server, SCRIPT.parent / "judges" / judge, *FORKED[env]]
    clean = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=clean)


def run_judge(env: str, judge: str, *arguments: object) -> tuple[bool, str]:
    """Whether the judge passed, and its last line."""
    if env not in FORKED:
        passed, line = run_in_a_new_python(env, judge, *arguments)
        return passed, line
    server = forking_judge(env, judge)
    assert server.stdin and server.stdout
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps([list(map(str, arguments)), folder]), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        stdout, stderr = (Path(folder, name).read_text(errors="replace").strip() for name in ("stdout", "stderr"))
    return status == 0, (stdout or stderr or f"exit {status}").splitlines()[-1]


accept.run_judge = run_judge
sys.argv = sys.argv[1:]
if SCRIPT.stem == "accept":
    sys.exit(accept.main())
runpy.run_path(str(SCRIPT), run_name="__main__")

"""Runs a trial in another interpreter, which is killed if the work is stopped."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from ..core import progress
from ..core.trial import Trial

_SECONDS_BETWEEN_REPORTS = 0.1
_TIMEOUT_SECONDS = 3600
_DRIVER = """
import json, os, sys
import numpy
scratch = sys.argv[1]
with open(os.path.join(scratch, "job.json")) as file:
    job, names = json.load(file)
feeds = names and dict(zip(names, (numpy.load(os.path.join(scratch, "in%d.npy" % n)) for n in range(len(names)))))
open(os.path.join(scratch, "begun"), "w").close()
sentence, outputs = trial(job, feeds)
for n, output in enumerate(outputs or ()):
    numpy.save(os.path.join(scratch, "out%d.npy" % n), output, allow_pickle=False)
with open(os.path.join(scratch, "result.json"), "w") as file:
    json.dump([sentence, None if outputs is None else len(outputs)], file)
"""

_WHILE_IMPORTING = re.compile(r'^ *File "(?!.*run\.py").*", line \d+, in <module>$|^(Import|ModuleNotFound)Error', re.M)


class Outcome(NamedTuple):
    sentence: str
    outputs: list[np.ndarray] | None


class Refused(Exception):
    """The end of what the framework printed."""


class Unable(Refused):
    """The framework never got as far as the files, and so has said nothing about them."""

    @property
    def lacking(self) -> str:
        """The package that is not installed, if that is the cause."""
        found = re.search(r"No module named '?(\w+)[\w.]*'?$", str(self))
        return found[1] if found else ""


def run_trial(python: str, folder: Path, trial: Trial, label: str) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="ckpt-verify-") as text:
        scratch, feeds = Path(text), trial.feeds
        job: Mapping[str, Any] = {**trial.job, "folder": str(folder)}
        (scratch / "job.json").write_text(json.dumps([job, None if feeds is None else list(feeds)]))
        for position, array in enumerate((feeds or {}).values()):
            np.save(scratch / f"in{position}.npy", array)
        (scratch / "run.py").write_text(trial.script.read_text(encoding="utf-8") + _DRIVER, encoding="utf-8")
        code = _wait_for(_start(python, scratch), label)
        if not (scratch / "result.json").exists():
            raise _failure(scratch, code)
        sentence, count = json.loads((scratch / "result.json").read_text())
        return Outcome(sentence, None if count is None else [np.load(scratch / f"out{n}.npy") for n in range(count)])


def _start(python: str, scratch: Path) -> subprocess.Popen[bytes]:
    clean = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    with (scratch / "stderr").open("wb") as log:
        try:
            return subprocess.Popen(
                [python, "-B", "run.py", str(scratch)],
                cwd=scratch,  # so that nothing beside the checkpoint can be imported
                env=clean,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,  # `python` may be a script that starts the real one
            )
        except OSError as error:
            raise Unable(str(error)) from error


def _wait_for(process: subprocess.Popen[bytes], label: str) -> int:
    deadline = monotonic() + _TIMEOUT_SECONDS
    try:
        while monotonic() < deadline:
            progress.step(label)
            with suppress(subprocess.TimeoutExpired):
                return process.wait(_SECONDS_BETWEEN_REPORTS)
        raise Unable(f"it gave no answer in {_TIMEOUT_SECONDS:,} seconds.")
    finally:
        if process.poll() is None:
            process.kill() if sys.platform == "win32" else os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _failure(scratch: Path, code: int) -> Refused:
    printed = (scratch / "stderr").read_text(encoding="utf-8", errors="replace")
    lines = [line.strip() for line in printed.splitlines() if line.strip() and not line.startswith((" ", "Traceback"))]
    cause = " ".join(lines[-3:])[-600:] or f"it exited with {code}, and gave no result."
    last_traceback = printed.rpartition("Traceback (most recent call last)")[2]
    has_tried = (scratch / "begun").exists() and not _WHILE_IMPORTING.search(last_traceback)
    return Refused(cause) if has_tried else Unable(cause)

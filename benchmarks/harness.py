"""Times each side of a comparison in fresh processes, with imports left out."""

import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SHARED = Path(__file__).resolve().parents[2] / "shared"
ROUNDS = 5

# Also runs under the frameworks' old interpreters.
_PROGRAM = """\
import json, resource, sys, time
{setup}
_start, _used = time.{clock}(), time.process_time()
{work}
_seconds, _used = time.{clock}() - _start, time.process_time() - _used
if {peak_of_child}:
    _peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1024 if sys.platform == "linux" else 1)
elif sys.platform == "linux":  # where ru_maxrss would start at the parent's
    _peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
else:
    _peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps([_seconds, _peak, {answer}, _used]))
"""


class BenchmarkError(Exception):
    """A figure could not be measured, or would mean nothing."""


@dataclass(frozen=True)
class Side:
    """Python source: only `work` is timed. The expression `answer` shows that all sides did the same job."""

    setup: str
    work: str
    answer: str
    python: str = sys.executable
    peak_of_child: bool = False
    clock: str = "perf_counter"  # or process_time, which other work on the machine does not add to


@dataclass(frozen=True)
class Measurement:
    """The median time, and the highest peak resident memory of a whole process, imports included."""

    seconds: float
    peak_mib: float
    processor_seconds: float = 0  # of all its threads, but not of its children


@dataclass(frozen=True)
class Row:
    label: str
    ours: str
    peer: str
    target: str
    met: bool


def measure(*sides: Side, rounds: int = ROUNDS) -> list[Measurement]:
    """The sides take turns, so that a busy moment of the machine falls on all of them."""
    runs = [[_run_once(side) for side in sides] for _ in range(rounds)]
    answers = {answer for turn in runs for _, _, answer, _ in turn}
    if len(answers) > 1:
        raise BenchmarkError(f"the sides gave different answers: {', '.join(sorted(a[:200] for a in answers))}")
    return [
        Measurement(statistics.median(seconds), max(peaks) / 2**20, statistics.median(used))
        for seconds, peaks, _, used in (zip(*own, strict=True) for own in zip(*runs, strict=True))
    ]


def answer_of(side: Side) -> Any:
    """Of one run, for a side that times its own work."""
    return json.loads(_run_once(side)[2])


def faster(label: str, ours: Measurement, peer: Measurement, *, times: float) -> Row:
    ratio = peer.seconds / ours.seconds
    return Row(label, figures(ours, ratio), figures(peer), f"at least {times:g}x as fast", ratio >= times)


def no_longer(label: str, ours: Measurement, peer: Measurement, *, times: float) -> Row:
    ratio = ours.seconds / peer.seconds
    return Row(label, figures(ours, ratio), figures(peer), f"at most {times:g}x as long", ratio <= times)


def figures(measured: Measurement, ratio: float | None = None) -> str:
    compared = "" if ratio is None else f" ({ratio:,.2f}x)"
    memory = f", {measured.peak_mib:,.0f} MiB" if measured.peak_mib else ""  # work in a browser has no such figure
    return f"{measured.seconds * 1000:,.1f} ms{compared}{memory}"


def smaller(label: str, ours: Measurement, peer: Measurement, *, mib: float) -> Row:
    return Row(
        label, f"{ours.peak_mib:,.0f} MiB", f"{peer.peak_mib:,.0f} MiB", f"under {mib:g} MiB", ours.peak_mib < mib
    )


def framework(environment: str) -> str:
    """The Python of a real framework's environment, built on first use."""
    return run_shared("judges/environments.py", environment).strip()


def big_checkpoint(path: Path, *, mib: int, tensors: int, sparse: int = 0) -> str:
    """Float32 tensors, in the format of the suffix. With `sparse` they store one row in so many."""
    options = ["--sparse", sparse] if sparse else []
    run_shared("tools/big_checkpoint.py", path, "--mib", mib, "--tensors", tensors, *options)
    return str(path)


def run_shared(script: str, *arguments: object) -> str:
    if not (SHARED / script).is_file():
        raise BenchmarkError(f"{SHARED / script} is missing: the benchmarks need shared/ beside the checkout.")
    return _output([sys.executable, "-B", str(SHARED / script), *map(str, arguments)])


def _run_once(side: Side) -> tuple[float, int, str, float]:
    program = _PROGRAM.format_map(vars(side))
    seconds, peak, answer, used = json.loads(_output([side.python, "-c", program]).splitlines()[-1])
    return seconds, peak, json.dumps(answer, sort_keys=True), used


def _output(command: list[str]) -> str:
    clean = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=clean)
    if done.returncode:
        raise BenchmarkError(f"{command[0]} exited with {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout

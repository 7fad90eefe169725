"""Export the TensorFlow models of the rescue stories to ONNX. The peer is tf2onnx, under TensorFlow 2.15 or 1.15."""

import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from .export_onnx import is_right, latencies_of, session_of
from .harness import SHARED, Row, Side, answer_of, framework

PEER_PACKAGES = {  # by environment
    "keras2": ("tf2onnx==1.16.1", "onnx==1.16.2"),
    "tf1": ("tf2onnx==1.16.1", "onnx==1.14.1", "flatbuffers==2.0.7", "packaging==24.0"),
}
MOST_LATENCY = 1.1
_RUN_SECONDS = 0.3

# Each side exports all models in one process, after one export that is not timed. A failure has no time.
_WORK = """
def timed(job):
    start = time.perf_counter()
    try:
        export(job)
    except (Exception, SystemExit):
        return None
    return time.perf_counter() - start
seconds = [timed(job) for job in [jobs[-1], *jobs]][1:]
"""
_OURS = "import ckpt_inspector as ci\ndef export(job): ci.load(job[0]).export(**job[1], overwrite=True)"
_PEER = "import tf2onnx.convert\ndef export(job): sys.argv[1:] = job; tf2onnx.convert.main()"


@dataclass(frozen=True)
class Case:
    name: str
    entry: Path
    request: dict[str, Any]
    feeds: dict[str, Any]
    wanted: list[Any]


class _Fed:
    """A session that takes the story's feeds. The peer renames inputs, and leaves the constants among them."""

    def __init__(self, session: Any, case: Case) -> None:
        given = case.feeds | case.request.get("constants", {})
        names = {name.removeprefix("serving_default_"): value for name, value in given.items()} | given
        self._session, self._feeds = session, {}
        for value in session.get_inputs():
            dtype = value.type.removeprefix("tensor(").rstrip(")").replace("float", "float32")
            self._feeds[value.name] = np.asarray(names[value.name.removesuffix(":0")], dtype)

    def run(self, *_: object) -> Any:
        return self._session.run(None, self._feeds)


def run(scratch: Path) -> Iterator[Row]:
    cases = list(_cases())
    files = [[str(scratch / f"{case.name}-{side}.onnx") for side in ("ours", "peer")] for case in cases]
    ours = [(str(case.entry), case.request | {"path": paths[0]}) for case, paths in zip(cases, files, strict=True)]
    peer = [_peer_arguments(case, paths[1]) for case, paths in zip(cases, files, strict=True)]
    times = [answer_of(Side(f"jobs = {ours!r}\n{_OURS}", _WORK, "seconds")), _peer_seconds(peer, scratch)]
    right = [0, 0]
    for case, paths, *seconds in zip(cases, files, *times, strict=True):
        sessions = [took and _right_session(path, case) for path, took in zip(paths, seconds, strict=True)]
        right = [count + bool(session) for count, session in zip(right, sessions, strict=True)]
        yield _row(case, seconds, sessions)
    yield Row("Right models", str(right[0]), str(right[1]), "more", right[0] > right[1])


def _peer_seconds(jobs: list[list[str]], scratch: Path) -> list[float | None]:
    """TensorFlow 2 refuses some graphs of TensorFlow 1, so what fails there is tried again."""
    seconds: list[float | None] = [None] * len(jobs)
    for environment, needed in PEER_PACKAGES.items():
        python, packages = framework(environment), str(scratch / environment)
        install = [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", "--target", packages]
        subprocess.run([*install, *needed], check=True, capture_output=True)
        if left := {number: job for number, job in enumerate(jobs) if seconds[number] is None}:
            setup = f"jobs = {list(left.values())!r}; sys.path.insert(0, {packages!r})\n{_PEER}"
            for number, took in zip(left, answer_of(Side(setup, _WORK, "seconds", python)), strict=True):
                seconds[number] = took
    return seconds


def _cases() -> Iterator[Case]:
    for file in sorted((SHARED / "stories" / "rescue").glob("*/story.json")):
        story = json.loads(file.read_text(encoding="utf-8"))
        if request := next((trial["export"] for trial in story["trials"] if trial["label"] == "onnx"), None):
            folder = SHARED / story["files_from"] if "files_from" in story else file.parent / "files"
            with np.load(file.with_name("io.npz")) as io:
                feeds = {key.removeprefix("input:"): io[key] for key in io if key.startswith("input:")}
                wanted = [io[f"output:{n}"] for n in range(len(io) - len(feeds))]
            yield Case(file.parent.name, folder / story["open"].removeprefix("files/"), request, feeds, wanted)


def _peer_arguments(case: Case, file: str) -> list[str]:
    """It needs the outputs named, which a story may leave to us."""
    import ckpt_inspector as ci

    common, request = ["--opset", "18", "--output", file], case.request
    if case.entry.is_dir():
        return [*common, "--saved-model", str(case.entry)]
    outputs = request.get("outputs") or ci.load(case.entry).propose(request["inputs"]).outputs
    inputs = [f"{name}:0{shape}".replace(" ", "") for name, shape in request["inputs"].items()]
    inputs += [f"{name}:0" for name in request.get("constants", ())]
    meta = next(case.entry.parent.glob("*.meta"), None)
    source = ["--checkpoint", str(meta)] if meta else ["--graphdef", str(case.entry)]
    return [*common, *source, "--inputs", ",".join(inputs), "--outputs", ",".join(f"{name}:0" for name in outputs)]


def _right_session(file: str, case: Case) -> _Fed | None:
    """The outputs may come in any order, since the peer chooses that of a SavedModel."""
    try:
        found = (session := _Fed(session_of(file), case)).run()
    except Exception:  # ONNX Runtime's errors share no base class
        return None
    return session if any(is_right(chosen, case.wanted) for chosen in permutations(found, len(case.wanted))) else None


def _row(case: Case, seconds: list[float | None], sessions: list[Any]) -> Row:
    latencies = latencies_of([session for session in sessions if session], {}, _RUN_SECONDS)
    ours, peer = (
        f"{took * 1000:,.0f} ms, " + (f"runs in {latencies[session] * 1e6:,.0f} us" if session else "WRONG")
        if took
        else "fails"
        for took, session in zip(seconds, sessions, strict=True)
    )
    is_faster = seconds[0] == min(filter(None, seconds), default=0)
    runs_as_fast = len(latencies) < 2 or latencies[sessions[0]] <= MOST_LATENCY * latencies[sessions[1]]
    return Row(case.name, ours, peer, "right, faster, +10%", bool(sessions[0]) and is_faster and runs_as_fast)

"""Export zoo graphs with seeded weights, and published models, to ONNX. The peer is MXNet 1.9's own exporter."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .harness import SHARED, BenchmarkError, Row, Side, framework, measure

PEER_PACKAGES = ("onnx==1.12.0", "protobuf==3.20.1", "typing_extensions==4.12.2")  # MXNet's exporter needs an old onnx
MOST_LATENCY = 1.05
_ROUNDS = 3
_RUN_SECONDS = 2


def run(scratch: Path) -> Iterator[Row]:
    python, packages = framework("mx19"), scratch / "packages"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", "--target", str(packages)]
    subprocess.run([*install, *PEER_PACKAGES], check=True, capture_output=True)
    for graph in sorted((SHARED / "corpus" / "mxnet-shapes").glob("*.json.gz")):
        folder = scratch / graph.name.removesuffix(".json.gz")
        sampler = str(SHARED / "judges" / "mxnet_sample.py")
        subprocess.run([python, "-B", sampler, graph, folder], check=True, capture_output=True)
        yield _compare(folder, scratch, python, packages)
    for answers in sorted((SHARED / "public").glob("mxnet_*/io.npz")):
        yield _compare(answers.parent, scratch, python, packages)


def _compare(folder: Path, scratch: Path, python: str, packages: Path) -> Row:
    with np.load(folder / "io.npz") as io:
        feeds = {key.removeprefix("input:"): io[key] for key in io if key.startswith("input:")}
        wanted = [io[f"output:{n}"] for n in range(len(io) - len(feeds))]
    symbol, params = (str(next(folder.glob(pattern))) for pattern in ("*-symbol.json", "*.params"))
    shapes = {name: array.shape for name, array in feeds.items()}
    files = [str(scratch / f"{side}.onnx") for side in ("ours", "peer")]
    ours = Side(
        "import numpy.random, onnx, onnxruntime, ckpt_inspector as ci\n"
        "from ckpt_inspector.formats.mxnet.operators import all_operators; all_operators()",
        f"ci.load({symbol!r}).export({files[0]!r}, inputs={shapes!r}, overwrite=True)",
        "0",
    )
    peer = Side(
        f"sys.path.insert(0, {str(packages)!r}); import onnx, mxnet as mx",
        f"mx.onnx.export_model({symbol!r}, {params!r}, {list(shapes.values())!r}, 'float32', {files[1]!r})",
        "0",
        python,
    )
    try:
        seconds = [result.seconds for result in measure(ours, peer, rounds=_ROUNDS)]
    except BenchmarkError:
        seconds = [measure(ours, rounds=_ROUNDS)[0].seconds]
    sessions = [_right_session(file, feeds, wanted) for file in files[: len(seconds)]]
    latencies = latencies_of([session for session in sessions if session], feeds)
    texts = [
        f"{took * 1000:,.0f} ms, " + (f"runs in {latencies[session] * 1000:,.2f} ms" if session else "WRONG")
        for took, session in zip(seconds, sessions, strict=True)
    ]
    is_faster = seconds[0] == min(seconds)
    runs_as_fast = len(latencies) < 2 or latencies[sessions[0]] <= MOST_LATENCY * latencies[sessions[1]]
    is_met = sessions[0] is not None and is_faster and runs_as_fast
    return Row(folder.name, texts[0], [*texts, "fails"][1], "right, faster, +5%", is_met)


def session_of(file: str) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # idle threads of one side would slow the other
    return onnxruntime.InferenceSession(file, options)


def is_right(found: Sequence[Any], wanted: Sequence[Any]) -> bool:
    """Off by at most a thousandth of each output's largest value."""
    pairs = zip(found, wanted, strict=True)
    return all(a.shape == b.shape and abs(a - b).max() <= 1e-3 * abs(b).max() for a, b in pairs)


def _right_session(file: str, feeds: dict[str, Any], wanted: list[Any]) -> Any:
    """None if the model does not run, or is wrong."""
    try:
        session = session_of(file)
        return session if is_right(session.run(None, feeds), wanted) else None
    except Exception:  # ONNX Runtime's errors share no base class
        return None


def latencies_of(sessions: list[Any], feeds: dict[str, Any], seconds: float = _RUN_SECONDS) -> dict[Any, float]:
    times: dict[Any, list[float]] = {session: [] for session in sessions}
    while times and (sum(map(sum, times.values())) < seconds or len(times[sessions[0]]) < _ROUNDS):
        for session, own in times.items():
            start = time.perf_counter()
            session.run(None, feeds)
            own.append(time.perf_counter() - start)
    return {session: statistics.median(own) for session, own in times.items()}

"""Runs a model in ONNX Runtime for another process, since a faulty graph can crash or hang it.

It is started as a script by `wire/isolation.py`. A job is a line of JSON, then the model, then the inputs as `.npy`.
The answer is a frame `N` with a name and a frame `V` with its `.npy` for each value, then `D`; or `E` with an error.
"""

import io
import json
import signal
import struct
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

_MOST_SECONDS = 300  # of processor time


def _arrays(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The items of a sequence or a map are values of their own, as in `scores[0]`."""
    if isinstance(value, list | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _arrays(f"{name}[{key}]", item)
    elif value is not None:
        array = import_module("numpy").asarray(value)
        yield name, array.astype(str) if array.dtype == object else array


def _run(job: dict[str, Any], model: bytes, inputs: dict[str, bytes]) -> Iterator[tuple[bytes, bytes]]:
    numpy, runtime = import_module("numpy"), import_module("onnxruntime")
    runtime.set_seed(0)
    options = runtime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    # The graph is to be judged as it is written, and for one run optimising costs more than it saves.
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.disable_prepacking", "1")
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", job["folder"])
    session = runtime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
    feeds = {name: numpy.load(io.BytesIO(data)) for name, data in inputs.items()}
    for output, result in zip(session.get_outputs(), session.run(None, feeds), strict=True):
        for name, array in _arrays(output.name, result):
            numpy.save(data := io.BytesIO(), array, allow_pickle=False)
            yield from ((b"N", name.encode()), (b"V", data.getvalue()))
    yield b"D", runtime.__version__.encode()


def _serve() -> None:
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr  # the runtime prints some of its errors
    sys.path[:] = json.loads(requests.readline())

    def send(kind: bytes, payload: bytes) -> None:
        answers.writelines((struct.pack("<cQ", kind, len(payload)), payload))
        answers.flush()

    while line := requests.readline():
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS)
        job = json.loads(line)
        model, inputs = requests.read(job["size"]), {name: requests.read(size) for name, size in job["inputs"].items()}
        try:
            for frame in _run(job, model, inputs):
                send(*frame)
        except Exception as error:  # its errors have no base class of their own
            send(b"E", str(error).encode(errors="replace"))
        del model, inputs


if __name__ == "__main__":
    _serve()

"""Runs the onnx package's inference for another process, since a faulty node can crash it.

It is started as a script by `wire/isolation.py`. A job is a size on a line, then a model. The answer is a frame `A`
with a graph that has only the typed outputs, or `E` with an error.
"""

import json
import signal
import struct
import sys
from contextlib import suppress
from importlib import import_module

_MOST_MEMORY = 8 << 30
_MOST_SECONDS = 20  # of processor time


def _serve() -> None:
    sys.path[:] = json.loads(sys.stdin.buffer.readline())
    onnx = import_module("onnx")
    with suppress(ImportError, ValueError, OSError):  # not every system has this, or allows it
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
    while line := sys.stdin.buffer.readline():
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS)
        try:
            model = onnx.shape_inference.infer_shapes(
                sys.stdin.buffer.read(int(line)), strict_mode=True, data_prop=True
            )
            kind, answer = b"A", onnx.GraphProto(output=model.graph.output).SerializeToString()
        except Exception as error:  # its errors have no base class of their own
            kind, answer = b"E", str(error).encode(errors="replace")
        sys.stdout.buffer.write(struct.pack("<cQ", kind, len(answer)) + answer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()

"""Processes for the native libraries that a damaged file can hang or crash.

Each runs a script that imports nothing of ours. It first reads our `sys.path` as a line of JSON, and it answers in
frames: a byte for the kind, eight for the size, and the payload.
"""

import atexit
import json
import os
import struct
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

_FRAME = struct.Struct("<cQ")


class Process:
    def __init__(self, script: str) -> None:
        self.owner = os.getpid()
        self._process = subprocess.Popen(
            [sys.executable, "-P", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread would count against its memory
            start_new_session=True,  # an interrupt is for us to handle
        )
        self._input, self._output = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        self.send(json.dumps(list(map(str, sys.path))).encode() + b"\n")

    @property
    def is_usable(self) -> bool:
        return self.owner == os.getpid() and self._process.poll() is None

    def send(self, data: bytes) -> None:
        with suppress(OSError):  # if it has died, `receive` tells
            self._input.write(data)
            self._input.flush()

    def receive(self) -> tuple[bytes, bytes] | None:
        """The next frame's kind and payload. None if the process has died."""
        if len(header := self._output.read(_FRAME.size)) == _FRAME.size:
            kind, size = _FRAME.unpack(header)
            if len(payload := self._output.read(size)) == size:
                return kind, payload
        self.end()
        return None

    def end(self) -> None:
        if self.owner == os.getpid():
            with suppress(OSError), self._process:
                self._process.kill()


_idle: dict[str, Process] = {}  # one is kept for each script, since it takes a quarter of a second to start


@atexit.register
def _end_idle() -> None:
    while _idle:
        _idle.popitem()[1].end()


@contextmanager
def borrowed(script: str) -> Iterator[Process]:
    """A process for one job. If an exception interrupts the job, the process is not used again."""
    process = _idle.pop(script, None)
    if process is None or not process.is_usable:
        process = Process(script)
    try:
        yield process
    except BaseException:
        process.end()
        raise
    if not process.is_usable or _idle.setdefault(script, process) is not process:
        process.end()

"""Hands jobs to the process in `child.py`, and serves it the file's bytes."""

import atexit
import json
import os
import subprocess
import sys
from collections.abc import Generator
from contextlib import suppress
from typing import IO, cast

from ...core import limits
from ...core.errors import DamagedError
from ...core.source import Source
from . import child


class _Process:
    def __init__(self) -> None:
        self.owner = os.getpid()
        self._process = subprocess.Popen(
            [sys.executable, "-P", child.__file__],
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
        if len(header := self._output.read(child.FRAME.size)) < child.FRAME.size:
            return None
        kind, size = child.FRAME.unpack(header)
        return (kind, payload) if len(payload := self._output.read(size)) == size else None

    def end(self) -> None:
        if self.owner == os.getpid():
            with suppress(OSError), self._process:
                self._process.kill()


_idle: list[_Process] = []  # one is kept, since it takes a quarter of a second to start


@atexit.register
def _end_idle() -> None:
    while _idle:
        _idle.pop().end()


def answers(source: Source, **job: str) -> Generator[bytes, None, None]:
    """The items of a file or, given a `path`, the values of that dataset."""
    process, is_finished = _take(), False
    try:
        process.send(json.dumps({**job, "size": source.size, "seconds": limits.HDF5_SECONDS.value}).encode() + b"\n")
        while frame := process.receive():
            kind, payload = frame
            if kind == child.READ:
                process.send(source.read(*child.RANGE.unpack(payload)))
            elif kind != child.DONE:
                yield payload
            elif payload:
                cause = f"this HDF5 file of {source.size:,} bytes is damaged ({payload.decode()})."
                raise DamagedError(source.name, f"{cause} Copy or download it again.")
            else:
                is_finished = True
                return
        raise limits.HDF5_SECONDS.exceeded(source.name, "the HDF5 library crashed on it, or ")
    finally:
        if is_finished and not _idle:
            _idle.append(process)
        else:
            process.end()


def _take() -> _Process:
    with suppress(IndexError):
        if (process := _idle.pop()).is_usable:
            return process
        process.end()
    return _Process()

"""Hands jobs to the process in `child.py`, and serves it the file's bytes."""

import json
from collections.abc import Generator

from ...core import limits
from ...core.errors import DamagedError
from ...core.source import Source
from ..isolation import borrowed
from . import child


def answers(source: Source, **job: str) -> Generator[bytes, None, None]:
    """The items of a file or, given a `path`, the values of that dataset."""
    with borrowed(child.__file__) as process:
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
                return
        raise limits.HDF5_SECONDS.exceeded(source.name, "the HDF5 library crashed on it, or ")

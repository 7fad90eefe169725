"""What has been written into an output tree, so that a scan can be resumed.

Each checkpoint has a record of its own, so only the scan as a whole needs a lock. The record claims its files before
they are written, and gets its row only after all are in place: however a run ends, nothing half-written counts as done.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field

from ..core.errors import CheckpointError, ExportError
from ..core.folder import stays_inside
from ..storage.place import Place
from .plan import digest
from .rows import Row
from .stamps import Stamps

FOLDER = ".ckpt-scan"
# Raise it when checks or columns change. A stored row of another version is judged anew, and its files are kept.
CHECKS_VERSION = 3
_VERSION = 1


@dataclass(frozen=True)
class Record:
    """`files` are named from the top of the output tree, the one that opens the result first, and have sizes."""

    files: dict[str, int | None] = field(default_factory=dict)
    settings: str = ""  # a digest, since a recipe may hold a URL
    sources: Stamps = field(default_factory=dict)
    row: Row | None = None
    run: str = ""  # which scan wrote it: one that finds its own record is only making up for a lost worker
    checks: int = 1


@contextmanager
def ledger_in(output: Place, overwrite: bool) -> Iterator[None]:
    """Take a folder for the output, unless it holds something else, or another scan is writing to it."""
    folder, version = output.folder(), output / FOLDER / "version"
    if is_new := version.size() is None:
        if output.kind() == "file":
            raise ExportError(f"{output}: this is a file. Give a new or empty folder for the output.")
        if not overwrite and {*folder.names(), *folder.subfolders()} - {FOLDER}:
            raise ExportError(
                f"{output}: the folder is not empty, and is not the output of an earlier scan. "
                "Give a new or empty one, or allow overwriting (overwrite=True)."
            )
    with (output / FOLDER).locked() as is_ours:
        if not is_ours:
            raise ExportError(
                f"{output}: another scan is writing there. Wait for it to end, or choose another output. "
                "In a store, a scan that was killed counts for two more minutes."
            )
        if is_new:
            version.write(f"{_VERSION}\n".encode())
        try:
            yield
        finally:
            for place in output.folders_with_scratch():
                place.clear_leftovers()  # of the workers that were killed


def read_record(output: Place, source: str) -> Record:
    """An empty one, if there is none that can be trusted."""
    with suppress(CheckpointError, ValueError, TypeError, KeyError, AttributeError):
        values = json.loads(_place(output, source).read())
        record = Record(**values | {"row": values["row"] and Row.from_json(values["row"])})
        if all(map(stays_inside, record.files)):
            return record
    return Record()


def write_record(output: Place, source: str, record: Record) -> None:
    _place(output, source).write(json.dumps(asdict(record)).encode("ascii"))


def _place(output: Place, source: str) -> Place:
    return output / FOLDER / f"{digest([_VERSION, source])[:32]}.json"

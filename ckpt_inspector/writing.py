"""Writes the files of an export into a local folder."""

import os
from collections.abc import Sequence
from pathlib import Path

from .core import progress
from .core.contents import Output
from .core.text import listed


def write_outputs(folder: Path, outputs: Sequence[Output]) -> None:
    with progress.task(f"Writing {listed(output.name for output in outputs)}", sum(output.size for output in outputs)):
        for output in outputs:
            path = folder / output.name
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as out:
                output.write(out)
                out.flush()
                os.fsync(out.fileno())

"""Run `ckpt-inspector show` on a small MXNet checkpoint, as a whole process. The peer is importing pandas."""

import compileall
import sys
from collections.abc import Iterator
from pathlib import Path

from .harness import Row, Side, measure, no_longer

_ROOT = Path(__file__).resolve().parents[1]
_SHOW = ["-m", "ckpt_inspector", "show", str(_ROOT / "notebooks" / "samples" / "sparse-linear")]
# pandas takes much longer where it finds pyarrow, which is no dependency of it. Hiding that keeps the peer honest.
_PANDAS = ["-c", "import sys; sys.modules['pyarrow'] = None; import pandas"]


def run(scratch: Path) -> Iterator[Row]:
    compileall.compile_dir(_ROOT / "ckpt_inspector", quiet=1)  # as pip does, but for an editable install
    ours, peer = measure(_process(_SHOW), _process(_PANDAS), rounds=15)
    yield no_longer("show, whole process", ours, peer, times=1.5)


def _process(arguments: list[str]) -> Side:
    work = f"subprocess.run({[sys.executable, *arguments]!r}, check=True, capture_output=True)"
    return Side("import subprocess", work, "None", peak_of_child=True)

"""Folders of checkpoints to scan, and accidents for the processes that scan them."""

import os
import shutil
import time
from pathlib import Path

from tests.support import FIXTURES

TARGET = "mxnet-1.9+gluon+np"
MIXED = (
    "mxnet/sparse-linear",
    "tensorflow/tf1_resource",
    "tensorflow/tl2_npz_dict",
    "torch/torch_zip_dataparallel",
    "tvm/graph-executor",
    "safetensors/safetensors_sharded",
    "onnx/onnx_external_data",
)

# Python runs this in every process that starts with it on its path.
_ACCIDENTS = """
import os, signal, sys, time

def watch(event, arguments):
    if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
        path = os.fsdecode(arguments[0])
        is_written = ".ckpt-partial-" in path and "/stage/" in path
        if "dies-when-read" in path or ("dies-when-written" in path and is_written):
            os.kill(os.getpid(), signal.SIGKILL)
        if "stalls" in path and is_written and not os.path.exists(STALLED):
            os.symlink(str(os.getpid()), STALLED + "-pid")
            os.mkdir(STALLED)
            time.sleep(300)

sys.addaudithook(watch)
"""


class Accidents:
    """New processes die on a path with `dies-when-read` or `dies-when-written`; one stops in the export of `stalls`."""

    def __init__(self, folder, monkeypatch):
        folder.mkdir()
        self._stalled = folder / "stalled"
        (folder / "sitecustomize.py").write_text(f"STALLED = {str(self._stalled)!r}{_ACCIDENTS}")
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)

    def stalled_process(self):
        wait_until(self._stalled.exists)
        return int(Path(f"{self._stalled}-pid").readlink().name)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def put(case, folder):
    """A fixture's checkpoint files, in exactly this folder."""
    answers = shutil.ignore_patterns("expected.json", "reference.json")
    return Path(shutil.copytree(FIXTURES / case, folder, ignore=answers, dirs_exist_ok=True))


def files_below(folder):
    """Without the records of the scan."""
    paths = (path for path in folder.rglob("*") if path.is_file() and ".ckpt-scan" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def by_path(frame, top):
    return {row.path.removeprefix(f"{top}/"): row for row in frame.itertuples()}

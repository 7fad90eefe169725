"""Statistics, a comparison and a cast of 2 GiB of 16-bit floats, beside a bare read and PyTorch."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ckpt_inspector.core.dtypes import numpy_dtype
from ckpt_inspector.formats.safetensors.dtypes import LABELS

from .harness import Measurement, Row, Side, faster, framework, measure, no_longer, smaller
from .large_files import OURS, emptying

TENSORS, SHAPE = 512, (2048, 1024)
ROUNDS = 3

_OURS = f"{OURS}, loky, ml_dtypes, scipy.sparse; ci.load, ci.diff"
_TORCH = "import os, torch; from safetensors.torch import load_file, save_file"
_READ = """\
with open({path!r}, "rb", buffering=0) as file:
    buffer = mmap.mmap(-1, 1 << 20)  # aligned, since some processors copy into a bytearray far more slowly
    while file.readinto(buffer):
        pass"""
_DIFF = """\
a, b, found = load_file({a!r}), load_file({b!r}), []
for name in a:
    gap = (first := a[name].float()) - b[name]
    found.append((name, gap.abs().max().item(), (gap.norm() / first.norm()).item()))"""
_GAPS = "{{name: [round(largest, 6), round(relative, 2)] for name, largest, relative in {rows}}}"
# An export waits for the disk, so the peer does too.
_CAST = """\
os.mkdir({out!r})
save_file({{name: tensor.half() for name, tensor in load_file({path!r}).items()}}, {out!r} + "/a.safetensors")
with open({out!r} + "/a.safetensors", "rb+") as file:
    os.fsync(file.fileno())"""
_LAST_MIB = "zlib.crc32(np.fromfile(path := {out!r} + '/a.safetensors', 'u1', offset=os.path.getsize(path) - 2**20))"


def run(scratch: Path, tensors: int = TENSORS) -> Iterator[Row]:
    a, b = scratch / "a.safetensors", scratch / "b.safetensors"
    for dtype in ("float16", "bfloat16"):
        yield _stats(_written(a, dtype, tensors), dtype)
    yield from _diff(str(a), _written(b, "bfloat16", tensors, step=0.002))
    b.unlink()
    yield from _cast(str(a), str(scratch / "out"))


def _written(path: Path, dtype: str, tensors: int, step: float = 0) -> str:
    """Weights of the usual size, after a `step` of training."""
    weights, steps = np.random.default_rng(0).standard_normal((2, *SHAPE), np.float32)
    values = (0.02 * weights + step * steps).astype(numpy_dtype(dtype)).tobytes()
    layout, size = {"dtype": LABELS[dtype], "shape": SHAPE}, len(values)
    entries = {f"w{i:03}": layout | {"data_offsets": [i * size, (i + 1) * size]} for i in range(tensors)}
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % 8)
    with path.open("wb") as out:
        out.writelines([len(header).to_bytes(8, "little"), header, *[values] * tensors])
    return str(path)


def _stats(path: str, dtype: str) -> Row:
    ours, read = measure(
        Side(_OURS, f"ci.load({path!r}).stats()", "None", clock="process_time"),
        Side("import mmap", _READ.format(path=path), "None", clock="process_time"),
        rounds=ROUNDS,
    )
    return no_longer(f"stats() of {dtype}, processor time", ours, read, times=4)


def _diff(a: str, b: str) -> Iterator[Row]:
    rows = "found[['name', 'max_abs_diff', 'rel_diff']].values"
    ours, peer = measure(
        Side(_OURS, f"found = ci.diff({a!r}, {b!r})", _GAPS.format(rows=rows)),
        Side(_TORCH, _DIFF.format(a=a, b=b), _GAPS.format(rows="found"), framework("modern")),
        rounds=ROUNDS,
    )
    return _judged("diff", ours, peer)


def _cast(path: str, out: str) -> Iterator[Row]:
    setup, answer = f"import zlib, numpy as np; {emptying(out)}", _LAST_MIB.format(out=out)
    ours, peer = measure(
        Side(f"{_OURS}; {setup}", f"ci.load({path!r}).apply('cast', dtype='float16').export({out!r})", answer),
        Side(f"{_TORCH}; {setup}", _CAST.format(path=path, out=out), answer, framework("modern")),
        rounds=ROUNDS,
    )
    shutil.rmtree(out)
    return _judged("cast to float16 and export", ours, peer)


def _judged(label: str, ours: Measurement, peer: Measurement) -> Iterator[Row]:
    yield faster(label, ours, peer, times=2)
    yield faster("its processor time", *(replace(m, seconds=m.processor_seconds) for m in (ours, peer)), times=2)
    yield smaller("its peak memory", ours, peer, mib=300)

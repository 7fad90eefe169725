"""Statistics, exports and a comparison of 2 GiB files of 512 tensors, beside NumPy and a plain copy."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from .harness import Row, Side, big_checkpoint, faster, framework, measure, no_longer

OURS = "import pandas, ckpt_inspector as ci"
EXPORTS = {
    "export after np-shape": "ci.load({path!r}).apply('np-shape', on=True).export({out!r})",
    "export after rename": "ci.load({path!r}).apply('rename', pattern='^layer', to='net.layer').export({out!r})",
    "conversion to safetensors": "ci.load({path!r}).export({out!r} + '/model.safetensors')",
}

_LOADER = "import numpy as np; from safetensors import safe_open; from safetensors.numpy import load_file"
_NUMPY_STATS = """\
found = {
    name: (a.min(), a.max(), a.mean(), a.std(), *map(np.count_nonzero, (a == 0, np.isnan(a), np.isinf(a))))
    for name, a in arrays
}"""
_ROUNDED = "{{name: [round(float(x), 2) + 0.0 for x in row] for name, *row in {rows}}}"
_COPY = """\
os.mkdir({out!r})
with open(shutil.copyfile({path!r}, {out!r} + "/copy"), "rb+") as copy:
    os.fsync(copy.fileno())"""


def run(scratch: Path) -> Iterator[Row]:
    path = big_checkpoint(scratch / "a.safetensors", mib=2048, tensors=512)
    yield _stats(path)
    yield _diff(path, with_other_values(path, scratch / "b.safetensors"))
    for file in scratch.iterdir():
        file.unlink()
    yield from _exports(big_checkpoint(scratch / "big.params", mib=2048, tensors=512), str(scratch / "out"))


def with_other_values(path: str, other: Path) -> str:
    """A copy of a float32 safetensors file in which nearly every value differs, as after a step of training."""
    import numpy as np

    steps = np.random.default_rng(0).normal(0, 0.01, 1 << 20).astype("<f4")
    with Path(path).open("rb") as source, other.open("wb") as out:
        length = source.read(8)
        out.write(length + source.read(int.from_bytes(length, "little")))
        while (values := np.frombuffer(source.read(steps.nbytes), "<f4")).size:
            out.write((values + steps[: values.size]).data)
    return str(other)


def emptying(out: str) -> str:
    """Set-up code that removes the last round's result, and lets the disk come to rest."""
    return f"import os, shutil; shutil.rmtree({out!r}, ignore_errors=True); os.sync()"


def _stats(path: str) -> Row:
    rounded = _ROUNDED.format(rows="[(name, *row) for name, row in found.items()]")
    one_by_one = f"file = safe_open({path!r}, 'np'); arrays = ((name, file.get_tensor(name)) for name in file.keys())"
    ours, peer = measure(
        Side(OURS, f"found = ci.load({path!r}).stats()", _ROUNDED.format(rows="found.itertuples(index=False)")),
        Side(_LOADER, f"{one_by_one}\n{_NUMPY_STATS}", rounded, framework("modern")),
    )
    return faster("stats()", ours, peer, times=3)


def _diff(a: str, b: str) -> Row:
    subtract = f"a, b = load_file({a!r}), load_file({b!r}); found = [(n, np.abs(a[n] - b[n]).max()) for n in a]"
    ours, peer = measure(
        Side(OURS, f"found = ci.diff({a!r}, {b!r})", _ROUNDED.format(rows="found['max_abs_diff'].items()")),
        Side(_LOADER, subtract, _ROUNDED.format(rows="found"), framework("modern")),
    )
    return faster("diff", ours, peer, times=2)


def _exports(path: str, out: str) -> Iterator[Row]:
    mebibytes = f"round(sum(entry.stat().st_size for entry in os.scandir({out!r})) / 2**20)"
    copy, *exports = measure(
        Side(emptying(out), _COPY.format(path=path, out=out), mebibytes),
        *(Side(f"{OURS}; {emptying(out)}", work.format(path=path, out=out), mebibytes) for work in EXPORTS.values()),
    )
    shutil.rmtree(out)
    for label, ours in zip(EXPORTS, exports, strict=True):
        yield no_longer(label, ours, copy, times=1.25)

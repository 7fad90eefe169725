"""Each kind of work on 10 GiB, with the same on 1 GiB as its peer, both from the disk. Needs 21 GiB of disk."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from .harness import Measurement, Row, Side, big_checkpoint, figures, measure
from .large_files import EXPORTS, OURS, emptying, with_other_values

TENSORS_IN_A_GIB = 4  # few and large, as embedding tables are, so that holding even one would show
MOST_MIB = 300
MOST_TIMES = 12  # linear, with a fifth for noise
ROUNDS = 3

# Otherwise the small files would come from memory, and the large ones from the disk.
_UNCACHING = """\
for entry in os.scandir({folder!r}):
    os.posix_fadvise(os.open(entry, os.O_RDONLY), 0, 0, os.POSIX_FADV_DONTNEED)"""


def run(scratch: Path) -> Iterator[Row]:
    small, large = (dict(_measurements(scratch / str(gib), gib)) for gib in (1, 10))
    for label, ours in large.items():
        ratio = ours.seconds / small[label].seconds
        yield Row(
            label,
            figures(ours, ratio),
            figures(small[label]),
            f"at most {MOST_TIMES}x as long, under {MOST_MIB} MiB",
            ratio <= MOST_TIMES and ours.peak_mib < MOST_MIB,
        )


def _measurements(folder: Path, gib: int) -> Iterator[tuple[str, Measurement]]:
    out, mib, tensors = str(folder / "out"), 1024 * gib, TENSORS_IN_A_GIB * gib

    def timed(work: str) -> Measurement:
        return measure(
            Side(f"{OURS}; {emptying(out)}\n{_UNCACHING.format(folder=str(folder))}", work, "None"), rounds=ROUNDS
        )[0]

    folder.mkdir()
    path = big_checkpoint(folder / "big.params", mib=mib, tensors=tensors)
    yield "table", timed(f"ci.load({path!r}).table()")
    yield "stats()", timed(f"ci.load({path!r}).stats()")
    for label, work in EXPORTS.items():
        yield label, timed(work.format(path=path, out=out))
    Path(path).unlink()
    first = str(Path(out, "model.safetensors").rename(folder / "a.safetensors"))
    second = with_other_values(first, folder / "b.safetensors")
    yield "diff", timed(f"ci.diff({first!r}, {second!r})")
    for file in (first, second):
        Path(file).unlink()
    path = big_checkpoint(folder / "table.params", mib=mib // 64, tensors=1, sparse=64)
    yield "densify", timed(f"ci.load({path!r}).apply('densify').export({out!r})")
    shutil.rmtree(folder)

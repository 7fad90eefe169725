import io

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.source import MemorySource
from ckpt_inspector.wire.zip import read_zip, write_zip

DATA = np.random.default_rng(0).integers(0, 16, 4 << 20, dtype="u1").tobytes()
STEP = 128 << 10


class Counted(MemorySource):
    fetched = 0

    def fill(self, offset, buffer):
        self.fetched += len(buffer)
        super().fill(offset, buffer)


@pytest.fixture(scope="module")
def packed():
    write_zip(out := io.BytesIO(), [("w", MemorySource("w", DATA))], compress=True)
    return out.getvalue()


def test_reading_in_order_inflates_once(packed):
    member = read_zip(archive := Counted("a.zip", packed))["w"]
    assert b"".join(member.read(start, STEP) for start in range(0, len(DATA), STEP)) == DATA
    assert archive.fetched < 1.1 * len(packed)


def test_reading_in_any_order_gives_the_same_bytes(packed):
    member = read_zip(MemorySource("a.zip", packed))["w"]
    for start in (5 * STEP, 6 * STEP + 1, 2 * STEP, 0, len(DATA) - STEP, 3 * STEP):
        assert member.read(start, STEP) == DATA[start : start + STEP]


def test_too_many_members_are_refused_by_the_end_record(monkeypatch):
    monkeypatch.setattr("zipfile.ZIP_FILECOUNT_LIMIT", 2)  # so that it is a zip64
    monkeypatch.setattr("ckpt_inspector.core.limits.TENSORS.value", 3)
    out = io.BytesIO()
    write_zip(out, [(str(number), MemorySource("", b"")) for number in range(4)])
    with pytest.raises(ci.CheckpointError, match="limit of 3 tensors"):
        read_zip(MemorySource("many.zip", out.getvalue()))

import io
import struct
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ckpt_inspector.core.errors import CheckpointError, UnreadableError
from ckpt_inspector.core.source import MemorySource
from ckpt_inspector.wire.crc32c import ChecksumError, extend, masked
from ckpt_inspector.wire.protobuf import varint
from ckpt_inspector.wire.sorted_table import Table, is_table, write_table
from tests.support import FIXTURES

ONE_RESTART = struct.pack("<II", 0, 1)


def written(entries, **options):
    out = io.BytesIO()
    write_table(out, entries, **options)
    return out.getvalue()


def opened(data):
    return Table(MemorySource("t.index", data))


def entries_of(table):
    return [entry for handle in table.handles for entry in table.block(handle).items()]


def around(block, compression=0):
    """A table whose one data block has these bytes, and a right checksum."""

    def sealed(data, kind=0):
        return data + struct.pack("<BI", kind, masked(extend(0, data + bytes([kind]))))

    handle = varint(0) + varint(len(block))
    index = bytes([0, 1, len(handle)]) + b"z" + handle + ONE_RESTART
    footer = b"\0\0" + varint(len(block) + 5) + varint(len(index))
    return sealed(block, compression) + sealed(index) + footer.ljust(40, b"\0") + written([])[-8:]


def test_crc_is_castagnoli_and_can_be_continued():
    assert extend(0, b"123456789") == extend(extend(0, b"1234"), memoryview(b"56789")) == 0xE3069283


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.dictionaries(st.binary(max_size=6), st.binary(max_size=200), max_size=60), st.integers(1, 600), st.binary())
def test_what_is_written_is_read(entries, block_bytes, other):
    table = opened(written(sorted(entries.items()), block_bytes=block_bytes))
    assert entries_of(table) == sorted(entries.items())
    assert all(table.get(key) == entries.get(key) for key in [*entries, other])


def test_a_real_table_of_several_blocks_is_rewritten_exactly():
    data = next((FIXTURES / "tensorflow/tf1_many_blocks").glob("*.index")).read_bytes()
    assert len(opened(data).handles) > 1
    assert written(entries_of(opened(data))) == data


def test_keys_must_ascend():
    with pytest.raises(ValueError, match="out of order"):
        written([(b"b", b""), (b"a", b"")], block_bytes=1)


def test_a_damaged_block_leaves_the_others_readable():
    data = bytearray(written([(b"a", b"first"), (b"b", b"second")], block_bytes=1))
    data[5] ^= 1
    assert opened(data).get(b"b") == b"second"
    with pytest.raises(ChecksumError, match=r"t\.index: the block at byte 0"):
        opened(data).get(b"a")


def test_a_table_that_is_cut_short_has_no_footer():
    data = written([(b"a", b"1")])[:-1]
    assert not is_table(MemorySource("t", data))
    with pytest.raises(UnreadableError, match="cut short"):
        opened(data)


@pytest.mark.parametrize(
    "block", [b"", b"\0\1\x7fa" + ONE_RESTART, b"\5\1\0a" + ONE_RESTART, b"\xff" * 12 + ONE_RESTART, b"\xff" * 4]
)
def test_a_malformed_block_is_refused(block):
    with pytest.raises(UnreadableError, match="damaged at byte 0"):
        opened(around(block)).get(b"a")


def test_snappy_blocks():
    cramjam = pytest.importorskip("cramjam")
    packed = bytes(cramjam.snappy.compress_raw(b"\0\1\x64a" + b"x" * 100 + ONE_RESTART))
    assert opened(around(packed, 1)).get(b"a") == b"x" * 100
    for damaged in (packed[:-3], varint(1 << 31) + packed):
        with pytest.raises(UnreadableError, match="damaged"):
            opened(around(damaged, 1)).get(b"a")


def test_snappy_without_its_library_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cramjam", None)
    with pytest.raises(CheckpointError, match=r"\[snappy\]"):
        opened(around(b"\0", 1)).get(b"a")

"""The inert decoder, against Python's own pickler."""

import collections
import contextlib
import io
import os
import pickle
import struct
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ckpt_inspector.core import limits
from ckpt_inspector.core.errors import UnreadableError
from ckpt_inspector.core.source import MemorySource
from ckpt_inspector.wire.pickle.decoder import read_pickle
from ckpt_inspector.wire.pickle.records import Bytes, Call, Dict, Global, LongText, Set, text_of

every_protocol = pytest.mark.parametrize("protocol", range(6))
seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)

# By Python 2.7.18, of ["caf\xe9\n'", u"\u20ac\n", 2**70, True, shared, shared, {"k": None}, Old(), Args(1, 2)].
PYTHON_2 = {
    0: (
        b'(lp0\nS"caf\\xe9\\n\'"\np1\naV\\u20ac\\u000a\np2\naL1180591620717411303424L\naI01\na(lp3\nI1\naag3'
        b"\na(dp4\nS'k'\np5\nNsa(i__main__\nOld\np6\n(dp7\nS'rate'\np8\nF0.5\nsba(I1\nI2\ni__main__\nArgs\np"
        b"10\n(dp11\nba."
    ),
    1: (
        b"]q\x00(U\x06caf\xe9\n'q\x01X\x04\x00\x00\x00\xe2\x82\xac\nq\x02L1180591620717411303424L\nI01\n]q\x03"
        b"K\x01ah\x03}q\x04U\x01kq\x05Ns(c__main__\nOld\nq\x06oq\x07}q\x08U\x04rateq\tG?\xe0\x00\x00\x00\x00"
        b"\x00\x00sb(c__main__\nArgs\nq\x0bK\x01K\x02oq\x0c}q\rbe."
    ),
    2: (
        b"\x80\x02]q\x00(U\x06caf\xe9\n'q\x01X\x04\x00\x00\x00\xe2\x82\xac\nq\x02\x8a\t\x00\x00\x00\x00\x00\x00"
        b"\x00\x00@\x88]q\x03K\x01ah\x03}q\x04U\x01kq\x05Ns(c__main__\nOld\nq\x06oq\x07}q\x08U\x04rateq\tG?\xe0"
        b"\x00\x00\x00\x00\x00\x00sb(c__main__\nArgs\nq\x0bK\x01K\x02oq\x0c}q\rbe."
    ),
}

atoms = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
values = st.recursive(
    atoms | st.binary().map(bytearray) | st.sets(atoms) | st.frozensets(atoms),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(atoms | st.tuples(atoms), inner),
    max_leaves=12,
)


def decode(data, start=0):
    return read_pickle(MemorySource("a.pkl", data), start)


def revived(value):
    match value:
        case list() | tuple():
            return type(value)(map(revived, value))
        case Dict():
            return dict(revived(value.entries))
        case Set():
            return (frozenset if value.frozen else set)(revived(value.items))
        case Bytes():
            return (bytearray if value.kind == "bytearray" else bytes)(value.source.read())
        case LongText():
            return text_of(value)
        case Call():
            makers = {kind.__name__: kind for kind in (bytes, bytearray, set, frozenset, str.encode)}
            return makers[value.target.name](*revived(value.args))
    return value


@every_protocol
@seeded
@given(value=values)
def test_plain_values_are_what_was_pickled(protocol, value):
    data = pickle.dumps(value, protocol)
    found = decode(b"ab" + data + b"rest", start=2)
    assert revived(found.value) == value
    assert type(revived(found.value)) is type(value)
    assert (found.end, found.protocol) == (2 + len(data), protocol if protocol > 1 else 0)


@every_protocol
def test_long_values(protocol):
    value = ["é\ud800\\\n" * 30_000, bytes(range(256)) * 400, -(1 << 3000), [[i] for i in range(1500)]]
    assert revived(decode(pickle.dumps(value, protocol)).value) == value


@every_protocol
def test_shared_values_and_cycles_keep_their_identity(protocol):
    inner = []
    outer = (inner, inner)
    inner.append(outer)
    found = decode(pickle.dumps(outer, protocol)).value
    assert found[0] is found[1]
    assert found[0][0] is found


class Keyed(list):
    def __getnewargs_ex__(self):
        return (1,), {"flag": True}


def test_objects_become_records(monkeypatch):
    monkeypatch.setitem(sys.modules, __name__, type(sys)(__name__))
    sys.modules[__name__].Keyed = Keyed
    keyed = Keyed([5, 6])
    keyed.rate = 0.5
    found = decode(pickle.dumps([keyed, collections.OrderedDict(a=1)], 4))
    first, second = found.value
    assert found.globals == (Global(__name__, "Keyed"), Global("collections", "OrderedDict"))
    assert (first.args, first.kwargs.by_text(), first.items) == ((1,), {"flag": True}, [5, 6])
    assert first.state.by_text() == {"rate": 0.5}
    assert second.entries == [("a", 1)]


@every_protocol
def test_persistent_ids(protocol):
    class Pickler(pickle.Pickler):
        def persistent_id(self, value):
            return "storage" if value is ... else None

    out = io.BytesIO()
    Pickler(out, protocol).dump([...])
    assert decode(out.getvalue()).value[0].id == "storage"


@pytest.mark.parametrize("protocol", PYTHON_2)
def test_python_2(protocol):
    native, text, big, truth, first, second, mapping, old, args = decode(PYTHON_2[protocol]).value
    assert (native.kind, native.source.read(), text_of(native)) == ("str", b"caf\xe9\n'", "café\n'")
    assert (text, big, mapping.by_text()) == ("€\n", 2**70, {"k": None})
    assert truth is True
    assert first is second
    assert (old.target, old.state.by_text()) == (Global("__main__", "Old"), {"rate": 0.5})
    assert args.args == (1, 2)


@every_protocol
def test_nothing_is_run(protocol, tmp_path):
    class Command:
        def __reduce__(self):
            return os.system, (f"touch {tmp_path / 'marker'}",)

    assert [name.name for name in decode(pickle.dumps(Command(), protocol)).globals] == ["system"]
    assert not list(tmp_path.iterdir())


def test_a_global_that_is_thrown_away_is_still_listed_and_not_imported():
    found = decode(b"cthis\ns\n0N.")
    assert (found.value, found.globals) == (None, (Global("this", "s"),))
    assert "this" not in sys.modules


@pytest.mark.parametrize("protocol", range(1, 6))
def test_long_strings_are_stepped_over(protocol):
    class Counting(MemorySource):
        def fill(self, offset, buffer):
            counts.append(len(buffer))
            super().fill(offset, buffer)

    counts = []
    read_pickle(Counting("a.pkl", pickle.dumps([b"\xff" * 1_000_000, 1], protocol)))
    assert 0 < sum(counts) < 20_000


@every_protocol
def test_every_cut_gives_its_offset(protocol):
    data = pickle.dumps({"a": [1.5, b"xyz", 1 << 70], "b": collections.OrderedDict()}, protocol)
    for size in range(len(data)):
        with pytest.raises(UnreadableError, match=f"a.pkl: .* ends at byte {size},"):
            decode(data[:size])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x8e" + struct.pack("<Q", 1 << 62), "cut short"),
        (b"\x95" + struct.pack("<Q", 1 << 62) + b"N.", "cut short"),
        (b"\x8b\xff\xff\xff\x7f.", "cut short"),
        (b"T\xff\xff\xff\xff.", "negative size"),
        (b"N\xff", "byte 1 .0xff is no opcode"),
        (b"\x80\x06N.", "protocol 6"),
        (b"h\x00.", "never stored"),
        (b"N(.", "value is missing"),
        (b"t.", "mark is missing"),
        (b"(Nd.", "key has no value"),
        (b"NNa.", "NoneType stands where"),
        (b"\x97.", "out of band"),
        (b"Np99999999999\n.", "memo index"),
        (b"Sabc\n.", "not quoted"),
        pytest.param(b"(" * 1000, "levels of nesting", id="marks"),
        pytest.param(b"})" + b"\x85" * 50_000 + b"Ns.", "levels of nesting", id="deep key"),
        pytest.param(b"(N" + b"2\x85" * 1000 + b"l.", "levels of nesting", id="deep by sharing"),
    ],
)
def test_bad_pickles_are_refused(data, cause):
    with pytest.raises(UnreadableError, match=cause):
        decode(data)


def test_keys_are_not_hashed():
    doubled = b")" + b"2\x86" * 100  # 2**100 leaves
    assert len(decode(b"}]Ns" + doubled + b"Ns.").value.entries) == 2


def test_operations_are_bounded(monkeypatch):
    monkeypatch.setattr(limits.PICKLE_OPERATIONS, "value", 100)
    with pytest.raises(UnreadableError, match="limit of 100 operations"):
        decode(b"N0" * 100 + b"N.")


@every_protocol
def test_any_changed_byte_is_decoded_or_refused(protocol):
    data = pickle.dumps([{"a": (1, 2.5)}, {b"x"}, collections.OrderedDict(b=None)], protocol)
    for position in range(len(data)):
        for byte in b"\x00\xff(0.RbeuoQ\x93\x92":
            with contextlib.suppress(UnreadableError):
                assert decode(data[:position] + bytes([byte]) + data[position + 1 :]).end <= len(data)


def test_too_many_operations_are_counted_and_not_built(monkeypatch):
    body = (b"N0" + b"X\x01\0\0\0a0") * 20 + b"I1\n0"  # 82 operations
    monkeypatch.setattr("ckpt_inspector.wire.pickle.decoder._COUNT_AFTER", 10)
    monkeypatch.setattr("ckpt_inspector.core.limits.PICKLE_OPERATIONS.value", 82 * 50 + 2)
    assert read_pickle(MemorySource("p", body * 50 + b"K\x07." + bytes(9000))).value == 7
    with pytest.raises(UnreadableError, match="over the limit"):
        read_pickle(MemorySource("p", body + b"000" + body * 50 + b"N."))  # these pops would fail if they were made

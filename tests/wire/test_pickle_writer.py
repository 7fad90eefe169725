"""What is written from records loads, in Python's own unpickler, as the original does."""

import collections
import pickle
import pickletools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ckpt_inspector import CheckpointError
from ckpt_inspector.core.source import MemorySource, Source
from ckpt_inspector.wire.pickle.decoder import read_pickle
from ckpt_inspector.wire.pickle.records import Bytes, Call, Global, Persistent
from ckpt_inspector.wire.pickle.writer import pickled


class Schedule:
    def __init__(self, step):
        self.step = step

    class Nested:
        pass


class Unreadable(Source):
    def fill(self, offset, buffer):
        raise AssertionError("the data was read")


def rewritten(data, protocol=3):
    return pickled("x", read_pickle(MemorySource("x", data)).value, protocol).read()


ATOMS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
VALUES = st.recursive(
    ATOMS | st.binary().map(bytearray) | st.sets(st.integers()) | st.frozensets(st.text()),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(ATOMS, inner),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(VALUES, st.integers(3, 5), st.sampled_from([2, 3]))
def test_plain_values(value, stored, protocol):
    data = rewritten(pickle.dumps(value, stored), protocol)
    assert pickle.loads(data) == value
    assert type(pickle.loads(data)) is type(value)
    assert max(opcode.proto for opcode, _, _ in pickletools.genops(data)) <= protocol


@pytest.mark.parametrize("stored", range(6))
def test_objects_are_made_as_they_were(stored):
    value = [Schedule(3), collections.OrderedDict(a=1), collections.deque([1]), bytes(range(256)) * 9, "é" * 2000]
    loaded = pickle.loads(rewritten(pickle.dumps(value, stored), 2 if stored < 3 else 3))
    assert (loaded[0].step, loaded[1:]) == (3, value[1:])


def test_an_old_style_instance_is_not_initialised():
    data = f"(i{__name__}\nSchedule\n(dS'step'\nI4\nsb.".encode()
    assert pickle.loads(rewritten(data, 2)).step == 4


def test_sharing_and_cycles():
    shared, schedule = [], Schedule(None)
    loop = (shared, schedule)
    shared.append(loop)
    schedule.step = schedule
    first, second = pickle.loads(rewritten(pickle.dumps([loop, shared])))
    assert first[0] is second
    assert second[0] is first
    assert first[1].step is first[1]


def test_python_2_strings_stay_open_to_both_readings():
    data = rewritten(b"S'caf\\xe9'\n.", 2)
    assert (pickle.loads(data, encoding="bytes"), pickle.loads(data, encoding="latin1")) == (b"caf\xe9", "café")


def test_persistent_ids():
    call = read_pickle(pickled("x", Call(Global("m", "f"), (Persistent(("storage", 7)),)))).value
    assert call.args[0].id == ("storage", 7)


def test_huge_data_is_unread_and_raises_the_protocol():
    data = pickled("x", Bytes("bytearray", Unreadable("x", 5 << 30)))
    assert (data.head(2), data.size >> 30) == (b"\x80\x04", 5)


def test_what_protocol_2_cannot_say_is_refused():
    data = pickle.dumps(Schedule.Nested(), 4)
    assert isinstance(pickle.loads(rewritten(data)), Schedule.Nested)
    with pytest.raises(CheckpointError, match=r"Python 2.*Schedule\.Nested"):
        rewritten(data, 2)

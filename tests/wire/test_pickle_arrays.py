"""NumPy's pickles, read inertly and written without NumPy's help."""

import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as arrays

from ckpt_inspector.core.errors import UnreadableError
from ckpt_inspector.core.source import CHUNK_BYTES, MemorySource
from ckpt_inspector.wire.npy import Npy
from ckpt_inspector.wire.pickle.array_writer import pickled_object_array
from ckpt_inspector.wire.pickle.arrays import ARRAY_GLOBALS, read_array
from ckpt_inspector.wire.pickle.decoder import read_pickle

every_protocol = pytest.mark.parametrize("protocol", range(6))
seeded = settings(derandomize=True, deadline=None, max_examples=25, database=None)
any_array = arrays.arrays(
    arrays.floating_dtypes()
    | arrays.integer_dtypes()
    | arrays.complex_number_dtypes()
    | arrays.boolean_dtypes()
    | arrays.byte_string_dtypes(),
    arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
)


def decode(data):
    found = read_pickle(MemorySource("a.pkl", data))
    assert set(found.globals) <= ARRAY_GLOBALS
    return read_array(found.value, "a.pkl")


def assert_holds(found, array):
    little = array.dtype.newbyteorder("<")
    assert (found.shape, found.dtype.newbyteorder("<")) == (array.shape, little)
    assert found.values().read() == array.astype(little).tobytes()


@every_protocol
@seeded
@given(array=any_array)
def test_arrays_in_any_order(protocol, array):
    for variant in (array, array.T, np.moveaxis(array, 0, -1) if array.ndim else array):
        assert_holds(decode(pickle.dumps(variant, protocol)), variant)


@every_protocol
def test_scalars_text_and_objects(protocol):
    items = [np.float32(1.5), np.array(["é", "abc"]), np.arange(24).reshape(2, 3, 4).transpose(1, 0, 2)]
    found = decode(pickle.dumps(np.array([*items, None], object), protocol))
    assert found.shape == (4,)
    for record, item in zip(found.items, items, strict=False):
        assert_holds(read_array(record, "a.pkl"), np.asarray(item))
    assert read_array(found.items[-1], "a.pkl") is None


@pytest.mark.parametrize("lead", [0, 1])
def test_latin1_data_is_read_across_chunks(lead):
    array = np.array([1] * lead + [200] * CHUNK_BYTES + [7], np.uint8)
    found = decode(pickle.dumps(array, 2).replace(b"numpy._core", b"numpy.core"))
    assert_holds(found, array)


@pytest.mark.parametrize("protocol", [2, 3])
@pytest.mark.parametrize(
    "shape", [b"K\x05\x85", b"K\x07\x85", b"J\xff\xff\xff\x7f\x85", b"J\xff\xff\xff\xff\x85", b"N"]
)
def test_a_shape_that_does_not_fit_the_data_is_refused(protocol, shape):
    data = pickle.dumps(np.ones(6, np.float32), protocol).replace(b"K\x06\x85", shape)
    with pytest.raises(UnreadableError, match="damaged"):
        decode(data).values().read()


def test_records_are_refused():
    with pytest.raises(UnreadableError, match="elements other than"):
        decode(pickle.dumps(np.zeros(2, "f4,i4")))


@seeded
@given(array=any_array)
def test_numpy_loads_what_is_written(array):
    originals = [array, np.array(["é", "abc"])]
    parts = [Npy(a.shape, a.dtype, False, MemorySource("a", a.tobytes())) for a in originals]
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # numpy.core
        loaded = pickle.loads(pickled_object_array("a", parts).read())
    for found, original in zip(loaded, originals, strict=True):
        assert found.dtype.name == original.dtype.name
        np.testing.assert_array_equal(found, original)

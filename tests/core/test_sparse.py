import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from ckpt_inspector import CheckpointError
from ckpt_inspector.core import sparse
from ckpt_inspector.core.computed import Elementwise, repeated
from ckpt_inspector.core.source import MemorySource

VALUES = st.sampled_from([0.0, 0.0, 0.0, -0.0, 1.5, float("nan")])


def source(values, dtype="<i8"):
    return MemorySource("test", np.asarray(values, dtype).tobytes())


@settings(derandomize=True, max_examples=150, deadline=None)
@given(arrays("float16", array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=9), elements=VALUES), st.data())
def test_any_byte_range_survives_sparsifying_and_densifying(matrix, data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sparse, "CHUNK_BYTES", 16)  # so that small matrices span many blocks
        patch.setattr(sparse, "_STRIDE", 2)
        stype = data.draw(st.sampled_from(["csr", "row_sparse"]))
        parts = sparse.sparsified(source(matrix, "float16"), matrix.shape, "float16", stype)
        start = data.draw(st.integers(0, matrix.nbytes))
        count = data.draw(st.integers(0, matrix.nbytes - start))
        assert parts.densified(matrix.shape, "float16").read(start, count) == matrix.tobytes()[start : start + count]
        rebuilt = np.zeros_like(matrix)
        for rows, columns, values in parts.entries(matrix.shape, "float16"):
            rebuilt[rows, columns] = values
        assert rebuilt.tobytes() == matrix.tobytes()


def test_rows_out_of_order():
    parts = sparse.RowSparse(source([[1, 2], [3, 4]], "f4"), source([2, 0]))
    assert parts.densified((3, 2), "float32").elements("f4").tolist() == [3, 4, 0, 0, 1, 2]


def test_rows_that_turn_back_between_two_blocks(monkeypatch):
    monkeypatch.setattr(sparse, "CHUNK_BYTES", 16)
    monkeypatch.setattr(sparse, "_STRIDE", 2)
    parts = sparse.RowSparse(source([1, 2, 3, 4], "f4"), source([2, 3, 0, 1]))
    assert parts.densified((4, 1), "float32").elements("f4").tolist() == [3, 4, 1, 2]


def test_the_numbers_of_very_many_rows_are_not_held():
    count = 8 << 20
    numbers = Elementwise("test", count, 8, lambda start, stop: 2 * np.arange(start, stop))
    dense = sparse.RowSparse(repeated("test", np.float32([7]), count), numbers).densified((2 * count, 1), "float32")
    tracemalloc.start()
    try:
        assert dense.elements("f4", count - 1, count + 3).tolist() == [0, 7, 0, 7]
        assert tracemalloc.get_traced_memory()[1] < numbers.size / 8
    finally:
        tracemalloc.stop()


def test_a_terabyte_of_zeros_costs_nothing():
    dense = sparse.RowSparse(source([7], "f4"), source([(1 << 38) - 1])).densified((1 << 38, 1), "float32")
    assert dense.elements("f4", (1 << 38) - 2, 1 << 38).tolist() == [0, 7]


@pytest.mark.parametrize(
    "parts",
    [
        sparse.RowSparse(source([1, 2], "f4"), source([2])),
        sparse.Csr(source([1], "f4"), source([0, 1, 1]), source([-1])),
        sparse.Csr(source([1], "f4"), source([0, 1, 0]), source([0])),
    ],
)
def test_bad_indices_are_reported(parts):
    with pytest.raises(CheckpointError, match=r"test: .*damaged"):
        parts.densified((2, 2), "float32").read()

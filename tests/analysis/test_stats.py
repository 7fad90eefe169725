import math
import statistics
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ckpt_inspector.analysis import values as values_module
from ckpt_inspector.analysis.stats import tensor_stats, value_stats
from ckpt_inspector.analysis.values import Values
from ckpt_inspector.core import progress
from ckpt_inspector.core.computed import Elementwise
from ckpt_inspector.core.dtypes import numpy_dtype
from ckpt_inspector.core.errors import CheckpointError
from ckpt_inspector.core.tensor import Tensor
from ckpt_inspector.views.tensor.histogram import histogram
from tests.tensors import row_sparse, source, tensor_of

pytestmark = pytest.mark.filterwarnings("error")
FLOATS = ["float16", "bfloat16", "float8_e4m3fn", "float32", "float64"]


def histogram_of(tensor):
    return histogram(Values.of(tensor), tensor_stats(tensor))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int64", "uint64", "complex64", *FLOATS])
def test_every_dtype_agrees_with_numpy(dtype):
    array = np.random.default_rng(0).integers(0, 9, (30, 7)).astype(numpy_dtype(dtype))
    wide = np.abs(array).astype(np.float64)
    stats = tensor_stats(tensor_of(array))
    assert (stats.count, stats.min, stats.max, stats.zeros) == (210, wide.min(), wide.max(), (wide == 0).sum())
    assert (stats.mean, stats.std) == pytest.approx((wide.mean(), wide.std()), rel=1e-12)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.one_of(st.lists(st.floats(), max_size=12), st.lists(st.integers(-(2**63), 2**63 - 1), max_size=12)))
def test_merged_blocks_agree_with_exact_arithmetic(numbers):
    tensor, finite = tensor_of(numbers), [number for number in numbers if math.isfinite(number)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(values_module, "BLOCK_ELEMENTS", 3)
        stats, bars = tensor_stats(tensor), histogram_of(tensor)
    assert (stats.nan, stats.inf) == (sum(map(math.isnan, numbers)), sum(map(math.isinf, numbers)))
    assert (stats.count, stats.zeros) == (len(numbers), numbers.count(0))
    if not finite:
        assert bars is None and np.isnan([stats.min, stats.max, stats.mean, stats.std]).all()
        return
    assert (stats.min, stats.max) == (min(finite), max(finite))
    assert stats.mean == pytest.approx(statistics.mean(finite), abs=1e-14 * max(map(abs, finite)) + 1e-322)
    assert stats.std == pytest.approx(statistics.pstdev(finite), rel=1e-12, abs=1e-322)
    assert bars.counts.sum() == len(finite) and bars.counts[0] and bars.counts[-1]


@pytest.mark.parametrize("mean", [1e15, 2**62, np.uint64(2**64 - 2)])
def test_a_large_mean_does_not_swamp_the_spread(mean):
    assert tensor_stats(tensor_of(np.repeat([mean - 1, mean + 1], 200_000))).std == pytest.approx(1, rel=1e-12)


def test_a_constant_has_exactly_no_spread():
    stats = tensor_stats(tensor_of(np.full(300_001, 0.1)))
    assert (stats.mean, stats.std) == (0.1, 0)


def test_a_signalling_nan_is_counted_without_a_warning():
    assert tensor_stats(tensor_of(np.array([0x7F800001], np.uint32).view(np.float32))).nan == 1


@pytest.mark.parametrize("stype", ["csr", "row_sparse"])
def test_sparse_storage_gives_the_statistics_of_the_dense_array(stype):
    array = np.array([[0, 0, 0], [2, np.nan, 5], [0, 0, 0], [np.inf, 0, 1]], np.float32)
    assert vars(tensor_stats(tensor_of(array, stype))) == pytest.approx(vars(tensor_stats(tensor_of(array))))


def test_implicit_zeros_are_counted_and_left_out_of_the_histogram():
    tensor = row_sparse((10**15, 2), [7], [3, 4])
    stats = tensor_stats(tensor)
    assert (stats.zeros, stats.min, stats.max, stats.mean) == (2 * 10**15 - 2, 0, 4, 3.5e-15)
    assert histogram_of(tensor).counts.sum() == 2


def test_one_pass_in_bounded_memory_with_progress():
    count, read, reports = 1 << 24, [], []

    def ramp(start, stop):
        read.append(stop - start)
        return np.arange(start, stop, dtype=np.int32)

    tensor = Tensor(name="w", shape=(count,), dtype="int32", data=Elementwise("model.params", count, 4, ramp))
    tracemalloc.start()
    with progress.watch(lambda task: reports.append(task.done / task.total)):
        stats = tensor_stats(tensor)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert stats.mean == (count - 1) / 2 and sum(read) == count
    assert peak < tensor.nbytes / 4
    assert reports[-1] == 1 and len(set(reports)) > 10


def test_a_sample_spans_the_whole_tensor():
    stats = value_stats(Values.of(tensor_of(np.arange(3_000_000, dtype=np.int32))).sample())
    assert (stats.count, stats.min, stats.max) == (1 << 20, 0, 2_999_999)


def test_strings_are_refused_by_name():
    with pytest.raises(CheckpointError, match=r"model\.params: 'vocab' has dtype string"):
        tensor_stats(Tensor(name="vocab", shape=(1,), dtype="string", data=source([1])))


def test_histograms_agree_with_numpy():
    floats = np.random.default_rng(0).normal(3, 2, 300_000)
    assert histogram_of(tensor_of(floats)).counts.tolist() == np.histogram(floats, 64)[0].tolist()
    assert histogram_of(tensor_of([-1, -1, 2])).counts.tolist() == [2, 0, 0, 1]
    assert histogram_of(tensor_of(np.arange(-128, 128, dtype=np.int8))).counts.tolist() == [4] * 64

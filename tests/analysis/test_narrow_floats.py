"""The quick paths for floats of 16 bits or fewer, held against plain arithmetic on every bit pattern."""

from fractions import Fraction

import numpy as np
import pytest

from ckpt_inspector.analysis.comparison import compare
from ckpt_inspector.analysis.stats import all_stats, tensor_stats
from ckpt_inspector.analysis.tally import counted
from ckpt_inspector.analysis.values import Values
from ckpt_inspector.core import parallel
from ckpt_inspector.core.casting import as_type
from ckpt_inspector.core.computed import Elementwise
from ckpt_inspector.core.dtypes import float_format, numpy_dtype
from ckpt_inspector.core.source import MemorySource
from ckpt_inspector.core.tensor import Tensor
from ckpt_inspector.rules.cast import effects, overflowing
from ckpt_inspector.views.tensor.histogram import histogram
from tests.tensors import tensor_of

pytestmark = pytest.mark.filterwarnings("error")
HALVES = ["float16", "bfloat16"]
BYTES = ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu", "float4_e2m1fn"]


def every_pattern(dtype):
    width = numpy_dtype(dtype).itemsize
    return np.arange(1 << 8 * width, dtype=f"u{width}").view(numpy_dtype(dtype))


def weights(dtype, count=300_001, seed=0):
    return np.random.default_rng(seed).normal(0.1, 0.5, count).astype(numpy_dtype(dtype))


def plainly(array, dtype="float64"):
    with np.errstate(all="ignore"):
        return array.astype(numpy_dtype(dtype))


@pytest.mark.parametrize("wanted", [*HALVES, "float32", "float64"])
@pytest.mark.parametrize("dtype", [*HALVES, *BYTES])
@pytest.mark.parametrize("ordinary", [4096, 1 << 20])
def test_a_cast_has_the_bits_of_astype(dtype, wanted, ordinary):
    array = np.concatenate([every_pattern(dtype), np.resize(weights(dtype, 64), ordinary)])
    assert as_type(array, numpy_dtype(wanted)).tobytes() == plainly(array, wanted).tobytes()


@pytest.mark.parametrize("dtype", [*HALVES, *BYTES])
def test_the_sums_of_every_value_are_exact(dtype):
    patterns = every_pattern(dtype)
    array = np.concatenate([patterns, patterns[: patterns.size // 2 : 7]])
    wide = plainly(array)
    finite = wide[np.isfinite(wide)]
    units = [int(number) for number in np.ldexp(finite, 140).tolist()]
    found = counted(Values.of(tensor_of(array))).moments()
    assert (found.total, found.squares) == (Fraction(sum(units), 2**140), Fraction(sum(n * n for n in units), 4**140))
    assert (found.finite, found.nan, found.inf) == (finite.size, np.isnan(wide).sum(), np.isinf(wide).sum())
    assert (found.low, found.high, found.zeros) == (finite.min(), finite.max(), (finite == 0).sum())


@pytest.mark.parametrize("dtype", [*HALVES, "float8_e5m2"])
def test_counted_parts_give_the_statistics_and_bars_of_the_widened_tensor(dtype, monkeypatch):
    monkeypatch.setattr(parallel, "SPAN_BYTES", 1 << 18)
    array = weights(dtype)
    array[[5, 200_000, -1]] = np.nan, -np.inf, 0
    narrow, wide = tensor_of(array), tensor_of(plainly(array))
    expected = tensor_stats(wide)
    for found in (tensor_stats(narrow), *all_stats([tensor_of(array)]).values()):
        assert vars(found) == pytest.approx(vars(expected), rel=1e-13)
    bars = [histogram(Values.of(tensor), expected).counts.tolist() for tensor in (narrow, wide)]
    assert bars[0] == bars[1]


def test_nothing_but_nan_has_no_range():
    stats = tensor_stats(tensor_of(np.full(1 << 17, np.nan, np.float16)))
    assert stats.nan == stats.count == 1 << 17 and np.isnan([stats.min, stats.max, stats.mean]).all()


def test_statistics_and_histogram_take_one_pass():
    array, read = weights("bfloat16"), []
    data = Elementwise("w", array.size, 2, lambda start, stop: read.append(stop - start) or array[start:stop])
    tensor = Tensor(name="w", shape=array.shape, dtype="bfloat16", data=data)
    assert histogram(Values.of(tensor), tensor_stats(tensor)).counts.sum() == sum(read) == array.size


def test_the_same_bytes_are_counted_anew_as_another_type():
    data = MemorySource("w", np.ones(1 << 17, np.float16).tobytes())
    means = [tensor_stats(Tensor(name="w", shape=(1 << 17,), dtype=dtype, data=data)).mean for dtype in HALVES]
    assert means == [1, 2**-7]


@pytest.mark.parametrize(("dtype", "wanted"), [("bfloat16", "float16"), ("float16", "float8_e4m3fn")])
def test_a_cast_counts_what_vanishes_and_finds_the_least_overflow(dtype, wanted):
    array = every_pattern(dtype)
    sizes = np.abs(plainly(array))
    is_too_large = np.isfinite(sizes) & (sizes > float(float_format(wanted).max))
    vanishing = np.count_nonzero((plainly(plainly(array, wanted)) == 0) & (sizes != 0))
    _, losses = effects([tensor_of(array[~is_too_large])], wanted)
    assert f"{vanishing:,} values too small" in str(losses[-1])
    assert overflowing([tensor_of(array[is_too_large][:1])], wanted)


@pytest.mark.parametrize("dtypes", [HALVES, ["bfloat16"] * 2, ["float16"] * 2, ["float32", "bfloat16"]])
@pytest.mark.parametrize(("count", "farthest"), [(10_000, 6), (10_000, 7), (10_001, -1)])
def test_a_difference_is_that_of_the_widened_tensors(dtypes, count, farthest):
    a, b = (weights(dtype, count, seed) for seed, dtype in enumerate(dtypes))
    a[farthest], b[farthest] = 1000, 2**-20  # whose distance float32 does not hold
    [found] = compare({"w": tensor_of(a)}, {"w": tensor_of(b)})
    distances = np.abs(plainly(a) - plainly(b))
    assert found.max_abs_diff == distances.max() == 1000 - 2**-20
    assert found.rel_diff == pytest.approx(np.linalg.norm(distances) / np.linalg.norm(plainly(a)), rel=1e-6)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ckpt_inspector.analysis import comparison
from ckpt_inspector.analysis.stats import tensor_stats
from ckpt_inspector.core import parallel
from tests.tensors import tensor_of

FLOATS = arrays("float32", 12, elements=st.floats(width=32))


def difference(a, b):
    return comparison.compare({"w": tensor_of(a)}, {"w": tensor_of(b)})[0]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(FLOATS, FLOATS, arrays("bool", 12))
def test_float32_gaps_are_those_of_float64_arithmetic(a, other, differs):
    b = np.where(differs, other, a)
    with np.errstate(invalid="ignore"):
        unequal = (a != b) & ~(np.isnan(a) & np.isnan(b))
        wanted = np.abs(a.astype("f8") - b.astype("f8"))[unequal].max(initial=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(comparison, "BLOCK_ELEMENTS", 3)
        patch.setattr(parallel, "SPAN_BYTES", 28)
        found = difference(a, b)
    np.testing.assert_equal(found[1:3], ("changed" if unequal.any() else "same", wanted))


def test_gaps_that_round_to_the_same_float32_are_told_apart(monkeypatch):
    monkeypatch.setattr(comparison, "BLOCK_ELEMENTS", 1)
    assert difference(np.float32([2**25, 2**25]), np.float32([0, -1])).max_abs_diff == 2**25 + 1


def test_threads_give_what_one_pass_gives(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 3)
    monkeypatch.setattr(parallel, "SPAN_BYTES", 1 << 20)
    a = np.random.default_rng(0).normal(1e6, 1, 3_000_001).astype("f4")
    b = a.copy()
    b[-1] += 8
    assert difference(a, b)[:5] == ("w", "changed", 8, "", pytest.approx(8 / np.linalg.norm(a.astype("f8")), rel=1e-3))
    stats = tensor_stats(tensor_of(a))
    assert (stats.min, stats.max, stats.count) == (a.min(), a.max(), a.size)
    assert (stats.mean, stats.std) == pytest.approx((a.mean(dtype="f8"), a.std(dtype="f8")), rel=1e-12)

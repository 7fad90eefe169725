import pytest

from benchmarks.__main__ import available
from benchmarks.harness import BenchmarkError, Measurement, Side, faster, measure, smaller


def test_benchmarks_are_discovered():
    assert "open_mxnet" in available()
    assert "harness" not in available()


def test_only_the_work_is_on_the_clock():
    clock = "now = [0]; time.perf_counter = lambda: now[0]; now[0] += 100"
    (measured,) = measure(Side(setup=clock, work="now[0] += 7", answer="None"), rounds=1)
    assert measured.seconds == 7


def test_each_side_has_its_own_peak_memory():
    large, small = measure(Side("", "data = b'x' * (200 << 20)", "0"), Side("", "pass", "0"), rounds=1)
    assert large.peak_mib > 200
    assert small.peak_mib < 100


@pytest.mark.parametrize(("work", "complaint"), [("x = 2", "different answers"), ("x = 1 / 0", "ZeroDivisionError")])
def test_a_side_that_does_another_job_gives_no_figure(work, complaint):
    with pytest.raises(BenchmarkError, match=complaint):
        measure(Side("", "x = 1", "x"), Side("", work, "x"), rounds=1)


def test_verdicts():
    ours, peer = Measurement(1, 150), Measurement(40, 900)
    assert [faster("", ours, peer, times=times).met for times in (40, 50)] == [True, False]
    assert [smaller("", ours, peer, mib=mib).met for mib in (200, 150)] == [True, False]

"""Operators that hand their input on, against real MXNet."""

import pytest

from tests.mxnet.onnx_cases import Case, assert_like_mxnet


def cases():
    uses = [("_copy", {}), ("BlockGrad", {}), ("Dropout", {"p": 0.7}), ("Dropout", {"p": 0.2, "axes": (0,)})]
    return [Case(op, settings, [shape], dynamic=(0,)) for op, settings in uses for shape in [(3,), (2, 3, 4)]]


@pytest.mark.judge
def test_they_compute_what_mxnet_does(tmp_path):
    assert_like_mxnet(cases(), tmp_path)

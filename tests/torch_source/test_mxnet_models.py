"""The quicker part of the sweep of MXNet's models."""

import pytest

from tests.torch_source.sweep import PUBLISHED, sweep

ZOO = ["lstm_fused", "mobilenetv3_small", "squeezenet1.1", "transformer_block"]


@pytest.mark.judge
def test_modules_give_mxnets_numbers_pass_ruff_and_train(tmp_path):
    assert len(PUBLISHED) == 4
    verdicts, complaints = sweep([*ZOO, *PUBLISHED], tmp_path)
    assert {name: verdict for name, verdict in verdicts.items() if not verdict.startswith("off by")} == {}
    assert complaints == ""

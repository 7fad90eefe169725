"""The quicker part of the sweep that plants faults in MXNet's zoo."""

import pytest

from tests.agreement.sweep import trials


@pytest.mark.judge
@pytest.mark.parametrize("name", ["lstm_fused", "mobilenetv3_small", "squeezenet1.1", "transformer_block"])
def test_planted_faults_are_named_and_sound_pairs_agree(name, tmp_path):
    outcomes = list(trials(name, tmp_path))
    assert len(outcomes) >= 4
    assert [each for each in outcomes if not (each.is_right and each.has_cause)] == []

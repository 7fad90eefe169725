"""Merged models against real PEFT's unmerged ones."""

import json
import sys
from pathlib import Path

import pytest

from tests.support import run_in

pytestmark = pytest.mark.judge


def test_a_merged_model_gives_the_outputs_of_peft(tmp_path):
    printed = run_in("hf", Path(__file__).with_name("real_peft.py"), tmp_path, sys.executable)
    variants = json.loads(printed.splitlines()[-1])

    def is_right(name, said):
        # PEFT itself cannot load a larger vocabulary into the base as it is.
        findings = ["error adapter-base"] if "resized" in name or name == "pickled-tie-stays" else []
        is_merged = "refusal" not in said and not said["missing"]
        return is_merged and said["difference"] < 1e-4 and said["effect"] > 1e-2 and said["findings"] == findings

    assert len(variants) > 20
    assert {name: said for name, said in variants.items() if not is_right(name, said)} == {}

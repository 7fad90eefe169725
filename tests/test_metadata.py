"""`ckpt.metadata`, where training stood, and how both are shown."""

import json
import math

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.analysis.progress import Progress, progress_in
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.rules.set_metadata import proposal_for
from ckpt_inspector.views.metadata import MetadataListing, as_json, brief, in_full
from ckpt_inspector.views.progress import losses_html
from tests.support import ROOT

TRAINER = ROOT / "tests/fixtures/trainer/checkpoint-4"


@pytest.mark.parametrize(
    ("path", "facts"),
    [
        (TRAINER, {"Step": "4", "Epoch": "0.33", "Learning rate": "0.006667"}),
        ("tests/torch/training/lightning.ckpt", {"Step": "2", "Epoch": "2", "Learning rate": "0.025"}),
        ("tests/fixtures/dcp/fsdp2", {"Step": "3", "Learning rate": "0.02"}),
        ("notebooks/samples/trainer-adam", {"Step": "3", "Epoch": "0", "Learning rate": "0.005"}),
        ("tests/fixtures/keras/functional/model.keras", {}),
    ],
)
def test_where_training_stood(path, facts):
    assert progress_in(ci.load(ROOT / path).metadata).facts() == facts


@pytest.mark.parametrize(
    "values",
    [
        {"hyper_parameters.lr": 0.1, "args.epoch": 90},
        {"best.epoch": 7, "optimizer.state.0.step": 12},
        {"vocab": {"step": 5, **{str(n): n for n in range(300)}}},
        {"step": "last", "epoch": math.nan, "iter": True},
    ],
)
def test_settings_and_other_counts_are_not_progress(values):
    assert progress_in(values).facts() == {}


def test_numbers_are_read_from_a_header_of_text():
    assert progress_in({"ss_steps": "1200", "ss_epoch": "3"}).facts() == {"Step": "1,200", "Epoch": "3"}


def test_nothing_changes_through_the_mapping():
    ckpt = ci.load(TRAINER)
    with pytest.raises(TypeError):
        ckpt.metadata["global_step"] = 0
    ckpt.metadata["log_history"][0].clear()
    assert ckpt.metadata["log_history"][0]["step"] == 1


@pytest.mark.parametrize(
    ("path", "name", "value"),
    [
        (TRAINER, "use_cache", True),
        (TRAINER, "global_step", 2),
        (TRAINER, "format", "tf"),
        (TRAINER, "scheduler.last_epoch", 2),
        (TRAINER, "optimizer.param_groups.0.eps", 0.5),
        ("tests/fixtures/folders/stable-diffusion", "unet/sample_size", 64),
        ("tests/torch/training/lightning.ckpt", "hyper_parameters.mode", "slow"),
    ],
)
def test_the_proposed_key_sets_the_value_that_is_shown(path, name, value):
    ckpt = ci.load(ROOT / path)
    fix = proposal_for(state_of(ckpt).contents, name)
    assert fix.options["value"] == ckpt.metadata[name] != value
    assert ckpt.apply("set-metadata", key=fix.options["key"], value=value).metadata[name] == value


@pytest.mark.parametrize("name", ["training_args.max_steps", "log_history", "rope_parameters"])
def test_nothing_is_proposed_for_what_a_resume_ignores_or_a_form_cannot_hold(name):
    contents = state_of(ci.load(TRAINER)).contents
    assert name in contents.plain_values and proposal_for(contents, name) is None


def test_a_search_reaches_items_and_counts_beyond_those_listed():
    listing = MetadataListing({"tokens": [f"word{n}" for n in range(50)], "name": "Word4 model", "epoch": 1})
    entries, count = listing.found("word4", 3)
    assert ([entry.key for entry in entries], count) == (["name", "tokens[4]", "tokens[40]"], 12)


def test_bulky_groups_come_last():
    listing = MetadataListing({f"loops.{n}": n for n in range(40)} | {"epoch": 1})
    assert listing.entries[0].key == "epoch"


def test_large_values_are_cut_short():
    long = list(range(5000))
    assert len(brief(long)) == 80 and brief(long).endswith("… (5,000 items)")
    assert in_full(long).endswith("99: 99\nand 4,900 more, which the search finds")
    assert brief(1 << 20_000).startswith("0x1000")


def test_json_is_strict():
    values = {"loss": math.nan, "raw": b"a", "rates": np.array([0.5, np.inf]), 3: (None, True)}
    written = json.dumps(as_json(values), allow_nan=False)
    assert json.loads(written) == {"loss": "nan", "raw": "b'a'", "rates": [0.5, "inf"], "3": [None, True]}


def test_a_long_log_keeps_its_spike_and_marks_the_first_nan():
    losses = dict.fromkeys(range(100_001), 1.0) | {50_000: 1e4, 90_000: math.nan, 95_000: math.inf}
    html = losses_html(Progress(losses=list(losses.items())))
    assert "L500.0 0.0" in html and "log scale" in html and "first NaN or inf, at 90,000" in html
    assert len(html) < 15_000
    assert losses_html(Progress(losses=[(1, 2.0)])) == ""


def test_the_versions_of_layers_are_no_metadata_to_show_but_their_loss_is_told(tmp_path):
    ckpt = ci.load(ROOT / "tests/fixtures/torch/torch_legacy_state_dict/model.pth")
    assert not ckpt.metadata
    assert "The metadata _metadata." in ckpt.export(tmp_path / "out.safetensors").losses

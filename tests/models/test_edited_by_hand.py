"""A folder's JSON files, with the slips of those who edit them."""

import json

import pytest

import ckpt_inspector as ci
from tests.models.folders import llama
from tests.support import copy_case

GENERATION = '{\n  "eos_token_id": 2,\n  "do_sample": true\n}\n'


def verdict(folder, target):
    return next(row for row in ci.load(folder).verdicts().itertuples() if row.target.startswith(target))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GENERATION.replace("true", "true,"), "line 3: a comma follows the last item"),
        (GENERATION.replace("2,", "[2, 3,],"), "line 2: a comma follows the last item"),
        (GENERATION.replace("2,", "2, // was 1"), "line 2, column 22: JSON has no comments"),
        (GENERATION.replace("true", "True"), "Python's spelling"),
        (GENERATION.replace('"', "'"), "straight double quotes"),
        (GENERATION.replace('"do_sample"', "“do_sample”"), "straight double quotes"),
        (f"```json\n{GENERATION}```", "code fence"),
        ("\ufeff" + GENERATION, "byte order mark"),
    ],
)
def test_a_generation_config_that_transformers_passes_over_is_reported_with_its_slip(text, cause, tmp_path):
    llama(tmp_path)
    (tmp_path / "generation_config.json").write_text(GENERATION)
    assert ci.load(tmp_path).diagnose() == []
    (tmp_path / "generation_config.json").write_text(text, encoding="utf-8")
    (finding,) = ci.load(tmp_path).diagnose()
    assert (finding.code, finding.severity) == ("ignored-generation-config", "warning")
    assert cause in finding.message


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("rms_norm_eps", "1e-5"),
        ("attention_dropout", "n/a"),
        ("attention_dropout", float("nan")),
        ("attention_dropout", 10),
        ("attention_dropout", None),
        ("attention_dropout", [0.1]),
        ("hidden_act", "SiLU"),
        ("hidden_act", "silu "),
    ],
)
def test_a_model_with_a_mistyped_setting_is_not_said_to_load(key, value, tmp_path):
    sound = {"rope_theta": 1e4, "rms_norm_eps": 1e-5, "attention_dropout": 0, "hidden_act": "silu", "revision": "2"}
    sound["classifier_dropout"] = None
    llama(tmp_path / "sound", **sound)
    assert verdict(tmp_path / "sound", "transformers-5").verdict == "loads"
    llama(tmp_path / "edited", **sound | {key: value})
    found = verdict(tmp_path / "edited", "transformers-5")
    assert found.verdict == "unchecked"
    assert f"the value of {key} is" in found.reason


@pytest.mark.parametrize(
    ("file", "key", "value"),
    [
        ("unet/config.json", "act_fn", "silu."),
        ("unet/config.json", "dropout", "0.1"),
        ("scheduler/scheduler_config.json", "beta_end", "0.012"),
        ("model_index.json", "_class_name", None),
    ],
)
def test_nor_is_a_pipeline(file, key, value, tmp_path):
    path = (folder := copy_case("folders/stable-diffusion", tmp_path)) / file
    assert verdict(folder, "diffusers").verdict == "loads"
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: value}))
    found = verdict(folder, "diffusers")
    assert found.verdict == "unchecked"
    assert key in found.reason


def test_a_schedulers_slip_is_named(tmp_path):
    folder = copy_case("folders/stable-diffusion", tmp_path)
    (folder / "scheduler/scheduler_config.json").write_text('{"beta_end": 0.012,}')
    assert "a comma follows the last item" in ci.load(folder).diagnose()[0].message


@pytest.mark.parametrize("step", ["4", None])
def test_a_trainers_step_has_to_be_a_number(step, tmp_path):
    path = (folder := copy_case("trainer/checkpoint-4", tmp_path)) / "trainer_state.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"global_step": step}))
    (finding,) = (each for each in ci.load(folder).diagnose() if each.code == "unreadable-training-state")
    assert f"global_step is {json.dumps(step)}" in finding.message

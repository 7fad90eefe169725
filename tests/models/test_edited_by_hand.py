"""A folder's JSON files, with the slips of those who edit them."""

import json

import pytest

import ckpt_inspector as ci
from tests.models.folders import llama
from tests.support import copy_case

GENERATION = '{\n  "eos_token_id": 2,\n  "do_sample": true\n}\n'
YARN = {"type": "yarn", "factor": 4}
TWO = {"num_return_sequences": 2}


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
        ("hidden_act", "sliu"),
        ("rms_norm_eps", 0),
        ("initializer_range", 2.0),
        ("max_position_embeddings", 4096.0),
        ("use_cache", "false"),
        ("pad_token_id", "None"),
        ("eos_token_id", [2, "3"]),
        ("dtype", "bf16"),
        ("head_dim", 0),
        ("id2label", {"negative": 0}),
        ("partial_rotary_factor", "0.5"),  # Llama declares neither of these
        ("hidden_activation", "GELU"),
    ],
)
def test_a_model_with_a_mistyped_setting_is_not_said_to_load(key, value, tmp_path):
    sound = {"rope_theta": 1e4, "rms_norm_eps": 1e-5, "attention_dropout": 0, "hidden_act": "silu", "revision": "2"}
    sound |= {"classifier_dropout": None, "eos_token_id": [2, 3], "id2label": {"0": "negative"}}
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
        ("unet/config.json", "attention_head_dim", [2]),
        ("unet/config.json", "num_attention_heads", 2),
        ("unet/config.json", "_diffusers_version", "latest"),
        ("scheduler/scheduler_config.json", "beta_schedule", "sigmoid"),  # DDPM has it, and DDIM does not
        ("scheduler/scheduler_config.json", "prediction_type", "v-prediction"),
        ("scheduler/scheduler_config.json", "num_train_timesteps", 1e3),
        ("tokenizer/tokenizer_config.json", "padding_side", "Left"),
        ("tokenizer/tokenizer_config.json", "bos_token", None),
        ("tokenizer/tokenizer_config.json", "added_tokens_decoder", []),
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


@pytest.mark.parametrize(
    ("file", "sound", "edited", "words"),
    [
        ("config.json", {"model_type": "llama"}, {"model_type": "llama3"}, "has no model_type llama3"),
        ("config.json", {"rope_scaling": YARN}, {"rope_scaling": {"type": "yarn"}}, "rope_scaling lacks factor"),
        ("config.json", {"rope_scaling": YARN}, {"rope_scaling": YARN | {"type": "YaRN"}}, 'type is "YaRN"'),
        ("generation_config.json", {"max_new_tokens": 9}, {"max_new_tokens": -1}, "a number that is above 0"),
        ("generation_config.json", TWO | {"do_sample": True}, TWO, "above num_beams"),
        ("tokenizer_config.json", {"padding_side": "left"}, {"padding_side": "l"}, "one of left and right"),
    ],
)
def test_the_reason_names_the_file_and_what_is_expected(file, sound, edited, words, tmp_path):
    path = llama(tmp_path, rope_theta=1e4) / file
    saved = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(saved | sound))
    assert verdict(tmp_path, "transformers-5").verdict == "loads"
    path.write_text(json.dumps(saved | edited))
    found = verdict(tmp_path, "transformers-5")
    assert found.verdict == "unchecked"
    assert f"{file}: " in found.reason
    assert words in found.reason


@pytest.mark.parametrize(("name", "expected"), [("EulerDiscreteScheduler", "loads"), ("EulerScheduler", "unchecked")])
def test_a_scheduler_is_of_the_class_that_the_index_names(name, expected, tmp_path):
    path = (folder := copy_case("folders/stable-diffusion", tmp_path)) / "model_index.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"scheduler": ["diffusers", name]}))
    assert verdict(folder, "diffusers").verdict == expected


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

"""Every setting of a folder is mistyped in turn. Whatever is still said to load, the real library has to load."""

import json

import pytest

import ckpt_inspector as ci
from tests.models.folders import llama, write_json
from tests.support import copy_case, run_in

pytestmark = pytest.mark.judge

GENERATION = {"do_sample": True, "max_new_tokens": 9, "num_return_sequences": 1, "pad_token_id": 0}
GENERATION |= {"early_stopping": False, "cache_implementation": "static", "temperature": 0.6}

LOAD_EACH = """
import json, pathlib, sys
import diffusers, transformers

path, refused = pathlib.Path(sys.argv[1]), []
is_pipeline = (path.parent.parent / "model_index.json").exists()
saved = json.loads(path.read_text())
for key, value in json.loads(sys.argv[2]):
    path.write_text(json.dumps(saved | {key: value}))
    try:
        if is_pipeline:
            diffusers.DiffusionPipeline.from_pretrained(path.parent.parent)
        else:
            transformers.AutoModelForCausalLM.from_pretrained(path.parent)
    except Exception as error:
        refused.append([key, value, repr(error)])
print(json.dumps(refused))
"""


def mistyped(value):
    yield from (None, "", "n/a", [value], {"value": value}, str(value), False, 0, 3)
    if type(value) in (int, float):
        yield from (float(value), int(value), value + 0.5, -value - 1)
    if isinstance(value, str):
        yield from (value + "x", value.upper())


def assert_none_is_wrongly_said_to_load(folder, file, target):
    saved, passed = json.loads((folder / file).read_text()), []
    for key, value in ((name, wrong) for name, right in saved.items() for wrong in mistyped(right)):
        write_json(folder / file, saved | {key: value})
        if ci.load(folder).verdicts().filter(like=target, axis="index").verdict.item() == "loads":
            passed.append((key, value))
    write_json(folder / file, saved)
    assert passed
    assert json.loads(run_in("hf", "-c", LOAD_EACH, folder / file, json.dumps(passed)).splitlines()[-1]) == []


@pytest.mark.parametrize("file", ["config.json", "generation_config.json"])
def test_of_a_model(file, tmp_path):
    llama(tmp_path, rope_theta=1e4, hidden_act="silu", rms_norm_eps=1e-6, use_cache=True, pad_token_id=0)
    write_json(tmp_path / "generation_config.json", GENERATION)
    assert_none_is_wrongly_said_to_load(tmp_path, file, "transformers-5")


@pytest.mark.parametrize("part", ["scheduler", "tokenizer", "text_encoder", "unet", "vae"])
def test_of_a_pipeline(part, tmp_path):
    folder = copy_case("folders/stable-diffusion", tmp_path)
    (config,) = (folder / part).glob("*config.json")
    assert_none_is_wrongly_said_to_load(folder, config.relative_to(folder), "diffusers")

import json
import shutil
from pathlib import Path

import pytest

import ckpt_inspector as ci
from tests.models import folders
from tests.support import FIXTURES, run_in


@pytest.fixture
def pipeline(tmp_path):
    return shutil.copytree(FIXTURES / "folders/stable-diffusion", tmp_path / "in")


def with_keys(path, **keys):
    folders.write_json(path, json.loads(path.read_text()) | keys)


def with_arrays(folder, edit):
    checkpoint = ci.load(folder)
    arrays = {name: checkpoint.array(name) for name in checkpoint.table().name}
    folders.write_weights(folder / "diffusion_pytorch_model.safetensors", edit(arrays))


def opened(source):
    return source if isinstance(source, ci.Checkpoint) else ci.load(source)


def errors(source):
    return [finding for finding in opened(source).diagnose("diffusers") if finding.severity == "error"]


def verdict(source):
    return opened(source).verdicts().loc["diffusers", "verdict"]


def test_a_sound_pipeline_and_its_models_load(pipeline):
    assert [verdict(pipeline / part) for part in ("", "unet", "vae")] == ["loads"] * 3


def test_old_attention_names_are_sound(pipeline):
    def old(name):
        for new, was in {"to_q": "query", "to_k": "key", "to_v": "value", "to_out.0": "proj_attn"}.items():
            name = name.replace(new, was)
        return name

    with_arrays(pipeline / "vae", lambda arrays: {old(name): array for name, array in arrays.items()})
    assert verdict(pipeline) == "loads"


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("unet", "in_channels", 9),
        ("unet", "out_channels", "4"),
        ("unet", "block_out_channels", [4, 16]),
        ("unet", "layers_per_block", 2),
        ("unet", "cross_attention_dim", 768),
        ("unet", "transformer_layers_per_block", 2),
        ("unet", "use_linear_projection", True),
        ("unet", "time_cond_proj_dim", 256),
        ("unet", "addition_embed_type", "text_time"),
        ("vae", "latent_channels", 16),
        ("vae", "use_quant_conv", False),
    ],
)
def test_a_wrong_key_is_found_and_matched(pipeline, part, key, value):
    right = ci.load(pipeline).metadata[f"{part}/{key}"]
    with_keys(pipeline / part / "config.json", **{key: value})
    [error] = errors(pipeline)
    assert f"{key} is {json.dumps(value)}" in error.message
    fixed = ci.load(pipeline).apply(error.fixes[0])
    assert (fixed.metadata[f"{part}/{key}"], verdict(fixed)) == (right, "loads")


def test_the_kinds_of_block_are_not_guessed(pipeline):
    with_keys(pipeline / "unet/config.json", down_block_types=["DownBlock2D"] * 3, in_channels=9)
    assert [error.fixes for error in errors(pipeline)] == [()]
    with pytest.raises(ci.CheckpointError, match="which value down_block_types"):
        ci.load(pipeline).apply("match-config")


@pytest.mark.parametrize("value", [None, [], [[1], None], {"a": 1}, "x", True, 0, 2.5])
def test_odd_values_never_raise(pipeline, value):
    config = json.loads((pipeline / "unet/config.json").read_text())
    with_keys(pipeline / "unet/config.json", **{key: value for key in config if not key.startswith("_")})
    assert verdict(pipeline) != "loads"


def test_a_key_that_is_not_followed_leaves_it_unchecked(pipeline):
    with_keys(pipeline / "unet/config.json", attention_type="gated")
    assert verdict(pipeline) == "unchecked"


@pytest.mark.parametrize("gone", ["conv_out.bias", "mid_block.resnets.1.conv2", "up_blocks.0.attentions.0"])
def test_absent_weights(pipeline, gone):
    with_arrays(pipeline / "unet", lambda arrays: {n: a for n, a in arrays.items() if not n.startswith(gone)})
    assert any(f"unet/{gone}" in error.subjects for error in errors(pipeline))


@pytest.mark.parametrize(
    ("gone", "words"),
    [
        ("vae/*", "vae/ is absent"),
        ("vae/config.json", "vae/config.json: it is absent"),
        ("vae/*.safetensors", "vae/ has its config and no weights"),
        ("scheduler/*", "scheduler/ is absent"),
        ("tokenizer/*", "tokenizer/ is absent"),
    ],
)
def test_absent_components(pipeline, gone, words):
    for path in pipeline.glob(gone):
        path.unlink()
    [error] = errors(pipeline)
    assert words in error.message


def test_a_cut_scheduler(pipeline):
    (pipeline / "scheduler/scheduler_config.json").write_text('{"_class')
    assert ["scheduler/scheduler_config.json is cut short" in error.message for error in errors(pipeline)] == [True]


def test_a_text_encoder_of_another_width(pipeline):
    folders.llama(pipeline / "text_encoder", folders.llama_arrays(58), tokens=0, vocab_size=58)
    [error] = errors(pipeline)
    assert "cross_attention_dim 16, and the text's states are 8 wide" in error.message


def test_the_config_follows_a_resize_and_the_other_components_are_then_judged(pipeline):
    wider = ci.load(pipeline).apply("resize", names=["unet/conv_in.weight"], axis=1, size=9, fill="zeros")
    assert (wider.metadata["unet/in_channels"], errors(wider)) == (9, [])
    fewer = wider.apply("resize", names=["unet/conv_out.weight", "unet/conv_out.bias"], size=3)
    assert [error.code for error in errors(fewer)] == ["components-disagree"]


@pytest.mark.judge
def test_against_diffusers(tmp_path):
    """No sound folder fails, and each that Diffusers does not load whole fails, with its message explained."""
    printed = run_in(
        "hf", Path(__file__).with_name("make_pipelines.py"), FIXTURES / "folders/stable-diffusion", tmp_path
    )
    said = json.loads(printed.splitlines()[-1])
    assert sum(map(bool, said.values())) == 7
    for name, message in said.items():
        assert bool(errors(tmp_path / name)) == (bool(message) and name != "remote"), name
        if message:
            assert ci.load(tmp_path / name).diagnose("diffusers", error=message)[0].explains_error, message

import json

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.models import folders

ARRAYS = folders.llama_arrays()
WRAPPERS = {
    "compiled": lambda name: f"_orig_mod.{name}",
    "parallel": lambda name: f"module.{name}",
    "both": lambda name: f"module._orig_mod.{name}",
    "fsdp": lambda name: name.replace(".self_attn", "._fsdp_wrapped_module.self_attn"),
    "peft": lambda name: "base_model.model." + name.replace("q_proj", "q_proj.base_layer"),
}


def wrapped(kind, arrays=ARRAYS):
    return {WRAPPERS[kind](name): array for name, array in arrays.items()}


@pytest.mark.parametrize("weights", ["model.safetensors", "pytorch_model.bin"])
@pytest.mark.parametrize("kind", WRAPPERS)
def test_a_wrapper_is_the_only_finding_and_is_repaired(tmp_path, kind, weights):
    checkpoint = ci.load(folders.llama(tmp_path / "in", wrapped(kind), weights=weights, shards=2))
    assert [(f.code, f.severity) for f in checkpoint.diagnose("transformers-5")] == [("wrapper-prefix", "error")]
    checkpoint.repair("transformers-5").export(tmp_path / "out")
    assert json.loads((tmp_path / f"out/{weights}.index.json").read_text())["weight_map"].keys() == ARRAYS.keys()
    result = ci.load(tmp_path / "out")
    assert all(np.array_equal(result.array(name), array) for name, array in ARRAYS.items())


def test_each_component_has_its_own_wrapper(tmp_path):
    names = set(ci.load(folders.pipeline(tmp_path)).table().name)
    folders.llama(tmp_path / "text_encoder", wrapped("parallel"), tokens=0)
    unet = folders.random_arrays({"conv_in.weight": (8, 3, 3, 3), "conv_in.bias": (8,)})
    folders.component(tmp_path / "unet", arrays=wrapped("compiled", unet))
    checkpoint = ci.load(tmp_path)
    assert [finding.code for finding in checkpoint.diagnose("diffusers")] == ["wrapper-prefix"] * 2
    assert set(checkpoint.repair().table().name) == names


@pytest.mark.parametrize("prefix", ["module.", "_orig_mod.", "base_model.model.", "module.base_model.model."])
def test_an_adapter_keeps_the_prefix_that_peft_wants(tmp_path, prefix):
    arrays = folders.lora_arrays()
    checkpoint = ci.load(folders.lora(tmp_path, {prefix + name: array for name, array in arrays.items()}))
    assert set(checkpoint.repair("peft").table().name) == set(arrays)


def test_an_adapter_among_the_weights_is_not_dropped_unasked(tmp_path):
    lora = folders.random_arrays({"base_model.model.model.layers.0.self_attn.q_proj.lora_A.default.weight": (2, 8)})
    checkpoint = ci.load(folders.llama(tmp_path, wrapped("peft") | lora))
    [fix] = checkpoint.diagnose()[0].fixes
    assert (fix.safety, "Unless they were merged" in fix.note) == ("review", True)
    assert any(f.unchecked and "adapter's tensors" in f.message for f in checkpoint.apply(fix).diagnose())


def test_a_layer_that_is_called_module_keeps_its_name(tmp_path):
    arrays = folders.random_arrays({"encoder.layers.0.module.weight": (8, 8), "head.weight": (2, 8)})
    assert "wrapper-prefix" not in [f.code for f in ci.load(folders.llama(tmp_path / "a", arrays)).diagnose()]
    compiled = ci.load(folders.llama(tmp_path / "b", wrapped("compiled", arrays)))
    assert set(compiled.apply("strip-wrapper").table().name) == set(arrays)


def test_a_models_own_code_may_have_pefts_layers(tmp_path):
    arrays = {name.replace("q_proj", "q_proj.base_layer"): array for name, array in ARRAYS.items()}
    checkpoint = ci.load(folders.llama(tmp_path, arrays, auto_map={"AutoModel": "acme.Model"}))
    assert [f.severity for f in checkpoint.diagnose() if f.code == "wrapper-prefix"] == ["warning"]

"""An adapter against itself, its config and its base."""

import json
import time

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.models.adapters import patterns, symptoms
from tests.models import folders
from tests.models.folders import VOCABULARY, WIDTH, lora_arrays

PREFIX = "base_model.model."
Q0, Q1 = (f"{PREFIX}model.layers.{n}.self_attn.q_proj" for n in range(2))


def ones(*shape):
    return np.ones(shape, "float32")


def renamed(old, new):
    return {name.replace(old, new, 1): array for name, array in lora_arrays().items()}


def said(ckpt, severity="error", target="peft", **more):
    return [finding for finding in ckpt.diagnose(target, **more) if finding.severity == severity]


def unchecked(ckpt, **more):
    return " ".join(finding.message for finding in ckpt.diagnose("peft", **more) if finding.unchecked)


@pytest.fixture
def base(tmp_path):
    return folders.llama(tmp_path / "base")


@pytest.fixture
def adapter(tmp_path):
    return lambda arrays=None, **config: ci.load(folders.lora(tmp_path / "adapter", arrays, **config))


@pytest.mark.parametrize(
    "config",
    [
        {},
        {"weights": "adapter_model.bin"},
        {"target_modules": "all-linear"},
        {"target_modules": None, "rank_pattern": None, "modules_to_save": None},
        {"target_modules": r".*\.q_proj"},
        {"r": 8, "rank_pattern": {r"layers\.\d\..*": 2, "q_proj": 3}},
        {"r": 8, "rank_pattern": {"proj": 3, "^q_proj": 3, "self.attn.q_proj": 2, "q_proj": 3}},
        {"layers_to_transform": [0, 1], "layers_pattern": "layers"},
        {"init_lora_weights": "pissa", "a_newer_option": False},
    ],
)
def test_a_sound_adapter_has_no_finding_beside_its_base(adapter, base, config):
    findings = adapter(**config).diagnose("peft", like=base, values=True)
    assert [f for f in findings if f.severity != "info" or f.unchecked] == []


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({}, "acme/llama, was not checked. Give that as like="),
        ({"peft_type": "IA3", "r": 0}, "of the type IA3"),
        ({"target_parameters": ["experts.up"], "r": 5}, "target_parameters"),
    ],
)
def test_what_is_not_checked_is_said(adapter, config, words):
    assert words in unchecked(ckpt := adapter(**config))
    assert ckpt.verdicts().loc["peft", "verdict"] == "unchecked"


@pytest.mark.parametrize(
    ("arrays", "config", "words"),
    [
        ({}, {"r": 8}, "it is 8 for"),
        ({}, {"rank_pattern": {"1.self_attn.q_proj": 4}}, "whose rank is 2"),
        ({f"{Q1}.lora_A.weight": ones(3, WIDTH), f"{Q1}.lora_B.weight": ones(WIDTH, 3)}, {}, "whose rank is 3"),
        ({}, {"target_modules": ["v_proj"]}, "does not select"),
        ({}, {"target_modules": "q_proj"}, "does not select"),
        ({}, {"exclude_modules": ["0.self_attn.q_proj"]}, "does not select"),
        ({}, {"layers_to_transform": 0}, "layers.1.self_attn.q_proj"),
        ({}, {"use_dora": True}, "lacks a lora_magnitude_vector"),
        ({f"{q}.lora_magnitude_vector": ones(WIDTH) for q in (Q0, Q1)}, {}, "use_dora off"),
        ({f"{q}.lora_B.bias": ones(WIDTH) for q in (Q0, Q1)}, {}, "lora_bias off"),
    ],
)
def test_the_config_is_made_to_follow_the_tensors(adapter, base, tmp_path, arrays, config, words):
    [finding] = said(ckpt := adapter(lora_arrays() | arrays, **config))
    assert (finding.code, words in finding.message, finding.fixes[0].safety) == ("adapter-config", True, "review")
    ckpt.apply(finding.fixes[0]).export(tmp_path / "out")
    assert said(ci.load(tmp_path / "out"), like=base) == []
    assert json.loads((tmp_path / "out/adapter_config.json").read_text())["lora_alpha"] == 4


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (PREFIX, PREFIX * 2),
        (PREFIX, ""),
        (".weight", ".default.weight"),
        (PREFIX, f"_orig_mod.{PREFIX * 2}"),
        (PREFIX, f"module.{PREFIX}"),
    ],
)
def test_names_that_peft_would_pass_over_are_repaired(adapter, old, new):
    [finding] = said(ckpt := adapter(renamed(old, new)))
    assert [fix.id for fix in finding.fixes] == ["strip-wrapper"]
    assert set(ckpt.repair("peft").table()["name"]) == set(lora_arrays())


def test_a_saved_module_loses_the_adapters_name(adapter):
    live = {f"{PREFIX}lm_head.modules_to_save.default.weight": ones(VOCABULARY, WIDTH)}
    ckpt = adapter(lora_arrays() | live, modules_to_save=["lm_head"])
    assert f"{PREFIX}lm_head.weight" in set(ckpt.repair("peft").table()["name"])


def test_names_without_the_prefix_fail_only_in_peft(adapter):
    assert said(adapter(renamed(PREFIX, "")), target=None) == []


@pytest.mark.parametrize(
    ("arrays", "code", "words"),
    [
        ({name: ones(0) for name in lora_arrays()}, "adapter-empty", "ZeRO-3"),
        ({n: a for n, a in lora_arrays().items() if f"{Q1}.lora_B" not in n}, "adapter-pairs", "has no lora_B"),
        (lora_arrays() | {f"{Q0}.lora_B.weight": ones(WIDTH, 3)}, "adapter-pairs", "cannot be multiplied"),
        ({name: array.ravel() for name, array in lora_arrays().items()}, "adapter-pairs", "flat shards"),
    ],
)
def test_tensors_that_make_no_pair(adapter, arrays, code, words):
    assert [(f.code, words in f.message) for f in said(adapter(arrays))] == [(code, True)]


@pytest.mark.parametrize(
    "config",
    [{"r": "2"}, {"r": None}, {"lora_alpha": []}, {"rank_pattern": [2]}, {"target_modules": "("}, {"peft_type": None}],
)
def test_a_config_that_peft_cannot_use(adapter, base, config):
    assert [finding.code for finding in said(adapter(**config), like=base, values=True)] == ["adapter-options"]


@pytest.mark.parametrize("pattern", [r"(\w|.|..)*[!?]", "((a{999}){999}){999}"])
@pytest.mark.parametrize("key", ["target_modules", "rank_pattern"])
def test_a_costly_pattern_is_given_up(adapter, base, monkeypatch, key, pattern):
    monkeypatch.setattr(patterns, "SECONDS_ALLOWED", 0.05)
    ckpt = adapter(renamed("self_attn", "a" * 60), **{key: {pattern: 2} if key == "rank_pattern" else pattern})
    start = time.process_time()
    assert "takes too long" in unchecked(ckpt, like=base)
    assert time.process_time() - start < 2


def test_an_untrained_adapter_is_found_from_its_values(adapter):
    ckpt = adapter({name: array * ("lora_A" in name) for name, array in lora_arrays().items()})
    assert said(ckpt, "warning") == []
    [finding] = (each for each in said(ckpt, "warning", values=True) if each.code == "adapter-untrained")
    assert "changes nothing" in finding.message


@pytest.mark.parametrize(
    ("arrays", "config", "words"),
    [
        (renamed("self_attn", "attention"), {}, "would change nothing"),
        (renamed("layers.1", "layers.2"), {}, "layers.2.self_attn.q_proj.weight"),
        (renamed(f"{PREFIX}model.", PREFIX), {}, "lack the model."),
        (renamed(PREFIX, f"{PREFIX}model."), {}, "would change nothing"),
        (lora_arrays() | {f"{Q0}.lora_A.weight": ones(2, 9)}, {}, "(8, 8) in the base, and (8, 9)"),
        (lora_arrays() | {f"{PREFIX}lm_head.weight": ones(20, WIDTH)}, {}, "resize_token_embeddings"),
        (lora_arrays(), {"modules_to_save": ["lm_head"]}, "KeyError"),
        (lora_arrays(), {"task_type": "SEQ_CLS"}, "has a head"),
        (lora_arrays(), {"target_modules": ["q_proj", "v_proj"], "init_lora_weights": False}, "random"),
    ],
)
def test_an_adapter_that_does_not_fit_its_base(adapter, base, arrays, config, words):
    ckpt = adapter(arrays, **config)
    assert said(ckpt) == []
    [finding] = said(ckpt, like=base)
    assert finding.code == "adapter-base"
    assert words in finding.message


def test_names_that_transformers_may_give_on_loading_are_no_error(adapter, base):
    ckpt = adapter(renamed("q_proj", "query"), target_modules=["query"])
    assert said(ckpt, like=base) == []
    assert "renames" in unchecked(ckpt, like=base)


def test_a_wrapped_base_is_to_be_stripped_first(adapter, tmp_path):
    base = folders.llama(tmp_path / "base", {f"_orig_mod.{n}": array for n, array in folders.llama_arrays().items()})
    ckpt = adapter()
    assert said(ckpt, like=base) == []
    assert "strip-wrapper to the base" in unchecked(ckpt, like=base)


def test_a_live_model_is_a_base_too(adapter):
    class Model:
        def state_dict(self):
            return folders.llama_arrays(layers=1)

    assert [finding.code for finding in said(adapter(), like=Model())] == ["adapter-base"]


@pytest.mark.parametrize(
    ("symptom", "arrays", "config", "code"),
    [
        (symptoms.KEYS, renamed(PREFIX, PREFIX * 2), {}, "adapter-names"),
        (symptoms.LORA_SIZE, None, {"r": 8}, "adapter-config"),
        (symptoms.LORA_SIZE, None, {}, "adapter-base"),
        (symptoms.BASE_SIZE, None, {}, "adapter-base"),
        (symptoms.EMPTY_SHAPE, {name: ones(0) for name in lora_arrays()}, {}, "adapter-empty"),
        (symptoms.ABSENT_MODULE, None, {"task_type": "SEQ_CLS"}, "adapter-saved-modules"),
    ],
)
def test_pefts_own_words_are_explained(adapter, symptom, arrays, config, code):
    first = adapter(arrays, **config).diagnose(error=symptom.example)[0]
    assert (first.code, first.severity, first.explains_error) == (code, "error", True)

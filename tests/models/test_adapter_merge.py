"""`merge-adapter` against sums worked out in NumPy, and what it refuses."""

import json
import re
import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import ckpt_inspector as ci
from tests.models import folders
from tests.models.folders import VOCABULARY, WIDTH, llama_arrays, lora_arrays, random_arrays

PREFIX = "base_model.model."
Q0 = "model.layers.0.self_attn.q_proj"
EMBEDDING = "model.embed_tokens"


def prefixed(arrays):
    return {PREFIX + name: array for name, array in arrays.items()}


def pair(module, outputs=WIDTH, inputs=WIDTH, rank=2):
    shapes = {f"{module}.lora_A.weight": (rank, inputs), f"{module}.lora_B.weight": (outputs, rank)}
    return prefixed(random_arrays(shapes, seed=2))


def embedding_pair():
    shapes = {f"{EMBEDDING}.lora_embedding_A": (2, VOCABULARY), f"{EMBEDDING}.lora_embedding_B": (WIDTH, 2)}
    return prefixed(random_arrays(shapes))


def product(arrays):
    down, up = list(arrays.values())[:2]
    return up.astype("float64") @ down


def whole(rows, *modules):
    return prefixed({f"{module}.weight": np.ones((rows, WIDTH), "float32") for module in modules})


@pytest.fixture
def merge(tmp_path):
    def merged(base, arrays=None, **config):
        source = folders.lora(tmp_path / "adapter", arrays, **{"target_modules": None} | config)
        return ci.load(base).apply("merge-adapter", source=source)

    return merged


@pytest.mark.parametrize("weights", ["model.safetensors", "pytorch_model.bin"])
@pytest.mark.parametrize("shards", [1, 3])
def test_only_the_adapted_weights_change(merge, tmp_path, weights, shards):
    base = folders.llama(tmp_path / "base", weights=weights, shards=shards)
    report = merge(base, pair(Q0)).export(tmp_path / "out")
    wanted = llama_arrays()[f"{Q0}.weight"] + 2 * product(pair(Q0))
    np.testing.assert_allclose(ci.load(tmp_path / "out").array(f"{Q0}.weight"), wanted, atol=1e-5)
    assert list(ci.diff(base, tmp_path / "out").query("status != 'same'").index) == [f"{Q0}.weight"]
    assert (tmp_path / "out/config.json").read_bytes() == (base / "config.json").read_bytes()
    assert not report.losses


@pytest.mark.parametrize("name", ["weights.safetensors", "weights.bin"])
def test_weights_without_a_config_are_told_what_to_set(merge, tmp_path, name):
    folders.write_weights(tmp_path / "bare" / name, llama_arrays(tied=True))
    report = merge(tmp_path / "bare" / name, embedding_pair()).export(tmp_path / "out")
    assert "set tie_word_embeddings to false" in " ".join(report.changes)
    assert np.array_equal(ci.load(tmp_path / "out").array("lm_head.weight"), llama_arrays()[f"{EMBEDDING}.weight"])


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16, np.float64])
@pytest.mark.parametrize(("is_transposed", "is_dora"), [(False, False), (False, True), (True, True)])
def test_a_weight_of_many_chunks_is_rounded_once(merge, tmp_path, dtype, is_transposed, is_dora):
    outputs, inputs = 1600, 1031  # so that chunks end inside rows, and the last tile is partial
    weight = random_arrays({"w": (outputs, inputs)})["w"].astype(dtype)
    arrays, magnitude = pair(Q0, outputs, inputs, 16), np.linspace(1, 2, outputs, dtype="float32")
    wanted = weight.astype("float64") + product(arrays) / 4
    if is_dora:
        arrays[f"{PREFIX}{Q0}.lora_magnitude_vector"] = magnitude
        wanted *= (magnitude / np.linalg.norm(wanted, axis=1))[:, None]
    base = folders.llama(tmp_path / "base", {f"{Q0}.weight": weight.T if is_transposed else weight})
    merge(base, arrays, r=16, use_dora=is_dora).export(tmp_path / "out")
    found = ci.load(tmp_path / "out").array(f"{Q0}.weight")
    assert found.dtype == dtype
    half_a_step = max(float(ml_dtypes.finfo(dtype).eps) / 2, 1e-12)
    slack = 1e-12 if dtype is np.float64 else 3e-6
    np.testing.assert_allclose((found.T if is_transposed else found).astype("f8"), wanted, half_a_step, slack)


def test_a_large_weight_is_never_held_whole(merge, tmp_path):
    base = folders.llama(tmp_path / "base", {f"{Q0}.weight": np.zeros((6144, 4096), "float32")})
    merged = merge(base, pair(Q0, 6144, 4096))
    tracemalloc.start()
    try:
        merged.export(tmp_path / "out")
        assert tracemalloc.get_traced_memory()[1] < 40 << 20
    finally:
        tracemalloc.stop()


def test_a_tied_head_keeps_the_old_embedding(merge, tmp_path):
    base = folders.llama(tmp_path / "base", llama_arrays(tied=True), tie_word_embeddings=True)
    report = merge(base, embedding_pair()).export(tmp_path / "out")
    out, old = ci.load(tmp_path / "out"), llama_arrays()[f"{EMBEDDING}.weight"]
    np.testing.assert_allclose(out.array(f"{EMBEDDING}.weight"), old + 2 * product(embedding_pair()).T, atol=1e-5)
    assert np.array_equal(out.array("lm_head.weight"), old)
    assert out.metadata["tie_word_embeddings"] is False
    assert "The tie of" in report.losses[0]


def test_a_larger_vocabulary_brings_its_tokenizer(merge, tmp_path):
    folders.write_tokenizer(tmp_path / "adapter", 20)
    merge(folders.llama(tmp_path / "base"), pair(Q0) | whole(20, EMBEDDING, "lm_head")).export(tmp_path / "out")
    assert ci.load(tmp_path / "out").metadata["vocab_size"] == 20
    assert len(json.loads((tmp_path / "out/tokenizer.json").read_text())["model"]["vocab"]) == 20


def test_a_new_head_brings_its_class_and_labels(merge, tmp_path):
    merged = merge(folders.llama(tmp_path / "base"), pair(Q0) | whole(3, "score"), task_type="SEQ_CLS")
    assert list(merged.metadata["architectures"]) == ["LlamaForSequenceClassification"]
    assert len(merged.metadata["id2label"]) == 3


def test_towers_are_found_wherever_transformers_nests_them(merge, tmp_path):
    arrays = {f"language_model.{name}": array for name, array in llama_arrays().items()}
    base = folders.llama(tmp_path / "base", arrays, text_config={"model_type": "llama"})
    merged = merge(base, pair(Q0.replace("model.", "model.language_model.")))
    assert list(ci.diff(base, merged).query("status != 'same'").index) == [f"language_model.{Q0}.weight"]


SQUARE = {"h.0.square.weight": (WIDTH, WIDTH), "h.0.square.bias": (WIDTH,)}
CONV1D = {"h.0.wide.weight": (WIDTH, 16), "h.0.wide.bias": (16,)}
LINEAR = {"h.0.tall.weight": (16, WIDTH), "h.0.tall.bias": (16,)}


@pytest.mark.parametrize(
    ("others", "flag", "is_transposed"), [(CONV1D, False, True), (LINEAR, True, False), ({}, True, True)]
)
def test_a_square_weight_goes_by_its_block_and_only_then_by_the_flag(merge, tmp_path, others, flag, is_transposed):
    stored, arrays = random_arrays(SQUARE | others), pair("h.0.square")
    merged = merge(folders.llama(tmp_path / "base", stored), arrays, fan_in_fan_out=flag)
    added = merged.array("h.0.square.weight") - stored["h.0.square.weight"]
    np.testing.assert_allclose(added.T if is_transposed else added, 2 * product(arrays), atol=1e-5)
    assert ("only fan_in_fan_out" in " ".join(merged.export(tmp_path / "out").changes)) == (not others)


QUANTISED = llama_arrays() | {f"{Q0}.weight": np.ones((WIDTH, WIDTH), "int8")}
TIED = {"arrays": llama_arrays(tied=True), "tie_word_embeddings": True}


@pytest.mark.parametrize(
    ("base", "arrays", "config", "words"),
    [
        ({}, None, {"init_lora_weights": "pissa_niter_4"}, "pissa_niter_4"),
        ({}, None, {"init_lora_weights": "olora"}, "rewrites the base"),
        ({}, None, {"peft_type": "IA3"}, "IA3"),
        ({}, None, {"alora_invocation_tokens": [1]}, "alora_invocation_tokens"),
        ({}, None, {"use_something_new": True}, "use_something_new"),
        ({}, None, {"r": 3}, "another rank"),
        ({}, None, {"r": "2"}, "positive whole number"),
        ({}, None, {"modules_to_save": ["lm_head"]}, "lacks lm_head.weight"),
        ({}, prefixed(lora_arrays()), {}, "strip-wrapper"),
        ({}, lora_arrays() | prefixed({f"{Q0}.lora_E": np.ones(2)}), {}, "lora_E"),
        ({}, lora_arrays() | whole(2, "stray"), {}, "stray.weight"),
        ({}, pair(Q0) | prefixed({f"{Q0}.lora_B.bias": np.ones(WIDTH)}), {"lora_bias": True}, "no bias of its own"),
        ({}, pair("transformer.h.0.attn.c_attn", 24), {}, "acme/llama"),
        ({}, pair(Q0, 9), {}, "(9, 8) in the adapter"),
        ({}, pair(Q0) | whole(20, EMBEDDING), {}, "new tokens in lm_head.weight"),
        ({"quantization_config": {"quant_method": "gptq"}}, None, {}, "quantised (gptq)"),
        ({"arrays": {f"module.{name}": each for name, each in llama_arrays().items()}}, None, {}, "strip-wrapper"),
        ({"arrays": QUANTISED}, None, {}, "int8"),
        ({"arrays": random_arrays(SQUARE | CONV1D | LINEAR)}, pair("h.0.square"), {}, "is square"),
        (TIED | {"is_encoder_decoder": True}, embedding_pair(), {}, "the encoder, the decoder"),
        (TIED | {"architectures": ["BertForMaskedLM"]}, embedding_pair(), {"task_type": None}, "untied head"),
    ],
)
def test_what_cannot_be_merged_rightly_is_refused_by_name(merge, tmp_path, base, arrays, config, words):
    with pytest.raises(ci.CheckpointError, match=re.escape(words)):
        merge(folders.llama(tmp_path / "base", **base), arrays, **config)


def test_the_base_is_opened_and_the_adapter_is_the_source(tmp_path):
    base, adapter = folders.llama(tmp_path / "base"), folders.lora(tmp_path / "adapter")
    with pytest.raises(ci.CheckpointError, match="Open its base model"):
        ci.load(adapter).apply("merge-adapter", source=base)
    with pytest.raises(ci.CheckpointError, match="not a PEFT adapter"):
        ci.load(base).apply("merge-adapter", source=base)

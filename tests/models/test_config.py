"""A Transformers config against its weights: the findings, `match-config` and the verdict."""

import json

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import FixRefusedError
from tests.models import folders
from tests.models.folders import INNER, VOCABULARY, WIDTH, llama_arrays, random_arrays

ROPE = {"rope_theta": 10000.0}
BERT = {
    "architectures": ["BertForSequenceClassification"],
    "model_type": "bert",
    "hidden_size": WIDTH,
    "intermediate_size": INNER,
    "max_position_embeddings": 20,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "type_vocab_size": 2,
    "vocab_size": VOCABULARY,
}


def llama(path, arrays=None, **config):
    return ci.load(folders.llama(path / "in", arrays, tokens=0, **ROPE | config))


def saved(path, arrays, config):
    folders.write_weights(path / "in/model.safetensors", arrays)
    folders.write_json(path / "in/config.json", config)
    return ci.load(path / "in")


def bert_arrays(labels=2):
    square, norm = (WIDTH, WIDTH), (WIDTH,)
    layer = {f"attention.{name}": square for name in ("self.query", "self.key", "self.value", "output.dense")}
    layer |= {"intermediate.dense": (INNER, WIDTH), "output.dense": (WIDTH, INNER)}
    layer |= {"attention.output.LayerNorm": norm, "output.LayerNorm": norm}
    modules = {f"bert.encoder.layer.{n}.{name}": shape for n in range(2) for name, shape in layer.items()}
    modules |= {"bert.embeddings.LayerNorm": norm, "bert.pooler.dense": square, "classifier": (labels, WIDTH)}
    tables = {"word": VOCABULARY, "position": 20, "token_type": 2}
    shapes = {f"bert.embeddings.{name}_embeddings.weight": (rows, WIDTH) for name, rows in tables.items()}
    shapes |= {f"{name}.weight": shape for name, shape in modules.items()}
    return random_arrays(shapes | {f"{name}.bias": shape[:1] for name, shape in modules.items()})


def without(arrays, *parts):
    return {name: array for name, array in arrays.items() if not any(part in name for part in parts)}


def found(ckpt, target="transformers-5", severity="error"):
    return [finding for finding in ckpt.diagnose(target, values=True) if finding.severity == severity]


def codes(ckpt, target="transformers-5", severity="error"):
    return [finding.code for finding in found(ckpt, target, severity)]


def verdict(ckpt, target="transformers-5"):
    return ckpt.verdicts().loc[target, "verdict"]


def changed_by(ckpt, path, fix="match-config"):
    """The keys that the fix changes, once its export is seen to have no error."""
    ckpt.apply(fix).export(path / "out")
    assert not found(ci.load(path / "out"))
    before, after = (json.loads((path / name / "config.json").read_text()) for name in ("in", "out"))
    return {key: value for key, value in after.items() if key not in before or before[key] != value}


@pytest.mark.parametrize(
    ("key", "wrong", "code"),
    [
        ("vocab_size", 10, "vocabulary-mismatch"),
        ("vocab_size", 13, "vocabulary-mismatch"),
        ("vocab_size", "12", "config-type"),
        ("hidden_size", 16, "width-mismatch"),
        ("intermediate_size", 32, "width-mismatch"),
        ("num_key_value_heads", 1, "width-mismatch"),
        ("num_hidden_layers", 1, "layer-count"),
        ("num_hidden_layers", 10**12, "layer-count"),
    ],
)
def test_a_wrong_key_is_named_and_alone_is_changed(tmp_path, key, wrong, code):
    ckpt = llama(tmp_path, **{key: wrong})
    [finding] = found(ckpt)
    assert (finding.code, finding.fixes[0].id, finding.fixes[0].safety) == (code, "match-config", "review")
    assert key in finding.message and str(wrong) in finding.message
    assert changed_by(ckpt, tmp_path) == {key: folders.LLAMA[key]}


@pytest.mark.parametrize(("key", "wrong", "right"), [("head_dim", 8, 4), ("num_attention_heads", 4, 2)])
def test_the_keys_tell_a_wrong_head_count_from_a_wrong_head_width(tmp_path, key, wrong, right):
    assert changed_by(llama(tmp_path, **{"head_dim": 4, key: wrong}), tmp_path) == {key: right}


def test_positions_follow(tmp_path):
    ckpt = saved(tmp_path, bert_arrays(), BERT | {"max_position_embeddings": 512})
    assert changed_by(ckpt, tmp_path) == {"max_position_embeddings": 20}


def test_experts_are_counted(tmp_path):
    arrays = without(llama_arrays(), ".mlp.")
    expert = {"w1": (INNER, WIDTH), "w3": (INNER, WIDTH), "w2": (WIDTH, INNER)}
    shapes = {f"experts.{n}.{name}": shape for n in range(3) for name, shape in expert.items()} | {"gate": (3, WIDTH)}
    for n in range(2):
        arrays |= random_arrays({f"model.layers.{n}.block_sparse_moe.{k}.weight": v for k, v in shapes.items()})
    assert changed_by(llama(tmp_path, arrays, num_local_experts=4), tmp_path) == {"num_local_experts": 3}


def test_each_tower_answers_to_its_own_section(tmp_path):
    arrays = {f"language_model.{name}": array for name, array in llama_arrays().items()}
    arrays |= random_arrays({f"vision_tower.encoder.layers.{n}.mlp.fc1.weight": (6, 4) for n in range(3)})
    text, vision = folders.LLAMA | {"vocab_size": 9}, {"hidden_size": 4, "num_hidden_layers": 5}
    config = {"model_type": "llava", "vocab_size": 9, "text_config": text, "vision_config": vision}
    assert changed_by(saved(tmp_path, arrays, config), tmp_path) == {
        "vocab_size": VOCABULARY,
        "text_config": folders.LLAMA,
        "vision_config": vision | {"num_hidden_layers": 3},
    }


def test_a_component_of_a_pipeline_is_checked_and_mended(tmp_path):
    folders.llama(folders.pipeline(tmp_path) / "text_encoder", tokens=0, vocab_size=20)
    ckpt = ci.load(tmp_path)
    [finding] = (each for each in found(ckpt, "diffusers") if each.code == "vocabulary-mismatch")
    assert "text_encoder/lm_head.weight" in finding.subjects
    assert ckpt.apply("match-config").metadata["text_encoder/vocab_size"] == VOCABULARY


def test_an_embedding_and_a_head_that_disagree_have_no_config(tmp_path):
    [finding] = found(llama(tmp_path, llama_arrays() | random_arrays({"lm_head.weight": (15, WIDTH)})))
    assert finding.subjects == ("lm_head.weight",) and not finding.fixes


def test_ids_beyond_a_smaller_vocabulary_go_and_are_reported(tmp_path):
    folders.write_json(tmp_path / "in/generation_config.json", {"eos_token_id": [2, 14]})
    ckpt = llama(tmp_path, vocab_size=15, pad_token_id=14, bos_token_id=1)
    assert changed_by(ckpt, tmp_path) == {"vocab_size": VOCABULARY, "pad_token_id": None}
    assert json.loads((tmp_path / "out/generation_config.json").read_text()) == {"eos_token_id": [2]}
    assert ckpt.apply("match-config").history[-1].safety == "lossy"


@pytest.mark.parametrize(("said", "mended"), [("abab", "ababab"), ("aabaabaa", "aabaab"), ("a", "aaaaaa")])
def test_lists_with_an_entry_for_each_layer_follow(tmp_path, said, mended):
    ckpt = llama(tmp_path, llama_arrays(layers=6), num_hidden_layers=len(said), layer_types=list(said))
    assert changed_by(ckpt, tmp_path) == {"num_hidden_layers": 6, "layer_types": list(mended)}


def test_a_list_with_no_pattern_is_not_guessed(tmp_path):
    ckpt = llama(tmp_path, llama_arrays(layers=4), num_hidden_layers=3, layer_types=list("aab"))
    with pytest.raises(FixRefusedError, match="layer_types"):
        ckpt.apply("match-config")


@pytest.mark.parametrize(
    ("config", "names", "safety"),
    [
        ({}, ["LABEL_0", "LABEL_1", "LABEL_2"], "review"),
        ({"id2label": {"0": "no", "1": "yes"}}, ["no", "yes", "LABEL_2"], "review"),
        ({"id2label": dict(zip("0123", "wxyz", strict=True))}, ["LABEL_0", "LABEL_1", "LABEL_2"], "lossy"),
    ],
)
def test_labels_follow_the_classifier(tmp_path, config, names, safety):
    ckpt = saved(tmp_path, bert_arrays(labels=3), BERT | config)
    assert codes(ckpt) == ["labels-mismatch"]
    assert ckpt.apply("match-config").history[-1].safety == safety
    assert changed_by(ckpt, tmp_path) == {
        "id2label": {str(n): name for n, name in enumerate(names)},
        "label2id": {name: n for n, name in enumerate(names)},
    }


@pytest.mark.parametrize("gone", ["model.layers.1", "model.layers.2.mlp.up_proj.weight"])
def test_a_gap_in_the_layers_is_an_error(tmp_path, gone):
    [finding] = found(llama(tmp_path, without(llama_arrays(layers=3), gone), num_hidden_layers=3))
    assert (finding.code, finding.subjects) == ("layer-incomplete", (gone,))


def test_a_missing_shard_is_not_blamed_on_the_config(tmp_path):
    folder = folders.llama(tmp_path, shards=3)
    (folder / "model-00003-of-00003.safetensors").unlink()
    assert not {"layer-count", "layer-incomplete", "head-absent"} & set(codes(ci.load(folder)))


def test_a_promised_head_must_be_there(tmp_path):
    assert codes(saved(tmp_path, without(bert_arrays(), "classifier"), BERT)) == ["head-absent"]


def test_an_absent_head_is_tied(tmp_path):
    ckpt = llama(tmp_path, llama_arrays(tied=True))
    assert codes(ckpt) == ["head-absent"]
    assert changed_by(ckpt, tmp_path) == {"tie_word_embeddings": True}


def test_a_tie_between_different_values_is_an_error_for_4(tmp_path):
    ckpt = llama(tmp_path, tie_word_embeddings=True)
    assert (codes(ckpt, "transformers-4"), codes(ckpt)) == (["tie-broken"], [])
    assert verdict(ckpt, "transformers-4") != "loads"
    assert changed_by(ckpt, tmp_path) == {"tie_word_embeddings": False}


def test_only_5_ties_in_reverse(tmp_path):
    ckpt = llama(tmp_path, without(llama_arrays(), "embed_tokens"), tie_word_embeddings=True)
    assert (codes(ckpt, "transformers-4"), codes(ckpt)) == (["embedding-absent"], [])


def test_5_casts_to_the_dtype(tmp_path):
    ckpt = llama(tmp_path, torch_dtype="float16")
    assert "config-dtype" in codes(ckpt, severity="warning")
    assert "config-dtype" not in codes(ckpt, "transformers-4", "warning")
    assert changed_by(ckpt, tmp_path) == {"torch_dtype": "float32"}


def test_4_needs_the_old_rotary_keys(tmp_path):
    scaling = {"rope_type": "linear", "factor": 2.0}
    ckpt = ci.load(folders.llama(tmp_path / "in", rope_parameters=scaling | {"rope_theta": 5e5}))
    assert (codes(ckpt, "transformers-4"), codes(ckpt), codes(ckpt, None)) == (["rope-ignored"], [], [])
    assert changed_by(ckpt, tmp_path, "add-rope-keys") == {"rope_theta": 5e5, "rope_scaling": scaling}
    assert not codes(ci.load(tmp_path / "out"), "transformers-4")


@pytest.mark.parametrize(
    ("model_type", "theta", "is_wrong"),
    [("mixtral", 1e6, False), ("mixtral", 1e4, True), ("llama", 1e6, True), ("llama", 1e4, False)],
)
def test_rotary_settings_that_are_the_class_s_own_do_no_harm(tmp_path, model_type, theta, is_wrong):
    ckpt = ci.load(folders.llama(tmp_path, model_type=model_type, rope_parameters={"rope_theta": theta}))
    assert codes(ckpt, "transformers-4") == ["rope-ignored"] * is_wrong


@pytest.mark.parametrize(
    ("pattern", "to"),
    [
        (r"^model\.", "transformer."),
        (r"^model\.", "model.transformer."),
        (r"\.layers\.", ".h."),
        ("^lm_head", "model.lm_head"),
        ("q_proj", "query"),
    ],
)
def test_names_of_another_architecture_are_not_said_to_load(tmp_path, pattern, to):
    ckpt = llama(tmp_path)
    assert (verdict(ckpt), verdict(ckpt.apply("rename", pattern=pattern, to=to))) == ("loads", "unchecked")


def test_model_type_must_be_there(tmp_path):
    assert codes(llama(tmp_path, model_type=None)) == ["model-type-absent"]


def test_remote_code_may_read_the_config_otherwise(tmp_path):
    ckpt = llama(tmp_path, vocab_size=9, auto_map={"AutoModel": "modeling.Mine"})
    assert "vocabulary-mismatch" in codes(ckpt, severity="warning")
    assert verdict(ckpt) != "loads"


@pytest.mark.parametrize(
    ("error", "code"),
    [
        ("model.layers.{1, 2}.mlp.up_proj.weight | UNEXPECTED |  |", "layer-count"),
        ("were not used when initializing LlamaForCausalLM: ['model.layers.1.mlp.up_proj.weight']", "layer-count"),
        ("lm_head.weight | MISSING |", "head-absent"),
        ("at out and are newly initialized: ['lm_head.weight']", "head-absent"),
        ("model.layers.0.mlp.up_proj.weight | MISMATCH | Reinit due to size mismatch", "width-mismatch"),
        ("size mismatch for model.embed_tokens.weight: copying a param with shape", "vocabulary-mismatch"),
        ("pooler.dense.weight | UNEXPECTED |", None),
    ],
)
def test_the_fault_behind_a_text_comes_first(tmp_path, error, code):
    ckpt = llama(tmp_path, llama_arrays(tied=True), vocab_size=9, intermediate_size=4, num_hidden_layers=1)
    first = ckpt.diagnose("transformers-5", error)[0]
    assert (first.code if first.explains_error else None) == code


def packed(make):
    """With each projection as a quantiser stores it."""
    arrays = without(llama_arrays(), "_proj")
    for name, array in llama_arrays().items():
        if "_proj" in name:
            arrays |= {name.removesuffix("weight") + part: value for part, value in make(array).items()}
    return arrays


QUANTISED = {"quantization_config": {"quant_method": "any"}}
SOUND = {
    "gptq": (packed(lambda w: {"qweight": np.zeros((1, len(w)), "int32"), "scales": w[:1]}), QUANTISED),
    "bitsandbytes": (
        packed(lambda w: {"weight": np.zeros((w.size // 2, 1), "uint8"), "weight.absmax": w[0]}),
        QUANTISED,
    ),
    "bitsandbytes in floats": (packed(lambda w: {"weight": np.zeros((w.size // 8, 1), "float32")}), QUANTISED),
    "packed rows": (packed(lambda w: {"weight": w[:, ::2].astype("int8"), "weight_scale": w[:1]}), QUANTISED),
    "a layer that predicts ahead": (llama_arrays(layers=3), {"num_nextn_predict_layers": 1}),
    "a padded vocabulary": (llama_arrays(), {"vocab_size": 10, "pad_vocab_size_multiple": 4}),
    "an extra head": (llama_arrays() | random_arrays({"v_head.summary.weight": (1, WIDTH)}), {}),
    "shared keys": (without(llama_arrays(), "1.self_attn.k", "1.self_attn.v"), {"num_kv_shared_layers": 1}),
}


@pytest.mark.parametrize("quirk", SOUND)
def test_a_quirk_is_no_error(tmp_path, quirk):
    arrays, config = SOUND[quirk]
    assert not found(llama(tmp_path, arrays, **config))


def test_old_names_and_buffers_load(tmp_path):
    arrays = {
        name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta"): array
        for name, array in bert_arrays().items()
    }
    arrays["bert.embeddings.position_ids"] = np.arange(20)[None]
    assert verdict(saved(tmp_path, arrays, BERT)) == "loads"


def test_a_plain_model_loads_and_one_saved_by_5_is_unchecked_for_4(tmp_path):
    assert list(llama(tmp_path / "4").verdicts().loc[["transformers-4", "transformers-5"], "verdict"]) == ["loads"] * 2
    ckpt = llama(tmp_path / "5", transformers_version="5.1.0")
    assert (verdict(ckpt, "transformers-4"), verdict(ckpt)) == ("unchecked", "loads")


@pytest.mark.parametrize(
    ("arrays", "config"),
    [
        (without(llama_arrays(), "model.norm"), {}),
        (without(llama_arrays(), "gate_proj"), {}),
        (without(llama_arrays(), "input_layernorm"), {}),
        (llama_arrays() | random_arrays({"model.other.weight": (3,)}), {}),
        (llama_arrays() | random_arrays({"model.layers.1.mlp.up_proj.weight": (3, WIDTH)}), {}),
        ({name.replace("model.", "net."): array for name, array in llama_arrays().items()}, {}),
        (None, {"attention_bias": True}),
        (None, {"use_more_tensors": True}),
        (None, {"architectures": None}),
    ],
)
def test_what_only_the_class_could_tell_is_unchecked(tmp_path, arrays, config):
    assert verdict(llama(tmp_path, arrays, **config)) == "unchecked"


@pytest.mark.parametrize("odd", [None, True, -1, 0, 1.5, "x", [], [[]], {}, {"a": {}}])
def test_odd_values_raise_nothing(tmp_path, odd):
    keys = [*folders.LLAMA, "head_dim", "id2label", "layer_types", "text_config", "rope_parameters", "dtype"]
    folder = folders.llama(tmp_path, tokens=0)
    for key in keys:
        folders.write_json(folder / "config.json", folders.LLAMA | ROPE | {key: odd})
        ckpt = ci.load(folder)
        assert verdict(ckpt, "transformers-4") in ("loads", "fails", "unchecked")
        assert len(ckpt.apply("match-config").history) <= 1

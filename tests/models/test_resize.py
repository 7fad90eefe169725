import json

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.models import folders

EMBEDDING = "model.embed_tokens.weight"


def errors(checkpoint):
    return [finding.code for finding in checkpoint.diagnose() if finding.severity == "error"]


@pytest.mark.parametrize("weights", ["model.safetensors", "pytorch_model.bin"])
def test_the_head_its_bias_and_the_config_follow(tmp_path, weights):
    arrays = folders.llama_arrays() | folders.random_arrays({"lm_head.bias": (12,)})
    source = folders.llama(tmp_path / "in", arrays, weights=weights, shards=2, tokens=15)
    ci.load(source).apply("resize", names=[EMBEDDING], size=16).export(tmp_path / "out")
    result = ci.load(tmp_path / "out")
    for name in (EMBEDDING, "lm_head.weight", "lm_head.bias"):
        assert np.allclose(result.array(name), [*arrays[name], *[arrays[name].mean(axis=0)] * 4], atol=1e-6)
    before, after = ((folder / "config.json").read_text() for folder in (source, tmp_path / "out"))
    assert after == before.replace('"vocab_size": 12', '"vocab_size": 16')
    assert errors(result) == []


def test_a_head_that_was_left_behind_is_reported_until_it_is_resized(tmp_path):
    arrays = folders.llama_arrays() | folders.random_arrays({EMBEDDING: (14, 8)})
    half = ci.load(folders.llama(tmp_path, arrays)).apply("resize", names=[EMBEDDING], size=30)
    assert errors(half)
    whole = half.apply("resize", names=["lm_head.weight"], size=30)
    assert (errors(whole), whole.metadata["vocab_size"]) == ([], 30)


def test_unusual_names_go_by_their_length(tmp_path):
    arrays = folders.random_arrays({"table.weight": (12, 8), "scores.weight": (12, 8)})
    result = ci.load(folders.llama(tmp_path / "in", arrays)).apply("resize", names=["table.weight"], size=14)
    assert result.metadata["vocab_size"] == 14
    assert "scores.weight, still 12 long" in str(result.export(tmp_path / "out").losses)


def test_labels_follow_their_head(tmp_path):
    arrays = folders.llama_arrays(tied=True) | folders.random_arrays({"score.weight": (3, 8)})
    config = {"architectures": ["LlamaForSequenceClassification"], "id2label": dict(enumerate("abc"))}
    ci.load(folders.llama(tmp_path / "in", arrays, **config)).apply("resize", names=["score.weight"], size=5).export(
        tmp_path / "out"
    )
    assert len(json.loads((tmp_path / "out/config.json").read_text())["id2label"]) == 5


def test_an_optimizer_beside_the_model_is_said_not_to_follow(tmp_path):
    folders.write_weights(folders.llama(tmp_path / "in") / "optimizer.pt", folders.random_arrays({"m": (12, 8)}))
    report = ci.load(tmp_path / "in").apply("resize", names=[EMBEDDING], size=14).export(tmp_path / "out")
    assert "optimizer.pt, which keeps the old shapes" in str(report.losses)


def test_a_quantised_weight_is_refused(tmp_path):
    arrays = folders.llama_arrays() | folders.random_arrays({"lm_head.weight_scale_inv": (1, 1)})
    with pytest.raises(ci.CheckpointError, match=r"scales of the quantised lm_head\.weight"):
        ci.load(folders.llama(tmp_path, arrays)).apply("resize", names=[EMBEDDING], size=14)

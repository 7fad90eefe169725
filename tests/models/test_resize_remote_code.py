import json

import pytest

import ckpt_inspector as ci
from tests.models import folders

ERROR = "ValueError: The repository m contains custom code which must be executed to correctly load the model."


def remote_code(folder):
    return [finding for finding in ci.load(folder).diagnose() if finding.code == "remote-code"]


def with_keys(path, keys):
    folders.write_json(path, (json.loads(path.read_text()) if path.exists() else {}) | keys)


def test_it_is_reported_explained_and_never_run(tmp_path):
    folder = folders.llama(tmp_path / "in", auto_map={"AutoModel": "modeling_acme.Acme"})
    (folder / "modeling_acme.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    checkpoint = ci.load(folder)
    cause = checkpoint.diagnose("transformers-5", error=ERROR)[0]
    assert (cause.code, cause.subjects) == ("remote-code", ("config.json", "modeling_acme.py"))
    assert cause.explains_error
    assert checkpoint.verdicts().loc["transformers-5", "verdict"] == "unchecked"
    checkpoint.export(tmp_path / "out")
    assert (tmp_path / "out/modeling_acme.py").exists()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("file", "keys", "words"),
    [
        ("text_encoder/config.json", {"custom_pipelines": {"task": {"impl": "pipe.P"}}}, "lacks text_encoder/pipe.py"),
        ("tokenizer/tokenizer_config.json", {"auto_map": {"AutoTokenizer": ["tok.T", None]}}, "tok.T"),
        ("tokenizer/tokenizer_config.json", {"auto_map": ["tok.T", None]}, "tok.T"),
        ("processor_config.json", {"auto_map": {"AutoProcessor": "acme/repo--p.P"}}, "lies elsewhere"),
        ("model_index.json", {"_class_name": ["my_pipeline", "Mine"]}, "lacks my_pipeline.py"),
        ("model_index.json", {"unet": ["my_unet", "Mine"]}, "Read unet/my_unet.py"),
        ("model_index.json", {"unet": ["acme.nets", "Mine"]}, "acme.nets.Mine"),
    ],
)
def test_each_place_that_names_code(tmp_path, file, keys, words):
    with_keys(folders.pipeline(tmp_path) / file, keys)
    (tmp_path / "unet/my_unet.py").touch()
    [finding] = remote_code(tmp_path)
    assert finding.unchecked
    assert words in finding.message


@pytest.mark.parametrize("value", [None, {}, 3, {"AutoModel": None}, [[]]])
def test_what_names_no_code(tmp_path, value):
    with_keys(folders.pipeline(tmp_path) / "text_encoder/config.json", {"auto_map": value, "custom_pipelines": value})
    with_keys(tmp_path / "model_index.json", {"unet": ["stable_diffusion", "OfTheLibrary"]})
    assert remote_code(tmp_path) == []

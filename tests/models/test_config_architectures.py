"""The checks against a tiny model of every architecture that Transformers can shrink."""

import json
from collections import Counter

import pytest

import ckpt_inspector as ci
from tests.support import JUDGES, run_in

pytestmark = pytest.mark.judge

MAKER = JUDGES.parent / "tools" / "tiny_transformers.py"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    if not MAKER.exists():
        pytest.skip(f"{MAKER} is absent")
    out = tmp_path_factory.mktemp("architectures")
    run_in("hf", MAKER, out)
    made = sorted(path for path in out.iterdir() if path.is_dir())
    assert len(made) > 300
    return made


def errors(ckpt, target, values=False):
    return [finding for finding in ckpt.diagnose(target, values=values) if finding.severity == "error"]


def with_vocabulary(config, change):
    """With the `vocab_size` of `text_config` changed if there is one, and else every `vocab_size`."""
    if "vocab_size" in (config.get("text_config") or {}):
        return config | {"text_config": with_vocabulary(config["text_config"], change)}
    nested = {key: with_vocabulary(value, change) for key, value in config.items() if isinstance(value, dict)}
    own = {"vocab_size": change(config["vocab_size"])} if type(config.get("vocab_size")) is int else {}
    return config | nested | own


def test_no_sound_folder_has_an_error(sound):
    opened = ((folder.name, ci.load(folder)) for folder in sound)
    assert not [
        (name, finding.message)
        for name, ckpt in opened
        for target in (None, "transformers-5")
        for finding in errors(ckpt, target, values=True)
    ]


def test_plain_models_are_said_to_load(sound):
    verdicts = Counter(ci.load(folder).verdicts().loc["transformers-5", "verdict"] for folder in sound)
    print(verdicts)
    assert verdicts.keys() == {"loads", "unchecked"}


@pytest.mark.parametrize("change", [lambda size: size + 1, lambda size: size - 7], ids=["larger", "smaller"])
def test_a_wrong_vocabulary_is_caught(sound, tmp_path, change):
    caught = {}
    for folder in sound:
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        if (wrong := with_vocabulary(config, change)) != config:
            copy = tmp_path / folder.name
            copy.mkdir()
            (copy / "model.safetensors").hardlink_to(folder / "model.safetensors")
            (copy / "config.json").write_text(json.dumps(wrong), encoding="utf-8")
            caught[folder.name] = "vocabulary-mismatch" in {f.code for f in errors(ci.load(copy), "transformers-5")}
    missed = [name for name, is_caught in caught.items() if not is_caught]
    print(f"Caught in {len(caught) - len(missed)} of {len(caught)}. Missed: {missed}")
    assert len(missed) <= 0.05 * len(caught), missed

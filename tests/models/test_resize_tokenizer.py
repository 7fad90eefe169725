import json

import pytest

import ckpt_inspector as ci
from ckpt_inspector.models.tokenizers import vocabularies
from tests.models import folders

WORDS = [f"t{n}" for n in range(14)]
ALL, FITTING = ({word: n for n, word in enumerate(WORDS[:count])} for count in (14, 12))
OUTGREW = "tokenizer-outgrew-embedding"
INDEX_ERROR = "IndexError: index out of range in self"


def pieces(words):
    return b"".join(b"\n%c\n%c%s" % (len(word) + 2, len(word), word.encode()) for word in words)


def fast(vocabulary=FITTING, *added, special=False):
    tokens = [{"id": 12 + n, "content": text, "special": special} for n, text in enumerate(added)]
    return {"added_tokens": tokens, "model": {"vocab": vocabulary}}


def model_with(folder, files, **config):
    folders.llama(folder, tokens=0, **config)
    for name, data in files.items():
        (folder / name).write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
    return ci.load(folder)


def about_tokens(checkpoint, **question):
    findings = checkpoint.diagnose(**question)
    return [f for f in findings if "token" in f.code or (f.unchecked and "tokenizer" in f.message)]


@pytest.mark.parametrize(
    "files",
    [
        {"tokenizer.json": fast(ALL)},
        {"tokenizer.json": fast([[word, -1.0] for word in WORDS])},
        {"tokenizer.json": fast(FITTING, "a", "b")},
        {"tokenizer.json": fast(), "tokenizer_config.json": {"added_tokens_decoder": {"13": {"content": "b"}}}},
        {"tokenizer.json": fast(), "special_tokens_map.json": {"pad_token": "<p>", "eos_token": {"content": "<e>"}}},
        {"vocab.json": ALL},
        {"vocab.txt": "\r\n".join([*WORDS[:13], "a\u2028b", ""]).encode()},
        {"vocab.json": FITTING, "added_tokens.json": {"a": 12, "b": 13}},
        {"spiece.model": pieces(WORDS)},
    ],
)
def test_every_kind_of_file_gives_its_highest_id(tmp_path, files):
    checkpoint = model_with(tmp_path, files)
    [finding] = about_tokens(checkpoint)
    assert (finding.code, finding.severity) == (OUTGREW, "error")
    assert "needs 14 rows, and model.embed_tokens.weight has 12" in finding.message
    assert about_tokens(checkpoint.apply(finding.fixes[0])) == []


@pytest.mark.parametrize(
    "files",
    [
        {"tokenizer.json": fast({"a": 0, "b": 3})},
        {"tokenizer.json": fast(), "vocab.json": ALL},
        {"tokenizer.json": fast(), "tokenizer_config.json": {"pad_token": "t0", "bos_token": None, "eos_token": ""}},
        {"vocab.json": FITTING, "tokenizer_config.json": {"added_tokens_decoder": {}}, "added_tokens.json": {"a": 40}},
    ],
)
def test_sound_tokenizers(tmp_path, files):
    assert about_tokens(model_with(tmp_path, files)) == []


@pytest.mark.parametrize(
    ("text", "config", "severity", "unchecked"),
    [
        ("<mask>", {}, "warning", False),
        ("<x>", {"extra_special_tokens": {"image_token": "<x>"}}, "warning", False),
        ("<x>", {}, "warning", True),
        ("<x>", {"pad_token": "<x>"}, "error", False),
        ("<x>", {"additional_special_tokens": ["<x>"]}, "error", False),
    ],
)
def test_a_special_token_past_the_end_goes_by_its_role(tmp_path, text, config, severity, unchecked):
    files = {"tokenizer.json": fast(FITTING, text, special=True), "tokenizer_config.json": config}
    checkpoint = model_with(tmp_path, files)
    assert [(f.severity, f.unchecked) for f in about_tokens(checkpoint)] == [(severity, unchecked)]
    cause = checkpoint.diagnose(error=INDEX_ERROR)[0]
    assert (cause.code, cause.severity, cause.explains_error) == (OUTGREW, "error", True)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"tokenizer.json": json.dumps(fast()).encode()[:50]}, "cut short"),
        ({"tokenizer.json": b"version https://git-lfs.github.com/spec/v1\nsize 9\n"}, "Git LFS pointer"),
        ({"tokenizer.json": []}, "no tokenizer"),
        ({"tokenizer.json": fast(), "tokenizer_config.json": [1]}, "not an object"),
        ({"vocab.json": b"\xef\xbb\xbf{}"}, "byte order mark"),
        ({"tokenizer.model": pieces(WORDS)[:-1]}, "cut short"),
    ],
)
def test_an_unreadable_tokenizer_is_an_error(tmp_path, files, words):
    [finding] = about_tokens(model_with(tmp_path, files))
    assert (finding.code, finding.severity) == ("unreadable-tokenizer", "error")
    assert words in finding.message


@pytest.mark.parametrize(
    "files",
    [
        {"tokenizer.json": fast(None)},
        {"tokenizer.json": fast() | {"added_tokens": [{"id": "x"}]}},
        {"vocab.json": {"eng": FITTING}},
        {"tokenizer.model": b"IQ== 0\nIg== 1\n"},
        {"tokenizer_config.json": {"tokenizer_class": "ByT5Tokenizer"}},
    ],
)
def test_one_that_is_not_understood_is_unchecked(tmp_path, files):
    assert [finding.code for finding in about_tokens(model_with(tmp_path, files))] == ["not-checked"]


def test_it_is_parsed_once(tmp_path, monkeypatch):
    calls, read = [], vocabularies.read_json
    monkeypatch.setattr(vocabularies, "read_json", lambda source: calls.append(source) or read(source))
    checkpoint = model_with(tmp_path, {"tokenizer.json": fast(ALL)})
    checkpoint.verdicts()
    checkpoint.apply(about_tokens(checkpoint)[0].fixes[0]).verdicts()
    assert len(calls) == 1


def test_each_tokenizer_of_a_pipeline_meets_its_own_encoder(tmp_path):
    index = json.loads((folders.pipeline(tmp_path) / "model_index.json").read_text())
    index |= {"tokenizer_2": index["tokenizer"], "text_encoder_2": index["text_encoder"]}
    folders.write_json(tmp_path / "model_index.json", index)
    folders.llama(tmp_path / "text_encoder_2", tokens=0)
    folders.write_tokenizer(tmp_path / "tokenizer_2", 13)
    [finding] = about_tokens(checkpoint := ci.load(tmp_path))
    assert finding.subjects[0] == "text_encoder_2/model.embed_tokens.weight"
    fixed = checkpoint.apply(finding.fixes[0])
    assert (fixed.metadata["text_encoder/vocab_size"], fixed.metadata["text_encoder_2/vocab_size"]) == (12, 13)


def test_special_ids_past_the_vocabulary(tmp_path):
    checkpoint = model_with(tmp_path, {"generation_config.json": {"eos_token_id": [2, 40]}}, pad_token_id=12)
    pad, eos = about_tokens(checkpoint)
    assert (pad.severity, pad.unchecked, eos.severity, eos.unchecked) == ("warning", True, "warning", False)
    assert "eos_token_id 40" in eos.message
    cause = checkpoint.diagnose(error="AssertionError: Padding_idx must be within num_embeddings")[0]
    assert (cause.severity, cause.subjects, cause.explains_error) == ("error", ("config.json",), True)

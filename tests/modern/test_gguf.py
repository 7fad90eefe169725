"""GGUF models are written, edited and held against what llama.cpp demands.

The faults were tried in build 9222 of llama.cpp, and are tried again where its `llama-simple` is on PATH.
"""

import shutil
import struct
import subprocess

import gguf
import numpy as np
import pytest

import ckpt_inspector as ci

Kind, Blocks = gguf.GGUFValueType, gguf.GGMLQuantizationType
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
EPSILON, END = "llama.attention.layer_norm_rms_epsilon", "tokenizer.ggml.eos_token_id"
SIZES = {"context_length": 64, "embedding_length": 32, "block_count": 2, "feed_forward_length": 32}
KEYS = {
    **{f"llama.{key}": (size, Kind.UINT32) for key, size in (SIZES | {"attention.head_count": 2}).items()},
    EPSILON: (1e-5, Kind.FLOAT32),
    "general.file_type": (7, Kind.UINT32),
    "tokenizer.ggml.model": ("llama", Kind.STRING),
    "tokenizer.ggml.tokens": (TOKENS, Kind.ARRAY),
    END: (2, Kind.UINT32),
}
MATRICES = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
SHAPES = {
    "token_embd.weight": (len(TOKENS), 32),
    **{f"blk.{n}.{name}.weight": (32, 32) for n in range(2) for name in MATRICES},
    **{f"blk.{n}.{name}.weight": (32,) for n in range(2) for name in ("attn_norm", "ffn_norm")},
    "output_norm.weight": (32,),
}


def llama(folder, keys=None, shapes=None, norms="f4", alignment=None, **options):
    """The first file of a model that llama.cpp runs. A key that is None is left out."""
    folder.mkdir()
    out, random = gguf.GGUFWriter(folder / "m.gguf", "llama", **options), np.random.default_rng(0)
    if alignment:
        out.add_custom_alignment(alignment)
    for key, value in (KEYS | (keys or {})).items():
        if value:
            out.add_key_value(key, *value)
    for name, shape in (SHAPES | (shapes or {})).items():
        values = random.standard_normal(shape, "f4")
        if len(shape) == 2:
            out.add_tensor(name, gguf.quantize(values, Blocks.Q8_0), raw_dtype=Blocks.Q8_0)
        else:
            out.add_tensor(name, values.astype(norms))
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
    return min(folder.iterdir())


def bytes_in(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def exported(ckpt, folder):
    return ckpt.export(folder).files[0]


def errors(ckpt):
    return [finding for finding in ckpt.diagnose("llama.cpp") if finding.severity == "error"]


EVERY_TYPE = {f"x.{kind.name}": (1, kind) for kind in Kind if kind not in (Kind.STRING, Kind.ARRAY)} | {
    "x.nested": ([[1, 2], ["a"]], Kind.ARRAY),
    "x.bytes": (b"\xff\xfe", Kind.STRING),
    "x.shorts": ([1, 2], Kind.ARRAY, Kind.INT16),
}


@pytest.mark.parametrize(
    "options",
    [{}, {"alignment": 256}, {"endianess": gguf.GGUFEndian.BIG}, {"split_max_tensors": 8, "small_first_shard": True}],
)
def test_an_unedited_export_is_identical(options, tmp_path):
    report = ci.load(llama(tmp_path / "in", EVERY_TYPE, **options)).export(tmp_path / "out")
    assert bytes_in(tmp_path / "out") == bytes_in(tmp_path / "in") and not report.losses


@pytest.mark.parametrize(
    ("key", "given", "types", "stored"),
    [
        ("x.INT16", 7.0, ["INT16"], 7),
        ("x.shorts", [3], ["ARRAY", "INT16"], [3]),
        ("llama.rope.freq_base", 500000, ["FLOAT32"], 500000.0),
        ("llama.attention.head_count", [2, 1], ["ARRAY", "UINT32"], [2, 1]),
        ("tokenizer.ggml.scores", [0, 1], ["ARRAY", "FLOAT32"], [0.0, 1.0]),
        ("general.name", 7, ["STRING"], "7"),
        ("general.alignment", 128, ["UINT32"], 128),
        ("new", -1, ["INT32"], -1),
        ("new", 1 << 40, ["UINT64"], 1 << 40),
        ("new", True, ["BOOL"], True),
        ("new", ["é"], ["ARRAY", "STRING"], ["é"]),
    ],
)
def test_a_key_gets_the_type_that_its_readers_want(key, given, types, stored, tmp_path):
    file = llama(tmp_path / "in", EVERY_TYPE)
    edited = ci.load(file).apply("set-metadata", key=key, value=given)
    before, after = gguf.GGUFReader(file), gguf.GGUFReader(exported(edited, tmp_path / "out"))
    assert ([kind.name for kind in after.fields[key].types], after.fields[key].contents()) == (types, stored)
    assert [t.data.tobytes() for t in after.tensors] == [t.data.tobytes() for t in before.tensors]


def test_a_value_that_its_key_cannot_hold_is_refused(tmp_path):
    ckpt = ci.load(llama(tmp_path / "in"))
    for key, value, cause in [
        *((END, value, "cannot hold") for value in (-1, 2.5, "2", True, 1 << 32)),
        (EPSILON, 1e39, "cannot hold"),
        (END, [2], "not be a list"),
        (END, None, "can hold text"),
        ("tokenizer.ggml.tokens", "a", "must be a list"),
        ("new", [1, "a"], "of one kind"),
        ("a b", 1, "no blanks"),
        ("general.alignment", 48, "power of two"),
        ("split.count", 1, "join-parts"),
    ]:
        with pytest.raises(ci.CheckpointError, match=cause):
            ckpt.apply("set-metadata", key=key, value=value)


def test_parts_are_joined_and_split_as_the_gguf_package_writes_them(tmp_path):
    whole, first = llama(tmp_path / "whole"), llama(tmp_path / "parts", split_max_size=9000)
    assert not ci.load(first).apply("join-parts").export(tmp_path / "joined.gguf").losses
    assert (tmp_path / "joined.gguf").read_bytes() == whole.read_bytes()
    ci.load(whole).apply("reshard", max_size=9000).export(tmp_path / "split")
    assert bytes_in(tmp_path / "split") == bytes_in(tmp_path / "parts")


def test_the_parts_count_the_tensors_that_are_left(tmp_path):
    ckpt = ci.load(llama(tmp_path / "in", split_max_tensors=8)).apply("drop", match=r"blk\.1\.")
    totals = [gguf.GGUFReader(f).fields["split.tensors.count"].contents() for f in ckpt.export(tmp_path / "out").files]
    assert totals == [11, 11, 11]


def test_a_split_that_lacks_a_part_is_written_only_as_a_salvage(tmp_path):
    first = llama(tmp_path / "in", split_max_tensors=8)
    (tmp_path / "in/m-00002-of-00003.gguf").unlink()
    ckpt = ci.load(first)
    for attempt in (lambda: ckpt.apply("join-parts"), lambda: ckpt.export(tmp_path / "out")):
        with pytest.raises(ci.CheckpointError, match="salvage"):
            attempt()
    rest = ci.load(exported(ckpt.apply("salvage"), tmp_path / "out"))
    assert len(rest.tensors) == 12 and "salvaged" in [finding.code for finding in rest.diagnose()]


def test_dequantized_weights_are_those_of_the_gguf_package(tmp_path):
    file = llama(tmp_path / "in")
    plain = ci.load(exported(ci.load(file).apply("dequantize", dtype="float16"), tmp_path / "out"))
    for tensor in gguf.GGUFReader(file).tensors:
        wanted = gguf.dequantize(tensor.data, tensor.tensor_type).astype("f4" if "norm" in tensor.name else "f2")
        np.testing.assert_array_equal(plain.array(tensor.name), wanted, strict=True)
    assert plain.metadata["general.file_type"] == 1


def test_a_cast_leaves_the_norms_in_float32(tmp_path):
    ckpt = ci.load(llama(tmp_path / "in")).apply("dequantize").apply("cast", dtype="bfloat16")
    assert {str(ckpt.array(name).dtype) for name in SHAPES if "norm" in name} == {"float32"}
    assert str(ckpt.array("token_embd.weight").dtype) == "bfloat16" and ckpt.metadata["general.file_type"] == 32


def test_a_block_with_nan_is_found_and_restored_bit_for_bit(tmp_path):
    sound, spoilt = llama(tmp_path / "sound"), llama(tmp_path / "spoilt")
    tensor = gguf.GGUFReader(spoilt, "r+").tensors[3]
    tensor.data[5, :2] = np.float16([np.nan]).view("u1")
    (found,) = (f for f in ci.load(spoilt).diagnose(values=True) if f.severity == "error")
    assert found.subjects == (tensor.name,) and "32 NaN" in found.message
    restored = ci.load(spoilt).apply(found.fixes[0], source=sound)
    assert exported(restored, tmp_path / "out").read_bytes() == sound.read_bytes()


def replaced(file, old, new):
    file.write_bytes(file.read_bytes().replace(old, new, 1))
    return file


def with_a_gap(folder):
    file = llama(folder)
    reader = gguf.GGUFReader(file)
    start, offset = reader.tensors[-1].data_offset, reader.tensors[-1].data_offset - reader.data_offset
    file.write_bytes((data := file.read_bytes())[:start] + bytes(32) + data[start:])
    return replaced(file, struct.pack("<IQ", 0, offset), struct.pack("<IQ", 0, offset + 32))


def keyed(key, *value):
    return lambda folder: llama(folder, {key: value})


# How to make it, the finding, and the options with which its fix gives a model that runs. None if it has no fix.
FAULTS = {
    "no epsilon": (keyed(EPSILON), "missing-key", {"value": 1e-5}),
    "no depth": (keyed("llama.block_count"), "missing-key", {}),
    "no tokenizer": (keyed("tokenizer.ggml.model"), "missing-key", {"value": "llama"}),
    "no tokens": (keyed("tokenizer.ggml.tokens"), "missing-key", {"value": TOKENS}),
    "signed size": (keyed("llama.context_length", 64, Kind.INT32), "key-type", {}),
    "whole base": (keyed("llama.rope.freq_base", 10000, Kind.UINT32), "key-type", {}),
    "double epsilon": (keyed(EPSILON, 1e-5, Kind.FLOAT64), "key-type", {}),
    "signed token": (keyed(END, 2, Kind.INT32), "key-type", {}),
    "too shallow": (keyed("llama.block_count", 1, Kind.UINT32), "header-sizes", {}),
    "too deep": (keyed("llama.block_count", 3, Kind.UINT32), "header-sizes", {}),
    "too wide": (keyed("llama.embedding_length", 64, Kind.UINT32), "header-sizes", {}),
    "added token": (keyed("tokenizer.ggml.tokens", [*TOKENS, "a"], Kind.ARRAY), "vocabulary-size", None),
    "few scores": (keyed("tokenizer.ggml.scores", [0.0], Kind.ARRAY), "vocabulary-size", None),
    "nested": (keyed("x", [[1]], Kind.ARRAY), "refused-layout", {}),
    "alignment": (lambda f: replaced(llama(f, alignment=32), b"ment\4", b"ment\5"), "key-type", {}),
    "gap": (with_a_gap, "refused-layout", {}),
    "doubled key": (
        lambda f: replaced(llama(f, dict.fromkeys(["x.a", "x.b"], (1, Kind.UINT8))), b"x.b", b"x.a"),
        "refused-layout",
        {},
    ),
    "doubled name": (
        lambda f: replaced(llama(f, shapes={"output_norm.weighT": (32,)}), b"weighT", b"weight"),
        "refused-layout",
        {},
    ),
    "long name": (lambda f: llama(f, shapes={"x" * 64: (32,)}), "refused-layout", None),
    "narrow norms": (lambda f: llama(f, norms="f2"), "narrow-norms", {}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_what_llama_cpp_refuses_is_found_and_cured(fault, tmp_path):
    make, code, options = FAULTS[fault]
    ckpt = ci.load(make(tmp_path / "in"))
    (found,) = errors(ckpt)
    assert found.code == code and bool(found.fixes) == (options is not None)
    if found.fixes:
        cured = ckpt.apply(found.fixes[0], **options)
        assert not errors(cured) and not errors(ci.load(exported(cured, tmp_path / "out")))


@pytest.mark.judge
@pytest.mark.skipif(not shutil.which("llama-simple"), reason="needs llama.cpp")
@pytest.mark.parametrize("fault", FAULTS)
def test_llama_cpp_agrees(fault, tmp_path):
    def run(file):
        command = ["llama-simple", "-m", file, "-n", "1", "a"]
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)

    make, code, options = FAULTS[fault]
    ckpt, refusal = ci.load(file := make(tmp_path / "in")), run(file)
    found = ckpt.diagnose(error=refusal.stderr)[0]
    assert refusal.returncode and (found.code, found.explains_error) == (code, True), refusal.stderr[-600:]
    if options is not None:
        assert not run(exported(ckpt.apply(found.fixes[0], **options), tmp_path / "out")).returncode


def test_a_sound_model_has_no_finding_and_is_not_said_to_load(tmp_path):
    ckpt = ci.load(llama(tmp_path / "in"))
    assert not ckpt.diagnose() and ckpt.verdicts()["verdict"].tolist() == ["unchecked"]


def test_an_adapter_needs_none_of_a_models_keys(tmp_path):
    assert not errors(ci.load(llama(tmp_path / "in", dict.fromkeys(KEYS) | {"general.type": ("adapter", Kind.STRING)})))


def test_repair_changes_types_and_guesses_no_value(tmp_path):
    ckpt = ci.load(llama(tmp_path / "in", {END: (2, Kind.INT64), "llama.block_count": None}))
    with pytest.warns(ci.CheckpointWarning, match="no safe fix"):
        assert [finding.code for finding in errors(ckpt.repair())] == ["missing-key"]


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ({END: (len(TOKENS), Kind.UINT32)}, "special-token"),
        (
            {"tokenizer.ggml.model": ("gpt2", Kind.STRING), "tokenizer.ggml.merges": (["a b"], Kind.ARRAY)},
            "no-pre-tokenizer",
        ),
    ],
)
def test_what_loads_and_answers_badly_is_a_warning(keys, code, tmp_path):
    assert [(f.code, f.severity) for f in ci.load(llama(tmp_path / "in", keys)).diagnose()] == [(code, "warning")]

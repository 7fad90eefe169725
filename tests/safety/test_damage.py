import bz2
import gzip
import lzma
import os
import re
import shutil
import struct
import zipfile

import h5py
import numpy as np
import onnx
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import TruncatedError
from ckpt_inspector.core.source import MemorySource
from ckpt_inspector.wire.documents import read_json
from tests.safety.samples import KINDS, assert_same, complaints, copy_of, noise, values_of

KEY = "SHA256E-s123456789--" + "0" * 64 + ".bin"
STAND_INS = {
    "lfs": (
        f"version https://git-lfs.github.com/spec/v1\r\noid sha256:{'0' * 64}\r\nsize 123456789\r\n",
        "123,456,789 bytes.*git lfs pull",
    ),
    "annex": (f"/annex/objects/{KEY}\n", "123,456,789 bytes.*git annex get"),
    "html": (
        "\n<!DOCTYPE html>\n<html><head><title>Sign in &amp; retry</title></head></html>",
        "HTML.*Sign in & retry",
    ),
    "xml": (
        '<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code><AWSAccessKeyId>k</AWSAccessKeyId></Error>',
        "XML.*AccessDenied",
    ),
    "reply": ("Entry not found", "error reply.*Entry not found"),
}
MANGLINGS = {
    "LF to CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "unix2dos": lambda data: re.sub(rb"\r?\n", b"\r\n", data),
    "CRLF to LF": lambda data: data.replace(b"\r\n", b"\n"),
    "no CR": lambda data: data.replace(b"\r", b""),
    "Latin-1": lambda data: data.decode("latin-1").encode(),
    "replaced": lambda data: data.decode(errors="replace").encode(),
    "code page": lambda data: data.decode("cp437").encode(),
    "dropped": lambda data: data.decode(errors="ignore").encode(),
    "PowerShell": lambda data: data.decode("cp437").encode("utf-16"),
}
WRITTEN = ("safetensors", "torch", "npz", "mxnet", "tvm-params", "hdf5", "onnx")


def largest(path):
    return max(ci.load(path).files, key=lambda file: file.stat().st_size)


def write(kind, folder, arrays):
    file = (
        folder / f"model.{ {'torch': 'pt', 'mxnet': 'params', 'tvm-params': 'params', 'hdf5': 'h5'}.get(kind, kind) }"
    )
    if kind == "hdf5":
        with h5py.File(file, "w") as out:
            out.update(arrays)
    elif kind == "onnx":
        tensors = [onnx.numpy_helper.from_array(array, name) for name, array in arrays.items()]
        onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "g", [], [], tensors)), file)
    else:
        ci.load(arrays).export(file, kind)
    return file


@pytest.mark.parametrize("stand_in", STAND_INS)
@pytest.mark.parametrize("case", KINDS)
def test_a_stand_in_is_named_with_what_to_do(case, stand_in, tmp_path):
    path, _ = copy_of(case, tmp_path)
    (text, said), member = STAND_INS[stand_in], largest(path)
    member.write_text(text)
    for way_in in (path, member, member.parent):
        assert re.search(f"{re.escape(member.name)}.*{said}", complaints(way_in)), way_in


@pytest.mark.parametrize("case", KINDS)
def test_a_link_into_an_empty_annex(case, tmp_path):
    path, _ = copy_of(case, tmp_path)
    (member := largest(path)).unlink()
    member.symlink_to(f"../.git/annex/objects/Xx/yY/{KEY}/{KEY}")
    assert re.search(f"{re.escape(member.name)}.*123,456,789 bytes.*git annex get", complaints(path))


@pytest.mark.parametrize(
    ("case", "pattern"),
    [
        ("safetensors/safetensors_sharded", "*00002-of*"),
        ("tensorflow/tf1_sliced_sharded", "*data-00001*"),
        ("tvm/tensor-cache", "*shard_0*"),
        ("onnx/onnx_external_data", "*data*"),
    ],
)
def test_a_missing_shard(case, pattern, tmp_path):
    path, _ = copy_of(case, tmp_path)
    (shard := next(file for file in ci.load(path).files if file.match(pattern))).unlink()
    assert re.search(f"{re.escape(shard.name)}: .*is missing.*Copy", complaints(path))


@pytest.mark.parametrize("kind", WRITTEN)
def test_a_cut_is_measured_and_the_whole_tensors_are_salvaged(kind, tmp_path):
    file = write(kind, tmp_path, arrays := noise())
    size = file.stat().st_size
    os.truncate(file, kept := size * 7 // 12)
    said = complaints(file)
    assert 0 < int(re.search(r"at least ([\d,]+) more", said)[1].replace(",", "")) <= size - kept
    assert f"ends at byte {kept:,}" in said and "Whole: 3 of" in said
    with pytest.raises(ci.CheckpointError, match="salvage"):
        ci.load(file).export(tmp_path / "out.npz")
    out = tmp_path / ("out.npz" if kind in ("hdf5", "onnx") else "out")
    assert "partial" in ci.load(file).apply("salvage").export(out).losses[0]
    assert [data for _, _, data in values_of(ci.load(out)).values()] == [arrays[f"w{n}"].tobytes() for n in range(3)]


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_each_hdf5_superblock_tells_how_much_is_missing(version, tmp_path):
    with h5py.File(file := tmp_path / "model.h5", "w", libver=version) as out:
        out.update(noise())
    os.truncate(file, file.stat().st_size - 1234)
    assert "at least 1,234 more" in complaints(file)


@pytest.mark.parametrize("case", KINDS)
def test_whatever_is_called_whole_has_its_values(case, tmp_path):
    path, clean = copy_of(case, tmp_path)
    member, sound = largest(path), set(values_of(clean).values())
    data = member.read_bytes()
    for size in range(len(data) // 13, len(data), len(data) // 13):
        member.write_bytes(data[:size])
        try:
            checkpoint = ci.load(path)
        except ci.CheckpointError as error:
            assert "cut short" in str(error)
        else:
            assert set(values_of(checkpoint.apply("salvage")).values()) <= sound


@pytest.mark.parametrize("kind", ["tar", "gztar", "zip"])
def test_an_archive_that_is_cut_gives_what_lies_before_the_cut(kind, tmp_path):
    for name, arrays in (("a", noise()), ("b", {"x": np.concatenate(list(noise().values()))})):
        (tmp_path / "top" / name).mkdir(parents=True)
        write("safetensors", tmp_path / "top" / name, arrays)
    file = shutil.make_archive(tmp_path / "model", kind, tmp_path / "top")
    order = zipfile.ZipFile(file).namelist() if kind == "zip" else ["a/model"]
    first = next(name for name in order if "model" in name)[0]
    os.truncate(file, os.stat(file).st_size * 3 // 4)  # noqa: PTH116
    assert "cut short" in complaints(f"{file}/{first}")
    (packed,) = ci.load(f"{file}/{first}").apply("salvage").export(tmp_path / "out").files
    assert_same(ci.load(packed), ci.load(tmp_path / "top" / first))


@pytest.mark.parametrize("mangling", MANGLINGS)
@pytest.mark.parametrize("kind", WRITTEN)
def test_a_text_mode_transfer_is_named_and_nothing_is_salvaged(kind, mangling, tmp_path):
    file = write(kind, tmp_path, noise(size=400_000))
    file.write_bytes(MANGLINGS[mangling](file.read_bytes()))
    with pytest.raises(ci.CheckpointError, match=f"{file.name}: .*text-mode transfer.*as binary"):
        ci.load(file)


@pytest.mark.parametrize(
    "case", ["mxnet/gluon-export", "tensorflow/tf1_resource", "tvm/tensor-cache", "onnx/onnx_external_data"]
)
def test_a_mangled_member_is_named_beside_the_sound_ones(case, tmp_path):
    path, clean = copy_of(case, tmp_path)
    member = next(file for file in ci.load(path).files if re.search(r"params$|data|shard_0", file.name))
    member.write_bytes(MANGLINGS["Latin-1"](member.read_bytes()))
    assert re.search(f"{re.escape(member.name)}: .*text-mode", complaints(path))
    assert set(values_of(ci.load(path)).values()) < set(values_of(clean).values())


@pytest.mark.parametrize("mangling", ["Latin-1", "replaced", "code page"])
@pytest.mark.parametrize("words", [0, 150_000])
def test_a_recoded_gguf_is_named_however_long_its_vocabulary(mangling, words, tmp_path):
    def text(value):
        return struct.pack("<Q", len(value)) + value

    header = b"GGUF" + struct.pack("<IQQ", 3, 1, 2) + text(b"llama.epsilon") + struct.pack("<If", 6, 1e-5)
    header += text(b"tokenizer.ggml.tokens") + struct.pack("<IIQ", 9, 8, words) + text(b"a common word") * words
    header += text(b"w") + struct.pack("<IQIQ", 1, 5000, 0, 0)
    (file := tmp_path / "model.gguf").write_bytes(header + bytes(-len(header) % 32) + noise()["w0"].tobytes())
    assert list(ci.load(file).table().stored) == [True]
    file.write_bytes(MANGLINGS[mangling](file.read_bytes()))
    assert "recoded as UTF-8" in complaints(file)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda text: f"```json\n{text}\n```\n", "Markdown code fence"),
        (lambda text: f"{text}\n```\n", "other text follows"),
        (lambda text: f"Here it is:\n{text}\nThanks", "starts with 'Here it is"),
        (lambda text: text.replace(",", "", 1) + "\n// saved", "damaged at line"),
    ],
)
def test_text_around_json_is_no_cut(change, said, tmp_path):
    path, _ = copy_of("mxnet/gluon-export", tmp_path)
    graph = ci.load(path).files[0]
    graph.write_text(change(graph.read_text()))
    assert said in complaints(graph)


def test_json_that_is_cut_anywhere_is_cut_short():
    data = '{"a": [1.5e-3, -2, true, null], "\\u00e9é\\n": {"b": "c"}}'.encode()
    for size in range(1, len(data)):
        with pytest.raises(TruncatedError):
            read_json(MemorySource("a.json", data[:size]))


def zipped(data, file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as out:
        out.writestr("top/real", data)
        out.writestr("__MACOSX/top/._real", b"\0\5\26\7")


@pytest.mark.parametrize("wrapper", ["gzip", "zip"])
@pytest.mark.parametrize("case", KINDS)
def test_a_wrapper_is_named_and_taken_off(case, wrapper, tmp_path):
    path, clean = copy_of(case, tmp_path)
    data = (member := largest(path)).read_bytes()
    member.write_bytes(gzip.compress(data)) if wrapper == "gzip" else zipped(data, member)
    checkpoint = ci.load(path)
    assert_same(checkpoint, clean)
    assert any(f"{member.name} is wrapped in {wrapper}" in finding.message for finding in checkpoint.diagnose())
    plain, wanted = (each.export(tmp_path / str(n)).files for n, each in enumerate([checkpoint, clean]))
    assert [file.read_bytes() for file in plain] == [file.read_bytes() for file in wanted]


@pytest.mark.parametrize(("suffix", "codec"), [(".gz", gzip), (".BZ2", bz2), (".xz", lzma)])
def test_members_that_were_each_compressed_open_together(suffix, codec, tmp_path):
    path, clean = copy_of("mxnet/gluon-export", tmp_path)
    for file in ci.load(path).files:
        file.with_name(file.name + suffix).write_bytes(codec.compress(file.read_bytes()))
        file.unlink()
    for way_in in (path.parent, *path.parent.iterdir()):
        assert_same(checkpoint := ci.load(way_in), clean)
        assert sorted(checkpoint.files) == sorted(path.parent.iterdir())
    assert [file.name for file in checkpoint.export(tmp_path / "out").files] == [
        f.name for f in clean.export(tmp_path / "clean-out").files
    ]

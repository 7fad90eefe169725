"""What people and their tools do to files that are still sound."""

import json
import os
import shutil
import zipfile

import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import SeveralCheckpointsError
from ckpt_inspector.recipe import is_recipe
from tests.safety.samples import KINDS, assert_same, copy_of

TEXTS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 with no BOM": lambda text: text.encode("utf-16-le"),
    "UTF-16 big-endian": lambda text: b"\xfe\xff" + text.encode("utf-16-be"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: ("\n \t" * 20 + text + "\n\n").encode(),
    "one line": lambda text: respaced(text, separators=(",", ":")),
    "wide, sorted": lambda text: respaced(text, indent="\t" * 4, separators=(" , ", " : "), sort_keys=True),
}
WITH_TEXT = [case for case in KINDS if any(word in case for word in ("mxnet/", "tvm/", "sharded", "pbtxt", "tf1_res"))]
# Members that other members, or the framework's own rules, find by their exact names.
NAMED_INSIDE = ("savedmodel", "tensor-cache", "sharded", "external", "dcp/")
RENAMEABLE = [case for case in KINDS if "deepspeed" not in case]  # only its name tells the rank of a file


def respaced(text, **style):
    return (json.dumps(json.loads(text), **style) if text.startswith("{") else text).encode()


def codes(checkpoint):
    return [finding.code for finding in checkpoint.diagnose()]


@pytest.mark.parametrize("variation", TEXTS)
@pytest.mark.parametrize("case", WITH_TEXT)
def test_text_members_in_other_encodings_and_spacings(case, variation, tmp_path):
    path, clean = copy_of(case, tmp_path)
    files = ci.load(path).files
    for file in files:
        if file.suffix in (".json", ".pbtxt") or file.name == "checkpoint":
            file.write_bytes(TEXTS[variation](file.read_text(encoding="utf-8")))
    for way_in in (path, *(file for file in files if "-b16" not in file.name)):  # that twin has its own values
        assert_same(checkpoint := ci.load(way_in), clean)
        mxnet_refuses_it = case.startswith("mxnet/") and variation.startswith(("BOM", "UTF-16"))
        assert codes(checkpoint) == (["json-spelling"] if mxnet_refuses_it else []) + codes(clean)
    assert_same(exported := ci.load(checkpoint.export(tmp_path / "out").files[0]), clean)
    assert "json-spelling" not in codes(exported)


@pytest.mark.parametrize("variation", TEXTS)
def test_recipes_too(variation, tmp_path):
    recipe = ci.load({"a": [1.0]}).apply("rename", pattern="a", to="ü").recipe
    (tmp_path / "recipe.json").write_bytes(TEXTS[variation](recipe.to_json()))
    assert ci.Recipe.load(tmp_path / "recipe.json") == recipe
    assert is_recipe(tmp_path / "recipe.json")


@pytest.mark.parametrize("variation", ["upper", "copy", "copies"])
@pytest.mark.parametrize("case", [case for case in RENAMEABLE if "savedmodel" not in case])
def test_upper_case_suffixes_and_a_browsers_copies(case, variation, tmp_path):
    path, clean = copy_of(case, tmp_path)
    for twin in path.parent.rglob("*-b16.json"):
        twin.unlink()
    files = [file for file in ci.load(path).files if file.suffix]
    for file in files[-1:] if variation == "copy" else files:
        file.rename(
            file.with_suffix(file.suffix.upper()) if variation == "upper" else file.with_stem(f"{file.stem} (1)")
        )
    assert_same(checkpoint := ci.load(path if path.is_dir() else path.parent), clean)
    for member in checkpoint.files:
        assert_same(ci.load(member), clean)


@pytest.mark.parametrize("case", [c for c in RENAMEABLE if not any(w in c for w in ("tf1_", "savedmodel", "states"))])
def test_missing_suffixes(case, tmp_path):
    path, clean = copy_of(case, tmp_path)
    files = ci.load(path).files
    for number, file in enumerate(files[:1] if any(word in case for word in NAMED_INSIDE) else files):
        last = file.rename(file.with_name(f"download{number}"))
    assert_same(ci.load(last), clean)


@pytest.mark.parametrize("case", KINDS)
def test_odd_read_only_folders_under_the_home(case, tmp_path, monkeypatch):
    path, clean = copy_of(case, tmp_path)
    inner = path.relative_to(tmp_path / "copy")
    folder = (tmp_path / "copy").rename(tmp_path / "my [run]*? {1} модель 模型 %20#")
    monkeypatch.setenv("HOME", str(tmp_path))
    before = {each: each.stat().st_mtime_ns for each in (folder, *folder.rglob("*"))}
    for each in before:
        each.chmod(0o555)
    try:
        assert_same(checkpoint := ci.load(f"~/{folder.name}/{inner}"), clean)
        assert codes(checkpoint) == codes(clean)
        assert {each: each.stat().st_mtime_ns for each in (folder, *folder.rglob("*"))} == before
    finally:
        for each in before:
            each.chmod(0o755)


@pytest.mark.parametrize("case", ["mxnet/gluon-export", "tensorflow/tf1_resource", "tvm/graph-executor"])
def test_odd_names(case, tmp_path):
    path, clean = copy_of(case, tmp_path)
    for file in ci.load(path).files:
        file.rename(
            file.with_name(f"[a] *?模型{os.fsdecode(bytes([0xE9]))}{file.name}")
        ) if file.suffix else file.unlink()
    assert_same(checkpoint := ci.load(path.parent), clean)
    assert_same(ci.load(checkpoint.export(tmp_path / "out").files[0]), clean)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
@pytest.mark.parametrize("case", KINDS)
def test_archives_from_a_mac(case, kind, tmp_path):
    _, clean = copy_of(case, tmp_path)
    top = tmp_path / "copy"
    for file in [file for file in top.rglob("*") if file.is_file()]:
        twin = (top / "__MACOSX" / file.relative_to(top) if kind == "zip" else file).with_name(f"._{file.name}")
        twin.parent.mkdir(parents=True, exist_ok=True)
        twin.write_bytes(b"\0\5\26\7\0\2\0\0Mac OS X")
    (top / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    archive = shutil.make_archive(tmp_path / "Archive", kind, top)
    try:
        assert_same(ci.load(archive), clean)
    except SeveralCheckpointsError as several:
        assert clean.name in [ci.load(choice).name for choice in several.choices]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize(
    "case", ["tensorflow/savedmodel_tf2", "safetensors/safetensors_sharded", "onnx/onnx_external_data"]
)
def test_zips_from_windows(case, method, tmp_path):
    path, clean = copy_of(case, tmp_path)
    with zipfile.ZipFile(tmp_path / "model.zip", "w", method) as out:
        out.writestr("copy\\", b"")
        for file in ci.load(path).files:
            out.writestr("\\".join(file.relative_to(tmp_path / "copy").parts), file.read_bytes())
    assert_same(checkpoint := ci.load(tmp_path / "model.zip"), clean)
    assert codes(checkpoint) == codes(clean)
    report = checkpoint.export(tmp_path / "out")
    assert report.losses == []
    assert_same(ci.load(report.files[0]), clean)


@pytest.mark.parametrize("typed", ["chekpoints", "chekpoints/model.npz", "chekpoints/best/model.npz"])
def test_a_misspelt_folder_gets_a_suggestion(typed, tmp_path):
    (tmp_path / "checkpoints").mkdir()
    with pytest.raises(ci.CheckpointError, match="Did you mean 'checkpoints'"):
        ci.load(tmp_path / typed)

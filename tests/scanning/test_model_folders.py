"""A Transformers, PEFT or Diffusers folder is one row."""

import shutil

import pytest

import ckpt_inspector as ci
from ckpt_inspector.recipe import Step
from tests.models import folders
from tests.scanning.trees import by_path, files_below, put

DROP = ci.Recipe((Step("drop", {"names": ["model.norm.weight"]}),))


def scan(tree, paths=None, **options):
    return by_path(ci.scan(paths or tree, workers=0, **options), tree)


def with_copies(folder):
    for name in ("pytorch_model.bin", "model.fp16.safetensors", "original/consolidated.00.pth", "optimizer.pt"):
        folders.write_weights(folder / name, folders.llama_arrays())
    return folder


def test_each_folder_is_one_row_that_says_what_opening_it_says(tree):
    with_copies(folders.llama(tree / "run", shards=2))
    folders.llama(tree / "run/checkpoint-5")
    folders.lora(tree / "run/checkpoint-10")
    folders.write_weights(folders.pipeline(tree / "pipe") / "whole.safetensors", folders.llama_arrays())
    rows = scan(tree)
    assert list(rows) == [
        "pipe/model_index.json",
        "run/checkpoint-5/model.safetensors",
        "run/checkpoint-10/adapter_model.safetensors",
        "run/model.safetensors.index.json",
    ]
    for path, row in rows.items():
        opened = ci.load((tree / path).parent)
        verdicts = opened.verdicts()
        assert (row.tensors, len(row.files)) == (len(opened.tensors), len(opened.files))
        assert row.loads == tuple(verdicts.index[verdicts["verdict"] == "loads"])


def test_a_library_as_the_target_speaks_only_of_its_own_folders(tree):
    folders.llama(tree / "model", vocab_size=10)
    folders.pipeline(tree / "pipe")
    model, pipe = scan(tree, target="transformers-5").values()
    assert (model.verdict, pipe.verdict, pipe.errors) == ("fails", "unchecked", 0) and "diffusers" in pipe.reason


def test_the_files_of_a_folder_give_its_row_once(tree):
    with_copies(folders.llama(tree))
    assert list(scan(tree, sorted(tree.iterdir()))) == ["model.safetensors"]
    assert list(scan(tree, tree / "config.json")) == ["model.safetensors"]
    assert "config.json" in scan(tree, tree / "pytorch_model.bin")["pytorch_model.bin"].files
    assert scan(tree, tree / "optimizer.pt")["optimizer.pt"].files == ("optimizer.pt",)


def test_a_folder_with_only_variants_is_one_row(tree):
    folders.llama(tree, weights="model.fp16.safetensors")
    shutil.copy(tree / "model.fp16.safetensors", tree / "model.bf16.safetensors")
    assert list(scan(tree)) == ["model.bf16.safetensors"]


def test_weights_that_do_not_open_have_a_row_beside_the_others(tree):
    (folders.llama(tree / "a") / "model.safetensors").write_bytes(b"")
    folders.llama(tree / "b")
    assert [row.errors for row in scan(tree).values()] == [1, 0]
    assert list(scan(tree)) == ["a/model.safetensors", "b/model.safetensors"]


def test_a_cache_has_a_row_for_a_snapshot(tree, tmp_path):
    repository = tree / "models--acme--pipe"
    for number, (name, content) in enumerate(folders.files_in(folders.pipeline(tmp_path / "pipe")).items()):
        blob, link = repository / "blobs" / f"{number:040x}", repository / "snapshots/abc" / name
        for path in (blob, link):
            path.parent.mkdir(parents=True, exist_ok=True)
        blob.write_bytes(content)
        link.symlink_to(blob)
    assert list(scan(tree)) == ["models--acme--pipe/snapshots/abc/model_index.json"]


def test_a_pipeline_in_an_archive_is_one_row_and_stays_packed(tree, out, tmp_path):
    shutil.make_archive(tree / "pipe", "tar", folders.pipeline(tmp_path / "pipe"))
    (row,) = scan(tree, output=out, repair=True).values()
    assert row.status == "copied" and list(files_below(out)) == ["pipe.tar"]
    assert set(ci.diff_parts(tmp_path / "pipe", row.output)["status"]) == {"same"}


def test_the_mirror_has_every_file_but_the_hidden_ones(tree, out):
    with_copies(folders.llama(tree / "run"))
    folders.llama(tree / "run/checkpoint-5")
    folders.pipeline(tree / "pipe")
    visible = files_below(tree)
    folders.write_json(tree / "run/.cache/download.json", {})
    assert {row.status for row in scan(tree, output=out, repair=True).values()} == {"copied"}
    assert files_below(out) == visible


def test_another_checkpoint_in_the_folder_keeps_its_row_and_is_mended_apart(tree, out):
    source = put("mxnet/sparse-linear", folders.llama(tree / "run") / "baseline")
    rows = scan(tree, output=out, repair=True, target="mxnet-1.9+gluon+np")
    assert [row.status for row in rows.values()] == ["mended", "copied"]
    assert files_below(out / "run/baseline") == files_below(source)
    assert ci.load(out / "run/other-checkpoints/baseline").verdicts().loc["mxnet-1.9+gluon+np", "verdict"] == "loads"


@pytest.mark.parametrize("name", ["config.json", "generation_config.json"])
def test_a_resumed_scan_notices_an_edited_or_a_new_companion(tree, out, name):
    folders.llama(tree)
    assert [scan(tree, output=out, repair=True)["model.safetensors"].resumed for _ in range(2)] == [False, True]
    folders.write_json(tree / name, folders.LLAMA | {"use_cache": False})
    assert not scan(tree, output=out, repair=True)["model.safetensors"].resumed
    assert files_below(out) == files_below(tree)


def test_results_that_its_parts_had_as_rows_of_their_own_are_replaced(tree, out):
    folders.llama(tree)
    folders.write_weights(tree / "pytorch_model.bin", folders.llama_arrays())
    config = (tree / "config.json").rename(tree.with_name("config.json"))
    assert len(scan(tree, output=out, repair=True)) == 2
    config.rename(tree / "config.json")
    (row,) = scan(tree, output=out, recipe=DROP).values()
    assert row.status == "mended" and "pytorch_model.bin" in row.notes[-1]
    assert set(files_below(out)) == set(files_below(tree)) - {"pytorch_model.bin"}


def test_a_recipe_chooses_the_variant(tree, out):
    with_copies(folders.llama(tree))
    recipe = ci.load(tree, variant="fp16").apply(DROP).recipe
    (row,) = scan(tree, output=out, recipe=recipe).values()
    assert row.output == str(out / "model.fp16.safetensors") and "model.norm.weight" not in ci.load(row.output).tensors

"""What an export of a model's folder carries, leaves out and replaces."""

import json
import shutil

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.models import folders
from tests.models.folders import files_in, llama, llama_arrays, write_weights

SMALL = folders.random_arrays({"w": (2,)})
COPIES = ("pytorch_model.bin", "model.fp16.safetensors", "tf_model.h5", "onnx/model.onnx", "onnx/config.json")


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def lost(report):
    return {name for loss in report.lost if loss.kind == "file" for name in loss.names}


@pytest.mark.parametrize("make", [llama, folders.lora, folders.component, folders.pipeline])
def test_an_unedited_export_is_the_same_files(tmp_path, make):
    put(make(tmp_path / "m"), "README.md", ".gitattributes", "assets/logo.png", *COPIES[2:])
    report = ci.load(tmp_path / "m").export(tmp_path / "out")
    assert (files_in(tmp_path / "out"), report.losses) == (files_in(tmp_path / "m"), [])


def test_other_copies_of_edited_weights_are_left_out_and_named(tmp_path):
    put(llama(tmp_path / "m"), *COPIES, "model_head.safetensors", "optimizer.pt", "tokenizer.model")
    report = ci.load(tmp_path / "m").apply("cast", dtype="float16").export(tmp_path / "out")
    assert lost(report) == files_in(tmp_path / "m").keys() - files_in(tmp_path / "out").keys() == set(COPIES)


def test_only_the_edited_component_loses_its_copies(tmp_path):
    stale = {"unet/diffusion_pytorch_model.fp16.safetensors", "v1-5-pruned.ckpt"}
    put(folders.pipeline(tmp_path / "p"), *stale, "text_encoder/pytorch_model.bin")
    assert lost(ci.load(tmp_path / "p").apply("drop", names=["unet/conv_in.bias"]).export(tmp_path / "out")) == stale


def test_what_only_lies_in_the_folder_is_left_out_and_named(tmp_path):
    folder = llama(tmp_path / "m")
    put(folder, ".git/HEAD", ".cache/x", ".env", "checkpoint-5/optimizer.pt", *(f"data/{n}" for n in range(1001)))
    llama(folder / "helper", model_type="other")
    (folder / "loop").symlink_to(folder)
    (folder / "gone.txt").symlink_to("nowhere")
    ci.load(folder).export(folder / "fixed")
    report = ci.load(folder).export(folder / "again")
    assert lost(report) == {".git/", ".cache/", ".env", "checkpoint-5/", "data/", "loop/", "gone.txt", "fixed/"}
    assert files_in(folder / "again") == files_in(folder / "fixed")
    assert "helper/model.safetensors" in files_in(folder / "again")


@pytest.mark.parametrize("make", [llama, folders.pipeline])
@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_goes_back_into_one(tmp_path, make, kind):
    put(make(tmp_path / "in/m"), "checkpoint-5/notes.txt")
    ckpt = ci.load(shutil.make_archive(tmp_path / "a", kind, tmp_path / "in")).apply("cast", dtype="float16")
    report = ckpt.export(tmp_path / "out")
    shutil.unpack_archive(report.files[0], tmp_path / "unpacked")
    assert (files_in(tmp_path / "unpacked").keys(), lost(report)) == (files_in(tmp_path / "in").keys(), set())
    assert set(ci.load(tmp_path / "unpacked").table().dtype) == {"float16"}


@pytest.mark.parametrize(("name", "format"), [("x.pt", None), ("x.safetensors", None), ("x.safetensors", "own")])
def test_one_file_has_the_weights_and_names_the_rest(tmp_path, name, format):
    report = ci.load(llama(tmp_path / "m")).export(tmp_path / name, format)
    assert report.files == [tmp_path / name]
    assert lost(report) == {"config.json", "tokenizer.json", "tokenizer_config.json"}
    assert set(ci.load(tmp_path / name).tensors) == set(llama_arrays())


def test_a_conversion_may_replace_another_copy_but_not_the_source(tmp_path):
    write_weights(llama(tmp_path, weights="pytorch_model.bin") / "model.safetensors", SMALL)
    ckpt = ci.load(tmp_path / "pytorch_model.bin")
    ckpt.export(tmp_path / "model.safetensors", overwrite=True)
    assert set(ci.load(tmp_path).tensors) == set(llama_arrays())
    with pytest.raises(ci.CheckpointError, match="this is the source"):
        ckpt.export(tmp_path, overwrite=True)


def test_overwriting_a_pipeline_removes_the_index_that_would_win(tmp_path):
    unet = folders.pipeline(tmp_path / "out") / "unet"
    shutil.rmtree(unet)
    put(folders.component(unet, shards=2), "diffusion_pytorch_model.bin")
    report = ci.load(folders.pipeline(tmp_path / "p")).export(tmp_path / "out", overwrite=True)
    assert files_in(tmp_path / "out").keys() - files_in(tmp_path / "p").keys() == {"unet/diffusion_pytorch_model.bin"}
    assert any("Kept the existing unet/diffusion_pytorch_model.bin" in change for change in report.changes)


def test_what_would_be_loaded_in_place_of_the_export_is_in_the_way(tmp_path):
    write_weights(llama(tmp_path / "m") / "pytorch_model.bin", llama_arrays())
    edited = ci.load(tmp_path / "m/pytorch_model.bin").apply("cast", dtype="float16")
    with pytest.raises(ci.CheckpointError, match=r"model.safetensors: Hugging Face's libraries would load it"):
        edited.export(llama(tmp_path / "old"), overwrite=True)
    with pytest.raises(ci.CheckpointError, match=r"adapter_config.json: it belongs to another model"):
        edited.export(folders.lora(tmp_path / "adapter"), overwrite=True)


@pytest.mark.parametrize(("make", "home"), [(llama, ""), (folders.pipeline, "text_encoder")])
def test_salvage(tmp_path, make, home):
    file = make(tmp_path / "m") / home / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-8])
    ckpt = ci.load(tmp_path / "m")
    with pytest.raises(ci.CheckpointError, match="salvage"):
        ckpt.export(tmp_path / "out")
    ckpt.apply("salvage").export(tmp_path / "out")
    again = ci.load(tmp_path / "out")
    assert len(again.tensors) == len(ckpt.tensors) - 1
    assert "salvaged" in [finding.code for finding in again.diagnose()]
    assert lost(again.export(tmp_path / "again")) == set()


def test_a_formats_own_checks_and_fixes_reach_each_component(tmp_path):
    unet = folders.pipeline(tmp_path / "p") / "unet/diffusion_pytorch_model.safetensors"
    header = json.dumps({"__metadata__": {"step": 1}, "w": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}})
    unet.write_bytes(len(header).to_bytes(8, "little") + header.encode() + b"\1")
    ckpt = ci.load(tmp_path / "p")
    [finding] = (finding for finding in ckpt.diagnose("safetensors") if finding.severity == "error")
    assert finding.message.startswith("In unet/: ")
    ckpt.apply(finding.fixes[0]).export(tmp_path / "out")
    assert ci.load(tmp_path / "out").verdicts().verdict["safetensors"] == "loads"


def test_a_tensor_stays_in_its_component(tmp_path):
    ckpt = ci.load(folders.pipeline(tmp_path))
    assert "unet/first.bias" in ckpt.apply("rename", pattern="conv_in", to="first").tensors
    with pytest.raises(ci.CheckpointError, match="must start with unet/"):
        ckpt.apply("rename", pattern="^unet/", to="vae/")


def test_a_folder_is_a_source_and_a_recipe_replays(tmp_path):
    whole = llama(tmp_path / "whole")
    arrays = {name: array for name, array in llama_arrays().items() if name != "model.norm.weight"}
    part = llama(tmp_path / "part", arrays, weights="model.fp16.safetensors")
    filled = ci.load(part, variant="fp16").apply("fill-missing", source=whole, names=["model.norm.weight"])
    replayed = ci.load(part, variant="fp16").apply(filled.recipe)
    assert np.array_equal(replayed.array("model.norm.weight"), llama_arrays()["model.norm.weight"])
    assert any("model.norm.weight" in finding.subjects for finding in ci.load(part).diagnose(like=whole))


def test_credentials_and_linked_folders_stay_behind(tmp_path):
    folder = llama(tmp_path / "m")
    own = files_in(folder).keys() | {"tokens.txt", "vocab.txt"}
    put(folder, "id_rsa", "hf_token.txt", "keys/a.pem", "wandb/run/config.yaml", "venv/pyvenv.cfg", "tokens.txt")
    put(tmp_path, "home/id_ed25519", "blobs/0a1b")
    for name, target in {"notes.txt": "home/id_ed25519", "data": "home", "vocab.txt": "blobs/0a1b"}.items():
        (folder / name).symlink_to(tmp_path / target)
    report = ci.load(folder).export(tmp_path / "out")
    assert files_in(tmp_path / "out").keys() == own
    assert lost(report) == {"id_rsa", "hf_token.txt", "keys/a.pem", "wandb/", "venv/", "notes.txt", "data/"}


def test_a_second_adapter_goes_with_the_first(tmp_path):
    put(folder := folders.lora(tmp_path / "m"), "README.md")
    folders.lora(folder / "second")
    saved = files_in(folder)
    ci.load(folder).export(folder / "fixed")
    assert lost(ci.load(folder).export(tmp_path / "out")) == {"fixed/"}
    assert files_in(tmp_path / "out") == saved

"""A model's weight files: the index, the names, the metadata, and the fixes for them."""

import json
import shutil

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.models import folders

INDEX = "model.safetensors.index.json"
UNET = "diffusion_pytorch_model.safetensors"
NORM = "model.norm.weight"
BOTH = ("transformers-4", "transformers-5")


def errors(ckpt, target=None):
    return [finding for finding in ckpt.diagnose(target) if finding.severity == "error"]


def only(ckpt, code, target=None):
    [found] = (finding for finding in ckpt.diagnose(target, values=True) if finding.code == code)
    return found


def weight_files(folder):
    return sorted(name for name in folders.files_in(folder) if ".safetensors" in name or ".bin" in name)


def exported(ckpt, folder):
    ckpt.export(folder)
    return ci.load(folder)


def holds(ckpt, arrays):
    return ckpt.tensors.keys() == arrays.keys() and all(np.array_equal(ckpt.array(n), a) for n, a in arrays.items())


def edit_index(folder, edit):
    index = json.loads((folder / INDEX).read_text())
    edit(index)
    folders.write_json(folder / INDEX, index)


def forget_a_shard(index):
    index["weight_map"] = {name: file for name, file in index["weight_map"].items() if "00002-of" not in file}


def name_other_shards(index):
    index["weight_map"] = dict.fromkeys(index["weight_map"], "model-00001-of-00009.safetensors")


@pytest.mark.parametrize(
    ("edit", "code", "failing"),
    [
        (lambda index: index.pop("metadata"), "index-metadata", BOTH),
        (lambda index: index.update(metadata=None), "index-metadata", BOTH),
        (lambda index: index["weight_map"].pop(NORM), "stale-index", BOTH[:1]),
        (lambda index: index["weight_map"].update({NORM: "model-00001-of-00003.safetensors"}), "stale-index", ()),
        (forget_a_shard, "stale-index", BOTH),
        (name_other_shards, "stale-index", BOTH),
        (lambda index: index.clear(), "stale-index", BOTH),
        (None, "absent-companion", BOTH),
    ],
)
def test_a_fault_of_the_index_stops_the_releases_that_it_should_and_is_cured(edit, code, failing, tmp_path):
    folder = folders.llama(tmp_path / "in", shards=3)
    true = json.loads((folder / INDEX).read_text())
    edit_index(folder, edit) if edit else (folder / INDEX).unlink()
    ckpt = ci.load(folder)
    assert tuple(target for target in BOTH if errors(ckpt, target)) == failing
    [fix] = only(ckpt, code).fixes
    assert (fix.id, fix.safety) == ("rebuild-index", "safe")
    assert not any(errors(ckpt.apply(fix), target) for target in BOTH)
    ckpt.apply(fix).export(tmp_path / "out")
    assert json.loads((tmp_path / "out" / INDEX).read_text()) == true


@pytest.mark.parametrize("stand_in", [None, "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"])
def test_a_shard_that_never_arrived_is_named_and_no_fix_hides_it(stand_in, tmp_path):
    shard = folders.llama(tmp_path, shards=3) / "model-00002-of-00003.safetensors"
    shard.write_text(stand_in) if stand_in else shard.unlink()
    ckpt = ci.load(tmp_path)
    error = (
        "SafetensorError: header too large" if stand_in else f"FileNotFoundError: No such file or directory: {shard}"
    )
    cause = ckpt.diagnose("transformers-5", error=error)[0]
    assert cause.explains_error and cause.subjects == (shard.name,) and ("LFS" in cause.message) == bool(stand_in)
    for fix in ("rebuild-index", "reshard"):
        with pytest.raises(ci.CheckpointError, match=shard.name):
            ckpt.apply(fix)


@pytest.mark.parametrize("is_tied", [True, False])
def test_an_index_may_list_a_head_that_no_shard_holds_only_if_it_is_tied(is_tied, tmp_path):
    folder = folders.llama(tmp_path / "in", folders.llama_arrays(tied=True), shards=2, tie_word_embeddings=is_tied)
    edit_index(folder, lambda index: index["weight_map"].update({"lm_head.weight": index["weight_map"][NORM]}))
    ckpt = ci.load(folder)
    found = only(ckpt, "stale-index")
    assert (found.severity, found.fixes[0].safety) == (("warning", "safe") if is_tied else ("error", "lossy"))
    rebuilt = exported(ckpt.apply("rebuild-index"), tmp_path / "out")
    assert ("salvaged" in [finding.code for finding in rebuilt.diagnose()]) != is_tied


def test_a_stale_single_file_hides_new_shards(tmp_path):
    new = folders.llama_arrays() | {NORM: np.ones(folders.WIDTH, "f4")}
    folders.write_weights(folders.llama(tmp_path / "in") / "model.safetensors", new, shards=2)
    ckpt = ci.load(tmp_path / "in")
    assert not errors(ckpt) and only(ckpt, "hidden-weights").unchecked
    found = only(ckpt, "hidden-values")
    assert found.severity == "error" and NORM in found.message
    shards, single = (exported(ckpt.apply(fix), tmp_path / fix.id) for fix in found.fixes)
    assert holds(shards, new) and "model.safetensors" not in weight_files(tmp_path / "rebuild-index")
    assert holds(single, folders.llama_arrays()) and weight_files(tmp_path / "use-weights") == ["model.safetensors"]


def test_the_same_weights_twice_are_no_error(tmp_path):
    folders.llama(folders.llama(folders.llama(tmp_path), shards=2), weights="pytorch_model.bin")
    found = only(ci.load(tmp_path), "hidden-weights")
    assert (found.severity, found.unchecked) == ("warning", True)


@pytest.mark.parametrize("are_shards_left", [True, False])
def test_in_diffusers_a_stale_index_hides_a_new_file(are_shards_left, tmp_path):
    unet = folders.pipeline(tmp_path / "in") / "unet"
    new = (unet / UNET).read_bytes()
    old = folders.random_arrays({"conv_in.weight": (folders.WIDTH, 3, 3, 3), "conv_in.bias": (folders.WIDTH,)}, seed=5)
    folders.write_weights(unet / UNET, old, shards=2)
    for shard in () if are_shards_left else unet.glob("*-of-*"):
        shard.unlink()
    ckpt = ci.load(tmp_path / "in")
    found = only(ckpt, "hidden-values" if are_shards_left else "hidden-weights", "diffusers")
    assert found.severity == "error"
    ckpt.apply(found.fixes[0] if are_shards_left else "rebuild-index").export(tmp_path / "out")
    assert weight_files(tmp_path / "out/unet") == [UNET] and (tmp_path / "out/unet" / UNET).read_bytes() == new


@pytest.mark.parametrize(
    ("make", "code", "severity", "wanted"),
    [
        (lambda at: folders.llama(at, weights="model.fp16.safetensors"), "only-variant", "error", "model"),
        (lambda at: folders.llama(at, weights="final.safetensors"), "weights-name", "error", "model"),
        (lambda at: folders.llama(at, transformers_weights="gone.safetensors"), "weights-name", "error", "model"),
        (lambda at: folders.lora(at, weights="adapter_model.a.safetensors"), "weights-name", "error", "adapter_model"),
    ],
)
def test_weights_that_the_loader_will_not_find_get_the_usual_name(make, code, severity, wanted, tmp_path):
    ckpt = ci.load(make(tmp_path / "in"))
    found = ckpt.diagnose(error="OSError: Error no file named model.safetensors found in directory in.")[0]
    assert (found.code, found.severity, found.explains_error) == (code, severity, True)
    cured = exported(ckpt.apply(found.fixes[0]), tmp_path / "out")
    assert weight_files(tmp_path / "out") == [f"{wanted}.safetensors"]
    assert code not in [finding.code for finding in cured.diagnose()]


def test_metadata_without_a_format_stops_only_transformers_4(tmp_path):
    bare = ci.load(ci.load(folders.llama_arrays()).export(tmp_path / "bare.safetensors").files[0])
    [file] = bare.apply("set-metadata", key="author", value="me").export(tmp_path / "named").files
    shutil.copy(file, folders.llama(tmp_path / "in") / "model.safetensors")
    ckpt = ci.load(tmp_path / "in")
    assert [[each.code for each in errors(ckpt, target)] for target in BOTH] == [["metadata-format"], []]
    cured = exported(ckpt.repair("transformers-4"), tmp_path / "out")
    assert (cured.metadata["author"], cured.metadata["format"]) == ("me", "pt")


def test_set_metadata_reaches_the_headers_or_a_config(tmp_path):
    ckpt = ci.load(folders.llama(tmp_path / "in", shards=2)).apply("set-metadata", key="step", value=[1, 2])
    ckpt = exported(ckpt.apply("set-metadata", key="config.json:rope.theta", value=5.0), tmp_path / "out")
    assert [ckpt.metadata[key] for key in ("step", "format", "rope")] == ["[1, 2]", "pt", {"theta": 5.0}]
    for key, why in (
        ("other.json:a", "has no other"),
        ("config.json:", "no key"),
        ("config.json:vocab_size.a", "no o"),
    ):
        with pytest.raises(ci.CheckpointError, match=why):
            ckpt.apply("set-metadata", key=key, value=1)


def test_reshard_leaves_no_rival_and_keeps_other_copies(tmp_path):
    folder = folders.llama(tmp_path / "in", weights="pytorch_model.fp16.bin", shards=2)
    folders.llama(folders.llama(folder, weights="model.fp16.safetensors"))
    ci.load(folder, variant="fp16").apply("reshard", max_size="4KB").export(tmp_path / "out")
    shards = [f"model.fp16-0000{n}-of-00002.safetensors" for n in (1, 2)]
    assert weight_files(tmp_path / "out") == [*shards, "model.safetensors", "model.safetensors.index.fp16.json"]
    assert holds(ci.load(tmp_path / "out", variant="fp16"), folders.llama_arrays())


def test_reshard_turns_each_component_into_safetensors(tmp_path):
    (folders.pipeline(tmp_path / "in") / "unet" / UNET).unlink()
    folders.component(tmp_path / "in/unet", weights="diffusion_pytorch_model.bin")
    ckpt = ci.load(tmp_path / "in")
    resharded = exported(ckpt.apply("reshard", max_size=500), tmp_path / "out")
    assert holds(resharded, {name: ckpt.array(name) for name in ckpt.tensors})
    assert {f"unet/{UNET}.index.json", f"text_encoder/{INDEX}"} < set(files := weight_files(tmp_path / "out"))
    assert not any(".bin" in name for name in files) and resharded.metadata["unet/format"] == "pt"


def test_files_that_reshard_replaces_are_no_loss(tmp_path):
    ckpt = ci.load(folders.llama(tmp_path / "in", weights="pytorch_model.bin", shards=2))
    assert not ckpt.apply("reshard").export(tmp_path / "out").losses


def test_an_adapter_is_never_sharded(tmp_path):
    ckpt = ci.load(folders.lora(tmp_path / "in", weights="adapter_model.bin"))
    assert holds(exported(ckpt.apply("reshard", max_size=1), tmp_path / "out"), folders.lora_arrays())
    assert weight_files(tmp_path / "out") == ["adapter_model.safetensors"]


def test_a_variant_that_is_asked_for_is_no_error(tmp_path):
    ckpt = ci.load(folders.llama(tmp_path / "in", weights="model.fp16.safetensors"), variant="fp16")
    assert only(ckpt, "only-variant", "transformers-5").severity == "warning"
    ckpt.export(tmp_path / "out")
    assert weight_files(tmp_path / "out") == ["model.fp16.safetensors"]


def test_a_key_can_be_set_to_null(tmp_path):
    ckpt = ci.load(folders.llama(tmp_path, pad_token_id=3))
    edited = ckpt.apply("set-metadata", key="config.json:pad_token_id", value=None)
    assert edited.metadata["pad_token_id"] is ckpt.apply(edited.recipe).metadata["pad_token_id"] is None
    with pytest.raises(ci.CheckpointError, match="'value' is needed"):
        ckpt.apply("set-metadata", key="config.json:pad_token_id")

"""Which folders open as one checkpoint, with which weights, and what is said of them."""

import json
import shutil
from contextlib import nullcontext

import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core.listing import Listing
from ckpt_inspector.models.prefixes import joined_rows
from tests.models import folders
from tests.models.folders import llama, llama_arrays, write_json, write_weights

SMALL = folders.random_arrays({"w": (2,)})


def codes(ckpt, target=None, severity="error"):
    return [finding.code for finding in ckpt.diagnose(target) if finding.severity == severity]


def is_folder(ckpt):
    return "Folder" in ckpt.summary()


@pytest.mark.parametrize("shards", [1, 2])
@pytest.mark.parametrize(("weights", "format"), [("model.safetensors", "safetensors"), ("pytorch_model.bin", "torch")])
def test_every_way_in_gives_the_same_checkpoint(tmp_path, weights, format, shards):
    folder = llama(tmp_path / "m", weights=weights, shards=shards)
    ways = [tmp_path, folder, folder / "config.json", *folder.glob(f"{weights.partition('.')[0]}*")]
    for ckpt in map(ci.load, ways):
        assert (ckpt.format, set(ckpt.tensors)) == (format, set(llama_arrays()))
        assert set(ckpt.files) == set(ci.load(ckpt.path).files) == set(folder.iterdir())
        assert ckpt.metadata["vocab_size"] == folders.VOCABULARY


def test_each_library_has_its_own_order(tmp_path):
    model, unet = llama(tmp_path / "m", shards=2), folders.component(tmp_path / "unet", shards=2)
    for path in (
        model / "model.safetensors",
        model / "pytorch_model.bin",
        unet / "diffusion_pytorch_model.safetensors",
    ):
        write_weights(path, SMALL)
    assert ci.load(model).name == "model.safetensors"
    assert ci.load(unet).name == "diffusion_pytorch_model.safetensors.index.json"
    passed_over = [
        f for f in ci.load(model / "pytorch_model.bin").diagnose("transformers-5") if f.code == "passed-over"
    ]
    assert [(finding.subjects, finding.unchecked) for finding in passed_over] == [(("model.safetensors",), True)]


def test_the_config_may_name_the_weights_but_not_outside(tmp_path):
    write_weights(llama(tmp_path / "a", transformers_weights="best.safetensors") / "best.safetensors", SMALL)
    assert list(ci.load(tmp_path / "a").tensors) == ["w"]
    assert is_folder(ci.load(tmp_path / "a/best.safetensors"))
    assert ci.load(llama(tmp_path / "b", transformers_weights="../a/best.safetensors")).name == "model.safetensors"


def test_variants(tmp_path):
    folder = llama(tmp_path, weights="model.fp16.safetensors")
    assert ci.load(folder).summary()["Variant"] == "fp16"
    write_weights(folder / "pytorch_model.bf16.bin", SMALL)
    with pytest.raises(ci.CheckpointError, match="variant= one of bf16 and fp16"):
        ci.load(folder)
    write_weights(folder / "model.safetensors", SMALL)
    assert ci.load(folder).name == "model.safetensors"
    assert (
        ci.load(folder, variant="bf16").format
        == ci.load(folder / "model.safetensors", variant="bf16").format
        == "torch"
    )
    with pytest.raises(ci.CheckpointError, match=r"no weights of the variant 'fp8'. It has bf16 and fp16"):
        ci.load(folder, variant="fp8")


def test_a_pipeline_has_its_rows_and_keys_by_component(tmp_path):
    folder = folders.pipeline(tmp_path / "p")
    write_weights(folder / "unet/diffusion_pytorch_model.fp16.safetensors", SMALL)
    ckpt = ci.load(folder / "model_index.json")
    assert {"unet/conv_in.weight", "text_encoder/lm_head.weight"} < set(ckpt.tensors)
    assert (ckpt.metadata["_class_name"], ckpt.metadata["unet/in_channels"]) == ("DiffusionPipeline", 3)
    assert "unet (UNet2DModel)" in ckpt.summary()["Components"]
    assert set(ci.load(folder / "unet").tensors) == {"conv_in.weight", "conv_in.bias"}
    half = ci.load(folder, variant="fp16")
    assert {"unet/w", "text_encoder/lm_head.weight"} < set(half.tensors)
    assert set(ci.load(half.export(tmp_path / "out").files[0], variant="fp16").tensors) == set(half.tensors)


def test_an_index_names_no_component_outside(tmp_path):
    folders.component(tmp_path / "other")
    index = folders.pipeline(tmp_path / "p") / "model_index.json"
    write_json(index, json.loads(index.read_text()) | {"../other": ["diffusers", "UNet2DModel"]})
    assert not [path for path in ci.load(index).files if "other" in path.parts]


def test_a_damaged_component_leaves_the_others(tmp_path):
    (folders.pipeline(tmp_path) / "unet/diffusion_pytorch_model.safetensors").write_bytes(b"")
    ckpt = ci.load(tmp_path)
    assert "text_encoder/lm_head.weight" in ckpt.tensors
    assert "damaged-file" in codes(ckpt)


def test_a_component_without_its_config_still_has_its_rows(tmp_path):
    (folders.pipeline(tmp_path) / "unet/config.json").unlink()
    ckpt = ci.load(tmp_path)
    assert "unet/conv_in.weight" in ckpt.tensors
    assert ("unet/config.json",) in [finding.subjects for finding in ckpt.diagnose() if finding.severity == "error"]


def test_many_tensors_stay_columns(tmp_path):
    folder = llama(tmp_path, folders.random_arrays({f"t{n}": (1,) for n in range(3000)}))
    rows = state_of(ci.load(folder)).contents.rows
    joined = joined_rows([("a/", rows), ("b/", rows)])
    assert isinstance(rows, Listing) and isinstance(joined, Listing)
    assert list(joined.columns.name) == [row.name for row in joined]


@pytest.mark.parametrize("home", ["", "0_Transformer"])
def test_sentence_transformers(tmp_path, home):
    folder = tmp_path / "m"
    llama(folder / home)
    write_weights(folder / "2_Dense/model.safetensors", SMALL)
    write_json(folder / "2_Dense/config.json", {"in_features": 8})
    write_json(folder / "modules.json", [{"path": home}, {"path": "2_Dense"}, {"path": "3_Normalize"}])
    ckpt = ci.load(folder)
    assert ckpt.summary()["Folder"] == "sentence-transformers model"
    assert ckpt.tensors.keys() == llama_arrays().keys() and ckpt.metadata["vocab_size"] == folders.VOCABULARY
    grown = ckpt.apply("resize", names=["model.embed_tokens.weight"], size=20)
    assert grown.tensors["lm_head.weight"].shape[0] == grown.metadata["vocab_size"] == 20
    assert "norm" in ckpt.apply("rename", pattern="model.norm.weight", to="norm").tensors
    ckpt.apply("cast", dtype="float16").export(tmp_path / "out")
    assert folders.files_in(tmp_path / "out").keys() == folders.files_in(folder).keys()


def test_an_adapter_beside_a_whole_model(tmp_path):
    folders.lora(llama(tmp_path))
    whole, adapter = ci.load(tmp_path), ci.load(tmp_path / "adapter_config.json")
    assert (whole.name, adapter.name) == ("model.safetensors", "adapter_model.safetensors")
    assert "adapter-beside-model" in codes(whole, severity="warning")
    assert whole.verdicts().verdict["transformers-5"] == "unchecked"
    assert adapter.summary()["Base model"] == "acme/llama"


def test_a_trainers_folder_is_its_model_and_nothing_without_it(tmp_path):
    for name in ("optimizer.pt", "training_args.bin"):
        write_weights(llama(tmp_path) / name, SMALL)
    assert tmp_path / "optimizer.pt" in ci.load(tmp_path).files
    assert not is_folder(ci.load(tmp_path / "optimizer.pt"))
    (tmp_path / "model.safetensors").unlink()
    for path in (tmp_path, tmp_path / "config.json"):
        with pytest.raises(
            ci.CheckpointError, match=r"config.json of a Transformers model, but no weights: model.safe"
        ):
            ci.load(path)


def test_a_pipeline_without_weights_says_so(tmp_path):
    for file in list(folders.pipeline(tmp_path).rglob("*.safetensors")):
        file.unlink()
    with pytest.raises(ci.CheckpointError, match="none of the components"):
        ci.load(tmp_path)


def test_weights_of_another_name_open_with_a_config_that_has_no_others(tmp_path):
    assert is_folder(ci.load(llama(tmp_path, weights="best.safetensors")))
    assert not is_folder(ci.load(llama(tmp_path) / "best.safetensors"))


@pytest.mark.parametrize(
    ("config", "weights"),
    [
        ({"architecture": "resnet18", "num_classes": 1000}, "model.safetensors"),
        ({"class_name": "Functional", "config": {}}, "pytorch_model.bin"),
        ({"model_type": "mine", "lr": 0.1}, "best.pt"),
        (folders.LLAMA, "model.params"),
    ],
)
def test_another_programs_config_makes_no_model_folder(tmp_path, config, weights):
    write_weights(tmp_path / weights, SMALL)
    write_json(tmp_path / "config.json", config)
    ckpt = ci.load(tmp_path)
    assert ckpt.files == [tmp_path / weights]
    assert [finding.unchecked for finding in ckpt.diagnose("transformers-5") if finding.code == "not-checked"] == [True]


def test_weights_with_no_config_fail_in_their_library(tmp_path):
    write_weights(tmp_path / "model.safetensors", SMALL)
    assert (codes(ci.load(tmp_path), "transformers-5"), codes(ci.load(tmp_path))) == (["absent-config"], [])


def test_other_targets(tmp_path):
    plain, pickled = ci.load(llama(tmp_path / "a")), ci.load(llama(tmp_path / "b", weights="pytorch_model.bin"))
    assert (plain.verdicts().verdict["safetensors"], pickled.verdicts().verdict["torch-2.6"]) == ("loads", "loads")
    assert codes(pickled, "safetensors") == codes(plain, "mxnet-1.9") == ["wrong-framework"]
    assert codes(plain, "peft") == codes(plain, "diffusers") == ["other-library"]
    assert "drop-objects" in pickled.remedies and "drop-objects" not in plain.remedies


def test_the_cache_of_hugging_face(tmp_path):
    repository = tmp_path / "hub/models--acme--llama"
    (repository / "blobs").mkdir(parents=True)
    for revision, layers in (("aaa", 1), ("bbb", 2), ("ccc", 3)):
        for file in list(llama(repository / "snapshots" / revision, llama_arrays(layers=layers)).iterdir()):
            blob = file.rename(repository / "blobs" / f"{revision}{len(file.name)}")
            file.symlink_to(f"../../blobs/{blob.name}")
    with pytest.raises(ci.CheckpointError, match=r"several checkpoints.*snapshots/aaa"):
        ci.load(repository)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("bbb\n")
    assert set(ci.load(repository).tensors) == set(ci.load(tmp_path / "hub").tensors) == set(llama_arrays())
    files = ci.load(repository).export(tmp_path / "out").files
    assert len(files) == 4 and not any(file.is_symlink() for file in files)


@pytest.mark.parametrize("make", [llama, folders.lora, folders.pipeline])
@pytest.mark.parametrize("has_index", [True, False])
def test_a_url_gives_what_a_disk_gives(web, make, has_index):
    web.has_index = has_index
    local = ci.load(make(web.root / "m"))
    with nullcontext() if has_index else pytest.warns(ci.CheckpointWarning, match="only the usual companions"):
        remote = ci.load(f"{web.url}/m/")
    assert set(state_of(remote).contents.members) == set(state_of(local).contents.members)
    assert (remote.metadata, list(remote.tensors)) == (local.metadata, list(local.tensors))


def test_opening_a_url_reads_no_weights_and_no_other_copy(web):
    web.has_index = True
    folder = llama(web.root / "m", folders.random_arrays({"w": (2 << 20,)}))
    shutil.copy(folder / "model.safetensors", folder / "pytorch_model.bin")
    ci.load(f"{web.url}/m/")
    assert web.sent < 1 << 20
    assert len(web.requests) <= 8


def test_the_summary(tmp_path):
    (llama(tmp_path) / "README.md").write_text("---\nbase_model:\n- acme/base\n---\n")
    assert {
        "Format": "safetensors",
        "Folder": "Transformers model",
        "Architecture": "LlamaForCausalLM (llama)",
        "Sizes": "layers 2, width 8, heads 2, vocabulary 12",
        "Tokenizer": "PreTrainedTokenizerFast (tokenizer.json) with 12 tokens",
        "Base model": "acme/base",
    }.items() <= ci.load(tmp_path).summary().items()


@pytest.mark.parametrize(
    "data", [b"", b'{"model_type": "lla', b"[1]", b"null", b'{"model_type": "\xe9"}', b'{"model_type": "a\tb"}']
)
def test_an_unreadable_config_is_a_finding_that_stops_only_the_library(tmp_path, data):
    (llama(tmp_path / "m") / "config.json").write_bytes(data)
    ckpt = ci.load(tmp_path / "m")
    assert "unreadable-config" in codes(ckpt, "transformers-5")
    assert codes(ckpt, "safetensors") == []
    assert "config.json" in repr(ckpt)
    ckpt.export(tmp_path / "out")
    assert (tmp_path / "out/config.json").read_bytes() == data


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_from_a_windows_editor_is_repaired(tmp_path, encoding):
    config = llama(tmp_path / "m") / "config.json"
    text = config.read_text().replace("\n", "\r\n")
    config.write_bytes(text.encode(encoding))
    ckpt = ci.load(config)
    assert codes(ckpt, "transformers-5") == ["config-encoding"]
    ckpt.repair("transformers-5").export(tmp_path / "out")
    assert (tmp_path / "out/config.json").read_bytes() == text.encode()

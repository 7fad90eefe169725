"""Every tensor is found, and every verdict is earned."""

import pickle
import shutil
import zipfile

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core.source import MemorySource
from ckpt_inspector.editing.repairing import usual_verdicts, verdict_on
from ckpt_inspector.wire.pickle.decoder import read_pickle
from ckpt_inspector.wire.pickle.records import Call, Dict, Global
from ckpt_inspector.wire.pickle.writer import pickled
from tests.mxnet.building import finding
from tests.support import FIXTURES

SAMPLES = FIXTURES / "torch/samples"
SMALL = {"0.weight", "0.bias", "1.weight", "1.bias", "1.running_mean", "1.running_var", "3.weight", "3.bias"}
RAMP = [[0, 1, 2], [3, 4, 5]]


def verdicts(ckpt):
    return {row.target: row.verdict for row in usual_verdicts(state_of(ckpt))}


def repacked(source, path, edit):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        members = {name.partition("/")[2]: old.read(name) for name in old.namelist()}
        for name, data in edit(members).items():
            new.writestr(f"archive/{name}", data)
    return ci.load(path)


@pytest.mark.parametrize("name", ["fx.pt", "exported.pt2", "tar.pt", "no_crc.pt", "protocol_1.pt", "extra_files.pt"])
def test_one_model_in_every_packing(name, tmp_path):
    ckpt, reference = ci.load(SAMPLES / name), ci.load(SAMPLES / "compiled.pt")
    assert set(ckpt.tensors) - {"1.num_batches_tracked"} == SMALL
    assert all(np.array_equal(ckpt.array(each), reference.array(f"_orig_mod.{each}")) for each in SMALL)
    assert not [found for found in ckpt.diagnose(values=True) if found.severity == "error"]
    assert ckpt.export(tmp_path / "copy").files[0].read_bytes() == (SAMPLES / name).read_bytes()
    ckpt.apply("drop-objects").export(tmp_path / "plain")
    assert verdicts(ci.load(tmp_path / "plain")) == {"torch-2.5": "loads", "torch-2.6": "loads"}


def test_tensors_inside_objects_are_rows_and_outlive_the_objects():
    ckpt = ci.load(SAMPLES / "objects.pt")
    plain = ckpt.apply("drop-objects")
    assert list(ckpt.tensors) == list(plain.tensors) == ["state.weights.w", "pair.0", "pair.1", "by_label.3", "array"]
    assert plain.array("array").tolist() == [0, 1, 2]
    assert ckpt.metadata == plain.metadata == {"state.step": 40, "best": 0.25, "blank": b""}
    assert (verdicts(ckpt), verdicts(plain)["torch-2.6"]) == ({"torch-2.5": "unchecked", "torch-2.6": "fails"}, "loads")


def test_a_module_lists_each_of_its_tensors_once():
    ckpt = ci.load(SAMPLES / "recurrent.pt")
    assert sum(name.startswith("model.rnn") for name in ckpt.tensors) == 4  # though _flat_weights repeats them
    assert ckpt.apply("drop-objects").parameters == 7
    assert list(ci.load(SAMPLES / "frozen.pt").tensors) == [f"CONSTANTS.c{number}" for number in range(4)]
    assert ci.load(SAMPLES / "quantised_script.pt").tensors["0._packed_params._packed_params.0"].dtype == "qint8"


def test_values_that_are_not_their_bytes():
    ckpt = ci.load(SAMPLES / "values.pt")
    assert ckpt.array("per_tensor").tolist() == ckpt.array("per_channel").tolist() == RAMP
    assert ckpt.array("conjugated").tolist() == [1 - 2j]
    assert (ckpt.tensors["bits"].shape, ckpt.tensors["bits"].nbytes) == ((2,), 4)
    assert finding(ckpt, "pickled-objects") is None


def test_the_scale_of_a_quantised_tensor_is_compared(tmp_path):
    def doubled(members):
        return members | {"data.pkl": members["data.pkl"].replace(pickle.dumps(0.5, 1)[:-1], pickle.dumps(1.0, 1)[:-1])}

    other = repacked(SAMPLES / "values.pt", tmp_path / "m.pt", doubled)
    status = ci.diff(SAMPLES / "values.pt", other)["status"]
    assert (status["per_tensor"], status["per_channel"]) == ("changed", "same")


@pytest.mark.parametrize(
    ("name", "subjects"),
    [
        ("samples/values.pt", ("bits", "float4")),
        ("extra/kinds.pt", ("csc",)),
        ("samples/attributes.pt", ("attributes.pt",)),
    ],
)
def test_what_is_not_read_is_unchecked(name, subjects):
    ckpt = ci.load(FIXTURES / "torch" / name)
    assert finding(ckpt, "unread-tensors").subjects == subjects
    assert set(verdicts(ckpt).values()) == {"unchecked"}


@pytest.mark.parametrize(
    ("name", "code"),
    [("protocol_4.pt", "pickle-protocol"), ("protocol_1.pt", "pickle-protocol"), ("tar.pt", "tar-format")],
)
def test_what_only_needs_saving_again_is_repaired(name, code, tmp_path):
    ckpt = ci.load(SAMPLES / name)
    assert verdicts(ckpt) == {"torch-2.5": "loads", "torch-2.6": "fails"}
    assert finding(ckpt, code, "torch-2.6").fixes[0].safety == "safe"
    assert ckpt.repair("torch-2.6").export(tmp_path).losses == []
    assert verdicts(ci.load(tmp_path))["torch-2.6"] == "loads" and ci.load(tmp_path).metadata == ckpt.metadata


def test_attributes_that_were_not_read_have_no_value_to_compare():
    (part,) = state_of(ci.load(SAMPLES / "attributes.pt")).contents.parts()
    assert (part.name, part.value) == ("w (its class and attributes)", None)


def test_each_writer_has_its_loader():
    script, saved = ci.load(SAMPLES / "frozen.pt"), ci.load(SAMPLES / "decay.pt")
    assert verdicts(script) == {"torch-2.6+jit": "unchecked"}
    assert "torch.jit.load" in finding(script, "wrong-loader", "torch-2.6").snippet
    assert verdict_on(state_of(script), "torch-2.5").verdict == "unchecked"
    assert verdict_on(state_of(saved), "torch-2.6+jit").verdict == "fails"
    losses = " ".join(ci.load(SAMPLES / "extra_files.pt").conversion_losses("safetensors"))
    assert "The graph in" in losses and "extra/config.txt" in losses


def test_zips_that_were_packed_again(tmp_path):
    source = SAMPLES / "shards/pytorch_model-00001-of-00002.bin"
    ones = np.ones(2, ">f4").tobytes()
    swapped = repacked(source, tmp_path / "a.pt", lambda m: {"": b"", **m, "byteorder": b"big", "data/0": ones})
    swapped.export(tmp_path / "little.pt")
    assert swapped.array("module.a").tolist() == ci.load(tmp_path / "little.pt").array("module.a").tolist() == [1, 1]
    short = repacked(source, tmp_path / "b.pt", lambda m: m | {"data/0": bytes(4)})
    long = repacked(source, tmp_path / "d.pt", lambda m: m | {"data/0": bytes(12)})
    assert verdicts(short)["torch-2.5"] == verdicts(long)["torch-2.5"] == "fails"
    later = repacked(source, tmp_path / "e.pt", lambda m: m | {"version": b"99\n"})
    assert verdicts(later)["torch-2.6"] == "unchecked"
    bare = repacked(source, tmp_path / "c.pt", lambda m: {name: m[name] for name in ("data.pkl", "data/0")})
    assert verdicts(bare)["torch-2.6"] == "fails" and verdicts(bare.repair())["torch-2.6"] == "loads"


def test_a_type_that_the_older_format_cannot_load_moves_to_the_zip():
    ckpt = ci.load(SAMPLES / "legacy_float8.pt")
    assert set(verdicts(ckpt).values()) == {"fails"} and set(verdicts(ckpt.repair()).values()) == {"loads"}
    assert ckpt.repair().summary()["Format"] == "PyTorch (zip)"


def test_python_2_strings_that_are_no_text(tmp_path):
    data = {"data.pkl": b"\x80\x02}U\x02idU\x01\xb3s.", "version": b"3\n"}
    ckpt = repacked(SAMPLES / "decay.pt", tmp_path / "m.pt", lambda members: data)
    assert finding(ckpt, "python2-text", "torch-2.5").severity == "error"
    assert ckpt.apply("drop-objects").metadata == {"id": b"\xb3"}


def test_shards_are_one_checkpoint(tmp_path):
    folder = shutil.copytree(SAMPLES / "shards", tmp_path / "shards")
    assert all(list(ci.load(path).tensors) == ["module.a", "module.b"] for path in (folder, *folder.iterdir()))
    ci.load(folder).apply("strip-wrapper").apply("cast", dtype="float16").export(tmp_path / "out")
    index = (tmp_path / "out/pytorch_model.bin.index.json").read_text()
    assert '"total_size": 8' in index and '"b": "pytorch_model-00002-of-00002.bin"' in index
    ci.load(folder).export(tmp_path / "pytorch_model.bin")
    assert list(ci.load(tmp_path / "pytorch_model.bin").tensors) == ["module.a", "module.b"]

    for gone in ("pytorch_model-00002-of-00002.bin", "pytorch_model.bin.index.json"):
        (folder / gone).unlink()
        partial = ci.load(folder / "pytorch_model-00001-of-00002.bin")
        assert "00002-of-00002" in finding(partial, "damaged-file").message
        with pytest.raises(ci.CheckpointError, match="salvage"):
            partial.export(tmp_path / "m.safetensors")
    assert list(partial.apply("salvage").tensors) == ["module.a"]


def test_a_member_outside_the_folder_of_the_zip(tmp_path):
    with zipfile.ZipFile(shutil.copy(SAMPLES / "named.pt", tmp_path), "a") as archive:
        archive.writestr("__MACOSX/._x", b"x")
    ckpt = ci.load(tmp_path / "named.pt")
    assert "__MACOSX/._x outside" in finding(ckpt, "zip-format").message and set(verdicts(ckpt).values()) == {"fails"}
    assert set(verdicts(ci.load(ckpt.repair().export(tmp_path / "out").files[0])).values()) == {"loads"}


def test_new_releases_go_by_the_suffix_safetensors(tmp_path):
    state = state_of(ci.load(shutil.copy(SAMPLES / "named.pt", tmp_path / "m.safetensors")))
    found = [verdict_on(state, f"torch-{release}").verdict for release in ("2.6", "2.10", "2.13")]
    assert found == ["loads", "unchecked", "fails"]


def test_a_conversion_keeps_the_version_and_an_empty_defaultdict(tmp_path):
    version = Call(Global("torch.torch_version", "TorchVersion"), ("2.6.0",), opcode="NEWOBJ")
    counts = Call(Global("collections", "defaultdict"), (Global("__builtin__", "list"),))

    def extended(members):
        root = read_pickle(MemorySource("m", members["data.pkl"])).value
        return members | {"data.pkl": pickled("m", Dict([*root.entries, ("v", version), ("s", counts)]), 2).read()}

    repacked(SAMPLES / "named.pt", tmp_path / "m.pt", extended).export(tmp_path / "out.pt")
    saved = state_of(ci.load(tmp_path / "out.pt")).contents.files[0].root.by_text()
    assert (saved["v"], saved["s"].entries) == ("2.6.0", [])


def test_a_transposed_tie_counts_once():
    assert ci.load(SAMPLES / "layouts.pt").parameters == 4 * 6

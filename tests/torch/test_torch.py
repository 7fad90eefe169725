import os
import pickle
import zipfile

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.mxnet.building import finding
from tests.support import FIXTURES, entry, run_in

EXTRA = FIXTURES / "torch/extra"


def write_pickle(path, value):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(value, 2))
    return path


def test_a_module_stays_a_module_until_its_objects_are_dropped(tmp_path):
    ckpt = ci.load(EXTRA / "module.pt")
    state_dict = ["model.embed.weight", "model.head.weight", "model.head.bias"]
    assert [name for name in ckpt.tensors if "norm" not in name] == ["model.cache", *state_dict]
    assert finding(ckpt, "pickled-objects", "torch-2.6").severity == "error"
    copy = ckpt.export(tmp_path / "copy")
    assert (copy.files[0].read_bytes(), copy.losses) == ((EXTRA / "module.pt").read_bytes(), [])
    ckpt.apply("cast", dtype="float16").export(tmp_path / "half")
    assert ci.load(tmp_path / "half").summary()["Whole module"] == "__main__.Net"
    with pytest.raises(ci.CheckpointError, match="drop-objects first"):
        ckpt.apply("rename", pattern="head", to="top")

    losses = " ".join(ckpt.apply("drop-objects").export(tmp_path / "plain").losses)
    assert "__main__.Net" in losses and "model.cache" in losses  # a buffer that no state dict has
    plain = ci.load(tmp_path / "plain")
    assert [name for name in plain.tensors if "norm" not in name] == state_dict and plain.diagnose("torch-2.6") == []
    losses = " ".join(ckpt.conversion_losses("safetensors"))
    assert "model.embed.weight and model.head.weight, which are now copies" in losses and "model.cache" in losses


def test_kinds_of_tensor():
    ckpt = ci.load(EXTRA / "kinds.pt")
    assert ckpt.array("a").tolist() == ckpt.sparse("a").toarray().tolist() == [[2, 0, 0], [0, 0, 4]]  # repeats add up
    assert ckpt.stats().loc["a", ["max", "zeros"]].tolist() == [4, 4]
    assert ckpt.array("list.0").tolist() == [[0, 3], [1, 4], [2, 5]]
    assert (ckpt.tensors["f8"].dtype, ckpt.array("u").tolist(), ckpt.array("p").tolist()) == (
        "float8_e4m3fn",
        [1, 2],
        [1],
    )
    assert finding(ckpt, "unread-tensors").subjects == ("csc",)


def test_a_pickle_that_would_run_a_command_is_flagged_and_not_run(tmp_path):
    class Command:
        def __reduce__(self):
            return os.system, (f"touch {tmp_path / 'ran'}",)

    ckpt = ci.load(write_pickle(tmp_path / "m.pt", {"epoch": 1, "notes": [{"hook": Command(), "lr": 0.1}]}))
    found = finding(ckpt, "runs-code")
    assert found.severity == "error" and "system" in ckpt.summary()["Pickle asks for"]
    (file,) = ckpt.apply(found.fixes[0]).export(tmp_path / "out").files
    assert not (tmp_path / "ran").exists()
    with zipfile.ZipFile(file) as archive:
        assert b"system" not in archive.read("archive/data.pkl")
        assert pickle.loads(archive.read("archive/data.pkl")) == {"epoch": 1, "notes": [{"lr": 0.1}]}


def test_cyclic_and_widely_shared_containers_open(tmp_path):
    loop, wide = [], []
    loop.append(loop)
    for _ in range(40):
        wide = [wide, wide]
    assert ci.load(write_pickle(tmp_path / "m.pt", {"loop": loop, "wide": wide})).export(tmp_path / "out").files


def test_a_layer_called_module_is_no_wrapper():
    ones = np.ones(1)
    assert finding(ci.load({"module.w": ones, "head.w": ones}), "wrapper-prefix") is None
    wrapped = ci.load({"ema": {"module._orig_mod.module.w": ones, "module._orig_mod.head.w": ones}, "step": ones})
    assert list(wrapped.apply("strip-wrapper").tensors) == ["ema.module.w", "ema.head.w", "step"]


def test_a_pasted_error_lists_everything_and_offers_the_cures():
    ckpt = ci.load(entry("torch/torch_zip_training_adam"))
    first = ckpt.diagnose(
        error='Missing key(s) in state_dict: "conv.weight", "conv.bias". \n'
        '\tUnexpected key(s) in state_dict: "0.weight", "0.bias". \n'
        "\tsize mismatch for 4.bias: copying a param with shape torch.Size([3]) from checkpoint, the shape in current "
        "model is torch.Size([10])."
    )[0]
    assert first.subjects == ("model.conv.weight", "model.conv.bias", "model.0.weight", "model.0.bias", "model.4.bias")
    mended = ckpt.apply(first.fixes[0])
    assert "model.conv.bias" in mended.tensors and "model.4.bias" not in mended.tensors


CHECK = """
import sys, torch
out, source = sys.argv[1:]
tied = torch.load(out + "/tied/model.pt", mmap=True)
assert tied["e.weight"].data_ptr() == tied["head.weight"].data_ptr() and tied["transposed"].stride() == (1, 8)
module = torch.load(out + "/module/module.pt")
assert module["big"] == 2**40 and module["model"]["embed.weight"] is module["model"]["head.weight"]
whole = torch.load(out + "/training/last.ckpt", weights_only=False)
plain = torch.load(out + "/plain/last.ckpt")
assert vars(whole["args"]) == plain["args"] and whole["optimizer"]["param_groups"] == plain["optimizer"]["param_groups"]
assert torch.load(out + "/legacy/model.pth")["0.weight"].dtype == torch.bfloat16
kinds = torch.load(out + "/kinds/kinds.pt")
assert kinds["csc"].to_dense().trace() == 2 and kinds["list"][1] == "x"
assert torch.load(out + "/flat.pt")["u"].tolist() == [1, 2]
x = torch.ones(2)
assert torch.jit.load(out + "/script/script.pt")(x) == torch.jit.load(source + "/script.pt")(x)
"""


@pytest.mark.judge
def test_pytorch_loads_our_exports(tmp_path):
    training = ci.load(entry("torch/torch_zip_training_adam"))
    exports = {
        "tied": ci.load(entry("torch/torch_zip_tied_views")).apply("rename", pattern="^embed", to="e"),
        "training": training,
        "plain": training.apply("drop-objects"),
        "legacy": ci.load(entry("torch/torch_legacy_state_dict")).apply("cast", dtype="bfloat16"),
        "flat.pt": ci.load(EXTRA / "kinds.pt"),
        "module": ci.load(EXTRA / "module.pt").apply("drop-objects"),
        "kinds": ci.load(EXTRA / "kinds.pt").apply("rename", pattern="^u$", to="v"),
        "script": ci.load(EXTRA / "script.pt").apply("cast", dtype="float64").apply("cast", dtype="float32"),
    }
    for name, ckpt in exports.items():
        ckpt.export(tmp_path / name)
    run_in("modern", "-c", CHECK, tmp_path, EXTRA)

import json

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from tests.mxnet.building import finding, write_model
from tests.support import entry, run_in

CASES = [
    "mxnet/v2-sparse-arrays",
    "mxnet/npz-dtypes",
    "tensorflow/tf1_dtypes",
    "torch/torch_zip_tied_views",
    "tvm/params-dtypes",
]


@pytest.mark.parametrize("format", ["safetensors", "torch", "npz", "mxnet", "tvm-params"])
@pytest.mark.parametrize("case", CASES)
def test_each_tensor_is_carried_bit_for_bit_or_was_announced_as_lost(case, format, tmp_path):
    ckpt = ci.load(entry(case))
    announced = ckpt.conversion_losses(format)
    report = ckpt.export(tmp_path / "converted", format=format)
    assert report.losses == announced
    after = ci.load(report.files[0])
    for name, status in ci.diff(ckpt, after)["status"].items():
        if status != "same" and ckpt.tensors[name].dtype != "string":
            assert any(name in loss for loss in announced), (name, status)


def test_a_gamma_that_would_start_to_count(tmp_path):
    arrays = {"arg:g": [1.0, 0.5], "arg:b": (2,), "aux:m": (2,), "aux:v": (2,)}
    ckpt = ci.load(write_model(tmp_path, [("BatchNorm", "bn", ["data", "g", "b", "m", "v"])], arrays))
    report = ckpt.export(tmp_path / "m.pt")
    assert ci.load(tmp_path / "m.pt").array("g").tolist() == [1, 1] and "Stored ones in g" in report.changes[0]
    baked = ckpt.apply(finding(ckpt, "ignored-gamma-differs", values=True).fixes[0])
    assert baked.array("g").tolist() == [1, 1] and not any("gamma" in loss for loss in baked.conversion_losses("torch"))


def test_the_command(tmp_path, capsys):
    source, file = str(entry("torch/torch_zip_dataparallel")), tmp_path / "m.npz"
    assert main(["convert", source, str(file), "--dry-run"]) == 0 and not file.exists()
    capsys.readouterr()
    assert main(["convert", source, str(file), "--apply", "strip-wrapper", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["files"] == [str(file)]
    assert "0.weight" in np.load(file)
    assert main(["convert", source, str(tmp_path / "m.unknown")]) == 2


@pytest.mark.judge
def test_mxnet_loads_converted_weights(tmp_path):
    ckpt = ci.load(entry("torch/torch_zip_tied_views"))
    ckpt.export(tmp_path / "m.params")
    script = "import sys, mxnet as mx; print(mx.nd.load(sys.argv[1])['transposed'].asnumpy().tolist())"
    assert json.loads(run_in("mx14", "-c", script, tmp_path / "m.params")) == ckpt.array("transposed").tolist()


@pytest.mark.judge
@pytest.mark.parametrize("model", ["timm/resnet18.a1_in1k", "distilbert/distilgpt2"])
def test_published_models_go_to_pytorch_and_back_bit_for_bit(model, tmp_path):
    from huggingface_hub import snapshot_download

    ckpt = ci.load(snapshot_download(model, allow_patterns=["model.safetensors", "config.json"]) + "/model.safetensors")
    assert ckpt.files[0].is_symlink()
    back = ci.load(ci.load(ckpt.export(tmp_path / "m.pt").files[0]).export(tmp_path / "m.safetensors").files[0])
    assert back.tensors.keys() == ckpt.tensors.keys()
    assert all(back.array(name).tobytes() == ckpt.array(name).tobytes() for name in ckpt.tensors)
    script = (
        "import sys, torch, safetensors.torch as st\n"
        "a, b, c = st.load_file(sys.argv[1]), torch.load(sys.argv[2]), st.load_file(sys.argv[3])\n"
        "assert a.keys() == b.keys() == c.keys() and all(a[k].equal(b[k]) and a[k].equal(c[k]) for k in a)"
    )
    run_in("modern", "-c", script, ckpt.files[0], tmp_path / "m.pt", back.files[0])


def test_the_losses_of_a_translation_are_known_without_input_shapes(tmp_path):
    ckpt = ci.load(entry("mxnet/sparse-linear"))
    report = ckpt.export(tmp_path / "m.onnx", inputs={"data": (None, 100)})
    assert ckpt.conversion_losses("onnx") == report.losses != []

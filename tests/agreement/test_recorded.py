"""The manual's lines that record values in PyTorch and Keras, against sound and faulty exports of real models."""

import pytest

import ckpt_inspector as ci
from tests.project.test_docs import blocks
from tests.support import ROOT, run_in

TORCH = """
import torch
from torch import nn
torch.manual_seed(0)
relu = nn.ReLU(inplace=True)
model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), relu, nn.Conv2d(4, 4, 3, padding=1), relu,
                      nn.Conv2d(4, 4, 3, padding=1), relu, nn.Flatten(), nn.Linear(144, 5)).eval()
model[1].running_var.uniform_(0.2, 3)
x = torch.randn(2, 3, 8, 8)
kernel = model[3].weight.data
for file, weight in ("wrong.onnx", kernel.transpose(2, 3).contiguous()), ("right.onnx", kernel):
    model[3].weight.data = weight
    torch.onnx.export(model, (x,), file, input_names=["x"], dynamo=False)
"""
KERAS = """
import keras, numpy as np
from keras import layers
keras.utils.set_random_seed(0)
y = given = keras.Input((8, 8, 3), name="x")
for name in "first", "second", "third":
    y = layers.Conv2D(4, 3, padding="same", activation="relu", bias_initializer="random_normal", name=name)(y)
model = keras.Model(given, layers.Dense(5)(layers.Flatten()(y)))
x = np.random.default_rng(0).normal(size=(2, 8, 8, 3)).astype("f4")
kernel, bias = model.get_layer("second").get_weights()
for folder, weight in ("wrong", kernel.swapaxes(0, 1)), ("right", kernel):
    model.get_layer("second").set_weights([weight, bias])
    model.export(folder, verbose=False)
np.savez("batch.npz", x=x)
"""


def record(env, model, word):
    (lines,) = (text for _, text in blocks(ROOT / "docs/loads-and-is-wrong.md") if word in text and "savez" in text)
    run_in(env, "-c", model + lines)


def first(rows):
    return rows[rows.status == "differs"].iloc[0]


@pytest.mark.judge
def test_values_from_pytorch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record("modern", TORCH, "torch")
    assert set(ci.compare("right.onnx", "recorded.npz").status) == {"agrees"}
    row = first(ci.compare("wrong.onnx", "recorded.npz"))
    assert (row["name"], row.other) == ("/3/Conv_output_0", "3#4")


@pytest.mark.judge
def test_values_from_keras_and_its_saved_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record("tf2", KERAS, "keras")
    ci.load("wrong").export("wrong.onnx")
    ci.load("right").export("right.onnx")
    for model in "right", "right.onnx":
        assert ci.compare(model, "recorded.npz").attrs["agrees"]
    for model in "wrong", "wrong.onnx":
        assert first(ci.compare(model, "recorded.npz")).other == "second"
    for a, b in ("right", "right.onnx"), ("right.onnx", "right"):
        assert ci.compare(a, b, "batch.npz").attrs["agrees"]
    for a, b in ("right", "wrong"), ("right", "wrong.onnx"), ("right.onnx", "wrong"):
        row = first(ci.compare(a, b, "batch.npz"))
        assert "second" in row["name"] and "second" in row.other and "transposed" in row.cause, row
        assert ("(0, 1, 3, 2)" if b.endswith(".onnx") else "(1, 0, 2, 3)") in row.cause  # of the kernel as B stores it

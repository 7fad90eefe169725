"""Runs in a real Keras. `make FOLDER` writes the models in cut_models/, and `load JOBS` predicts with exports."""

import json
import os
import sys
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import numpy as np

import keras
from keras import layers

FEEDS = {
    "a": np.linspace(-1, 1, 6, dtype="f4").reshape(1, 2, 3),
    "b": np.linspace(2, 0, 6, dtype="f4").reshape(1, 2, 3),
}


def branched():
    """Every Dense has one shape, so that weights in the wrong layer would load."""
    a, b = keras.Input((2, 3), name="a"), keras.Input((2, 3), name="b")
    inside = keras.Input((2, 3))
    nested = keras.Model(inside, layers.Dense(3)(inside), name="nested")
    shared, t = layers.Dense(3, name="shared"), {}
    t["left"], t["right"] = layers.Dense(3, name="left")(a), layers.Dense(3, name="right")(b)
    t["shared@0"], t["shared@1"] = shared(t["left"]), shared(t["right"])
    t["nested@0"], t["nested@1"] = nested(t["shared@0"]), nested(t["shared@1"])
    t["attend"] = layers.MultiHeadAttention(1, 2, name="attend")(t["nested@1"], t["right"])
    t["gru"], t["gru:1"] = layers.GRU(3, return_sequences=True, return_state=True, name="gru")(t["attend"])
    head = layers.Dense(3, name="head")(layers.Add()([t["gru"], t["nested@0"]]))
    cuts = [["right", "left"], ["nested@1"], ["gru:1", "shared@0"], ["attend"]]
    return keras.Model([a, b], head), t, cuts


def stacked():
    nested = keras.Sequential([keras.Input((2, 3)), layers.Dense(3)], name="nested")
    stack = [layers.Dense(3, name="first"), nested, layers.Dense(3, name="third"), layers.Dense(3, name="head")]
    model = keras.Sequential([keras.Input((2, 3), name="a"), *stack])
    value, t = model.inputs[0], {}
    for layer in stack:
        value = t[layer.name] = layer(value)
    return model, t, [["third"], ["third", "nested", "first"]]


def predict(model):
    feeds = [FEEDS.get(each.name.partition(":")[0], FEEDS["a"]) for each in model.inputs]
    outputs = model(feeds if len(feeds) > 1 else feeds[0])
    return [np.asarray(each).ravel().tolist() for each in (outputs if isinstance(outputs, list) else [outputs])]


def make(folder):
    keras.utils.set_random_seed(0)
    answers, major = {}, keras.__version__[0]
    for build in (branched, stacked):
        model, tensors, cuts = build()
        model.compile("adam", keras.losses.MeanSquaredError("sum_over_batch_size"), run_eagerly=True)
        model.train_on_batch([FEEDS["a"], FEEDS["b"]] if build is branched else FEEDS["a"], FEEDS["b"])
        answers[build.__name__] = [{"cut": [], "outputs": predict(model)}]
        for suffix in ("h5", "keras"):
            model.save(str(folder / f"{build.__name__}{major}.{suffix}"))
        for cut in cuts:
            inputs = model.inputs[1:] if cut in (["nested@1"], ["attend"]) else model.inputs
            part = keras.Model(inputs, [tensors[name] for name in cut])
            order = [layer.name for layer in part.layers if layer.weights]
            answers[build.__name__].append({"cut": cut, "outputs": predict(part), "order": order})
    (folder / f"answers{major}.json").write_text(json.dumps(answers) + "\n")


def load(jobs):
    print(json.dumps([predict(keras.models.load_model(path)) for path in json.loads(jobs.read_text())]))


if __name__ == "__main__":
    {"make": make, "load": load}[sys.argv[1]](Path(sys.argv[2]))

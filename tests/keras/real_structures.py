"""Runs in real Keras 2 or 3: python real_structures.py FOLDER STEP...

`make` saves models of many structures with their outputs, and `load` prints what becomes of each in FOLDER/for_N.
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

import keras
from keras import layers

VERSION = keras.__version__[0]
IS_2 = VERSION == "2"
SHAPE = (4, 6)


def model_of(body, **compiled):
    series = keras.Input(SHAPE)
    model = keras.Model(series, body(series))
    if compiled:
        model.compile(**compiled)
    return model


def block(name, frozen=0):
    inner = keras.Input(SHAPE)
    stack = [layers.Dense(6), layers.BatchNormalization(), layers.Dense(6), layers.BatchNormalization()]
    x = inner
    for position, layer in enumerate(stack):
        x, layer.trainable = layer(x), position >= frozen
    return keras.Model(inner, x, name=name)


def nested_and_shared(x):
    twice, dense = block("twice", frozen=2), layers.Dense(6)
    stem = keras.Sequential([keras.Input(SHAPE), layers.Dense(6), block("deep")])
    return [block("last")(twice(dense(twice(dense(x))))), stem(x)]


def attention(x):
    query, value, key = (layers.Dense(6)(x) for _ in range(3))
    return layers.MultiHeadAttention(2, 3)(query, value, key)


def encoder_decoder(x):
    _, *state = layers.LSTM(3, return_state=True)(x)
    return layers.LSTM(3)(layers.Dense(2)(x), initial_state=state)


def wrapped(x):
    return layers.TimeDistributed(keras.Sequential([keras.Input((6,)), layers.Dense(3), layers.Dense(2)]))(x)


def slashes(x):
    mark = "/" if IS_2 else "."
    return layers.Dense(2, name=f"a{mark}b")(layers.Dense(3, name="a_b")(layers.Dense(6, name="a")(x)))


def arithmetic(x):
    y = 1 - layers.Dense(6)(x / 2.0) * np.arange(6, dtype="float32")
    if IS_2:
        parts = tf.split(tf.math.l2_normalize(y, axis=-1), [1, 2, -1], axis=-1)
        y = tf.concat([tf.nn.gelu(parts[2]), tf.reduce_mean(y, -1, keepdims=True), parts[0]], -1)
        y = tf.reshape(tf.transpose(tf.clip_by_value(y, -0.5, 0.5), [0, 2, 1]), (-1, 20))
    else:
        parts = keras.ops.split(y, [1, 3], axis=-1)
        y = keras.ops.concatenate([keras.ops.gelu(parts[2]), keras.ops.mean(y, -1, keepdims=True), parts[0]], -1)
        y = keras.ops.reshape(keras.ops.transpose(keras.ops.clip(y, -0.5, 0.5), [0, 2, 1]), (-1, 20))
    return layers.Dense(2)(y[:, 1:9:2])


def ellipsis(x):
    return layers.Add()([layers.Dense(2)(x[..., 1:4]), layers.Dense(2)(layers.Dense(5)(x))])


def compiled_with(optimizer):
    def body(x):
        return layers.Dense(3, activation="softmax")(layers.Dropout(0.0)(layers.Dense(3)(x)))

    loss, metrics = keras.losses.CategoricalCrossentropy(label_smoothing=0.1), ["accuracy", keras.metrics.AUC(), "mae"]
    return lambda: model_of(body, optimizer=optimizer(), loss=loss, metrics=metrics)


BODIES = (nested_and_shared, attention, encoder_decoder, wrapped, slashes, arithmetic, ellipsis)
MODELS = {body.__name__: lambda body=body: model_of(body) for body in BODIES} | {
    "sequential": lambda: keras.Sequential([layers.Dense(6), block("inner"), layers.Dense(2)]),
    "adam": compiled_with(lambda: keras.optimizers.Adam(0.05)),
    "older": compiled_with(
        lambda: keras.optimizers.legacy.Adam(0.05, decay=0.5) if IS_2 else keras.optimizers.AdamW(0.05)
    ),
}
FEED = np.random.RandomState(0).randn(2, *SHAPE).astype("float32")
WANTED = np.eye(3, dtype="float32")[np.arange(8).reshape(2, 4) % 3]


def outputs_of(model):
    return np.concatenate([np.ravel(each) for each in tf.nest.flatten(model(FEED))])


def trained(model):
    """One eager step, which shows whether the optimizer's state came along."""
    model.run_eagerly = True
    model.train_on_batch(FEED, WANTED)
    return outputs_of(model)


def make(folder):
    random = np.random.RandomState(1)
    (folder := folder / f"by_{VERSION}").mkdir()
    for name, build in MODELS.items():
        model = build()
        model(FEED)
        model.set_weights(
            [
                random.uniform(0.1, 0.6, each.shape) * (each.ndim < 2 or random.choice([-1, 1], each.shape))
                for each in model.get_weights()
            ]
        )
        is_compiled = getattr(model, "optimizer", None) is not None
        if is_compiled:
            trained(model)
        for suffix in ("h5", "keras"):
            try:
                model.save(folder / f"{name}.{suffix}")
            except (TypeError, ValueError):  # not every version can write every model
                (folder / f"{name}.{suffix}").unlink(missing_ok=True)
        np.save(folder / name, [outputs_of(model), *([trained(model)] if is_compiled else [])])


def outcome(path, wanted):
    try:
        model = keras.models.load_model(path)
        if not np.allclose(outputs_of(model), wanted[0], atol=1e-4):
            return "other numbers"
        if "untouched" not in path.parts and len(wanted) > 1 and not np.allclose(trained(model), wanted[1], atol=1e-3):
            return "trains differently"
    except Exception as error:
        return repr(error)[-300:]
    return ""


def load(folder):
    home = folder / f"for_{VERSION}"
    files = sorted(path for path in home.glob("*/*/*") if path.is_file())
    wanted = {path: np.load(folder / f"by_{path.parent.name[0]}" / f"{path.stem}.npy") for path in files}
    print(json.dumps({str(path.relative_to(home)): outcome(path, wanted[path]) for path in files}))


if __name__ == "__main__":
    for step in sys.argv[2:]:
        {"make": make, "load": load}[step](Path(sys.argv[1]))

"""Run by TensorFlow's Python: diagnoses each kind of file against a live model. Prints the findings as JSON.

Its arguments are a folder to write to, and those in which to find this package and what it needs.
"""

import json
import sys
from pathlib import Path

import keras
import tensorflow as tf
from keras import layers

sys.path += sys.argv[2:]
import ckpt_inspector as ci


def sequential(classes):
    inner = keras.Sequential([layers.Dense(6), layers.Dropout(0.1)])
    convolutions = [layers.Conv2D(4, 3), layers.BatchNormalization(), layers.Conv2DTranspose(4, 3), layers.PReLU()]
    return keras.Sequential([keras.Input((8, 8, 3)), *convolutions, layers.Flatten(), inner, layers.Dense(classes)])


def functional(classes):
    tokens, shared = keras.Input((5,), dtype="int32"), layers.Dense(8)
    x = shared(shared(layers.Embedding(20, 8)(tokens)))
    x = layers.Bidirectional(layers.LSTM(3))(layers.MultiHeadAttention(2, 4)(x, x))
    return keras.Model(tokens, layers.Dense(classes)(x))


class Subclassed(keras.Model):
    def __init__(self, classes):
        super().__init__()
        self.blocks, self.head, self.stem = [layers.Dense(4), layers.Dense(4)], layers.Dense(classes), layers.Dense(4)
        self(tf.zeros((1, 3)))

    def get_config(self):
        return {"classes": self.head.units}

    def call(self, x):
        return self.head(self.blocks[1](self.blocks[0](self.stem(x))))


class Module(tf.Module):
    def __init__(self, classes):
        super().__init__()
        self.blocks = [{"a.b": tf.Variable(tf.zeros((3, 4)), name="first")}]
        self.head = tf.Variable(tf.zeros((4, classes)), name="head")


def saved(model, home):
    yield tf.train.Checkpoint(model).write(f"{home}-root")
    if isinstance(model, keras.Model):
        model.save_weights(f"{home}.weights.h5")
        yield f"{home}.weights.h5"
        if not isinstance(model, Subclassed):
            model.save(f"{home}.h5")
            yield f"{home}.h5"
        model.compile("adam", "mse", metrics=["mae"])
        model.optimizer.build(model.trainable_variables)
        model.save(f"{home}.keras")
        yield f"{home}.keras"
        yield tf.train.Checkpoint(net=model, adam=model.optimizer).write(f"{home}-training")
    else:
        yield tf.train.Checkpoint(net=model).write(f"{home}-training")


def misfits(path, model):
    findings = ci.load(path).diagnose(like=model)
    return [[each.severity, each.message] for each in findings if each.code == "unlike-model"]


answers = {}
for make in (sequential, functional, Subclassed, Module):
    same, other = make(2), make(7)
    for path in saved(make(2), Path(sys.argv[1], make.__name__)):
        answers[Path(path).name] = {"same": misfits(path, same), "other": misfits(path, other)}
print(json.dumps(answers))

"""The loops and branches of TensorFlow 2, whose bodies are functions."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

SIGNATURE = [tf.TensorSpec([None, None, 3], tf.float32, "x"), tf.TensorSpec([None], tf.int32, "lengths")]


def frozen(build: Any) -> Any:
    keras.utils.set_random_seed(0)
    call = build()
    function = tf.function(lambda x, lengths: tf.nest.flatten(call(x, lengths)), autograph=False)
    constant = convert_variables_to_constants_v2(function.get_concrete_function(*SIGNATURE), lower_control_flow=False)
    graph = constant.graph.as_graph_def()
    graph.ClearField("debug_info")
    return graph, [output.name for output in constant.outputs]


def applied(layer: Any, is_masked: bool = False) -> Any:
    layer(tf.zeros([1, 1, 3]))
    layer.set_weights([np.random.uniform(-1, 1, weight.shape) for weight in layer.get_weights()])
    return lambda x, lengths: layer(x, mask=tf.sequence_mask(lengths, tf.shape(x)[1]) if is_masked else None)


def counted(x: tf.Tensor, lengths: tf.Tensor) -> Any:
    return tf.while_loop(lambda i, y: i < tf.reduce_min(lengths), lambda i, y: (i + 1, tf.tanh(y) + x), (0, x))


def branching(x: tf.Tensor, lengths: tf.Tensor) -> Any:
    step = lambda i, y: (i + 1, tf.cond(tf.equal(i % 2, 0), lambda: y + x, lambda: tf.tanh(y)))  # noqa: E731
    return tf.while_loop(lambda i, y: i < 3, step, (0, x))[1]


def chosen(x: tf.Tensor, lengths: tf.Tensor) -> Any:
    return tf.cond(tf.reduce_min(lengths) > 0, lambda: (x, x[:, 0]), lambda: (x[:, :1] * 2, x[:, -1]))


CASES: Any = {
    "lstm": lambda: applied(layers.LSTM(4, return_sequences=True, return_state=True)),
    "gru_last": lambda: applied(layers.GRU(4)),
    "simple_backwards": lambda: applied(layers.SimpleRNN(4, go_backwards=True, return_sequences=True)),
    "lstm_masked": lambda: applied(layers.LSTM(2), is_masked=True),
    "bidirectional_masked": lambda: applied(layers.Bidirectional(layers.GRU(2, return_sequences=True)), is_masked=True),
    "scan": lambda: lambda x, _: tf.scan(lambda total, row: tf.tanh(total) + row, x),
    "nested": lambda: lambda x, _: tf.map_fn(lambda rows: tf.map_fn(lambda row: row * tf.reduce_sum(rows), rows), x),
    "counted": lambda: counted,
    "branching": lambda: branching,
    "chosen": lambda: chosen,
}

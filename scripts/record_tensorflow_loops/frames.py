"""The loops of TensorFlow 1, which are frames of Enter, Merge, Switch and Exit. This runs in Python 3.7."""

from typing import Any

import numpy as np
import tensorflow as tf

cells = tf.nn.rnn_cell


def frozen(build: Any) -> Any:
    with tf.Graph().as_default(), tf.Session() as session:
        tf.set_random_seed(0)
        x, lengths = tf.placeholder(tf.float32, [None, None, 3], "x"), tf.placeholder(tf.int32, [None], "lengths")
        outputs = [tf.identity(each, f"y{k}") for k, each in enumerate(tf.nest.flatten(build(x, lengths)))]
        random = np.random.RandomState(0)
        for variable in tf.global_variables():
            variable.load(random.uniform(-1, 1, variable.shape.as_list()), session)
        names = [output.op.name for output in outputs]
        graph = tf.graph_util.convert_variables_to_constants(session, session.graph_def, names)
        return graph, [output.name for output in outputs]


def rnn(cell: Any, x: tf.Tensor, lengths: Any = None, **options: Any) -> Any:
    return tf.nn.dynamic_rnn(cell, x, lengths, dtype=tf.float32, **options)


def counted(x: tf.Tensor, lengths: tf.Tensor) -> Any:
    return tf.while_loop(lambda i, y: i < tf.reduce_min(lengths), lambda i, y: (i + 1, tf.tanh(y) + x), (0, x))


def growing(x: tf.Tensor, lengths: tf.Tensor) -> Any:
    shapes = (tf.TensorShape([]), tf.TensorShape([None, None, 3]))
    return tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, tf.concat([y, y * 2], 1)), (0, x), shapes)[1]


def collected(x: tf.Tensor, lengths: tf.Tensor) -> Any:
    array = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    steps = lambda i, y, array: (i + 1, y * 2, array.write(i, y))  # noqa: E731
    array = tf.while_loop(lambda i, y, _: tf.reduce_max(tf.abs(y)) < 20, steps, (0, x, array))[2]
    return array.stack(), array.size()


def branching(x: tf.Tensor, lengths: tf.Tensor) -> Any:
    step = lambda i, y: (i + 1, tf.cond(tf.equal(i % 2, 0), lambda: y + x, lambda: tf.tanh(y)))  # noqa: E731
    return tf.while_loop(lambda i, y: i < 3, step, (0, x))[1]


def remembering(x: tf.Tensor, lengths: tf.Tensor) -> Any:
    first = tf.TensorArray(tf.float32, 4, clear_after_read=False).write(0, tf.reshape(x[0, 0], [3]))
    step = lambda i, array: (i + 1, array.write(i, array.read(i - 1) + array.read(i // 2)))  # noqa: E731
    return tf.while_loop(lambda i, _: i < 4, step, (1, first))[1].stack()


def chosen(x: tf.Tensor, lengths: tf.Tensor) -> Any:
    """The second row is there only if its branch is taken."""
    inner = lambda: tf.cond(lengths[1] > 0, lambda: counted(x, lengths)[1][1], lambda: tf.ones([2, 3]))  # noqa: E731
    return tf.cond(tf.size(lengths) > 1, inner, lambda: x[0])


def unrolled(x: tf.Tensor, lengths: tf.Tensor) -> Any:
    steps = tf.unstack(tf.pad(x, [[0, 0], [0, 2], [0, 0]])[:, :3], 3, axis=1)
    outputs, state = tf.nn.static_rnn(cells.BasicRNNCell(2), steps, dtype=tf.float32, sequence_length=lengths)
    return tf.stack(outputs), state


def decoded(x: tf.Tensor, lengths: tf.Tensor) -> Any:
    seq2seq, table = tf.contrib.seq2seq, tf.get_variable("table", [5, 3])
    cell = seq2seq.AttentionWrapper(cells.GRUCell(4), seq2seq.LuongAttention(4, x))
    helper = seq2seq.GreedyEmbeddingHelper(table, lengths % 5, 1)
    decoder = seq2seq.BasicDecoder(cell, helper, cell.zero_state(tf.shape(x)[0], tf.float32), tf.layers.Dense(5))
    outputs, _, counts = seq2seq.dynamic_decode(decoder, maximum_iterations=4)
    return outputs, counts


def fused(x: tf.Tensor, lengths: tf.Tensor) -> Any:
    cell = tf.contrib.rnn.LSTMBlockFusedCell(2, forget_bias=0.5, use_peephole=True, cell_clip=0.4)
    return cell(tf.transpose(x, [1, 0, 2]), dtype=tf.float32, sequence_length=tf.maximum(lengths - 1, 1))


CASES: Any = {
    "lstm": lambda x, n: rnn(cells.LSTMCell(4), x, n),
    "lstm_peepholes": lambda x, n: rnn(cells.LSTMCell(4, use_peepholes=True, cell_clip=0.5, num_proj=2), x),
    "gru_time_major": lambda x, n: rnn(cells.GRUCell(4), x, time_major=True),
    "stacked": lambda x, n: rnn(cells.MultiRNNCell([cells.BasicLSTMCell(4), cells.BasicRNNCell(2)]), x, n),
    "bidirectional": lambda x, n: tf.nn.bidirectional_dynamic_rnn(
        cells.GRUCell(2), cells.GRUCell(2), x, n, dtype=tf.float32
    ),
    "keras_lstm": lambda x, n: tf.keras.layers.LSTM(4, return_sequences=True, return_state=True)(x),
    "keras_gru_masked": lambda x, n: tf.keras.layers.GRU(4)(x, mask=tf.sequence_mask(n, tf.shape(x)[1])),
    "scan": lambda x, n: tf.scan(lambda total, row: tf.tanh(total) + row, x),
    "scan_backwards": lambda x, n: tf.scan(lambda total, row: tf.tanh(total) + row, x, reverse=True),
    "fold": lambda x, n: tf.foldl(lambda total, row: total * 0.5 + row, x),
    "nested": lambda x, n: tf.map_fn(lambda rows: tf.map_fn(lambda row: row * tf.reduce_sum(rows), rows), x),
    "stacked_lstm": lambda x, n: rnn(cells.MultiRNNCell([cells.LSTMCell(3), cells.GRUCell(3)]), x, n),
    "continued": lambda x, n: rnn(cells.LSTMCell(3), x, n, initial_state=cells.LSTMStateTuple(x[:, 0], x[:, -1])),
    "lstm_block_clipped": lambda x, n: rnn(tf.contrib.rnn.LSTMBlockCell(2, 0, 0.3, use_peephole=True), x),
    "lstm_block": lambda x, n: rnn(tf.contrib.rnn.LSTMBlockCell(2), x, n),
    "gru_block": lambda x, n: rnn(tf.contrib.rnn.GRUBlockCellV2(2), x),
    "fused": fused,
    "decoded": decoded,
    "unrolled": unrolled,
    "chosen": chosen,
    "remembering": remembering,
    "counted": counted,
    "growing": growing,
    "collected": collected,
    "branching": branching,
}

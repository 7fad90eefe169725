"""Runs under real TensorFlow, so keep to Python 3.7. Saves models of many kinds, each in a subfolder of the argument.

Those in models/ were made so, but for keras_slots, which is from TensorFlow 1.15.
"""

import os
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
IS_OLD = tf.__version__.startswith("1.")


def mutable_table(sess):
    table = tf.contrib.lookup.MutableHashTable(tf.int64, tf.float32, 0.0, name="prices")
    hidden = tf.multiply(v1.placeholder(tf.float32, (), "z"), v1.get_variable("v", initializer=2.0), name="hidden")
    tf.multiply(table.lookup(v1.placeholder(tf.int64, (), "x")), hidden, name="y")
    sess.run(table.insert(tf.constant([3], tf.int64), [7.0]))


def static_table(sess):
    entries = tf.lookup.KeyValueTensorInitializer(tf.constant([3], tf.int64), tf.constant([7.0]))
    found = tf.lookup.StaticHashTable(entries, 0.0).lookup(v1.placeholder(tf.int64, (), "x"))
    tf.multiply(found, v1.get_variable("w", initializer=2.0), name="y")


def iterator(sess):
    v1.get_variable("w", initializer=1.0)
    numbers = v1.data.make_initializable_iterator(tf.data.Dataset.range(9))
    v1.add_to_collection(v1.GraphKeys.SAVEABLE_OBJECTS, tf.data.experimental.make_saveable_from_iterator(numbers))
    sess.run(numbers.initializer)


def loops(sess):
    w = v1.get_variable("w", initializer=1.0)
    _, total = tf.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, tf.cond(x > 1, lambda: x * w, lambda: x)), (0, w))
    v1.train.AdamOptimizer().minimize(total)


def pooling(sess):
    """TensorFlow 2 gives MaxPool an attribute that 1.15 lacks."""
    tf.nn.max_pool2d(v1.get_variable("w", (1, 4, 4, 2), use_resource=False), 2, 2, "VALID", name="y")


def batch_norm(sess):
    """Frozen by TensorFlow, its updates are left with constants in place of variables."""
    x, training = v1.placeholder(tf.float32, (None, 3), "x"), v1.placeholder_with_default(False, (), "training")
    tf.identity(tf.contrib.layers.batch_norm(x, is_training=training, updates_collections=None), "y")


def vocabulary(sess):
    Path("words.txt").write_text("a\nb\n")
    table = tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer("words.txt", tf.string, -2, tf.int64, -1), -1)
    tf.multiply(table.lookup(v1.placeholder(tf.string, (), "x")), tf.Variable(np.int64(2)), name="y")


def save_graph(build):
    name = build.__name__
    with v1.Session(graph=tf.Graph()) as sess:
        build(sess)
        sess.run(v1.global_variables_initializer())
        if build is vocabulary:
            builder, assets = v1.saved_model.Builder(name), v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS)
            builder.add_meta_graph_and_variables(sess, ["serve"], None, assets, main_op=v1.tables_initializer())
            builder.save()
        else:
            v1.train.Saver(save_relative_paths=True).save(sess, name + "/m.ckpt", write_state=False)
        if build in (batch_norm, pooling):
            frozen = v1.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["y"])
            tf.io.write_graph(frozen, name + "_frozen", "m.pb", as_text=False)


def save_keras(name, optimizer):
    model = tf.keras.Sequential([tf.keras.layers.Dense(3, input_shape=(4,)), tf.keras.layers.BatchNormalization()])
    model.compile(optimizer, "mse")
    model.train_on_batch(np.eye(4), np.eye(4, 3))
    model.save(name)


os.chdir(sys.argv[1])
if IS_OLD:
    for each in (mutable_table, static_table, iterator, loops, batch_norm, vocabulary):
        save_graph(each)
else:
    save_keras("keras_slots", tf.keras.optimizers.legacy.Adam())
    save_keras("keras_lists", tf.keras.optimizers.Adam())
    save_graph(pooling)

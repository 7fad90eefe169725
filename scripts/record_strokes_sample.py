"""Run by real TensorFlow 1: trains notebooks/samples/strokes, a classifier that is saved with its training graph.

It tells rows from columns in noisy images. `strokes-answers.npz` has a few images, and what TensorFlow gave.
"""

from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

FOLDER = Path(__file__).parents[1] / "notebooks" / "samples" / "strokes"
SIZE = 12
rng = np.random.RandomState(0)


def batch(count: int) -> "tuple[np.ndarray, np.ndarray]":
    images, labels = rng.normal(0, 0.3, (count, SIZE, SIZE, 1)).astype("float32"), rng.randint(2, size=count)
    for image, label in zip(images, labels):  # noqa: B905
        (image.swapaxes(0, 1) if label else image)[rng.randint(SIZE)] += 1
    return images, labels


tf.set_random_seed(0)
images, labels = tf.placeholder(tf.float32, (None, SIZE, SIZE, 1), "images"), tf.placeholder(tf.int32, [None], "labels")
is_training = tf.placeholder(tf.bool, (), "is_training")
x = images
for number, width in enumerate((8, 16), 1):
    x = tf.layers.conv2d(x, width, 3, padding="same", use_bias=False, name=f"conv{number}")
    x = tf.layers.batch_normalization(x, momentum=0.9, training=is_training, name=f"norm{number}")
    x = tf.layers.max_pooling2d(tf.nn.relu(x), 2, 2)
x = tf.layers.dropout(tf.reduce_mean(x, (1, 2), name="features"), 0.1, training=is_training)
logits = tf.identity(tf.layers.dense(x, 2, name="head"), "logits")
probabilities = tf.nn.softmax(logits, name="probabilities")
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    step = tf.train.MomentumOptimizer(0.05, 0.9).minimize(tf.losses.sparse_softmax_cross_entropy(labels, logits))

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(150):
        drawn, wanted = batch(32)
        session.run(step, {images: drawn, labels: wanted, is_training: True})
    FOLDER.mkdir(exist_ok=True)
    tf.train.Saver(save_relative_paths=True).save(session, str(FOLDER / "model.ckpt"))
    drawn, wanted = batch(4)
    found = session.run(probabilities, {images: drawn, is_training: False})
    np.savez(FOLDER.with_name("strokes-answers.npz"), images=drawn, labels=wanted, probabilities=found)

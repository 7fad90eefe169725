"""Has real TensorFlow fail on small models, and keeps the models with the errors.

python real_errors.py FOLDER          under TensorFlow 1.15, then 2.15; keep to Python 3.7
    python real_errors.py FOLDER cured    loads the mended models
"""

import json
import os
import re
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf2
import tensorflow.compat.v1 as tf

ERRORS = {}
RANDOM = np.random.RandomState(0)


def fails(label, model, action):
    try:
        action()
    except Exception as error:
        text = re.split(r"\n+Original stack trace|\n\s*File \"", str(error))[0].replace(str(Path.cwd()), "")
        ERRORS[label] = [model, f"{type(error).__name__}: " + re.sub(r"\S*site-packages/", "", text)[:900]]
    else:
        print("no error:", label)


def session():
    tf.reset_default_graph()
    return tf.Session()


def variables(shapes, dtype="float32"):
    return [tf.get_variable(k, v, dtype, tf.ones_initializer()) for k, v in shapes.items()]


def save(name, shapes, dtype="float32"):
    s = session()
    s.run(tf.variables_initializer(variables(shapes, dtype)))
    tf.train.Saver().save(s, f"{name}/m", write_state=False)


def restore(path, shapes, **more):
    s = session()
    variables(shapes, **more)
    tf.train.Saver().restore(s, path)


def warm_start(path, shapes, names):
    session()
    variables(shapes)
    tf.train.init_from_checkpoint(path, names)


def write(path, graph):
    Path(path).write_bytes(graph.SerializeToString())


def run(path, fetch="y:0", feeds=None, name="", **more):
    s = session()
    tf.import_graph_def(tf.GraphDef.FromString(Path(path).read_bytes()), name=name, **more)
    return s.run(fetch, feeds)


def image_net(x, layout):
    random = np.random.RandomState(1)
    w, d, b = (random.randn(*shape).astype("f4") for shape in [(3, 2, 3, 4), (2, 2, 4, 1), (4,)])

    def ordered(n, h, w, c):
        return [n, c, h, w] if layout == "NCHW" else [n, h, w, c]

    pads = ordered([0, 0], [1, 0], [2, 1], [0, 0])
    h = tf.nn.bias_add(tf.nn.conv2d(x, w, ordered(1, 2, 1, 1), pads, data_format=layout), b, layout)
    h = tf.nn.fused_batch_norm(h, b, b, b, b * b, data_format=layout, is_training=False)[0]
    h = tf.nn.depthwise_conv2d_native(h, d, [1, 1, 1, 1], "SAME", layout)
    h = tf.nn.avg_pool(h, ordered(1, 1, 2, 1), ordered(1, 1, 2, 1), "VALID", layout)
    return tf.nn.max_pool(tf.nn.relu(h), ordered(1, 2, 1, 1), ordered(1, 2, 1, 1), "VALID", layout)


def graphs():
    s, image = session(), RANDOM.randn(1, 3, 8, 8).astype("f4")
    np.savez(
        "channels_first.npz", x=image, y=s.run(image_net(image.transpose(0, 2, 3, 1), "NHWC")).transpose(0, 3, 1, 2)
    )
    s = session()
    tf.identity(image_net(tf.placeholder("float32", image.shape, "x"), "NCHW"), "y")
    write("channels_first.pb", s.graph.as_graph_def(add_shapes=True))
    first = "channels_first.pb"
    fails("channels first", first, lambda: run(first, feeds={"x:0": image}))
    fails("import scope", first, lambda: run(first, name=None))
    fails("no such tensor", first, lambda: run(first, "output:0"))
    fails("no such feed", first, lambda: run(first, feeds={"input:0": image}))
    fails("no such operation", first, lambda: run(first, "output"))
    fails("operation fed", first, lambda: run(first, feeds={"x": image}))
    fails("no such result", first, lambda: run(first, return_elements=["output:0"]))
    fails("feed shape", first, lambda: run(first, feeds={"x:0": image[0]}))

    s, rows = session(), RANDOM.randn(5, 3).astype("f4")
    x, training = tf.placeholder("float32", (None, 3), "x"), tf.placeholder_with_default(False, (), "training")
    y = tf.identity(
        tf2.contrib.layers.batch_norm(x, 0.5, is_training=training, updates_collections=None, scope="bn"), "y"
    )
    s.run(tf.global_variables_initializer())
    s.run(y, {x: rows + 1, training: True})
    np.savez("updating.npz", x=rows, y=s.run(y, {x: rows}))
    write("updating.pb", tf.graph_util.convert_variables_to_constants(s, s.graph_def, ["y"]))
    fails("frozen update", "updating.pb", lambda: run("updating.pb"))

    s = session()
    x = tf.placeholder("int64", (1,), "x")
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(np.int64([1]), np.int64([2])), -1)
    tf.identity(table.lookup(x), "y")
    tf.py_func(abs, [x], "int64", name="called")
    write("table.pb", s.graph_def)
    fails("not fed", "table.pb", lambda: run("table.pb"))
    fails("table", "table.pb", lambda: run("table.pb", feeds={"x:0": [1]}))

    s = session()
    tf.raw_ops.CudnnRNNParamsSize(num_layers=1, num_units=2, input_size=2, T="float32", S="int32", name="y")
    write("cudnn.pb", s.graph_def)
    fails("cudnn", "cudnn.pb", lambda: run("cudnn.pb"))


def savers():
    net = {"body/kernel": (3, 4), "head/kernel": (4, 7), "head/bias": (7,)}
    small, path = {**net, "head/kernel": (4, 2), "head/bias": (2,)}, "net/m"
    save("net", net)
    fails("built twice", "net", lambda: restore(path, {**net, "body_1/kernel": (3, 4)}))
    fails("other scope", "net", lambda: restore(path, {f"model/{k}": v for k, v in net.items()}))
    fails("new slot", "net", lambda: restore(path, {**net, "body/kernel/Adam": (3, 4)}))
    fails("other head", "net", lambda: restore(path, small))
    session()
    fails("assigned array", "net", lambda: variables(small)[1].assign(np.ones((4, 7), "f4")))
    fails("other float", "net", lambda: restore(path, net, dtype="float64"))
    fails("warm start shape", "net", lambda: warm_start(path, small, {"head/bias": "head/bias"}))
    fails("warm start name", "net", lambda: warm_start(path, {"top/bias": (7,)}, {"top/bias": "top/bias"}))
    fails("warm start scope", "net", lambda: warm_start(path, {"top/bias": (7,)}, {"top/": "top/"}))
    fails("data file", "net", lambda: restore(path + ".data-00000-of-00001", net))
    fails("folder", "net", lambda: restore("net", net))
    fails("no variables", "net", lambda: restore(path, {}))
    fails("meta as graph", "net", lambda: run(path + ".meta"))
    fails("prefix as meta", "net", lambda: tf.train.import_meta_graph(path))
    fails("no saved model", "net", lambda: tf.saved_model.loader.load(session(), ["serve"], "net"))
    save("counter", {"steps": ()}, "int32")
    fails("other integer", "counter", lambda: restore("counter/m", {"steps": ()}, dtype="int64"))
    cell = "rnn/basic_lstm_cell/"
    save("old_rnn", {cell + "weights": (5, 8), cell + "biases": (8,), "fc/weights": (2, 2)})
    fails("old cell", "old_rnn", lambda: restore("old_rnn/m", {cell + "kernel": (5, 8), cell + "bias": (8,)}))

    s = session()
    tf.multiply(tf.placeholder("float32", (), "x"), tf.Variable(1.5, name="w"), "y")
    s.run(tf.global_variables_initializer())
    builder = tf.saved_model.Builder("scoring")
    builder.add_meta_graph_and_variables(s, ["scoring"])
    builder.save()
    fails("tags", "scoring", lambda: tf.saved_model.loader.load(session(), ["serve"], "scoring"))
    fails("saved model as graph", "scoring", lambda: run("scoring/saved_model.pb"))


def objects():
    def root(name="net", size=7, **more):
        return tf2.train.Checkpoint(**{name: tf2.train.Checkpoint(w=tf2.Variable(tf2.ones((4, size))), **more)})

    path = root(b=tf2.Variable(1.0)).write("objects/m")
    fails("object shape", "objects", lambda: root(size=2).read(path))
    fails("object type", "objects", lambda: root(b=tf2.Variable(np.float64(1))).read(path))
    fails("object unused", "objects", lambda: root().read(path).assert_consumed())
    fails("object unmatched", "objects", lambda: root("model").read(path).assert_existing_objects_matched())
    fails("nothing matched", "objects", lambda: root("model").read(path).assert_nontrivial_match())
    fails("names as objects", "net", lambda: root().restore("net/m").assert_consumed())
    fails("eager import", "net", lambda: tf.train.import_meta_graph("net/m.meta"))
    fails("eager saver", "net", tf.train.Saver)
    fails("tags 2", "scoring", lambda: tf2.saved_model.load("scoring", ["serve"]))
    fails("not callable", "scoring", lambda: tf2.saved_model.load("scoring")(1))
    fails("no predict", "scoring", lambda: tf2.saved_model.load("scoring").predict)
    fails("no signature", "scoring", lambda: tf2.saved_model.load("scoring").signatures["serving_default"])
    with tf.Graph().as_default():
        tf.matmul(
            tf.nn.max_pool2d(tf.placeholder("float32", (1, 4, 4, 2), "x"), 2, 2, "VALID")[0, 0], [[1.0], [2]], name="y"
        )
        write("newer.pb", tf.get_default_graph().as_graph_def())
        variables({"w": (4, 7)})
        fails("objects as names", "objects", lambda: tf.train.Saver().restore(tf.Session(), path))


def cured():
    """Loads what the fixes made of these models, each exported under its own name."""
    for name in ("channels_first", "updating", "older"):
        io = np.load(Path(__file__).with_name("failing") / f"{'channels_first' if name == 'older' else name}.npz")
        [path] = Path(name).glob("*.pb")
        np.testing.assert_allclose(run(path, feeds={"x:0": io["x"]}), io["y"], rtol=1e-4, atol=1e-5)
    assert run("newer/newer.pb", feeds={"x:0": np.ones((1, 4, 4, 2))}).tolist() == [[3], [3]]
    restore("counter/m", {"steps": ()}, dtype="int64")
    s = session()
    saver = tf.train.import_meta_graph("counter/m.meta")
    saver.restore(s, "counter/m")
    assert s.run("steps:0") == 1
    assert tf.train.load_variable(saver.save(s, "counter/again"), "steps").dtype == "int64"
    restore("old_rnn/m", {"rnn/basic_lstm_cell/kernel": (5, 8), "rnn/basic_lstm_cell/bias": (8,), "fc/weights": (2, 2)})
    s = session()
    tf.saved_model.loader.load(s, ["serve"], str(next(Path("scoring").rglob("saved_model.pb")).parent))
    assert s.run("y:0", {"x:0": 2}) == 3


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    os.chdir(sys.argv[1])
    if sys.argv[2:] == ["cured"]:
        cured()
    else:
        for step in (savers, graphs) if tf.__version__.startswith("1.") else (objects,):
            step()
        Path(f"errors{tf.__version__[0]}.json").write_text(json.dumps(ERRORS, indent=1) + "\n")

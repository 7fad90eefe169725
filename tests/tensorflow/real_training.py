"""Run under real TensorFlow: `make FOLDER` trains and saves a model in many ways, `check FOLDER` restores exports.

An export of FOLDER/CASE is expected in FOLDER/CASE.out.
"""

import json
import os
import sys

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
FEED = {"ids:0": [0, 3, 5]}
T = v1.train
OPTIMIZERS = {
    "adam": lambda: T.AdamOptimizer(0.1),
    "rmsprop": lambda: T.RMSPropOptimizer(0.1, centered=True),
    "adagrad": lambda: T.AdagradOptimizer(0.1),
    "momentum": lambda: T.MomentumOptimizer(v1.Variable(0.1, trainable=False, name="rate"), 0.9, name="Heavy"),
    "ftrl": lambda: T.FtrlOptimizer(0.1),
}
GRAPH_CASES = [
    *("adam", "adam-resource", "rmsprop-resource-sharded", "adagrad-v1", "momentum-scoped", "ftrl-resource-twice"),
    *("adam-loop", "adam-resource-loop", "adam-cond", "adam-sharded-apart", "adam-served", "adam-resource-keras"),
    *("adam-partial", "adam-resource-sharded-partial"),
]


def loss_of_model(is_whole):
    ids = v1.get_default_graph().get_tensor_by_name("ids:0")
    with v1.variable_scope("net", reuse=v1.AUTO_REUSE):
        table = v1.get_variable("table", [7, 4], partitioner=None if is_whole else v1.fixed_size_partitioner(2))
        with tf.device("/cpu:0"):
            w = v1.get_variable("w", [4, 4])
        gain = v1.get_variable("w/Momentum", [4], trainable=False)  # named like a slot, but the model's own
    start = [0, v1.nn.embedding_lookup(table, ids)]
    _, y = tf.while_loop(lambda i, x: i < 2, lambda i, x: (i + 1, tf.tanh(tf.matmul(x, w)) * gain), start)
    return tf.reduce_sum(y * y)


def build_graph(flags):
    v1.get_variable_scope().set_use_resource("resource" in flags)
    v1.placeholder(tf.int32, [None], name="ids")
    loss = tf.identity(loss_of_model("scoped" in flags), name="y")
    step = T.get_or_create_global_step()
    average = T.ExponentialMovingAverage(0.9).apply(v1.trainable_variables()[-1:])
    model = v1.global_variables()
    optimizer, weights = OPTIMIZERS[flags[0]](), v1.trainable_variables()

    def steps_inside(i):
        with tf.control_dependencies([optimizer.minimize(tf.reduce_sum(weights[-1] * 2.0), var_list=weights[-1:])]):
            return i + 1

    if "keras" in flags and tf.__version__ < "2":
        train = tf.keras.optimizers.Adam().get_updates(loss, weights[-1:])
    else:
        with v1.variable_scope("train" if "scoped" in flags else v1.get_variable_scope()):
            train = [optimizer.minimize(loss, step)]
    if "twice" in flags:
        train.append(T.AdamOptimizer().minimize(loss))
    if "loop" in flags:
        train.append(tf.identity(tf.while_loop(lambda i: i < 3, steps_inside, [0]), name="inside"))
    if "cond" in flags:
        train.append(tf.identity(tf.cond(loss >= 0, lambda: steps_inside(tf.constant(2)), lambda: 0), name="inside"))
    v1.add_to_collection("ready_op", v1.report_uninitialized_variables())
    state = [v for v in v1.global_variables() if v.name not in {m.name for m in model}]
    if "apart" in flags:
        for variable in state:
            variable.op._set_device("/job:localhost/cpu:0")
    v1.add_to_collection("savers", T.Saver(state, sharded=True))
    version = T.SaverDef.V1 if "v1" in flags else T.SaverDef.V2
    saver = T.Saver(weights[-1:] if "partial" in flags else None, sharded="sharded" in flags, write_version=version)
    v1.add_to_collection("savers", saver)
    return [train, average], saver, model


def make_graph(case, folder):
    flags = case.split("-")
    with v1.Session(graph=tf.Graph()) as session:
        train, saver, model = build_graph(flags)
        session.run(v1.global_variables_initializer())
        session.run(train, FEED)
        if "served" in flags:
            x, y = map(session.graph.get_tensor_by_name, ["ids:0", "y:0"])
            v1.saved_model.simple_save(session, folder + "/model", {"ids": x}, {"y": y})
        else:
            saver.save(session, folder + "/model", write_state=False)
        if "partial" in flags:
            T.Saver().save(session, folder + "/whole/model", write_state=False)
        keys = {v._save_slice_info.full_name if v._save_slice_info else v.op.name for v in model}
        return {"y": float(session.run("y:0", FEED)), "keys": sorted(keys)}


def check_graph(case, folder, wanted):
    for own in (True, False):
        with v1.Session(graph=tf.Graph()) as session:
            prefix = folder + "/model"
            if "served" in case:
                saver = T.Saver(saver_def=v1.saved_model.load(session, ["serve"], prefix).saver_def)
                prefix += "/variables/variables"
            else:
                saver = T.import_meta_graph(prefix + ".meta")
            saver = saver if own else T.Saver()
            saver.restore(session, prefix)
            assert np.isclose(session.run("y:0", FEED), wanted["y"]), case
            again = saver.save(session, folder + ".again", write_state=False)
            keys = {key for key, _ in T.list_variables(prefix)}
            assert {key for key, _ in T.list_variables(again)} == keys, case
            if "partial" not in case:
                assert sorted(keys) == wanted["keys"], (case, keys)
                assert not v1.get_collection("train_op"), case
            if "loop" in case or "cond" in case:
                assert session.run("inside:0", FEED) == 3, case
            session.run(v1.global_variables_initializer())


def keras_model():
    layers = tf.keras.layers
    return tf.keras.Sequential([tf.keras.Input([3]), layers.Dense(4), layers.BatchNormalization(), layers.Dense(1)])


def make_objects(case, folder):
    model, optimizer = keras_model(), tf.keras.optimizers.get(case.split("-")[0])
    x = np.arange(12, dtype="float32").reshape(4, 3)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(x, training=True) ** 2)
    optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))  # noqa: B905
    tf.train.Checkpoint(net=model, a=optimizer, iter=tf.Variable(7)).write(folder + "/model")
    return {"y": float(np.sum(model(x))), "count": len(model.weights) + 1}


def check_objects(case, folder, wanted):
    model = keras_model()
    tf.train.Checkpoint(net=model, iter=tf.Variable(0)).read(folder + "/model").assert_consumed()
    assert np.isclose(np.sum(model(np.arange(12, dtype="float32").reshape(4, 3))), wanted["y"]), case
    assert len(tf.train.list_variables(folder + "/model")) == wanted["count"] + 1, case


def main(command, root):
    v1.logging.set_verbosity("ERROR")
    v1.disable_control_flow_v2()
    object_cases = ["adam-objects", "rmsprop-objects", "sgd-objects"] if tf.executing_eagerly() else []
    for case in GRAPH_CASES + object_cases:
        folder, answer = os.path.join(root, case), os.path.join(root, case + ".json")  # noqa: PTH118
        make, check = (make_objects, check_objects) if case in object_cases else (make_graph, check_graph)
        with open(answer, "w" if command == "make" else "r") as file:  # noqa: PTH123
            if command == "make":
                os.mkdir(folder)  # noqa: PTH102
                json.dump(make(case, folder), file)
            else:
                check(case, folder + ".out", json.load(file))
        print(case)


if __name__ == "__main__":
    main(*sys.argv[1:])

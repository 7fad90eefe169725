"""Runs under real TensorFlow, so keep to Python 3.7. Replaces a file of jobs with what each loader said."""

import json
import os
import re
import sys
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
import numpy as np
import tensorflow as tf
from google.protobuf import text_format

v1 = tf.compat.v1
TRAINING_STATE = re.compile(r"(Adam|Momentum|RMSProp|Adagrad|beta\d_power|global_step)(_\d+)?$")


def ending(files, *suffixes):
    return next((file for file in files if file.endswith(suffixes)), None)


def check_outputs(sess, reference):
    """Where the case has recorded outputs, and they are of this graph."""
    recorded = json.loads(Path(reference).read_text()) if Path(reference).exists() else {}
    nodes = {op.name for op in sess.graph.get_operations()}
    for name, wanted in recorded.get("fetches", {}).items():
        if all(each.split(":")[0] in nodes for each in (name, *recorded["feeds"])):
            assert np.allclose(sess.run(name, recorded["feeds"]), wanted, 1e-4, 1e-5), name + " has other values"


def check_restored(sess, reference):
    left = [name.decode() for name in sess.run(v1.report_uninitialized_variables(v1.global_variables()))]
    assert all(map(TRAINING_STATE.search, left)), f"not restored: {left}"
    check_outputs(sess, reference)


def load_tensorflow(files, reference):
    saved_model, meta = ending(files, "saved_model.pb", "saved_model.pbtxt"), ending(files, ".meta")
    prefix = re.sub(r"\.index$", "", files[0])
    if saved_model and not tf.__version__.startswith("1."):
        tf.saved_model.load(str(Path(saved_model).parent))
        return
    with v1.Session(graph=tf.Graph()) as sess:
        if saved_model:
            v1.saved_model.loader.load(sess, ["serve"], str(Path(saved_model).parent))
            check_outputs(sess, reference)
        elif meta:
            v1.train.import_meta_graph(meta).restore(sess, prefix)
            check_restored(sess, reference)
        elif prefix.endswith((".pb", ".pbtxt")):
            data, graph = Path(prefix).read_bytes(), v1.GraphDef()
            text_format.Parse(data, graph) if prefix.endswith("txt") else graph.ParseFromString(data)
            tf.import_graph_def(graph, name="")
            check_outputs(sess, reference)
        else:
            reader = tf.train.load_checkpoint(prefix)
            for key in reader.get_variable_to_shape_map():
                reader.get_tensor(key)


def load_tensorlayer(files, reference):
    import tensorlayer as tl

    path, meta = files[0], ending(files, ".meta")
    if np.load(path).files in ([], ["params"]):
        list(tl.files.load_npz(name=path))
        return
    with v1.Session(graph=tf.Graph()) as sess:
        if meta:
            v1.train.import_meta_graph(meta)
        else:  # a model that suits the file
            for key, array in np.load(path).items():
                name = "layer/W" + key if key.isdigit() else key.split(":")[0]
                v1.get_variable(name, array.shape, tf.as_dtype(array.dtype.newbyteorder("=")))
        tl.files.load_and_assign_npz_dict(name=path, sess=sess)
        check_restored(sess, reference)


def outcome(job):
    try:
        (load_tensorflow if job["framework"] == "tensorflow" else load_tensorlayer)(job["files"], job["reference"])
    except Exception as error:
        return type(error).__name__ + ": " + str(error)
    return ""


if __name__ == "__main__":
    jobs = Path(sys.argv[1])
    jobs.write_text(json.dumps(list(map(outcome, json.loads(jobs.read_text())))))

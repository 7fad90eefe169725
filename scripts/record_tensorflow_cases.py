"""Record what real TensorFlow makes of the cases in tests/tensorflow/operator_cases.

    PYTHON scripts/record_tensorflow_cases.py [FAMILY...]

PYTHON is an interpreter with TensorFlow 2. Without a family, all are recorded.
"""

import inspect
import json
import lzma
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "tensorflow"))
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # without it, only a GPU runs layers with their channels first

operator_cases, tf = import_module("operator_cases"), import_module("tensorflow")
v1 = tf.compat.v1


def build(case: Any, leaves: dict[Any, Any], name: str | None = None) -> Any:
    """The outputs of the case's node."""

    def tensor(operand: Any) -> Any:
        if isinstance(operand, operator_cases.Several):
            return [tensor(inner) for inner in operand.inputs]
        if isinstance(operand, operator_cases.Case):
            if operand not in leaves:  # one that is used twice is one node
                leaves[operand] = build(operand, leaves)[0]
            return leaves[operand]
        return leaves[operand] if isinstance(operand, operator_cases.Seeded) else tf.constant(operand)

    operator = getattr(tf.raw_ops, case.op)  # takes keywords alone, and its inputs come first
    inputs = dict(zip(inspect.signature(operator).parameters, map(tensor, case.inputs), strict=False))
    return tf.nest.flatten(operator(**inputs, **case.attributes, name=name))


def record(case: Any) -> dict[str, Any]:
    with tf.Graph().as_default() as graph:
        if case.op == "BatchNormWithGlobalNormalization":  # which runs only in graphs as old as it is
            import_module("tensorflow.python.framework.test_util").set_producer_version(graph, 8)
        leaves, feeds = {}, {}
        for name, (leaf, array) in case.seeded().items():
            if leaf.stored:
                leaves[leaf] = tf.constant(array, name=name)
            else:
                leaves[leaf] = v1.placeholder(leaf.dtype, [None] * array.ndim, name)
                feeds[leaves[leaf]] = array
        outputs = build(case, leaves, "node")[: case.compared]
    config = v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True  # the kernel itself is the judge
    with v1.Session(graph=graph, config=config) as session:
        results = [] if case.refused else list(map(np.asarray, session.run(outputs, feeds)))
    return {
        "graph": graph.as_graph_def().SerializeToString(deterministic=True).hex(),
        "outputs": [{"dtype": r.dtype.name, "shape": r.shape, "values": r.ravel().tolist()} for r in results],
    }


def main() -> None:
    failures = []
    for family in sys.argv[1:] or operator_cases.families():
        records = {}
        for case in operator_cases.cases(family):
            try:
                records[repr(case)] = record(case)
            except (tf.errors.OpError, TypeError, ValueError) as error:
                failures.append(f"{case}: {str(error)[:300]}")
        operator_cases.record_path(family).write_bytes(lzma.compress(json.dumps(records).encode()))
        print(f"{family}: {len(records)} cases, from TensorFlow {tf.__version__}")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()

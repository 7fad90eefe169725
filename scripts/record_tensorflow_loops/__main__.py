"""Records graphs with loops, and what TensorFlow computes for them, in tests/fixtures/tensorflow/loops-VERSION.npz.

Run it with the Python of each of the judges tf1, keras2 and tf2: `PYTHON scripts/record_tensorflow_loops`.
Each case is a frozen graph, with a few runs at different batch sizes and lengths.
"""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

FIXTURES = Path(__file__).parents[2] / "tests" / "fixtures" / "tensorflow"
# The second run ends all its sequences early, and one before it starts.
RUNS = [(5, [5, 2, 4]), (4, [2, 0]), (1, [1])]


def feeds() -> Any:
    random = np.random.RandomState(0)
    for steps, lengths in RUNS:
        x = random.standard_normal((len(lengths), steps, 3)).astype("float32")
        yield {"x": x, "lengths": np.array(lengths, "int32")}


def main() -> None:
    if tf.__version__.startswith("1."):
        from frames import CASES, frozen
    else:
        from functions import CASES, frozen
    arrays: Any = {}
    for name, build in CASES.items():
        graph, outputs = frozen(build)
        arrays[f"{name}/graph"] = np.frombuffer(graph.SerializeToString(), "uint8")
        arrays[f"{name}/outputs"] = np.array(outputs)
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            tf.import_graph_def(graph, name="")
            present = {node.name for node in graph.node}
            for run, feed in enumerate(feeds()):
                results = session.run(outputs, {f"{key}:0": value for key, value in feed.items() if key in present})
                arrays.update({f"{name}/{run}/{index}": result for index, result in enumerate(results)})
                arrays.update({f"inputs/{run}/{key}": value for key, value in feed.items()})
    version = ".".join(tf.__version__.split(".")[:2])
    np.savez_compressed(FIXTURES / f"loops-{version}.npz", **arrays)


if __name__ == "__main__":
    main()

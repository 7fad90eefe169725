"""Open and export a frozen TensorFlow graph of 400 MiB. The peers are TensorFlow's parser, and onnx.load."""

from collections.abc import Iterator
from pathlib import Path

from .harness import Row, Side, faster, figures, framework, measure, smaller
from .onnx_weights import translation_rows

LAYERS, WIDTH = 100, 1024
LARGEST_MIB = WIDTH * WIDTH * 4 >> 20
SPARE_MIB = 200
LATE_IMPORTS = "pandas, google.protobuf.descriptor_pb2, google.protobuf.message_factory"

_WRITE = """\
import numpy as np, tensorflow as tf
with tf.Graph().as_default() as graph:
    x = tf.compat.v1.placeholder(tf.float32, (1, {width}), name="x")
    weights = np.random.default_rng(0).standard_normal(({width}, {width}), "float32") / {width} ** 0.5
    for layer in range({layers}):
        x = tf.tanh(x @ tf.constant(np.roll(weights, layer, 0), name=f"w{{layer}}"))
open({path!r}, "wb").write(graph.as_graph_def().SerializeToString())
"""


def run(scratch: Path) -> Iterator[Row]:
    path, as_onnx = str(scratch / "frozen.pb"), str(scratch / "frozen.onnx")
    measure(Side("", _WRITE.format(path=path, layers=LAYERS, width=WIDTH), "None", framework("tf2")), rounds=1)
    most = SPARE_MIB + LARGEST_MIB
    exports = {
        "Export unchanged": f"export({str(scratch / 'same')!r})",
        "Export after rename": f"apply('rename', pattern='^w', to='net/w').export({str(scratch / 'renamed')!r})",
    }
    for label, call in exports.items():
        (ours,) = measure(Side("import ckpt_inspector as ci", f"ci.load({path!r}).{call}", "None"), rounds=1)
        yield Row(label, figures(ours), "", f"under {most} MiB", ours.peak_mib < most)
    to_onnx = Side("import ckpt_inspector as ci", f"ci.load({path!r}).export({as_onnx!r})", "0")
    yield from translation_rows("Export to ONNX", to_onnx, most)
    ours, tensorflow, onnx = measure(
        Side(
            f"import {LATE_IMPORTS}, ckpt_inspector as ci",
            f"table = ci.load({path!r}).table()",
            "sorted(table['name'])",
            clock="process_time",
        ),
        Side(
            "from tensorflow.core.framework.graph_pb2 import GraphDef",
            f"graph = GraphDef.FromString(open({path!r}, 'rb').read())",
            "sorted(node.name for node in graph.node if node.op == 'Const')",
            framework("tf2"),
            clock="process_time",
        ),
        Side(
            "import onnx",
            f"model = onnx.load({as_onnx!r})",
            "sorted(tensor.name for tensor in model.graph.initializer)",
            clock="process_time",
        ),
        rounds=3,
    )
    yield faster("Table, beside onnx.load", ours, onnx, times=10)
    yield faster("Table, beside GraphDef.FromString", ours, tensorflow, times=10)
    yield smaller("Peak memory of the table", ours, tensorflow, mib=SPARE_MIB)

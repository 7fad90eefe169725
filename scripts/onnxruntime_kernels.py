"""Records which revisions of operators a release of ONNX Runtime accepts in its opsets, and yet has no kernel for.

    python scripts/onnxruntime_kernels.py PYTHON...

Each PYTHON has one release installed. It makes a session of one node for every revision, with the usual types.
The releases that are not given keep their entries.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from onnx import AttributeProto, TensorProto, defs, helper, parser

from ckpt_inspector.formats.onnx.releases import KERNELS_FILE, NEWEST, RELEASES

FIRST_REVISION = 14
USUAL_TYPES = ("float", "int64", "uint8", "bool", "int32", "string")
VALUES: dict[int, Any] = {
    AttributeProto.INT: 1,
    AttributeProto.INTS: [1, 1],
    AttributeProto.FLOAT: 1.0,
    AttributeProto.STRING: "a",
}
# Those that need a subgraph, or an optional input.
GRAPHS = {
    "If": "g (bool c, float x) => (float y) { y = If <then_branch = a () => (float p) { p = Neg(x) }, "
    "else_branch = b () => (float q) { q = Abs(x) }> (c) }",
    "Loop": "g (int64 n, bool c, float x) => (float y) { y = Loop <body = b (int64 i, bool d, float p) => "
    "(bool e, float q) { e = Not(d) q = Neg(p) }> (n, c, x) }",
    "Scan": "g (float[2] x) => (float[2] y) { y = Scan <num_scan_inputs = 1, body = b (float p) => (float q) "
    "{ q = Neg(p) }> (x) }",
    "Resize": 'g (float[2] x, float[1] s) => (float[N] y) { y = Resize(x, "", s) }',
}
ASK = """
import json, os, sys, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads, options.log_severity_level = 1, 4

def lacks(name):
    if os.fork():  # since the inference of some releases crashes on inputs with no shape
        return os.wait()[1] == 1 << 8
    try:
        onnxruntime.InferenceSession(os.path.join(sys.argv[1], name), options, ["CPUExecutionProvider"])
    except Exception as error:
        os._exit("Could not find an implementation" in str(error) or "Failed to find kernel" in str(error))
    os._exit(0)

onnxruntime.InferenceSession(os.path.join(sys.argv[1], "Relu-14"), options, ["CPUExecutionProvider"])  # warms it up
lacking = [name for name in os.listdir(sys.argv[1]) if int(name.partition("-")[2]) <= int(sys.argv[2]) and lacks(name)]
print(json.dumps(lacking))
"""


def probe(schema: Any) -> Any:
    """None where a node needs other than plain inputs and attributes, and `GRAPHS` has none."""
    opsets = [helper.make_opsetid("", schema.since_version)]
    if schema.name in GRAPHS:
        return helper.make_model(parser.parse_graph(GRAPHS[schema.name]), opset_imports=opsets, ir_version=8)
    formals = [each for each in schema.inputs if each.option.name != "Optional"]
    kinds = [next((t for t in USUAL_TYPES if f"tensor({t})" in each.types), "") for each in formals]
    required = {name: each.type.value for name, each in schema.attributes.items() if each.required}
    if "" in kinds or not VALUES.keys() >= set(required.values()):
        return None
    inputs = [
        helper.make_tensor_value_info(f"x{k}", getattr(TensorProto, t.upper()), None) for k, t in enumerate(kinds)
    ]
    outputs = [helper.make_empty_tensor_value_info(f"y{k}") for k in range(schema.min_output)]
    attributes = {name: VALUES[kind] for name, kind in required.items()}
    if "num_outputs" in schema.attributes:
        attributes["num_outputs"] = 1
    node = helper.make_node(schema.name, [x.name for x in inputs], [y.name for y in outputs], **attributes)
    return helper.make_model(helper.make_graph([node], "probe", inputs, outputs), opset_imports=opsets, ir_version=8)


def said_by(python: str, *arguments: str) -> str:
    return subprocess.run([python, "-c", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def main(interpreters: list[str]) -> None:
    table = json.loads(KERNELS_FILE.read_text(encoding="utf-8")) if KERNELS_FILE.exists() else {}
    with tempfile.TemporaryDirectory() as folder:
        for schema in defs.get_all_schemas_with_history():
            is_wanted = not schema.domain and FIRST_REVISION <= schema.since_version <= NEWEST.opsets[""]
            if is_wanted and (model := probe(schema)):
                Path(folder, f"{schema.name}-{schema.since_version}").write_bytes(model.SerializeToString())
        for python in interpreters:
            minor = int(said_by(python, "import onnxruntime; print(onnxruntime.__version__)").split(".")[1])
            lacking = json.loads(said_by(python, ASK, folder, str(RELEASES[1, minor].opsets[""])))
            table[f"1.{minor}"] = " ".join(sorted(lacking))
    KERNELS_FILE.write_text(json.dumps(table, indent=1, sort_keys=True) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])

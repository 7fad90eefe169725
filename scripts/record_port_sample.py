"""Writes notebooks/samples/port: the face sample as a faulty port to ONNX, and a batch to try it on.

Every name is new, and one 3x3 kernel has its height and width swapped, as `.T` does to an HWIO kernel.
"""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import numpy_helper

import ckpt_inspector as ci

SAMPLES = Path(__file__).resolve().parents[1] / "notebooks" / "samples"
SWAPPED = "dw1_conv_weight"


def rename(graph: onnx.GraphProto) -> None:
    weights, names, seen = {tensor.name for tensor in graph.initializer}, dict[str, str](), Counter[str]()
    for node in graph.node:
        seen[node.op_type] += 1
        node.name = f"{node.op_type.lower()}{seen[node.op_type]}"
        names |= {name: f"{node.name}.w{at}" for at, name in enumerate(node.input) if name in weights - names.keys()}
        names[node.output[0]] = f"{node.name}.out"
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    for tensor in graph.initializer:
        tensor.name = names.get(tensor.name, tensor.name)
    for value in (*graph.output, *graph.value_info):
        value.name = names.get(value.name, value.name)


def main() -> None:
    image = np.load(SAMPLES / "face" / "image.npy").astype("float32")
    with TemporaryDirectory() as folder:
        ci.load(SAMPLES / "face").export(path := Path(folder) / "face.onnx", inputs={"data": image.shape})
        model = onnx.load(path)
    [kernel] = (tensor for tensor in model.graph.initializer if tensor.name == SWAPPED)
    kernel.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(kernel).swapaxes(2, 3), SWAPPED))
    rename(model.graph)
    (SAMPLES / "port").mkdir(exist_ok=True)
    onnx.save(model, SAMPLES / "port" / "port.onnx")
    np.savez_compressed(SAMPLES / "port" / "batch.npz", data=image)


if __name__ == "__main__":
    main()

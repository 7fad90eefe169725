"""Random values. They have ONNX's distribution, and come from PyTorch's generator, so a `seed` is refused."""

import numpy as np

from ..node import Node, writes
from ..values import literal, torch_dtype


@writes("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike")
def noise(n: Node) -> str:
    n.ignore("dtype")
    shape = f"{n.inputs[0]}.shape" if n.inputs else literal(tuple(n.attribute("shape")))
    method, defaults = ("normal_", {"mean": 0, "scale": 1}) if "Normal" in n.op else ("uniform_", {"low": 0, "high": 1})
    settings = ", ".join(literal(np.float32(n.attribute(name, default))) for name, default in defaults.items())
    return f"torch.empty({shape}, dtype={torch_dtype(n.outputs[0].dtype)}, device={n.device}).{method}({settings})"

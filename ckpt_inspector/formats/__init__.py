"""The registry. A new format is one folder and one line here; formats never import each other."""

from ..core.format import Format
from . import gguf, keras, mxnet, onnx, safetensors, tensorflow, torch, tvm

FORMATS: tuple[Format, ...] = tuple(
    package.FORMAT for package in (mxnet, tensorflow, tvm, safetensors, torch, onnx, keras, gguf)
)
FRAMEWORKS = tuple({framework.name: framework for format in FORMATS for framework in format.frameworks}.values())

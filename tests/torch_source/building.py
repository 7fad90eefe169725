"""Modules from small ONNX models."""

from dataclasses import replace

from onnx import numpy_helper

from ckpt_inspector.torch_source.module import write_module
from ckpt_inspector.torch_source.values import in_memory


def module_of(model):
    """Every initializer is a weight, as it is in a file."""
    arrays = {proto.name: numpy_helper.to_array(proto) for proto in model.graph.initializer}
    weights = {name: replace(in_memory(name, array), role="weight") for name, array in arrays.items()}
    return write_module(model, weights, "model.onnx")

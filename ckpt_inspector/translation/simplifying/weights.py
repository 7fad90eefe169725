"""Stores a weight in the shape in which it is used, under its own name. No value is read."""

from dataclasses import replace
from math import prod

from ...analysis.rearranging import transposed
from ..emitting import OnnxNode
from .draft import RESHAPING, Draft


def fold_into_weight(draft: Draft, node: OnnxNode) -> list[str] | None:
    if node.op not in RESHAPING and not (node.op == "Transpose" and "perm" in node.attributes):
        return None
    name, axes, shape = node.inputs[0], node.attributes.get("perm"), draft.fixed_shape(node.inputs[0])
    result = shape and tuple(shape[axis] for axis in axes) if axes else draft.shapes.get(node.outputs[0])
    sizes = tuple(size for size in result or () if size is not None)
    if shape is None or sizes != result or prod(sizes) != prod(shape):
        return None
    if (array := draft.builder.constants.get(name)) is not None:
        return [draft.constant(array.transpose(axes) if axes else array.reshape(sizes), array.dtype)]
    weight = draft.weights.get(name)
    if weight is None or draft.uses[name] > 1:  # one that is used in two shapes stays one weight
        return None
    draft.weights[name] = transposed(weight, tuple(axes)) if axes and weight.stored else replace(weight, shape=sizes)
    draft.shapes[name] = sizes
    return [name]

"""The shapes and the small values of what was emitted.

Shapes come from ONNX's own rule for each node. Of a small tensor, such as a shape vector, single elements may be known.
"""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ....core.dtypes import is_float, is_numeric, numpy_dtype
from ....core.extras import import_extra
from ....core.tensor import PartialShape, Tensor, known_shape
from ....translation.emitting import OPSET, Builder, OnnxNode, Refusal, Value
from .folding import ELEMENTWISE, MOVING, can_fold, computed
from .masks import Noise
from .reshaping import Origins

SMALL = 4096  # elements: nothing larger is computed here
_SETTING = 8  # elements: a frozen float constant this small may be a scale, from which sizes are computed


class Elements(NamedTuple):
    values: np.ndarray
    is_known: np.ndarray


class Facts:
    """`weights` are the stored tensors that were taken, by the name of their value."""

    def __init__(self, builder: Builder, file: str, is_frozen: bool = False) -> None:
        self.builder = builder
        self.weights: dict[str, Tensor] = {}
        self.shapes: dict[str, PartialShape | None] = {}
        self.noise: dict[str, Noise] = {}
        self.origins = Origins(builder.constants)
        self._is_frozen = is_frozen
        self._onnx = import_extra("onnx", "onnx", file)
        self._elements: dict[str, Elements] = {}  # of values that are no constants

    def weight(self, tensor: Tensor) -> Value:
        self.weights[tensor.name] = tensor
        value = Value(tensor.name, tensor.dtype or "float32", tensor.shape)
        if tensor.stored and is_numeric(value.dtype) and tensor.size is not None:
            if not is_float(value.dtype) and tensor.size <= _SETTING:  # a flag, or a counter
                return self.builder.constant(tensor.array())
            if self._is_frozen and tensor.size <= _SETTING:
                self._elements[value.name] = _whole(tensor.array())
        return value

    def known(self, value: Value) -> np.ndarray | None:
        if (found := self._of(value)) is not None:
            return found.values if found.is_known.all() else None
        tensor = self.weights.get(value.name)
        return tensor.array() if tensor and tensor.stored and (tensor.size or 0) <= SMALL else None

    def partial(self, value: Value) -> PartialShape | None:
        if (found := self._of(value)) is not None:
            pairs = zip(found.values.ravel().tolist(), found.is_known.ravel(), strict=True)
            return tuple(int(size) if is_known else None for size, is_known in pairs)
        return (None,) * prod(shape) if (shape := _small(value)) is not None else None

    def learn(self, node: OnnxNode, inputs: Sequence[Value | None], outputs: list[Value]) -> list[Value]:
        """The outputs of a node that was just emitted: with their shapes, or as constants."""
        outputs = self._inferred(node, inputs, outputs)
        if node.op in ("Reshape", "Expand", "ConstantOfShape", "Resize"):
            outputs = [self._sized(node, inputs, outputs[0])]
        self.shapes |= {value.name: value.shape for value in (*inputs, *outputs) if value and value.shape is not None}
        self.origins.learn(node, [value for value in inputs if value], outputs[0])
        results = self._evaluated(node, inputs) if all(_small(value) is not None for value in outputs) else None
        if results is None or len(results) != len(outputs):
            return outputs
        is_weighted = any(value.name in self._elements for value in inputs if value and is_float(value.dtype))
        for k, (value, (values, is_known)) in enumerate(zip(outputs, results, strict=True)):
            with np.errstate(all="ignore"):
                values = values.astype(numpy_dtype(value.dtype))
            if is_known.all() and not (is_weighted and is_float(value.dtype)):
                outputs[k] = self.builder.constant(values)
            elif is_known.any():
                self._elements[value.name] = Elements(values, is_known)
        return outputs

    def _of(self, value: Value) -> Elements | None:
        constant = self.builder.constants.get(value.name)
        return self._elements.get(value.name) if constant is None else _whole(constant)

    def _inferred(self, node: OnnxNode, inputs: Sequence[Value | None], outputs: list[Value]) -> list[Value]:
        onnx, given = self._onnx, [value for value in inputs if value]
        helper = onnx.helper
        if node.op in ("Loop", "Scan", "If"):  # their rules say what they know
            return outputs
        for value in (*given, *outputs):
            if not is_numeric(value.dtype):
                raise Refusal(f"has no translation for a value of type {value.dtype}")

        def code(dtype: Any) -> Any:
            try:
                return helper.np_dtype_to_tensor_dtype(dtype) if isinstance(dtype, np.dtype) else dtype
            except ValueError:
                raise Refusal(f"has no translation for a value of type {dtype}") from None

        attributes = {name: code(value) for name, value in node.attributes.items()}
        types = {v.name: helper.make_tensor_type_proto(code(numpy_dtype(v.dtype)), v.shape) for v in given}
        data = {
            value.name: onnx.numpy_helper.from_array(found.values)
            for value in given
            if (found := self._of(value)) is not None and found.values.size <= SMALL and found.is_known.all()
        }
        proto = helper.make_node(node.op, node.inputs, node.outputs, **attributes)
        try:
            found = onnx.shape_inference.infer_node_outputs(onnx.defs.get_schema(node.op, OPSET), proto, types, data)
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            shapes = ", ".join(f"{value.dtype} {value.shape}" for value in given)
            raise Refusal(f"does not fit its inputs: ONNX's {node.op} of {shapes} fails with {error}") from error
        return [value._replace(shape=_shape(found.get(value.name))) for value in outputs]

    def _sized(self, node: OnnxNode, inputs: Sequence[Value | None], output: Value) -> Value:
        """ONNX's rules take a vector of sizes only if all of it is known."""
        x, vector = inputs[0], inputs[-1]
        if x is None or vector is None or is_float(vector.dtype) or "axes" in node.attributes:
            return output
        if self.known(vector) is not None or (sizes := self.partial(vector)) is None:
            return output
        if node.op == "Expand":
            if x.shape is None:
                return output
            rank = max(len(sizes), len(x.shape))
            padded = ((1,) * (rank - len(shape)) + shape for shape in (x.shape, sizes))
            sizes = tuple(b if a == 1 or (a is None and b != 1) else a for a, b in zip(*padded, strict=True))
        elif node.op == "Reshape":
            sizes = tuple(size if size and size > 0 else None for size in sizes)
        return output._replace(shape=sizes)

    def _evaluated(self, node: OnnxNode, inputs: Sequence[Value | None]) -> list[Elements] | None:
        op, attributes, first = node.op, node.attributes, inputs[0] if inputs else None
        if op == "Shape" and first and first.shape is not None:
            sizes = first.shape[attributes.get("start") : attributes.get("end")]
            is_known = np.array([size is not None for size in sizes], bool)
            return [Elements(np.array([size or 0 for size in sizes], np.int64), is_known)]
        if op == "Size" and first and (shape := known_shape(first.shape)) is not None:
            return [_whole(np.array(prod(shape)))]
        if not can_fold(op):
            return None
        given = [value and (self._of(value) or _unknown(value)) for value in inputs]
        if any(value and not found for value, found in zip(inputs, given, strict=True)):
            return None
        arrays, masks = [each and each.values for each in given], [each.is_known for each in given if each]
        moved = len(masks) if op == "Concat" or op in ELEMENTWISE else 1 if op in MOVING else 0
        if not any(mask.any() or not mask.size for mask in masks) or not all(mask.all() for mask in masks[moved:]):
            return None
        if (results := computed(op, arrays, attributes)) is None:
            return None
        if op in MOVING:
            known = computed(op, [*masks[:moved], *arrays[moved:]], attributes) or []
            return list(map(Elements, results, known))
        if op in ELEMENTWISE:
            return [Elements(results[0], np.asarray(np.logical_and.reduce(np.broadcast_arrays(*masks))))]
        return list(map(_whole, results))


def _whole(array: np.ndarray) -> Elements:
    return Elements(array, np.ones(array.shape, bool))


def _small(value: Value) -> tuple[int, ...] | None:
    shape = known_shape(value.shape)
    return shape if shape is not None and prod(shape) <= SMALL else None


def _unknown(value: Value) -> Elements | None:
    shape = _small(value)
    return None if shape is None else Elements(np.ones(shape, numpy_dtype(value.dtype)), np.zeros(shape, bool))


def _shape(proto: Any) -> PartialShape | None:
    if proto is None or not proto.tensor_type.HasField("shape"):
        return None
    return tuple(dim.dim_value if dim.HasField("dim_value") else None for dim in proto.tensor_type.shape.dim)

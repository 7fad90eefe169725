"""Decides which nodes of a graph can compute in another floating-point type."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from ...core.dtypes import float_format
from ...core.tensor import Tensor
from ...rules.cast import overflowing
from ...wire.protobuf import Message
from .contents import OnnxContents
from .examining import domain_of
from .folding import MOST_FOLDED
from .ordering import bodies, reads
from .solving import UNKNOWN
from .tensors import onnx_package, read_tensor
from .view import node_name

_SPELLING = {"float32": "float", "float64": "double"}
# They count, draw or quantise, which a narrow type would change by more than rounding.
_DELICATE = {"Range", "CumSum", "NonMaxSuppression", "RoiAlign", "GridSample", "AffineGrid", "EyeLike", "BitCast"}
_DELICATE |= {"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "QLinearMatMul", "Bernoulli"}
_DELICATE |= {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Multinomial", "DFT", "STFT"}
# What they are given beyond the narrow type's range is still so in what they give.
_PASSING = {"Add", "Sub", "Mul", "Neg", "Sqrt", "Max", "Min", "Clip", "Where", "ReduceMean", "ReduceSum", "Trilu"}
_PASSING |= {"Identity", "Cast", "CastLike", "Expand", "Reshape", "Squeeze", "Unsqueeze", "Slice", "Concat", "Tile"}
_SIZE_OPERANDS = {"Resize": 1, "Upsample": 1}  # from this position on
TYPE_ATTRIBUTES = ("to", "dtype", "output_datatype", "output_dtype")


def constants_of(contents: OnnxContents) -> dict[str, Tensor]:
    """The rows, and the tensors of the top-level Constant nodes, by their values' names."""
    found = dict(contents.by_name)
    for node in contents.model.graph.node:
        if node.op_type == "Constant" and node.output and node.attribute and node.attribute[0].HasField("t"):
            found[node.output[0]] = read_tensor(node.output[0], node.attribute[0].t, contents.files, contents.name)
    return found


class TypePlan:
    """For each node, the positions of the `operands` and `results` that take the new type."""

    def __init__(
        self, contents: OnnxContents, model: Message, old: str, new: str, keep: Collection[str], wide: Collection[str]
    ) -> None:
        self._values, self._old, self._new, self._opset = contents.values, old, new, contents.opset
        self._defs = onnx_package(contents.name).defs
        self._is_narrowing = float_format(new).nexp < float_format(old).nexp
        self.constants = {name: each for name, each in constants_of(contents).items() if each.dtype == old}
        self.wide = self._out_of_range().union(wide)  # the values that the new type cannot hold
        self.kept = defaultdict[str, list[str]](list)
        self.operands: list[set[int]] = []
        self.results: list[set[int]] = []
        sizes = self._sizes(model) if self._is_narrowing else set()
        for node in model.graph.node:
            taken, given = set[int](), set[int]()
            if node.op_type != "Constant" and any(self._dtype(name) == old for name in (*reads(node), *node.output)):
                if reason := "as asked" if node_name(node) in keep else self._obstacle(node, sizes):
                    self.kept[reason].append(node_name(node))
                    if node.op_type in _PASSING and self.wide.intersection(node.input):
                        self.wide.update(name for name in node.output if self._dtype(name) == old)
                else:
                    taken, given = self._convertible(node)
            self.operands.append(taken)
            self.results.append(given)

    def is_opaque(self, node: Message) -> bool:
        return bool(domain_of(node)) or any(bodies(node)) or not self._defs.has(node.op_type, self._opset, "")

    def is_large(self, name: str) -> bool:
        return name in self.constants and (self.constants[name].size or 0) > MOST_FOLDED

    def _dtype(self, name: str) -> str | None:
        return self._values.get(name, UNKNOWN).dtype

    def _out_of_range(self) -> set[str]:
        """Weights that overflow, such as a mask's fill, and scalars that vanish, such as an epsilon."""
        if not self._is_narrowing:
            return set()
        limits, wide = float_format(self._new), set(overflowing(list(self.constants.values()), self._new))
        for name, value in self._values.items():
            if value.dtype == self._old and value.elements is not None and value.elements.size == 1:
                size = abs(value.elements.item())
                if 0 < size < 64 * float(limits.smallest_subnormal) or float(limits.max) < size < np.inf:
                    wide.add(name)
        return wide

    def _sizes(self, model: Message) -> set[str]:
        """The values that are computed from shapes and small constants alone. float16 counts only to 2048."""
        found, plain = set[str](), {""}
        plain |= {name for name, v in self._values.items() if v.shape is not None and v.elements is not None}
        for node in model.graph.node:
            is_from_sizes = found.intersection(node.input) and all(n in found or n in plain for n in node.input)
            if node.op_type in ("Shape", "Size", "Range") or is_from_sizes:
                found.update(() if node.op_type in ("ConstantOfShape", "Expand") else node.output)
        scales = {n for node in model.graph.node for n in node.input[_SIZE_OPERANDS.get(node.op_type, 1 << 30) :]}
        for node in reversed(model.graph.node):
            if scales.intersection(node.output) and node.op_type not in ("Shape", "Size"):
                found.update(node.output)
                scales.update(name for name in node.input if self._dtype(name) == self._old)
        return found

    def _obstacle(self, node: Message, sizes: set[str]) -> str:
        op = node.op_type
        if self.is_opaque(node):
            return "as subgraphs, functions and other domains are not rewritten"
        if op in ("Shape", "Size"):
            return ""
        if not all(self._dtype(name) for name in (*node.input, *node.output) if name):
            return "as not all their values are tensors of a known type"
        if op == "ConstantOfShape" and node.attribute and self._is_narrowing:
            fill = read_tensor(op, node.attribute[0].t, {}, op)
            self.wide.update(node.output if fill.stored and overflowing([fill], self._new) else ())
        if op == "Pow" and self._is_narrowing:  # the square in a normalisation
            self.wide.update(node.output)
        if self.wide.intersection((*node.input, *node.output)):
            return f"as they handle values that may be beyond the range of {self._new}"
        if sizes.intersection(node.output) or (op in _DELICATE and self._is_narrowing):
            return "as they compute sizes, positions, scales or random numbers"
        return "" if any(self._convertible(node)) else f"as their operators do not take {self._new}"

    def _convertible(self, node: Message) -> tuple[set[int], set[int]]:
        """Those whose type parameter allows the new type."""
        schema = self._defs.get_schema(node.op_type, self._opset, "")
        text = f"tensor({_SPELLING.get(self._new, self._new)})"
        free = {each.type_param_str for each in schema.type_constraints if text in each.allowed_type_strs}
        inputs = node.input[: _SIZE_OPERANDS.get(node.op_type)]
        taken, given = (
            {
                position
                for position, name in enumerate(names)
                if self._dtype(name) == self._old
                and formals
                and formals[min(position, len(formals) - 1)].type_str in free
            }
            for names, formals in ((inputs, schema.inputs), (node.output, schema.outputs))
        )
        if node.op_type == "LayerNormalization":  # its statistics have the type of stash_type
            given &= {0}
        has_own_type = any(each.name in (*TYPE_ATTRIBUTES, "value") for each in node.attribute)
        return (taken, given) if taken or has_own_type or node.op_type == "ConstantOfShape" else (set(), set())

"""Rewrites a graph to compute in another floating-point type, behind inputs and outputs that keep theirs."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from ...core.dtypes import float_format
from ...core.tensor import Tensor
from ...rules.cast import cast_tensor, overflowing
from ...wire.protobuf import Message, copied, remove_from
from .building import Builder
from .contents import OnnxContents
from .examining import domain_of
from .folding import MOST_FOLDED
from .ordering import bodies, reads, sort_nodes
from .solving import UNKNOWN
from .tensors import DTYPES, graphs, onnx_package, read_tensor, to_proto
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
_TYPE_ATTRIBUTES = ("to", "dtype", "output_datatype", "output_dtype")


@dataclass(frozen=True)
class Converted:
    contents: OnnxContents
    weights: list[Tensor]  # those that were cast, as they were: rows, and the values of Constant nodes
    nodes: int  # how many compute in the new type
    kept: Mapping[str, list[str]]  # the nodes that do not, by the reason


def in_type(contents: OnnxContents, old: str, new: str, keep: Collection[str] = ()) -> Converted:
    """The nodes named in `keep` stay in `old`, with their weights. Values keep their names."""
    sort_nodes(model := copied(contents.model))
    plan = _Plan(contents, model, old, new, keep)
    wanted = defaultdict[str, set[str]](set)
    for node, types in zip(model.graph.node, plan.operands, strict=True):
        for position, name in enumerate(node.input):
            # Code that we cannot look into gets a large weight cast back, and the file still shrinks.
            is_lent = plan.is_opaque(node) and node_name(node) not in keep and plan.is_large(name)
            wanted[name].add(new if is_lent or position in types else old)
        for name in reads(node).difference(node.input):
            wanted[name].add(new if node_name(node) not in keep and plan.is_large(name) else old)
    fixed = plan.wide | {value.name for value in model.graph.output}
    weights = {name: each for name, each in plan.constants.items() if wanted[name] == {new} and name not in fixed}
    result = _rewritten(contents, model, weights, old, new, plan.operands, plan.results)
    count = sum(bool(taken or given) for taken, given in zip(plan.operands, plan.results, strict=True))
    return Converted(result, list(weights.values()), count, plan.kept)


def stored_in_type(contents: OnnxContents, rows: list[Tensor], new: str) -> OnnxContents:
    """Only these weights change, and each is cast back for the nodes that read it."""
    for old in dict.fromkeys(row.dtype or "" for row in rows):
        sort_nodes(model := copied(contents.model))
        unchanged = [set[int]()] * len(model.graph.node)
        weights = {row.name: row for row in rows if row.dtype == old}
        contents = _rewritten(contents, model, weights, old, new, unchanged, unchanged)
    return contents


def constants_of(contents: OnnxContents) -> dict[str, Tensor]:
    """The rows, and the tensors of the top-level Constant nodes, by their values' names."""
    found = dict(contents.by_name)
    for node in contents.model.graph.node:
        if node.op_type == "Constant" and node.output and node.attribute and node.attribute[0].HasField("t"):
            found[node.output[0]] = read_tensor(node.output[0], node.attribute[0].t, contents.files, contents.name)
    return found


class _Plan:
    """For each node, the positions of the `operands` and `results` that take the new type."""

    def __init__(self, contents: OnnxContents, model: Message, old: str, new: str, keep: Collection[str]) -> None:
        self._values, self._old, self._new, self._opset = contents.values, old, new, contents.opset
        self._defs = onnx_package(contents.name).defs
        self._is_narrowing = float_format(new).nexp < float_format(old).nexp
        self.constants = {name: each for name, each in constants_of(contents).items() if each.dtype == old}
        self.wide = self._out_of_range()  # the values that the new type cannot hold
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
        has_own_type = any(each.name in (*_TYPE_ATTRIBUTES, "value") for each in node.attribute)
        return (taken, given) if taken or has_own_type or node.op_type == "ConstantOfShape" else (set(), set())


def _rewritten(
    contents: OnnxContents,
    model: Message,
    weights: Mapping[str, Tensor],
    old: str,
    new: str,
    operands: list[set[int]],
    results: list[set[int]],
) -> OnnxContents:
    """Changes `model`, with a Cast wherever a value is wanted in the type that it does not have."""
    graph, builder = model.graph, Builder(model, contents.opset)
    changed, twins = set(weights), dict[str, str]()
    outputs, code = {value.name for value in graph.output}, {dtype: DTYPES.index(dtype) + 1 for dtype in (old, new)}

    def as_type(name: str, dtype: str) -> str:
        if (name in changed) == (dtype == new):
            return name
        if name not in twins:
            twins[name] = builder.add("Cast", [name], f"{name}_{dtype}", to=code[dtype])
        return twins[name]

    for node, taken, given in zip(list(graph.node), operands, results, strict=True):
        for name in sorted(reads(node).difference(node.input) & changed):
            _read_instead(node, name, as_type(name, old))
        if node.op_type not in ("Shape", "Size"):
            node.input[:] = [as_type(name, new if k in taken else old) for k, name in enumerate(node.input)]
        if node.op_type == "Constant" and node.output[0] in weights:
            node.attribute[0].t.CopyFrom(to_proto("", cast_tensor(weights[node.output[0]], new)))
        elif given:
            _retype(node, old, new)
        for position in sorted(given):
            if (name := node.output[position]) in outputs:
                twins[name] = node.output[position] = builder.name(f"{name}_{new}")
                builder.add("Cast", [twins[name]], output=name, to=code[old])
            else:
                changed.add(name)
    for value in (*graph.input, *graph.value_info):
        if value.name in changed and value.type.HasField("tensor_type"):
            value.type.tensor_type.elem_type = code[new]
    sort_nodes(model)
    rows = {name: cast_tensor(each, new) for name, each in weights.items() if name in contents.by_name}
    return contents.with_model(model, rows)


def _read_instead(node: Message, name: str, other: str) -> None:
    for inner in (each for body in bodies(node) for each in graphs(body)):
        remove_from(inner.value_info, lambda value: value.name == name)
        for reader in inner.node:
            reader.input[:] = [other if each == name else each for each in reader.input]


def _retype(node: Message, old: str, new: str) -> None:
    """The attributes that say which type a node gives."""
    helper = onnx_package(node.name).numpy_helper
    if node.op_type == "ConstantOfShape" and not node.attribute:
        node.attribute.append(onnx_package(node.name).helper.make_attribute("value", helper.from_array(np.zeros(1))))
    for attribute in node.attribute:
        if attribute.name in _TYPE_ATTRIBUTES and attribute.i == DTYPES.index(old) + 1:
            attribute.i = DTYPES.index(new) + 1
        elif node.op_type == "ConstantOfShape":
            attribute.t.CopyFrom(helper.from_array(helper.to_array(attribute.t).astype(new)))

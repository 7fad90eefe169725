"""Rewrites a graph to compute in another floating-point type, behind inputs and outputs that keep theirs."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...core.tensor import Tensor
from ...rules.cast import cast_tensor
from ...wire.protobuf import Message, copied, remove_from
from .building import Builder
from .contents import OnnxContents
from .ordering import bodies, reads, sort_nodes
from .tensors import DTYPES, graphs, onnx_package, to_held_proto
from .type_plan import TYPE_ATTRIBUTES, TypePlan
from .view import node_name


@dataclass(frozen=True)
class Converted:
    contents: OnnxContents
    weights: list[Tensor]  # those that were cast, as they were: rows, and the values of Constant nodes
    nodes: int  # how many compute in the new type
    kept: Mapping[str, list[str]]  # the nodes that do not, by the reason


def in_type(
    contents: OnnxContents, old: str, new: str, keep: Collection[str] = (), wide: Collection[str] = ()
) -> Converted:
    """The nodes in `keep` stay in `old` with their weights, as do those that give or take a value in `wide`."""
    sort_nodes(model := copied(contents.model))
    plan = TypePlan(contents, model, old, new, keep, wide)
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
    changed, twins, files = set(weights), dict[str, str](), dict(contents.files)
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
        if node.op_type == "Constant" and node.output and node.output[0] in weights:
            node.attribute[0].t.CopyFrom(to_held_proto("", cast_tensor(weights[node.output[0]], new), files))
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
    return replace(contents, files=files).with_model(model, rows)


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
        if attribute.name in TYPE_ATTRIBUTES and attribute.i == DTYPES.index(old) + 1:
            attribute.i = DTYPES.index(new) + 1
        elif node.op_type == "ConstantOfShape":
            attribute.t.CopyFrom(helper.from_array(helper.to_array(attribute.t).astype(new)))

"""Turns the part of a graph that some outputs need into a graph with no variables."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from ....core.errors import FixRefusedError
from ....core.source import MemorySource, Source
from ....core.tensor import Tensor
from ....core.text import listed
from ....wire.protobuf import Message, copied
from ..graphs.graph_file import attribute, node_name, nodes_by_name, split_input
from ..graphs.tracing import ancestors, origin
from ..graphs.variables import VARIABLE_OPS, partitions
from ..graphs.wiring import ValueForVariable
from ..schema import PROTO, dtype_code
from ..tensor_proto import to_proto

# Operators that hand a variable on, and so may have readers behind them.
_FORWARDING = frozenset({"Identity", "Switch", "Merge", "Enter", "Exit", "NextIteration"})
# An update becomes the value that it would have stored.
_REFERENCE_UPDATES = {"AssignAdd": "Add", "AssignSub": "Sub", "Assign": "Identity"}
_RESOURCE_UPDATES = frozenset({"AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp"})
_STATEFUL_PREFIXES = ("Apply", "SparseApply", "Scatter", "CountUpTo", "StridedSliceAssign", "IsVariableInitialized")

_Readers = dict[str, list[tuple[Message, int]]]  # of a node, each with the position of that input


def table_initializers(nodes: Mapping[str, Message], kept: Collection[str]) -> list[str]:
    """The nodes that fill the tables among those that are kept. No output depends on them, but its values do."""
    fillers = (node for node in nodes.values() if node.op.startswith(("InitializeTable", "LookupTableImport")))
    return [node.name for node in fillers if node.input and origin(nodes, node.input[0])[0] in kept]


def frozen(
    meta: Message, outputs: list[str], values: Mapping[str, Tensor], held: dict[str, Source]
) -> tuple[Message, list[str]]:
    """A MetaGraphDef with only the frozen GraphDef, and the updates that it no longer makes.

    `values` are by node, and the large ones are added to `held`.
    """
    kept = ancestors(nodes_by_name(meta), outputs)
    nodes = {node.name: copied(node) for node in meta.graph_def.node if node.name in kept}
    variables = [node for node in nodes.values() if node.op in VARIABLE_OPS]
    if absent := [node.name for node in variables if node.name not in values]:
        raise FixRefusedError(
            f"the outputs need {listed(absent)}, whose values are not stored. Apply fill-missing first."
        )
    for node in nodes.values():
        node.attr.pop("_class", None)  # it may name a node that is gone
    readers, parts = _readers(nodes), partitions(meta)
    updates: list[str] = []
    for variable in variables:
        is_resource = variable.op == "VarHandleOp"
        value = to_proto(_part(values[variable.name], parts.get(variable.name)), held)
        value.dtype = attribute(variable, "dtype").type or value.dtype
        _become(variable, "Const", dtype={"type": value.dtype}, value={"tensor": value})
        updates += _give_value(readers[variable.name], is_resource, value.dtype, nodes, readers)
    graph = PROTO["GraphDef"](node=nodes.values(), versions=meta.graph_def.versions, library=meta.graph_def.library)
    return PROTO["MetaGraphDef"](graph_def=graph), updates


def finish_freezing(meta: Message, inputs: Iterable[ValueForVariable]) -> list[str]:
    """Has the nodes with these inputs take the values that they are given. Returns those that were updates."""
    nodes = nodes_by_name(meta)
    readers, count = _readers(nodes), len(nodes)
    updates: list[str] = []
    for name, slot, code, is_resource in inputs:
        updates += _give_value([(nodes[name], slot)], is_resource, code, nodes, readers)
    meta.graph_def.node.extend(list(nodes.values())[count:])
    return updates


def _readers(nodes: Mapping[str, Message]) -> _Readers:
    readers: _Readers = defaultdict(list)
    for node in nodes.values():
        for slot, text in enumerate(node.input):
            if (source := split_input(text))[1] >= 0:
                readers[source[0]].append((node, slot))
    return readers


def _give_value(
    first: list[tuple[Message, int]], is_resource: bool, dtype: int, nodes: dict[str, Message], readers: _Readers
) -> list[str]:
    """Rewrites the `first` readers of a variable, and those that they hand it on to. Returns the updates among them."""
    pending, seen, updates = list(first), set[str](), []
    while pending:
        node, slot = pending.pop()
        if node.name not in seen and (is_resource or slot == 0):
            seen.add(node.name)
            if node.op in _REFERENCE_UPDATES or node.op in _RESOURCE_UPDATES:
                updates.append(node.name)
            if _rewrite_reader(node, is_resource, dtype, nodes):
                pending += readers[node.name]
    return updates


def _rewrite_reader(node: Message, is_resource: bool, dtype: int, nodes: dict[str, Message]) -> bool:
    """Make a node take a variable's value in place of the variable, and say whether it hands the variable on."""
    element = {"type": dtype}
    if node.op.removeprefix("Ref") in _FORWARDING and (is_resource or node.op.startswith("Ref")):
        node.op = node.op.removeprefix("Ref")
        node.attr["T"].type = dtype
        node.attr.pop("_output_shapes", None)
        return True
    if node.op in _REFERENCE_UPDATES:
        node.input[:] = node.input[1:] if node.op == "Assign" else node.input[:]
        _become(node, _REFERENCE_UPDATES[node.op], T=element)
        return True
    indices = {"type": attribute(node, "Tindices").type}
    if node.op in _RESOURCE_UPDATES:
        node.input[:] = list(dict.fromkeys(f"^{node_name(text)}" for text in node.input))
        _become(node, "NoOp")
    elif node.op == "ReadVariableOp":
        _become(node, "Identity", T=element)
    elif node.op == "VariableShape":
        _become(node, "Shape", T=element, out_type={"type": attribute(node, "out_type").type or dtype_code("int32")})
    elif node.op == "ResourceGatherNd":
        _become(node, "GatherNd", Tparams=element, Tindices=indices)
    elif node.op == "ResourceGather":
        batch_dims = attribute(node, "batch_dims").i
        node.input.insert(2, _add_axis(node, batch_dims, nodes))
        batched = {"batch_dims": {"i": batch_dims}} if batch_dims else {}
        _become(node, "GatherV2", Tparams=element, Tindices=indices, Taxis={"type": dtype_code("int32")}, **batched)
    elif is_resource or node.op.startswith(_STATEFUL_PREFIXES):
        raise FixRefusedError(
            f"{node.name} ({node.op}) needs a variable itself, and not just its value. Choose outputs that do without "
            "it."
        )
    return False


def _add_axis(gather: Message, axis: int, nodes: dict[str, Message]) -> str:
    name = f"{gather.name}/axis"
    while name in nodes:
        name += "_"
    value = PROTO["TensorProto"](dtype=dtype_code("int32"), tensor_shape={}, int_val=[axis])
    # The control input puts the constant in the gather's own loop frame.
    nodes[name] = PROTO["NodeDef"](name=name, input=[f"^{node_name(gather.input[1])}"], device=gather.device)
    _become(nodes[name], "Const", dtype={"type": value.dtype}, value={"tensor": value})
    return name


def _become(node: Message, op: str, **attrs: Mapping[str, object]) -> None:
    node.op = op
    node.ClearField("attr")
    node.ClearField("experimental_type")
    for name, fields in attrs.items():
        node.attr[name].CopyFrom(PROTO["AttrValue"](**fields))


def _part(tensor: Tensor, info: Message | None) -> Tensor:
    """The piece of a partitioned variable that one node holds."""
    if info is None:
        return tensor
    piece = tensor.array()[
        tuple(slice(start, start + size) for start, size in zip(info.var_offset, info.var_shape, strict=True))
    ]
    data = MemorySource(tensor.name, np.ascontiguousarray(piece).tobytes())
    return Tensor(name=tensor.name, shape=piece.shape, dtype=tensor.dtype, data=data)

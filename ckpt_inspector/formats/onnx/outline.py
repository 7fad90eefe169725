"""A copy of a model for the onnx package to check: without its weights, and lenient where ONNX Runtime is."""

from graphlib import CycleError, TopologicalSorter
from math import prod

from ...core.shapes import InputShapes
from ...wire.protobuf import Message, copied
from .tensors import EXTERNAL, defined, discarded, graphs

_MOST_KEPT = 1024  # elements; inference reads small constants, such as the shape that a Reshape is given
_HOLDERS = ("GraphProto", "FunctionProto", "NodeProto", "AttributeProto", "TensorProto")
_IGNORED = ("training_info", "metadata_props", "doc_string")


def outline(model: Message, inputs: InputShapes) -> Message:
    """`inputs` replace the shapes that the graph declares."""
    result = type(model)()
    _copy(model, result)
    for opset in result.opset_import:
        opset.domain = domain_of(opset)
    for graph in graphs(result.graph):
        graph.name = graph.name or "graph"
        unread = {"", *discarded(graph)}
        last = {tensor.name: position for position, tensor in enumerate(graph.initializer) if tensor.name not in unread}
        for position in sorted(set(range(len(graph.initializer))) - set(last.values()), reverse=True):
            del graph.initializer[position]  # nameless, unused, or replaced by a later one
        # A declared shape that contradicts the inferred one only earns a warning.
        for value in (*graph.value_info, *graph.output):
            if value.type.HasField("tensor_type"):
                value.type.tensor_type.ClearField("shape")
        for node in graph.node:
            node.domain = domain_of(node)
    _sort(result.graph)
    for value in result.graph.input:
        kind = value.type.tensor_type
        for dim in kind.shape.dim:
            if dim.dim_value < 0:  # how some exporters write a dynamic size
                dim.Clear()
        if value.name in inputs and value.type.HasField("tensor_type"):
            kind.shape.SetInParent()
            for axis, size in enumerate(inputs[value.name]):
                dim = kind.shape.dim[axis] if axis < len(kind.shape.dim) else kind.shape.dim.add()
                if size is not None:
                    dim.dim_value = size
    return result


def domain_of(item: Message) -> str:
    """Of a node or an opset. The standard's own has two spellings."""
    return "" if item.domain == "ai.onnx" else str(item.domain)


def _copy(source: Message, target: Message) -> None:
    if source.DESCRIPTOR.name == "TensorProto":
        if prod(source.dims) > _MOST_KEPT or source.data_location == EXTERNAL:
            _stand_in(target, source, source.dims)
        elif source.raw_data:  # the runtime then ignores any listed values
            target.name, target.data_type, target.raw_data = source.name, source.data_type, source.raw_data
            target.dims.extend(source.dims)
        else:
            target.CopyFrom(source)
        return
    target.SetInParent()
    for field, value in source.ListFields():
        is_holder = field.message_type is not None and field.message_type.name in _HOLDERS
        if field.name == "sparse_initializer":  # which is made dense on loading
            for sparse in value:
                _stand_in(target.initializer.add(), sparse.values, sparse.dims)
        elif field.name in _IGNORED:
            continue
        elif not hasattr(value, "extend") and field.message_type is None:
            setattr(target, field.name, value)
        elif not is_holder:
            getattr(target, field.name).MergeFrom(value)
        elif hasattr(value, "extend"):
            for item in value:
                _copy(item, getattr(target, field.name).add())
        else:
            _copy(value, getattr(target, field.name))


def _stand_in(target: Message, tensor: Message, dims: list[int]) -> None:
    """The checker looks for no file at a location that starts with #."""
    target.name, target.data_type, target.data_location = tensor.name, tensor.data_type, EXTERNAL
    target.dims.extend(dims)
    target.external_data.add(key="location", value="#")


def _sort(graph: Message) -> None:
    """Puts each node after those that it reads from. A cycle is left for the checker to name."""
    makers = {name: position for position, node in enumerate(graph.node) for name in node.output if name}
    before = {}
    for position, node in enumerate(graph.node):
        bodies = [attribute.g for attribute in node.attribute if attribute.HasField("g")]
        for body in bodies:
            _sort(body)
        inner = [each for body in bodies for nested in graphs(body) for each in nested.node]
        own = {name for body in bodies for nested in graphs(body) for name in defined(nested)}
        reads = [*node.input, *(name for each in inner for name in each.input if name not in own)]
        before[position] = [makers[name] for name in reads if name in makers]
    if all(maker < position for position, each in before.items() for maker in each):
        return
    try:
        nodes = [copied(graph.node[position]) for position in TopologicalSorter(before).static_order()]
    except CycleError:
        return
    del graph.node[:]
    graph.node.extend(nodes)

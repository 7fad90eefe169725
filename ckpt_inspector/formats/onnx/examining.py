"""Has `examiner.py` check an outline of a model: a copy without weights, and lenient where ONNX Runtime is."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

from ...core.shapes import InputShapes
from ...translation.streaming import tickets
from ...wire.isolation import borrowed
from ...wire.protobuf import Message, remove_from
from . import examiner
from .ordering import sort_nodes
from .tensors import EXTERNAL, discarded, graphs

_MOST_KEPT = 1024  # elements; inference reads small constants, such as the shape that a Reshape is given
_HOLDERS = ("GraphProto", "FunctionProto", "NodeProto", "AttributeProto", "TensorProto")
_LOWERED = ("ir_version", "opset_import", "functions", "training_info")
_IGNORED = ("training_info", "metadata_props", "doc_string")


@dataclass(frozen=True)
class Examination:
    fault: str = ""  # the first that the checker or inference found
    unknown: Mapping[str, Sequence[str]] = field(default_factory=dict)  # operators that do not exist, and their nodes
    without_kernel: Sequence[str] = ()  # operators, with their types
    gaps: Sequence[str] = ()  # sentences on what the checker and inference did not see
    kernel_gaps: Sequence[str] = ()


class ValueType(NamedTuple):
    text: str  # as schemas spell it, or empty
    element: int  # 0 for what is no tensor
    shape: Sequence[int | None] | None


def examine(model: Message, inputs: InputShapes) -> Examination:
    answer = _ask("examine", model, inputs)
    return Examination(gaps=[answer]) if isinstance(answer, str) else Examination(**answer)


def value_types(model: Message) -> dict[str, ValueType]:
    """What inference finds, in subgraphs too. A name that two of them use differently is left out."""
    answer = _ask("types", model, {})
    return {} if isinstance(answer, str) else {name: ValueType(*each) for name, each in answer.items()}


def _ask(job: str, model: Message, inputs: InputShapes) -> dict[str, Any] | str:
    """A sentence, if there is no answer."""
    from google.protobuf.message import Error

    try:
        data = _outline(model, inputs).SerializeToString()
    except (Error, ValueError):  # a text that is not UTF-8, a size beyond 64 bits, or more than a message holds
        return "The graph could not be handed to the onnx package's checker."
    with borrowed(examiner.__file__) as process:
        process.send(b"%b %d\n%b" % (job.encode(), len(data), data))
        frame = process.receive()
    if frame is None:
        return "The onnx package's checker crashed on the graph, or did not finish."
    return dict(json.loads(frame[1]))


def without_weights(model: Message) -> Message:
    """A copy to try an edit on. Unlike an outline, it keeps the small constants that lie in external data."""
    result = type(model)(**{entry.name: value for entry, value in model.ListFields() if entry.name in _LOWERED})
    for name in ("node", "input", "output", "value_info", "sparse_initializer"):
        getattr(result.graph, name).extend(getattr(model.graph, name))
    for tensor in model.graph.initializer:
        if prod(tensor.dims) > _MOST_KEPT:
            _stand_in(result.graph.initializer.add(), tensor, tensor.dims)
        else:
            result.graph.initializer.append(tensor)
    return result


def _outline(model: Message, inputs: InputShapes) -> Message:
    """`inputs` replace the shapes that the graph declares."""
    result = type(model)()
    copy_without_weights(model, result)
    for opset in result.opset_import:
        opset.domain = domain_of(opset)
    for graph in graphs(result.graph):
        graph.name = graph.name or "graph"
        unread = {"", *discarded(graph)}
        last = {tensor.name: position for position, tensor in enumerate(graph.initializer) if tensor.name not in unread}
        for position in sorted(set(range(len(graph.initializer))) - set(last.values()), reverse=True):
            del graph.initializer[position]  # nameless, unused, or replaced by a later one
        # PyTorch declares its initializers too. Without its shape, such an entry would hide the initializer's own.
        remove_from(graph.value_info, lambda value: value.name in last)  # noqa: B023
        # A declared shape that contradicts the inferred one only earns a warning.
        for value in (*graph.value_info, *graph.output):
            if value.type.HasField("tensor_type"):
                value.type.tensor_type.ClearField("shape")
        for node in graph.node:
            node.domain = domain_of(node)
    sort_nodes(result)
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


def copy_without_weights(source: Message, target: Message) -> None:
    if source.DESCRIPTOR.name == "TensorProto":
        if prod(source.dims) > _MOST_KEPT or source.data_location == EXTERNAL or tickets(source):
            _stand_in(target, source, source.dims)
        elif source.raw_data:  # the runtime then ignores any listed values
            target.name, target.data_type, target.raw_data = source.name, source.data_type, source.raw_data
            target.dims.extend(source.dims)
        else:
            target.CopyFrom(source)
        return
    target.SetInParent()
    for entry, value in source.ListFields():
        is_holder = entry.message_type is not None and entry.message_type.name in _HOLDERS
        if entry.name == "sparse_initializer":  # which is made dense on loading
            for sparse in value:
                _stand_in(target.initializer.add(), sparse.values, sparse.dims)
        elif entry.name in _IGNORED:
            continue
        elif not hasattr(value, "extend") and entry.message_type is None:
            setattr(target, entry.name, value)
        elif not is_holder:
            getattr(target, entry.name).MergeFrom(value)
        elif hasattr(value, "extend"):
            for item in value:
                copy_without_weights(item, getattr(target, entry.name).add())
        else:
            copy_without_weights(value, getattr(target, entry.name))


def _stand_in(target: Message, tensor: Message, dims: list[int]) -> None:
    """The checker looks for no file at a location that starts with #."""
    target.name, target.data_type, target.data_location = tensor.name, tensor.data_type, EXTERNAL
    target.dims.extend(dims)
    target.external_data.add(key="location", value="#")

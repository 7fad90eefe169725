"""ONNX as the pivot of translations: a file's model on its way to another framework, and another's on its way here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from ...analysis.data import fitted_data
from ...analysis.indices import index_ranges
from ...analysis.samples import seeded_inputs
from ...core.contents import Contents
from ...core.conversion import ONNX, Exported, Exporter, OnnxModel, Proposal, Request
from ...core.errors import ExportError, FixRefusedError, OptionError
from ...core.folder import ListedFolder
from ...core.runnable import Computed, Runnable
from ...core.shapes import InputShapes, fits, format_shape
from ...core.source import FileSource
from ...core.tensor import PartialShape
from ...core.text import listed, suggestion
from ...rules import cut_graph
from ...translation.checking import Piecewise
from ...translation.export import as_constant
from ...translation.model import model_files
from ...translation.streaming import tickets
from ...wire.protobuf import Message, copied, refill, remove_from
from .contents import OnnxContents
from .examining import without_weights
from .feeding import prepared as prepared
from .holding import whole_bytes
from .inference import solve
from .lowering.model import Lowering, spell_out_defaults
from .ordering import prune, sort_nodes
from .reader import read
from .releases import NEWEST, OLDEST, RELEASES
from .running import Arrays
from .solving import UNKNOWN, Value, forget_shapes
from .stages import Stages
from .tensors import EXTERNAL, all_tensors, defined, external, graphs, onnx_package, read_tensor, to_proto
from .view import described, input_spec


def lowered(model: OnnxModel, opset: int, file: str) -> tuple[OnnxModel, list[str]]:
    """For an older opset, with the IR version of its time. No weight is read that stays a weight."""
    oldest, own = OLDEST.opsets[""], model.proto.opset_import[0].version
    if not oldest <= opset <= own:
        raise OptionError(f"{file}: the opset can be {oldest} to {own}, and not {opset}.")
    ir_version = next(each.ir_version for each in RELEASES.values() if each.opsets[""] >= opset)
    proto, files = copied(model.proto), {str(n): weight.dense() for n, weight in enumerate(model.weights.values())}
    places = dict(zip(model.weights, files, strict=True))
    for tensor in (tensor for tensor in proto.graph.initializer if tensor.name in places):
        tensor.data_location = EXTERNAL
        tensor.external_data.add(key="location", value=places[tensor.name])
    lowering = Lowering(proto, replace(NEWEST, ir_version=ir_version, opsets={"": opset}), files, file)
    if lowering.obstacles:
        raise ExportError(
            f"{file}: opset {opset} has no form of {listed(lowering.obstacles, 12)}. Ask for a later one."
        )
    kept = [tensor for tensor in proto.graph.initializer if tensor.name in places]
    for tensor in kept:
        tensor.ClearField("data_location")
        tensor.ClearField("external_data")
    return OnnxModel(proto, {tensor.name: model.weights[tensor.name] for tensor in kept}), lowering.changes


def _export(contents: OnnxContents, file_name: str, request: Request) -> Exported:
    model = _part(contents, request)
    if mismatches := solve(model, contents.files, {}).mismatches:
        raise ExportError(f"{contents.name}: the shapes do not fit {mismatches[0].message}.")
    part = _with_weights_apart(contents, model, request)
    specs, unused = list(map(input_spec, model.graph.input)), [value.name for value in contents.inputs]
    data = None if request.data is None else fitted_data(contents.name, specs, request.data, unused)
    feeds = partial(seeded_inputs, specs, {}, index_ranges(model.graph)) if data is None else data.copy
    return Exported(model_files(part, file_name), [], [], lambda file: [], set(part.weights), part, feeds)


def runnable(contents: Contents, data: Arrays | None, inputs: InputShapes) -> Runnable:
    assert isinstance(contents, OnnxContents)
    model = _with_weights_apart(contents, _part(contents, Request()), Request())
    makers = {name: at for at, node in enumerate(contents.model.graph.node) for name in node.output}
    values = [Computed(name, name, makers.get(name)) for node in model.proto.graph.node for name in node.output]
    unused = set(contents.graph.inputs).difference(value.name for value in model.proto.graph.input)
    return prepared(contents.name, model, values, data, inputs, sorted(unused))


def piecewise(file: Path) -> Piecewise:
    """A written translation, whose nodes are sorted, for a check that never holds all its weights."""
    files = {path.name: FileSource(path) for path in (file, file.with_name(f"{file.name}.data")) if path.exists()}
    contents = read(ListedFolder(".", files), file.name)
    if contents.damage:
        raise contents.damage[0]
    outline = without_weights(contents.model)
    outline.graph.name = contents.model.graph.name

    def run(feeds: Arrays) -> list[np.ndarray]:
        model = _with_weights_apart(contents, copied(outline), Request())
        known = solve(contents.model, contents.files, {name: array.shape for name, array in feeds.items()}).values
        names = [value.name for value in outline.graph.output]
        found = dict(Stages(file.name, model, known).stream(feeds, names))
        if absent := [name for name in names if name not in found]:
            raise ExportError(f"{file.name}: no stage gave {listed(absent)}.")
        return [found[name] for name in names]

    return Piecewise(outline, run)


def _with_weights_apart(contents: OnnxContents, model: Message, request: Request) -> OnnxModel:
    weights = {t.name: contents.tensor(t.name) for t in model.graph.initializer if t.name not in request.constants}
    if absent := [name for name, weight in weights.items() if not weight.stored]:
        raise ExportError(f"{contents.name}: the values of {listed(absent)} are not stored; diagnose() says why.")
    for tensor in (tensor for tensor in model.graph.initializer if tensor.name in weights):
        tensor.CopyFrom(type(tensor)(name=tensor.name, dims=tensor.dims, data_type=tensor.data_type))
    for tensor in filter(external, all_tensors(model)):
        tensor.CopyFrom(to_proto(tensor.name, read_tensor(tensor.name, tensor, contents.files, contents.name)))
    for tensor in filter(tickets, all_tensors(model)):
        tensor.ParseFromString(whole_bytes(tensor, contents.files))
    return OnnxModel(model, weights)


def _propose(contents: OnnxContents, request: Request) -> Proposal:
    graph = _part(contents, request).graph
    inputs = {value.name: input_spec(value).shape for value in graph.input}
    return Proposal(
        inputs, [value.name for value in graph.output], {n: v.tolist() for n, v in request.constants.items()}
    )


def _part(contents: OnnxContents, request: Request) -> Message:
    """What lies between the request's inputs and outputs, sorted, without functions and without large weights."""
    if contents.is_partial:
        raise ExportError(f"{contents.name}: only a part of the model was read, so it cannot be translated.")
    graph = (model := without_weights(contents.model)).graph
    model.ir_version = max(model.ir_version, 4)  # before it, weights had to be inputs too
    own_name = contents.model.graph.name  # bytes, where it is not UTF-8
    graph.name = own_name if own_name and isinstance(own_name, str) else "graph"
    for sparse in graph.sparse_initializer:
        graph.initializer.add(name=sparse.values.name, dims=sparse.dims, data_type=sparse.values.data_type)
    del graph.sparse_initializer[:]
    if request.outputs:
        try:
            names = list(values_named(graph, request.outputs))
        except (FixRefusedError, OptionError) as error:
            raise OptionError(f"{contents.name}: {error}") from None
        refill(graph.output, [_declared(contents, name, None) for name in names])
    _cut_above(contents, model, request)
    prune(model, with_inputs=True, spared=request.inputs)
    if model.functions:
        spell_out_defaults(model)
        model = import_module("onnx.inliner").inline_local_functions(model)
    sort_nodes(model)
    return model


def values_named(graph: Message, outputs: Sequence[str]) -> Iterator[str]:
    """A value's name comes first. That of a node stands for all its outputs."""
    values, nodes = set(defined(graph)) - {""}, {node.name: node for node in graph.node if node.name}
    for name in outputs:
        if name in values:
            yield name
        elif name in nodes:
            yield from filter(None, nodes[name].output)
        elif any(name in (node.name, *node.output) for inner in graphs(graph) for node in inner.node if name):
            raise FixRefusedError(f"{name} lies in a subgraph, which cannot give an output. Cut at the node around it.")
        else:
            raise cut_graph.no_such_node(name, [*values, *nodes])


def _cut_above(contents: OnnxContents, model: Message, request: Request) -> None:
    graph, own = model.graph, {value.name: value for value in contents.inputs}
    given = {*request.inputs, *request.constants}
    for name in given.difference(defined(graph)):
        raise OptionError(
            f"{contents.name} has no input or value {name!r}. {suggestion(name, [*own, *defined(graph)])}"
        )
    inputs = [_fed(contents, own, name, shape) for name, shape in request.shapes.items()]
    refill(graph.input, [*inputs, *(value for name, value in own.items() if name not in given)])
    remove_from(graph.initializer, lambda tensor: tensor.name in given)
    for name, value in request.constants.items():
        typed = as_constant(name, value, _dtype(contents, name))
        if not fits(typed.shape, shape := contents.values[name].shape):
            raise OptionError(f"{contents.name}: {name!r} has the shape {format_shape(shape)}, not {typed.shape}.")
        graph.initializer.append(onnx_package(contents.name).numpy_helper.from_array(typed, name))
    if given - own.keys():
        taken = set(defined(graph))
        for node in graph.node:  # one with several outputs may still be needed for the others
            node.output[:] = [_unused(name, taken) if name in given else name for name in node.output]
        forget_shapes(graph)
        refill(graph.input, [*inputs, *(value for name, value in own.items() if name not in given)])


def _fed(contents: OnnxContents, own: Mapping[str, Message], name: str, shape: PartialShape) -> Message:
    """A size that is left open is the declared one."""
    declared = input_spec(own[name]).shape if name in own else None
    if not fits(shape, declared):
        message = f"the input {described(own[name])} refuses {format_shape(shape)}; set-input-size changes that"
        raise OptionError(f"{contents.name}: {message}.")
    _dtype(contents, name)
    return _declared(contents, name, tuple(a or b for a, b in zip(shape, declared or shape, strict=True)))


def _dtype(contents: OnnxContents, name: str) -> str:
    if (dtype := contents.values.get(name, UNKNOWN).dtype) is None:
        raise OptionError(f"{contents.name}: the type of {name!r} is not known, so the graph cannot be cut there.")
    return dtype


def _declared(contents: OnnxContents, name: str, shape: PartialShape | None) -> Message:
    value = onnx_package(contents.name).ValueInfoProto(name=name)
    Value(contents.values.get(name, UNKNOWN).dtype, shape).declare(value.type)
    return value


def _unused(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    taken.add(name)
    return name


EXPORTER = Exporter(ONNX, (".onnx",), _export, _propose)

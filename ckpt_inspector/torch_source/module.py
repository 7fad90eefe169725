"""A PyTorch module, as source and a state dict, from an ONNX model."""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ..core.extras import import_extra
from ..core.tensor import Tensor, known_shape
from ..core.text import counted, listed
from ..translation.emitting import Refusal
from ..translation.translated import Obstacle
from .printing import printed
from .program import BATCH, DEVICE, Program
from .tidying import Substitution, names_in, nest, prune
from .values import Value, torch_dtype
from .variables import name_variables

if TYPE_CHECKING:
    from onnx import ModelProto

OLDEST_OPSET = 7  # before it, broadcasting had other rules


class Module(NamedTuple):
    source: str  # of model.py; empty if there are obstacles
    tensors: list[Tensor]  # the state dict
    obstacles: list[Obstacle]
    carried: set[str]  # the weights that went into the state dict or the source
    changes: list[str]
    inputs: list[str]  # as the graph names them, in the order of `forward`
    outputs: list[str]


def write_module(model: "ModelProto", weights: Mapping[str, Tensor], name: str) -> Module:
    """`weights` are initializers by name, which need no values in `model`. Any other initializer is a constant.

    The first axis of each input is left open, unless an operator has a translation only with its size.
    """
    import_extra("onnx", "onnx", name)
    module = _written(model, weights, opens_batch=True)
    return _written(model, weights, opens_batch=False) if module.obstacles else module


def _written(model: "ModelProto", weights: Mapping[str, Tensor], opens_batch: bool) -> Module:
    from .protos import STANDARD, type_of
    from .walking import Walk

    graph = _prepared(model, opens_batch).graph
    opset = next((entry.version for entry in model.opset_import if entry.domain in STANDARD), OLDEST_OPSET)
    program, stored = Program(opens_batch), {proto.name for proto in graph.initializer}
    arguments = {
        info.name: Value(program.variable(info.name), *type_of(info.type))
        for info in graph.input
        if info.name not in stored
    }
    module = Module("", [], [], set(), [], list(arguments), [info.name for info in graph.output])
    if opset < OLDEST_OPSET:
        cause = f"has opset {opset}, and only {OLDEST_OPSET} and later have a translation"
        return module._replace(obstacles=[Obstacle(0, graph.name, "The graph", cause)])
    inputs = list(arguments.values())
    program.first_input = inputs[0].code if inputs else ""
    if opens_batch and inputs and len(inputs[0].shape or ()) > 1:
        declared_shape = next(type_of(info.type)[1] for info in model.graph.input if info.name == module.inputs[0])
        program.traced_batch = declared_shape[0] if declared_shape else None
    walk = Walk(program, graph, opset, weights, {})
    try:
        results = walk.run(arguments)
        for value in () if walk.obstacles else (*arguments.values(), *(each for each in results if each.tensor)):
            torch_dtype(value.dtype)
    except Refusal as refusal:
        walk.obstacles.append(Obstacle(0, graph.name, "The graph", str(refusal)))
    if walk.obstacles:
        return module._replace(obstacles=walk.obstacles)
    if program.traced_batch and any(len(each.shape or ()) > 1 and known_shape(each.shape) for each in results):
        return _written(model, weights, opens_batch=False)  # its size has found its way into a constant

    device = f"{inputs[0]}.device" if inputs else "torch.get_default_device()"
    returned = ", ".join(value.code for value in results)
    opening = [f"{DEVICE} = {device}", *(f"{BATCH} = {first}.shape[0]" for first in inputs[:1])]
    tree = ast.parse("\n".join([*opening, *walk.lines, f"return {returned}"]))
    prune(tree)
    declared = program.members.declare(set(names_in(tree)), walk.without_gradient())
    Substitution({code: ast.parse(text, mode="eval").body for code, text in declared.code.items()}).visit(tree)
    nest(tree)
    named = {value.code: name for name, value in zip(module.outputs, results, strict=True)}
    names = name_variables(tree, program.variables, [value.code for value in inputs], named)
    source = printed(program.helpers, declared.lines, names, _about(names, inputs, results), tree)
    changes = [f"Wrote the graph as a PyTorch module, whose forward takes {listed(names, 8) or 'nothing'}."]
    if declared.ties:
        pairs = listed(f"{second} is {first}" for first, second in declared.ties)
        changes.append(f"Shared parameters are tied in the module, and stored under each name: {pairs}.")
    carried = {name for name in weights if walk.is_used(name)}
    return module._replace(source=source, tensors=declared.tensors, carried=carried, changes=changes)


def _prepared(model: "ModelProto", opens_batch: bool) -> "ModelProto":
    """A copy with its functions inlined, and with the types that follow from its inputs."""
    import onnx.inliner

    copy = onnx.ModelProto()
    copy.CopyFrom(onnx.inliner.inline_local_functions(model) if model.functions else model)
    graph = copy.graph
    stored = {proto.name for proto in graph.initializer}
    if opens_batch:
        for info in graph.input:
            if info.name not in stored and len(sizes := info.type.tensor_type.shape.dim) > 1:
                sizes[0].Clear()
    # Recorded sizes are often those of the one batch that the model was traced with.
    for info in (*graph.value_info, *graph.output):
        for size in info.type.tensor_type.shape.dim:
            size.Clear()
    if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        with suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
            return onnx.shape_inference.infer_shapes(copy)  # the walk infers all but what subgraphs give
    return copy


def _about(names: Sequence[str], inputs: Sequence[Value], results: Sequence[Value]) -> list[str]:
    def described(value: Value) -> str:
        sizes = ["..."] if value.shape is None else ["?" if size is None else str(size) for size in value.shape]
        return f"{value.dtype or 'tensor'} [{', '.join(sizes)}]"

    lines = [
        f"Takes {counted(len(inputs), 'tensor')} and returns {len(results)}. A size shown as ? is free; the code may rely on any other."
    ]
    lines += [f"{name}: {described(value)}" for name, value in zip(names, inputs, strict=True)]
    return lines + [f"-> {described(value)}" for value in results]

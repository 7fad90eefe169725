"""A PyTorch module, as source and a state dict, from an ONNX model."""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ..core.extras import import_extra
from ..core.tensor import Tensor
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


def write_module(
    model: "ModelProto", weights: Mapping[str, Tensor], name: str, traced_batch: int | None = None
) -> Module:
    """`weights` are initializers by name, which need no values in `model`. Any other initializer is a constant.

    The first axis of each input is left open, unless an operator has a translation only with its size.
    `traced_batch` is for a model that takes no other: where it reshapes to that size, the module uses its own batch.
    """
    import_extra("onnx", "onnx", name)
    module = _written(model, weights, Program(has_opened_batch=True, traced_batch=traced_batch))
    if not module.obstacles:
        return module
    return _written(model, weights, Program(has_opened_batch=False, traced_batch=traced_batch))


def _written(model: "ModelProto", weights: Mapping[str, Tensor], program: Program) -> Module:
    from .protos import STANDARD, type_of
    from .walking import Walk

    graph = _prepared(model, program).graph
    opset = next((entry.version for entry in model.opset_import if entry.domain in STANDARD), OLDEST_OPSET)
    stored = {proto.name for proto in graph.initializer}
    arguments = {
        info.name: Value(program.variable(info.name), *type_of(info.type))
        for info in graph.input
        if info.name not in stored
    }
    inputs = list(arguments.values())
    if inputs and inputs[0].shape:
        program.first_input = inputs[0].code
    module = Module("", [], [], set(), [], list(arguments), [info.name for info in graph.output])
    walk = Walk(program, graph, opset, weights, {})
    try:
        if opset < OLDEST_OPSET:
            raise Refusal(f"has opset {opset}, and only {OLDEST_OPSET} and later have a translation")
        results = walk.run(arguments)
        for value in () if walk.obstacles else (*inputs, *(each for each in results if each.tensor)):
            torch_dtype(value.dtype)
    except Refusal as refusal:
        walk.obstacles.append(Obstacle(0, graph.name, "The graph", str(refusal)))
    if walk.obstacles:
        return module._replace(obstacles=walk.obstacles)

    tree = _forward(program, inputs, walk.lines, results)
    declared = program.members.declare(set(names_in(tree)), walk.without_gradient())
    Substitution({code: ast.parse(text, mode="eval").body for code, text in declared.code.items()}).visit(tree)
    nest(tree)
    named = {value.code: name for name, value in zip(module.outputs, results, strict=True)}
    names = name_variables(tree, program.variables, [value.code for value in inputs], named)
    source = printed(program.helpers, declared.lines, names, _about(names, inputs, results), tree)
    changes = [f"Wrote the graph as a PyTorch module, whose forward takes {listed(names, 8) or 'nothing'}."]
    if program.has_replaced_batch:
        changes.append(f"Where the graph reshapes to its batch of {program.traced_batch}, the module takes any batch.")
    if declared.ties:
        pairs = listed(f"{second} is {first}" for first, second in declared.ties)
        changes.append(f"Shared parameters are tied in the module, and stored under each name: {pairs}.")
    carried = {name for name in weights if walk.is_used(name)}
    return module._replace(source=source, tensors=declared.tensors, carried=carried, changes=changes)


def _forward(program: Program, inputs: Sequence[Value], lines: Sequence[str], results: Sequence[Value]) -> ast.Module:
    opening = [f"{DEVICE} = {inputs[0]}.device" if inputs else f"{DEVICE} = torch.get_default_device()"]
    if program.first_input:
        opening.append(f"{BATCH} = {program.first_input}.shape[0]")
    tree = ast.parse("\n".join([*opening, *lines, f"return {', '.join(map(str, results))}"]))
    prune(tree)
    return tree


def _prepared(model: "ModelProto", program: Program) -> "ModelProto":
    """A copy with its functions inlined, and with the types that follow from its inputs."""
    import onnx.inliner

    copy = onnx.ModelProto()
    copy.CopyFrom(onnx.inliner.inline_local_functions(model) if model.functions else model)
    graph = copy.graph
    stored = {proto.name for proto in graph.initializer}
    for info in graph.input:
        if info.name not in stored and len(sizes := info.type.tensor_type.shape.dim) > 1:
            if program.has_opened_batch:
                sizes[0].Clear()
            elif program.traced_batch:
                sizes[0].dim_value = program.traced_batch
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
        f"Takes {counted(len(inputs), 'tensor')} and returns {len(results)}. The code may rely on the sizes shown."
    ]
    lines += [f"{name}: {described(value)}" for name, value in zip(names, inputs, strict=True)]
    return lines + [f"-> {described(value)}" for value in results]

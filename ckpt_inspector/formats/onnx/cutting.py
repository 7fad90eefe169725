"""`cut-graph`."""

from dataclasses import replace

from ...core.rules import Edit
from ...core.runnable import TryOn
from ...rules import cut_graph
from ...wire.protobuf import Message, copied, refill
from .contents import OnnxContents
from .ordering import prune
from .pivot import values_named
from .solving import UNKNOWN, Value
from .trying import feeds_of, try_edit


@cut_graph.cut_graph_fix.with_edit(
    explanation="Makes the chosen values or nodes the outputs, and drops the nodes, weights and inputs that they do "
    "not need."
)
def cut_graph_fix(contents: OnnxContents, *, outputs: list[str], data: TryOn = None) -> Edit[OnnxContents]:
    cut_graph.require_outputs(outputs)
    contents.require_whole()
    names = list(dict.fromkeys(values_named(contents.model.graph, outputs)))
    model = copied(contents.model)
    declared = {value.name: value for value in (*model.graph.input, *model.graph.output)}
    refill(model.graph.output, [declared.get(name) or _output(contents, name) for name in names])
    prune(model, with_inputs=True)
    if model.graph == contents.model.graph:
        return Edit(contents)
    del model.training_info[:]  # which names values that are gone
    result = contents.with_model(model)
    tried = try_edit(contents, result, values=names, feeds=feeds_of(contents, data))
    for value in model.graph.output:  # an operator of another domain has no rule, but the runtime has told
        if not value.type.tensor_type.HasField("shape") and (array := tried.before.get(value.name)) is not None:
            Value("string" if array.dtype.kind == "U" else array.dtype.name, (None,) * array.ndim).declare(value.type)
    edit = cut_graph.cut(contents, result, names, len(contents.model.graph.node) - len(model.graph.node))
    kept = {value.name for value in result.inputs}
    unfed = [f"The input {value.name} is no longer taken." for value in contents.inputs if value.name not in kept]
    return replace(edit, changes=[*edit.changes, *unfed, tried.sentence])


def _output(contents: OnnxContents, name: str) -> Message:
    graph = type(contents.model.graph)()
    contents.values.get(name, UNKNOWN).declare((value := graph.output.add(name=name)).type)
    if not value.type.ByteSize():
        value.ClearField("type")
    return value

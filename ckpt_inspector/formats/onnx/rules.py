"""Why an ONNX model is invalid, or does not load in ONNX Runtime."""

from collections import Counter
from collections.abc import Iterator

from ...core.findings import Finding, not_checked
from ...core.rules import Question, Symptom, check
from ...core.shapes import format_shape
from ...core.text import listed
from ...rules.drop import drop_fix
from .contents import OnnxContents
from .examining import examine
from .input_size import fixes_for_shape
from .releases import NEWEST, RUNTIME
from .tensors import defined, graphs
from .view import described


def _dangling(contents: OnnxContents) -> list[str]:
    return sorted(contents.used - {"", *(name for graph in graphs(contents.model.graph) for name in defined(graph))})


@check(
    "dangling-input",
    "Every value that a node takes must be an input, an initializer or another node's output.",
    Symptom(
        r"Node input '(?P<subject>.*?)' is not a graph input",
        "Node input 'w' is not a graph input, initializer, or output of a previous node.",
    ),
    Symptom(
        r"topologically sorted, however input '(?P<subject>[^']*)'",
        "Nodes in a graph must be topologically sorted, however input 'w' of node: name: fc",
    ),
)
def _detect_dangling(contents: OnnxContents, question: Question) -> Iterator[Finding]:
    if absent := tuple(_dangling(contents)):
        message = f"{contents.name} uses {listed(absent)}, which no input, initializer or node gives."
        yield Finding("dangling-input", "error", message, absent)


@check(
    "missing-opset",
    "A model must import at least one opset.",
    Symptom(r"Missing opset in the model|must specify opset_import", "Missing opset in the model."),
)
def _detect_no_opset(contents: OnnxContents, question: Question) -> Iterator[Finding]:
    """IR 3 made it a duty."""
    model = contents.model
    if not model.opset_import and not contents.is_cut and (question.target or model.ir_version >= 3):
        message = (
            f"{contents.name} has no opset_import, so nothing says which version of each operator it means. An early "
            "exporter left it out, or the file was cut just after its graph. Its tensors are whole."
        )
        yield Finding("missing-opset", "error", message, (contents.name,))


@check(
    "unknown-operator",
    "An operator of the standard's domains must exist in the opset that the model imports.",
    Symptom(r"No Op registered for (?P<subject>\w+) with", "No Op registered for Gelu with domain_version of 17"),
)
def _detect_unknown(contents: OnnxContents, question: Question) -> Iterator[Finding]:
    if unknown := contents.examination.unknown:
        message = f"{contents.name} uses {listed(unknown)}, which the ONNX opset that it imports does not have."
        yield Finding("unknown-operator", "error", message, tuple(node for each in unknown.values() for node in each))


@check(
    "invalid-graph",
    "Each node must fit its operator's schema, and the types and shapes of its inputs.",
    Symptom(
        r"INVALID_GRAPH|Type Error: Type|\[(Shape|Type)InferenceError\]|Duplicate definition of name",
        "Type Error: Type parameter (T) of Optype (MatMul) bound to different types",
    ),
)
def _detect_invalid(contents: OnnxContents, question: Question) -> Iterator[Finding]:
    if (fault := contents.examination.fault) and not _dangling(contents):
        yield Finding("invalid-graph", "error", f"{contents.name} is not valid ONNX: {fault}", (contents.name,))


@check(
    "runtime-refuses",
    "ONNX Runtime needs an IR version and opsets that it knows, a kernel for each node, and distinct node names.",
    Symptom(
        r"Could not find an implementation for|two nodes with same node name",
        "NOT_IMPLEMENTED : Could not find an implementation for Conv(11) node with name 'conv'",
        targets=("onnx",),
    ),
)
def _detect_refused(contents: OnnxContents, question: Question) -> Iterator[Finding]:
    if question.target is None:
        return
    model = contents.model
    newer = [] if question.target.framework == RUNTIME.name else NEWEST.excess(model)  # else it is `older-runtime`
    counts = (Counter(node.name for node in graph.node if node.name) for graph in graphs(model.graph))
    repeated = [name for each in counts for name, count in each.items() if count > 1]
    lacking = contents.examination.without_kernel
    for names, message in (
        (newer, f"{NEWEST} and all before it refuse {{}}. Export the model for an older one."),
        (repeated, "ONNX Runtime refuses nodes that share a name, as those called {} do."),
        (lacking, "ONNX Runtime has no CPU kernel for {}. Export with other types or another opset."),
    ):
        if names:
            yield Finding("runtime-refuses", "error", f"{contents.name}: {message.format(listed(names))}", tuple(names))


@check("shape-mismatch", "The inputs must have shapes that the graph declares, and can take.")
def _detect_misfit(contents: OnnxContents, question: Question) -> Iterator[Finding]:
    fitting = {}
    for value in (value for value in contents.model.graph.input if value.name in question.inputs):
        given, kind = question.inputs[value.name], value.type.tensor_type
        sizes = [dim.dim_value for dim in kind.shape.dim]
        clashes = any(fixed > 0 and size not in (None, fixed) for fixed, size in zip(sizes, given, strict=False))
        if clashes or (kind.HasField("shape") and len(sizes) != len(given)):
            message = f"{contents.name} declares the input {described(value)}, so it refuses {format_shape(given)}."
            yield Finding("shape-mismatch", "error", message, (value.name,), fixes_for_shape(contents, value, given))
        else:
            fitting[value.name] = given
    if fitting and not (contents.is_cut or contents.examination.fault):
        found = examine(contents.model, fitting)
        shapes = listed(f"{name} {format_shape(shape)}" for name, shape in fitting.items())
        if found.fault:
            message = f"{contents.name} cannot take {shapes}: {found.fault}"
            yield Finding("shape-mismatch", "error", message, tuple(fitting))
        elif found.gaps:
            yield not_checked(f"{shapes} could not be followed through the whole graph.", fitting)


@check("unused-tensors", "An initializer that no node uses only takes up space.")
def _detect_unused(contents: OnnxContents, question: Question) -> Iterator[Finding]:
    if unused := [tensor.name for tensor in contents.tensors if tensor.name not in contents.used]:
        message = f"No node of {contents.name} uses {listed(unused)}."
        yield Finding(
            "unused-tensors", "info", message, tuple(unused), (drop_fix.propose("Drop them", "", "safe", names=unused),)
        )


ABSENT_DATA = Symptom(
    r"should be stored in .{1,500}?, but it|External data path (?:does not exist|validation failed)"
    r"|External initializer: .{1,500}? out of bounds|GetFileLength for|filesystem error: cannot get file size",
    "Data of TensorProto ( tensor name: w) should be stored in model.onnx.data, but it is not regular file.",
)
DAMAGE_SYMPTOMS = (
    Symptom(
        r"INVALID_PROTOBUF|Protobuf parsing failed|Error parsing message with type 'onnx\.|onnx/.{0,600}?DecodeError",
        "INVALID_PROTOBUF : Protobuf parsing failed.",
        means_other_format=True,
    ),
    ABSENT_DATA,
)

"""A model that may well be sound, and a runtime or a call that does not suit it. These speak only of a pasted error."""

from collections.abc import Iterator

from ...core.advice import advice
from ...core.findings import Finding
from ...core.rules import Question, Symptom, check
from ...core.text import listed
from .contents import OnnxContents
from .examining import domain_of
from .input_size import fixes_for_feed
from .tensors import graphs
from .view import described

ADVICE = (
    advice(
        "execution-providers",
        "call",
        "Some builds of ONNX Runtime must be told their providers, and only onnxruntime-gpu has CUDA's.",
        Symptom(
            r"required to explicitly set the providers parameter|is not in available provider names",
            "ValueError: Since ORT 1.9, you are required to explicitly set the providers parameter",
        ),
        snippet="onnxruntime.InferenceSession(PATH, providers=['CPUExecutionProvider'])\n",
    ),
    advice(
        "model-over-2-gb",
        "call",
        "A model of over 2 GB cannot be passed as one message. Give its path, and save it with external data.",
        Symptom(
            r"exceeds maximum protobuf size of 2GB|protobuf of onnx model is too large",
            "ValueError: Message onnx.ModelProto exceeds maximum protobuf size of 2GB",
        ),
        snippet="onnx.checker.check_model(PATH)\nonnxruntime.InferenceSession(PATH)\n",
    ),
)


@check(
    "custom-operator",
    "An operator outside the standard needs the library that implements it.",
    Symptom(
        r"(?P<subject>\w+)(?:\(-?\d+\))? is not a registered function/op",
        "Fatal error: my:Foo(-1) is not a registered function/op",
    ),
)
def _detect_custom(contents: OnnxContents, question: Question) -> Iterator[Finding]:
    nodes = (node for graph in graphs(contents.model.graph) for node in graph.node) if question.reported else ()
    if domains := sorted({domain_of(node) or "ai.onnx" for node in nodes if node.op_type == question.subject}):
        message = (
            f"{contents.name} uses {question.subject} of the domain {listed(domains)}, which this ONNX Runtime does "
            "not have. Register the library that implements it, or export the model with standard operators."
        )
        snippet = (
            "options = onnxruntime.SessionOptions()\noptions.register_custom_ops_library(LIBRARY)\n"
            f"onnxruntime.InferenceSession({contents.name!r}, options)\n"
        )
        yield Finding("custom-operator", "warning", message, (question.subject,), snippet=snippet)


@check(
    "wrong-feed",
    "session.run takes a NumPy array for each input, under its name and with its type, rank and fixed sizes.",
    Symptom(
        r"are missing from input feed|Invalid (?:[Ff]eed )?(?:[Ii]nput|[Oo]utput) [Nn]ame|Unexpected input data type"
        r"|Invalid rank for input|Got invalid dimensions for input|Model requires \d+ inputs\. Input Feed contains"
        r"|Input must be a list of dictionaries or a single numpy array",
        "INVALID_ARGUMENT : Unexpected input data type. Actual: (tensor(double)) , expected: (tensor(float))",
    ),
)
def _detect_feed(contents: OnnxContents, question: Question) -> Iterator[Finding]:
    if question.reported:
        names = tuple(value.name for value in contents.inputs)
        message = (
            f"The model has loaded, and the fault lies in the call of run. {contents.name} takes NumPy arrays for "
            f"{listed(map(described, contents.inputs), 12)}, and gives "
            f"{listed(map(described, contents.model.graph.output), 12)}."
        )
        feed = ", ".join(f"{name!r}: array_{position}" for position, name in enumerate(names))
        fixes = fixes_for_feed(contents, question.error)
        yield Finding("wrong-feed", "warning", message, names, fixes, snippet=f"session.run(None, {{{feed}}})\n")

"""The errors of MXNet's own ONNX exporter, which ours does without."""

from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.text import listed
from ..contents import MXNetContents
from ..to_onnx import findings


@check(
    "own-exporter",
    "MXNet's own ONNX exporter lacks many operators and settings, and works only with the onnx package of its time.",
    Symptom(
        r"No conversion function registered for op type (?P<subject>\w+) yet",
        "AttributeError: No conversion function registered for op type UpSampling yet.",
    ),
    Symptom(
        r"mx2onnx[/\\]\w+",
        "File \"mxnet/onnx/mx2onnx/_export_onnx.py\", line 96, in convert_layer KeyError: 'kernel'",
    ),
    Symptom(
        r"Currently (?:RNN|lstm) onnx export|ONNX (?:currently )?(?:supports|requires|expects) |not supported in ONNX"
        r"|ONNX opset 11 or greater is required to export"
        r"|NotImplementedError: [\w ]{1,60} (?:currently does not|does not currently) support",
        "NotImplementedError: Currently RNN onnx export only supports num_layers equals to 1 or 2",
    ),
    Symptom(r"Onnx and protobuf need to be installed", "ImportError: Onnx and protobuf need to be installed."),
    Symptom(
        r"The lengths of in_types and in_shapes must equal|Symbol and params files provided are invalid",
        "AssertionError: The lengths of in_types and in_shapes must equal",
    ),
    Symptom(
        r"Unrecognized attribute: spatial for operator BatchNormalization|does not support non-spatial cases",
        "ValidationError: Unrecognized attribute: spatial for operator BatchNormalization",
    ),
    after=("wrong-member",),
)
def _detect(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if not question.reported or contents.symbol is None or contents.damage:
        return
    nodes = tuple(node.name for node in contents.symbol.walk() if node.op == question.subject)
    if question.subject and not nodes:
        return
    message = (
        f"MXNet's own ONNX exporter has no translation for {question.subject}, which {contents.symbol_name} uses in "
        f"{listed(nodes)}."
        if nodes
        else f"MXNet's exporter failed on {contents.symbol_name}. It covers few settings, and needs an old onnx."
    )
    obstacles = [f for each in findings.CHECKS for f in each.detect(contents, question) if f.severity == "error"]
    message += " ckpt_inspector exports with no MXNet"
    message += (
        f", once this is settled: {obstacles[0].message}" if obstacles else ", and finds no obstacle in this graph."
    )
    shapes = ", ".join(f"{name!r}: (1, ...)" for name in contents.input_names if not name.endswith("label"))
    snippet = f"ckpt.export('model.onnx', inputs={{{shapes}}})  # with the sizes of your input\n"
    yield Finding("own-exporter", "warning", message, nodes, obstacles[0].fixes if obstacles else (), snippet)

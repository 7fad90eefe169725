"""A graph that has its channels first, which a CPU refuses, and `channels-last`."""

from collections.abc import Iterator

from ....core.findings import Finding, Severity
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.text import counted, listed
from ....wire.protobuf import Message
from ..contents import TFContents
from ..edits.channels import channels_first, obstacles, put_channels_last
from ..targets import is_tensorflow


def _nodes(contents: TFContents) -> list[Message]:
    return [node for meta in contents.graph_file.metas for node in channels_first(meta)] if contents.graph_file else []


@remedy(
    "channels-last",
    "Rewrite for a CPU",
    "Runs each convolution, pooling and batch norm with its channels last, between two transposes. Weights, inputs "
    "and outputs keep their names and layouts.",
    "review",
    topic="Graph",
    suits=lambda contents: contents.graph_file is not None,
)
def channels_last_fix(contents: TFContents) -> Edit[TFContents]:
    if not (nodes := _nodes(contents)) or (file := contents.graph_file) is None:
        return Edit(contents)
    change = f"Put the channels last in {counted(len(nodes), 'node')}: {listed(node.name for node in nodes)}."
    return Edit(contents.with_graph(file.edited(put_channels_last)), [change], safety=file.safety_of_edit("review"))


@check(
    "channels-first",
    "Most builds of TensorFlow run convolutions and pooling with the channels first (NCHW) only on a GPU.",
    Symptom(
        r"only supports? (?:the )?ND?HWC|(?:Only )?ND?HWC (?:data_)?format supported|Only ND?HWC data_format",
        "InvalidArgumentError: Default MaxPoolingOp only supports NHWC on device type CPU",
    ),
)
def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    if not (nodes := _nodes(contents)) or (file := contents.graph_file) is None:
        return
    names = tuple(node.name for node in nodes)
    message = (
        f"{file.name} has the channels first (NCHW) in {counted(len(names), 'node')} ({listed(names, 3)}). Most builds "
        "of TensorFlow run that on a GPU, and refuse it on a CPU."
    )
    note = "The numbers stay the same, but for rounding. On a GPU it may run more slowly."
    fixes = [channels_last_fix.propose("", note, file.safety_of_edit("review"))]
    if found := obstacles(nodes):
        message += f" channels-last cannot rewrite {listed(found, 3)}: cut the graph to the outputs that you need."
        fixes = []
    severity: Severity = "error" if question.reported else "warning"
    is_open = is_tensorflow(question.target) and not question.reported
    yield Finding("channels-first", severity, message, names, tuple(fixes), unchecked=is_open)

"""Nodes that are out of order, and `sort-nodes`."""

from collections.abc import Iterator
from dataclasses import replace

from ...core.findings import Finding, Severity
from ...core.rules import Edit, Question, Symptom, check, remedy
from ...core.text import counted, listed
from ...wire.protobuf import copied
from .contents import OnnxContents
from .ordering import early_nodes, sort_nodes


@remedy(
    "sort-nodes",
    "Sort the nodes",
    "Puts each node after those that it reads from, in subgraphs and functions too.",
    "safe",
    topic="Graph",
)
def sort_nodes_fix(contents: OnnxContents) -> Edit[OnnxContents]:
    if not (early := early_nodes(contents.model)):
        return Edit(contents)
    sort_nodes(model := copied(contents.model))
    return Edit(replace(contents, model=model), [f"Moved {counted(len(early), 'node')} behind what they read."])


@check(
    "unsorted-nodes",
    "The standard wants nodes in topological order. ONNX Runtime sorts a graph itself, but the checker does not.",
    Symptom(
        r"Nodes in a (?:graph|function) must be topologically sorted",
        "ValidationError: Nodes in a graph must be topologically sorted, however input 'h' of node: name: act",
    ),
)
def _detect(contents: OnnxContents, question: Question) -> Iterator[Finding]:
    if not contents.is_cut and (early := early_nodes(contents.model)):
        message = (
            f"The nodes of {contents.name} are not in topological order: what is read by {listed(early)} is made "
            "later. The onnx package's checker and many converters refuse that."
        )
        severity: Severity = "error" if question.reported else "warning"
        yield Finding("unsorted-nodes", severity, message, tuple(early), (sort_nodes_fix.propose(),))

"""Faults in the wiring of an ONNX graph."""

from collections.abc import Iterator
from dataclasses import replace

from ...core.findings import Finding
from ...core.rules import Check, Question, Symptom
from ...core.text import listed
from ...rules.damage import DAMAGED_FILE
from ...rules.drop import DROP
from .contents import OnnxContents
from .tensors import graphs


def _detect_dangling(contents: OnnxContents, question: Question) -> Iterator[Finding]:
    known = {""}
    for graph in graphs(contents.model.graph):
        known.update(value.name for value in (*graph.input, *graph.initializer))
        known.update(sparse.values.name for sparse in graph.sparse_initializer)
        known.update(name for node in graph.node for name in node.output)
    if absent := tuple(sorted(map(str, contents.used - known))):
        message = f"{contents.name} uses {listed(absent)}, which no input, initializer or node gives."
        yield Finding("dangling-input", "error", message, absent)


def _detect_unused(contents: OnnxContents, question: Question) -> Iterator[Finding]:
    if unused := [tensor.name for tensor in contents.tensors if tensor.name not in contents.used]:
        message = f"No node of {contents.name} uses {listed(unused)}."
        yield Finding(
            "unused-tensors", "info", message, tuple(unused), (DROP.propose("Drop them", "", "safe", names=unused),)
        )


CHECKS = (
    replace(
        DAMAGED_FILE,
        symptoms=(Symptom(r"INVALID_PROTOBUF|Protobuf parsing failed", "INVALID_PROTOBUF : Protobuf parsing failed."),),
    ),
    Check(
        "dangling-input",
        "Every value that a node takes must be an input, an initializer or another node's output.",
        _detect_dangling,
        (
            Symptom(
                r"Node input '(?P<subject>.*?)' is not a graph input",
                "Node input 'w' is not a graph input, initializer, or output of a previous node.",
            ),
        ),
    ),
    Check("unused-tensors", "An initializer that no node uses only takes up space.", _detect_unused),
)

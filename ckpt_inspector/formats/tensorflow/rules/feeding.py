"""A graph that imports, and is then asked for a name that it lacks, or run without what it needs."""

import re
from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.shapes import format_shape
from ....core.text import listed
from ..contents import TFContents
from ..edits.freezing import table_initializers
from ..graphs.graph_file import node_name, placeholder_shape

_NAME = r"\\?['\"](?P<subject>[^'\"\\ ]+)\\?['\"]"


def _in_graph(contents: TFContents, name: str) -> str | None:
    """The node that a name means, with or without the scope that an import gives it."""
    nodes, parts = contents.graph_file.nodes if contents.graph_file else {}, node_name(name).split("/", 1)
    return next((each for each in (node_name(name), parts[-1]) if each in nodes), None)


@check(
    "other-node",
    "A tensor is called by its node and output, as `y:0`. import_graph_def puts `import/` before it, unless name=''.",
    Symptom(
        rf"The name {_NAME} (?:refers to an? (?:Tensor which does not|Operation(?: not in|, not))|looks like an)",
        "KeyError: \"The name 'y:0' refers to a Tensor which does not exist.\"",
    ),
    Symptom(
        rf"Requested return (?:tensor|node) {_NAME} not found in graph def",
        "ValueError: Requested return tensor 'output:0' not found in graph def",
    ),
    Symptom(
        r"Attempted to map inputs that were not found in graph_def: \[(?P<subject>[^\],]+)",
        "ValueError: Attempted to map inputs that were not found in graph_def: [input:0]",
    ),
    Symptom(r"AssertionError: (?P<subject>\S+) is not in graph", "AssertionError: output is not in graph"),
)
def _detect_name(contents: TFContents, question: Question) -> Iterator[Finding]:
    file, name = contents.graph_file, question.subject
    if not question.reported or file is None or contents.damage or (graph := contents.graph) is None:
        return
    if node_name(name) in contents.optimizer_names:  # which has its own finding
        return
    node, snippet = _in_graph(contents, name), ""
    if node is None:
        inputs = [each.name for each in file.nodes.values() if each.op == "Placeholder"]
        outputs = [graph.nodes[edge.node].name for edge in graph.outputs]
        message = (
            f"{file.name} has no node for {name}. Its inputs are {listed(inputs) or 'none'}, and its outputs "
            f"{listed(outputs) or 'none'}."
        )
    elif re.search("Operation, not a Tensor|looks like an", question.error):
        message = f"{name} is the name of a node of {file.name}. Its tensor is called {node_name(name)}:0."
    elif node == node_name(name):
        message = (
            f"{file.name} has {name}, so the fault is in the call: the graph was imported under a scope, by default "
            "`import/`, or into another graph than the one that was asked."
        )
        snippet = "tf.import_graph_def(graph_def, name='')" if contents.is_frozen else ""
    else:
        message = f"{file.name} has {node}, and it is called {name} only after an import under that scope."
    yield Finding("other-node", "warning", message, (name,), snippet=snippet)


@check(
    "unfed-input",
    "Every placeholder that an output depends on must be fed, with an array of its own shape.",
    Symptom(
        rf"You must feed a value for placeholder tensor {_NAME}",
        "InvalidArgumentError: You must feed a value for placeholder tensor 'keep_prob' with dtype float",
    ),
    Symptom(
        r"Cannot feed value of shape \([\d, ]*\) for Tensor u?'?(?P<subject>[^', ]+)",
        "ValueError: Cannot feed value of shape (8, 8) for Tensor 'x:0', which has shape '(1, 8, 8)'",
    ),
)
def _detect_feed(contents: TFContents, question: Question) -> Iterator[Finding]:
    file, name = contents.graph_file, question.subject
    if question.reported and file and (node := _in_graph(contents, name)):
        inputs = [each for each in file.nodes.values() if each.op == "Placeholder"] or [file.nodes[node]]
        shapes = (f"{each.name}:0 {format_shape(placeholder_shape(file.meta, each))}" for each in inputs)
        message = (
            f"The fault is in the call: {name} was not fed as {file.name} declares. It takes {listed(shapes, 12)}."
        )
        yield Finding("unfed-input", "warning", message, (name,))


@check(
    "empty-table",
    "A lookup table is filled by its initializer, which neither an import nor a restore runs.",
    Symptom(r"Table not initialized", "FailedPreconditionError: Table not initialized."),
)
def _detect_table(contents: TFContents, question: Question) -> Iterator[Finding]:
    file = contents.graph_file
    if not question.reported or file is None or not any("HashTable" in node.op for node in file.nodes.values()):
        return
    if fillers := table_initializers(file.nodes, file.nodes):
        message = f"The tables of {file.name} are empty until {listed(fillers)} is run, once, after the import."
        yield Finding("empty-table", "warning", message, tuple(fillers), snippet=f"sess.run({fillers})")
    else:
        message = f"{file.name} has tables and nothing that fills them. Freeze it again, with their initializers."
        yield Finding("empty-table", "error", message, (file.name,))

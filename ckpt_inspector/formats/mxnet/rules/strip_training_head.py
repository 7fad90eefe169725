"""Loss operators and the labels that feed them, and `strip-training-head`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from ....core.errors import FixRefusedError
from ....core.findings import Finding, Fix
from ....core.losses import Loss
from ....core.options import Help
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.text import counted, listed
from ..contents import MXNetContents, remembered
from ..settings import as_bool
from ..symbol import PREVIOUS, Symbol, SymbolNode
from ..targets import error_if, uses_gluon
from ..variables import graph_variables
from .texts import MISSING

# What each head computes at inference, from its first input alone.
INFERENCE_FORMS = {
    "SoftmaxOutput": "softmax",
    "Softmax": "softmax",
    "LogisticRegressionOutput": "sigmoid",
    **dict.fromkeys(("LinearRegressionOutput", "MAERegressionOutput", "SVMOutput", "MakeLoss", "make_loss"), "_copy"),
}


def _inference_form(symbol: Symbol, node: SymbolNode) -> SymbolNode | list[SymbolNode]:
    if node.op not in INFERENCE_FORMS or not node.inputs:
        return node
    data = node.inputs[:1]
    head = replace(node, op=INFERENCE_FORMS[node.op], inputs=data, settings={})
    if head.op != "softmax":
        return head
    if as_bool(node.settings.get("multi_output")):
        return head.with_settings({"axis": "1"})
    if as_bool(node.settings.get("preserve_shape")) or _is_matrix(symbol.nodes[data[0][0]]):
        return head.with_settings({"axis": "-1"})
    # Otherwise one softmax spans all axes but the first.
    return [
        SymbolNode("Flatten", f"{node.name}_flatten", data),
        SymbolNode("softmax", f"{node.name}_softmax", (PREVIOUS,), {"axis": "-1"}),
        replace(head, op="reshape_like", inputs=(PREVIOUS, *data)),
    ]


def _is_matrix(node: SymbolNode) -> bool:
    return node.op == "Flatten" or (node.op == "FullyConnected" and as_bool(node.settings.get("flatten"), True))


def _stripped(symbol: Symbol) -> Symbol:
    """Not yet pruned, which is slow in a large graph and which finding the labels does not need."""
    return symbol.rewritten(lambda node: _inference_form(symbol, node), subgraphs=False)


def inference_graph(symbol: Symbol) -> tuple[Symbol, list[str]]:
    """The graph without its heads and what only they needed, and a sentence for each head."""
    heads = [node for node in symbol.nodes if node.op in INFERENCE_FORMS]
    return _stripped(symbol).pruned(), [
        f"Replaced the {node.op} {node.name} with its inference form." for node in heads
    ]


def _variable_names(symbol: Symbol) -> set[str]:
    return {node.name for node in symbol.explicit().nodes if node.is_variable}


@remembered
def _labels(contents: MXNetContents) -> tuple[list[str], list[str]]:
    """The inputs that only the heads need, and the labels that some output needs even without the heads."""
    inputs = contents.input_names
    kept = graph_variables(_stripped(contents.symbol), ()) if contents.symbol else {}
    return [name for name in inputs if name not in kept], [n for n in inputs if n in kept and n.endswith("label")]


@remedy(
    "strip-training-head",
    "Strip the training head",
    "Replaces each loss operator with what it computes at inference, and removes the labels and all else that no "
    "output needs.",
    "safe",
    after=("strip-optimizer",),
    topic="Graph",
)
def strip_training_head_fix(
    contents: MXNetContents,
    *,
    drop_loss_outputs: Annotated[bool, Help("Also remove outputs that are computed from a label.")] = False,
) -> Edit[MXNetContents]:
    if contents.symbol is None:
        raise FixRefusedError("there is no graph.")
    (symbol, changes), losses = inference_graph(contents.symbol), []
    if not changes:
        return Edit(contents)
    if needed := _labels(contents)[1]:
        labels = {p for p, node in enumerate(symbol.nodes) if node.is_variable and node.name in needed}
        kept = tuple(head for head in symbol.heads if not labels & symbol.ancestors([head[0]]))
        dropped = [symbol.nodes[head[0]].name for head in symbol.heads if head not in kept]
        if not kept:
            raise FixRefusedError(f"every output is computed from {listed(needed)}, so the graph gives only a loss.")
        if not drop_loss_outputs:
            raise FixRefusedError(
                f"the outputs {listed(dropped)} need {listed(needed)}. To remove them, pass drop_loss_outputs=true."
            )
        symbol = replace(symbol, heads=kept).pruned()
        losses.append(Loss("behaviour", "The outputs {}, which need a label; later outputs move up.", dropped))
    if gone := sorted(_variable_names(contents.symbol) - _variable_names(symbol)):
        changes.append(f"Removed {listed(gone)}, which no output needs.")
    if orphans := sorted({array.name for array in contents.tensors}.intersection(gone)):
        losses.append(Loss("tensor", "The arrays {}, which only the loss used.", orphans))
    return Edit(contents.reduced(symbol, set(orphans)), changes, losses, "lossy" if needed else "safe")


def propose(contents: MXNetContents) -> tuple[Fix, ...]:
    if _labels(contents)[1]:
        note = "Outputs that are computed from a label are removed."
        return (strip_training_head_fix.propose("", note, "lossy", drop_loss_outputs=True),)
    return (strip_training_head_fix.propose(),)


@check(
    "training-head",
    "A graph saved from training ends in a loss operator, whose label input has no stored array.",
    *MISSING,
    Symptom(r"key `(?P<subject>[^`%]*)` is missing in `", "ValueError: key `softmax_label` is missing in `args`"),
    Symptom(r"Error in operator (?P<subject>[^\s:]+):", "Error in operator multibox_target: Label should be [batch]"),
    Symptom(
        r"InferShape pass cannot decide shapes.{0,200}?inputs: (?P<subject>\w*label)\b",
        "InferShape pass cannot decide shapes for the following arguments. Please consider providing them as inputs: "
        "label: None",
    ),
    after=("state-code",),
)
def _detect(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    symbol = contents.symbol
    if symbol is None or not (heads := [node for node in symbol.nodes if node.op in INFERENCE_FORMS]):
        return
    freed, needed = _labels(contents)
    labels = freed + needed
    message = (
        f"{contents.symbol_name} is a training graph, with {counted(len(heads), 'loss operator')}: "
        f"{listed(f'{node.name} ({node.op})' for node in heads)}."
    )
    if labels:
        message += (
            f" Unless it is given {listed(labels)} as an input, a loader takes that label for a parameter, and "
            "misses it in the weights."
        )
    severity = error_if(uses_gluon(question.target)) if labels else "info"
    subjects = [*(node.name for node in heads), *labels]
    if question.reported and question.subject in _label_readers(symbol, labels) - set(subjects):
        message += f" {question.subject} is computed from a label, and cannot be bound without one."
        subjects.append(question.subject)
    yield Finding("training-head", severity, message, tuple(subjects), propose(contents))


def _label_readers(symbol: Symbol, labels: list[str]) -> set[str]:
    """The names of the nodes that take a label, or anything that is computed from one."""
    reached, names = set[int](), set(labels)
    for position, node in enumerate(symbol.nodes):
        if (node.is_variable and node.name in names) or not reached.isdisjoint(node.sources):
            reached.add(position)
    return {symbol.nodes[position].name for position in reached}

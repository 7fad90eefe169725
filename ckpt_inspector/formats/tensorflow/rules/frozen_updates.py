"""A frozen graph with nodes that still want a variable, and `finish-freezing`."""

from collections.abc import Iterator

from ....core.errors import FixRefusedError
from ....core.findings import Finding
from ....core.losses import Loss
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.text import counted, listed
from ....wire.protobuf import Message
from ..contents import TFContents
from ..edits.freezing import finish_freezing
from ..graphs.tracing import origin
from ..targets import RELEASES, is_tensorflow


@remedy(
    "finish-freezing",
    "Finish the freezing",
    "Has the nodes that still want a variable, such as RefSwitch, AssignSub or ReadVariableOp, take its frozen value.",
    "review",
    topic="Graph",
    suits=lambda contents: contents.graph_file is not None,
)
def finish_freezing_fix(contents: TFContents) -> Edit[TFContents]:
    file = contents.graph_file
    if file is None or not (inputs := contents.importing.values_for_variables):
        return Edit(contents)
    if len(file.metas) > 1:
        raise FixRefusedError(f"{file.name} holds several graphs, and only the first was looked at.")
    updates: list[str] = []

    def finish(meta: Message) -> None:
        updates.extend(finish_freezing(meta, inputs))

    result = contents.with_graph(file.edited(finish))
    change = f"{listed(dict.fromkeys(each.node for each in inputs))} now take values in place of variables."
    losses = [Loss("behaviour", "The updates {}, which now store nothing.", updates)] if updates else []
    return Edit(result, [change], losses, file.safety_of_edit("review"))


@check(
    "half-frozen",
    "Freezing makes variables constant, and may leave nodes that need a variable itself, such as those that update "
    "batch norm's statistics. No release imports such a graph.",
    Symptom(
        r"was passed \w+ from \S+ incompatible with expected (?:\w+_ref|resource)",
        "ValueError: Input 0 of node bn/cond/AssignMovingAvg/Switch was passed float from bn/moving_mean:0 "
        "incompatible with expected float_ref.",
        RELEASES,
    ),
    Symptom(
        r"Cannot convert a tensor of type \w+ to an input of type \w+_ref",
        "ValueError: graph_def is invalid at node 'bn/AssignMovingAvg': Input tensor 'bn/moving_mean:0' Cannot convert "
        "a tensor of type float32 to an input of type float32_ref.",
        RELEASES,
    ),
)
def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    file = contents.graph_file
    if file is None or contents.damage or not (contents.is_frozen or is_tensorflow(question.target)):
        return
    if inputs := contents.importing.values_for_variables:
        nodes = tuple(dict.fromkeys(each.node for each in inputs))
        values = dict.fromkeys(origin(file.nodes, file.nodes[each.node].input[each.slot])[0] for each in inputs)
        message = (
            f"No TensorFlow imports {file.name}: {listed(values, 3)} became constant when it was frozen, and it has "
            f"{counted(len(nodes), 'node')} that can only take a variable ({listed(nodes, 3)})."
        )
        note = "Inference gives the same numbers. What was frozen in training mode stays in it."
        fix = finish_freezing_fix.propose("", note, file.safety_of_edit("review"))
        yield Finding("half-frozen", "error", message, nodes, (fix,))

"""What stands in the way of an export to ONNX."""

from collections import defaultdict
from collections.abc import Iterator

from ....core.findings import Finding, Fix
from ....core.rules import Check, Question
from ....core.text import listed
from ..contents import MXNetContents
from .graph import Translated, translate

_NEEDS_RANK = "needs to know the rank"


def described(translated: Translated) -> str:
    nodes = defaultdict(list)
    for obstacle in translated.obstacles:
        nodes[f"{obstacle.op} {obstacle.cause}"].append(translated.symbol.nodes[obstacle.node].name)
    return "; ".join(f"{fault} ({listed(names, 3)})" for fault, names in nodes.items())


def _cut(translated: Translated, original: MXNetContents) -> tuple[Fix, ...]:
    """The last values before the obstacles: what they take, and the outputs that do without them."""
    symbol, blocked = translated.symbol, {o.node for o in translated.obstacles if not o.is_computed}
    computed: set[int] = set()  # from the inputs, and not only from weights
    for position, node in enumerate(symbol.nodes):
        sources = {entry[0] for entry in node.inputs}
        blocked |= {position} if sources & blocked else set()
        if sources & computed or (node.is_variable and not translated.contents.variables[node.name].is_parameter):
            computed.add(position)
    entries = [*symbol.heads, *(entry for position in sorted(blocked) for entry in symbol.nodes[position].inputs)]
    edge = dict.fromkeys(e[0] for e in entries if e[0] in computed - blocked and not symbol.nodes[e[0]].is_variable)
    known = [node.name for node in original.symbol.nodes] if original.symbol else []
    names = []
    for position in edge:
        name = symbol.nodes[position].name
        rank = sum(node.name == name for node in symbol.nodes[: position + 1])
        if name in known:
            names.append(name if known.count(name) == 1 else f"{name}#{rank}")
    note = f"The outputs become {listed(names)}."
    return (Fix("cut-graph", {"outputs": names}, "lossy", "Cut the graph above them", note),) if names else ()


def _detect(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if contents.symbol is None:
        yield Finding(
            "onnx-unsupported", "error", f"{contents.name} has no graph, and ONNX needs one.", (contents.name,)
        )
        return
    translated = translate(contents, question.inputs)
    undecided = [obstacle for obstacle in translated.obstacles if obstacle.cause.startswith(_NEEDS_RANK)]
    if undecided and any(value.shape is None for value in translated.inputs):
        translated.obstacles[:] = [obstacle for obstacle in translated.obstacles if obstacle not in undecided]
        names = tuple(value.name for value in translated.inputs if value.shape is None)
        message = f"Some operators were not checked for ONNX, since the shape of {listed(names)} is not given."
        yield Finding("onnx-unsupported", "warning", message, names, unchecked=True)
    if translated.obstacles:
        message = f"{contents.symbol_name} cannot be exported to ONNX: {described(translated)}."
        subjects = tuple(translated.symbol.nodes[obstacle.node].name for obstacle in translated.obstacles)
        yield Finding("onnx-unsupported", "error", message, subjects, _cut(translated, contents))


CHECKS = (
    Check("onnx-unsupported", "An operator, or a value of one of its settings, has no translation to ONNX.", _detect),
)

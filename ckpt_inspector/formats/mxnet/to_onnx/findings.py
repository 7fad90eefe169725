"""What stands in the way of an export to ONNX."""

from collections.abc import Iterator, Sequence

from ....core.findings import Finding
from ....core.rules import Check, Question
from ....translation.translated import Obstacle, cut_fixes
from ..contents import MXNetContents
from .graph import translate


def cut_above(original: MXNetContents, prepared: MXNetContents, obstacles: Sequence[Obstacle]) -> list[str]:
    """The last values before the obstacles: what they take, and the outputs that do without them."""
    assert prepared.symbol
    symbol, blocked = prepared.symbol, {o.position for o in obstacles if not o.is_computed}
    computed: set[int] = set()  # from the inputs, and not only from weights
    for position, node in enumerate(symbol.nodes):
        sources = {entry[0] for entry in node.inputs}
        blocked |= {position} if sources & blocked else set()
        if sources & computed or (node.is_variable and not prepared.variables[node.name].is_parameter):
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
    return names


def _detect(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if contents.symbol is None:
        yield Finding(
            "onnx-unsupported", "error", f"{contents.name} has no graph, and ONNX needs one.", (contents.name,)
        )
        return
    translated, prepared = translate(contents, question.inputs)
    yield from translated.findings(lambda obstacles: cut_fixes(cut_above(contents, prepared, obstacles)))


CHECKS = (
    Check("onnx-unsupported", "An operator, or a value of one of its settings, has no translation to ONNX.", _detect),
)

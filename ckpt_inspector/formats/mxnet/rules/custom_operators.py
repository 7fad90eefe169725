"""Operators that are written in Python, of which a graph holds only the name."""

from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.text import listed
from ..contents import MXNetContents, remembered


@remembered
def _custom(contents: MXNetContents) -> dict[str, str]:
    """The registered name that each Custom node asks for."""
    nodes = contents.symbol.walk() if contents.symbol else ()
    return {node.name: node.settings.get("op_type", "?") for node in nodes if node.op == "Custom"}


@check(
    "custom-operator",
    "A Custom node holds only the name of a Python operator, which has to be registered before the graph is loaded.",
    Symptom(r"Cannot find custom operator (?:type )?(?P<subject>\w+)", "Cannot find custom operator proposal_target"),
)
def _detect(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if custom := _custom(contents):
        kinds = list(dict.fromkeys(custom.values()))
        message = (
            f"{contents.symbol_name} has Custom operators, whose code is not in the files: {listed(kinds, 40)}. It "
            "loads only after you import the module of the model's project that registers each, which was not checked."
        )
        snippet = "# Import the module that has this, before loading:\n"
        snippet += "".join(f"# @mx.operator.register({kind!r})\n" for kind in kinds[:40])
        yield Finding("custom-operator", "warning", message, tuple(custom), snippet=snippet, unchecked=True)

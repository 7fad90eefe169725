"""The inputs, outputs and constants of a translation, as they are typed and as they are proposed."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...core.conversion import Proposal
from ...core.errors import OptionError
from ...core.shapes import InputShapes, NamedShapes, parse_named_shape
from ...core.text import listed, printable
from ...exporting.requests import parse_constant
from ...translation.emitting import OPSET
from ...views import markup
from ...views.dimensions import editable

OPSET_HINT = f"{OPSET}, or a lower one for an older runtime"
_MOST_SHOWN = 8


class Boundary(NamedTuple):
    """The arguments of `Checkpoint.export` by these names."""

    inputs: NamedShapes
    outputs: list[str]
    constants: dict[str, Any]
    opset: int | None = None

    @classmethod
    def typed(
        cls, shapes: InputShapes, inputs: str = "", outputs: str = "", constants: str = "", opset: str = ""
    ) -> "Boundary":
        """Typed `inputs` take the place of the `shapes` that were entered for the graph's own."""
        fixed = {name: parse_constant(name, text) for name, text in _pairs(constants, "is_training=false")}
        fed = {name: parse_named_shape(text) for name, text in _pairs(inputs, "conv1=1,8,24,24")}
        names = [name.strip() for name in outputs.replace(";", ",").split(",") if name.strip()]
        if (opset := opset.strip()) and not (opset.isdecimal() and len(opset) < 4):
            raise OptionError(f"The opset must be a whole number, such as 17, and not {opset!r}.")
        fed = fed or {name: shape for name, shape in shapes.items() if name not in fixed}
        return cls(fed, names, fixed, int(opset) if opset else None)


def _pairs(text: str, example: str) -> Iterator[tuple[str, str]]:
    for part in filter(str.strip, text.split(";")):
        name, _, value = part.rpartition("=")
        if not name.strip():
            raise OptionError(f"{part.strip()!r} is not of the form {example}. Put a semicolon between several.")
        yield name.strip(), value.strip()


def inputs_hint(proposal: Proposal | None) -> str:
    """What the empty field stands for, as it would be typed."""
    inputs = list(proposal.inputs.items())[:_MOST_SHOWN] if proposal else []
    shown = "; ".join(f"{name}={'SHAPE' if shape is None else editable(shape)}" for name, shape in inputs)
    return printable(f"{shown or 'name=SHAPE'} (any node can be an input)")


def outputs_hint(proposal: Proposal | None) -> str:
    return (
        printable(", ".join(proposal.outputs[:_MOST_SHOWN] if proposal else ()))
        or "Names of nodes, with commas between"
    )


def constants_text(proposal: Proposal) -> str:
    """Those whose values are known, as they would be typed."""
    return "; ".join(f"{name}={json.dumps(value)}" for name, value in proposal.constants.items() if value is not None)


def question_html(proposal: Proposal) -> str:
    """Asks for what the graph does not tell. Empty if it tells all."""
    needs = [f"the shape of the input {listed(proposal.unshaped)}"] if proposal.unshaped else []
    needs += [f"a value for {listed(proposal.unvalued)}, under Constants"] if proposal.unvalued else []
    question = markup.text(f"It needs {', and '.join(needs)}.")
    return f'<b role="status" class="ckpt-objection ckpt-warning">{question}</b>' if needs else ""

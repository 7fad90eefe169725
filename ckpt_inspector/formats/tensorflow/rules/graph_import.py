"""A graph that the target's TensorFlow does not import, and inputs that its placeholders do not take."""

from collections import defaultdict
from collections.abc import Iterator

from ....core.findings import Finding, not_checked
from ....core.rules import Question, Symptom, check
from ....core.shapes import format_shape
from ....core.text import listed
from ..contents import TFContents
from ..graphs.graph_file import placeholder_shape
from ..graphs.releases import release_for
from ..targets import is_tensorflow

_MOST_FINDINGS = 20


_TARGETS = ("tensorflow-1", "tensorflow-2")


@check(
    "refused-graph",
    "TensorFlow imports a graph only if it has every operator, attribute and type in it, and each node is given "
    "the inputs that it takes. A newer release writes some that an older one lacks.",
    Symptom(
        r"Op type not registered '(?P<subject>\w+)'",
        "NotFoundError: Op type not registered 'BatchMatMulV3' in binary running on host",
        _TARGETS,
    ),
    Symptom(
        r"NodeDef mentions attr '(?P<subject>\w+)' not in Op",
        "ValueError: NodeDef mentions attr 'explicit_paddings' not in Op<name=MaxPool>",
        _TARGETS,
    ),
)
def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    file, target = contents.graph_file, question.target
    if file is None or target is None or not is_tensorflow(target) or contents.damage:
        return
    release, is_exact = release_for(target)
    grouped = defaultdict[tuple[bool, str], list[str]](list)
    for fault in contents.importing.faults(release):
        grouped[not (fault.is_certain and is_exact), fault.text].extend(fault.nodes)
    for (is_open, text), nodes in sorted(grouped.items())[:_MOST_FINDINGS]:
        detail = f"{text} ({listed(nodes, 3)})" if nodes else text
        if is_open:
            yield not_checked(f"Whether {target} runs {file.name} was not checked. In {release.name}, {detail}.", nodes)
        else:
            message = f"TensorFlow {release.name} refuses {file.name}: {detail}."
            yield Finding("refused-graph", "error", message, tuple(nodes))


@check("input-shape", "A placeholder is fed only with arrays of the shape that it declares.")
def _detect_inputs(contents: TFContents, question: Question) -> Iterator[Finding]:
    if (file := contents.graph_file) is None:
        return
    for name, given in question.inputs.items():
        node = file.nodes.get(name.removesuffix(":0"))
        wanted = placeholder_shape(file.meta, node) if node and node.op.startswith("Placeholder") else None
        if wanted is None:
            yield not_checked(f"The graph gives no shape for {name}, so that input was not checked.", [name])
        elif len(given) != len(wanted) or any(a != b for a, b in zip(given, wanted, strict=True) if None not in (a, b)):
            message = f"The input {name} of {file.name} takes {format_shape(wanted)}, and not {format_shape(given)}."
            yield Finding("input-shape", "error", message, (name,))

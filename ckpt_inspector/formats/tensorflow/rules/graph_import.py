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
from ..targets import RELEASES, is_tensorflow
from .absent_operators import offers_older

_MOST_FINDINGS = 20


@check(
    "refused-graph",
    "TensorFlow imports a graph only if it has every operator, attribute and type in it, and each node is given "
    "the inputs that it takes. A newer release writes some that an older one lacks.",
    Symptom(
        r"NodeDef missing attr '(?P<subject>\w+)'",
        "ValueError: NodeDef missing attr 'T' from Op<name=Mul>",
        RELEASES,
    ),
    Symptom(
        r"Value for attr '(?P<subject>\w+)' of \S+ is not in the list of allowed values",
        "InvalidArgumentError: Value for attr 'T' of string is not in the list of allowed values: float, double",
        RELEASES,
    ),
    Symptom(
        r"Input \d+ of node (?P<subject>\S+) was passed \w+ from \S+ incompatible with expected",
        "ValueError: Input 0 of node y was passed float from x:0 incompatible with expected double.",
        RELEASES,
    ),
    Symptom(
        r"Node '(?P<subject>[^']+)' is not unique|expects to be colocated with unknown node|nodes in a cycle",
        "ValueError: Node 'x' is not unique",
        RELEASES,
    ),
    Symptom(
        r"NodeDef expected inputs '[^']*' do not match \d+ inputs specified|Connecting to invalid output \d+ of source",
        "ValueError: NodeDef expected inputs 'float, float' do not match 1 inputs specified",
        RELEASES,
    ),
    Symptom(
        r"GraphDef min consumer version \d+ above current|is not available in GraphDef version",
        "ValueError: GraphDef min consumer version 999 above current version 134 for TensorFlow 1.15.5.",
        RELEASES,
    ),
)
def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    file, target = contents.graph_file, question.target
    if file is None or target is None or not is_tensorflow(target) or contents.damage:
        return
    release, is_exact = release_for(target)
    grouped = defaultdict[tuple[bool, str], list[str]](list)
    absent = {fault.text: fault.operator for fault in contents.importing.faults(release)}
    for fault in contents.importing.faults(release):
        if not (fault.attribute and is_exact):  # which `newer-attribute` reports
            grouped[not (fault.is_certain and is_exact), fault.text].extend(fault.nodes)
    for (is_open, text), nodes in sorted(grouped.items())[:_MOST_FINDINGS]:
        detail = f"{text} ({listed(nodes, 3)})" if nodes else text
        if is_open:
            yield not_checked(f"Whether {target} runs {file.name} was not checked. In {release.name}, {detail}.", nodes)
        else:
            message = f"TensorFlow {release.name} refuses {file.name}: {detail}."
            yield Finding("refused-graph", "error", message, tuple(nodes), offers_older(contents, absent[text]))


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

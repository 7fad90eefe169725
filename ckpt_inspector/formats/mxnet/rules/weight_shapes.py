"""Stored weights whose shapes contradict the graph, and operators whose shapes we cannot infer."""

from collections.abc import Iterator

from ....core.findings import Finding, Fix
from ....core.rules import Question, Symptom, check
from ....core.text import counted, listed
from ....rules import fill_missing, transpose
from ..complaints import COPY_SYMPTOMS
from ..contents import MXNetContents
from ..targets import error_if_bound, uses_gluon, uses_module
from .other_shape import is_transposed


def _fixes(contents: MXNetContents, names: tuple[str, ...]) -> tuple[Fix, ...]:
    wanted = {place.name: place.shape for place in contents.wanted or ()}
    turned = [name for name in names if is_transposed(contents.by_name[name].shape, wanted.get(name))]
    replace = fill_missing.propose("Take them from another checkpoint", "Needs one that suits this graph.", names)
    return (transpose.transpose_fix.propose("Transpose them", names=turned), replace) if turned else (replace,)


@check(
    "weight-shape",
    "A stored array must have the shape that its layer's settings and inputs imply.",
    Symptom(
        r"Failed loading Parameter u?'(?P<subject>[^'%]*)' from saved params: shape incompatible",
        "Failed loading Parameter 'fc_weight' from saved params: shape incompatible expected (5, 0) vs saved (3, 4)",
    ),
    Symptom(r"Shape inconsistent, Provided", "Shape inconsistent, Provided = [3,4], inferred shape=(5,4)"),
    *COPY_SYMPTOMS,
    after=("training-head",),
)
def _detect(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if contents.symbol is None or contents.damage:
        return
    mismatches, target = contents.infer({}).mismatches, question.target
    if misfits := [mismatch for mismatch in mismatches if mismatch.tensor]:
        names = tuple(dict.fromkeys(mismatch.tensor for mismatch in misfits if mismatch.tensor))
        examples = "; ".join(mismatch.message for mismatch in misfits[:3])
        message = (
            f"{contents.name} has {counted(len(names), 'array')} of a shape that the graph contradicts "
            f"({listed(names)}): {examples}. The two files may come from different versions of the model."
        )
        yield Finding("weight-shape", error_if_bound(target), message, names, _fixes(contents, names))
    elif mismatches:
        first = mismatches[0]
        message = f"With the shapes that it declares, {contents.symbol_name} fails {first.message}."
        subjects = (contents.symbol.nodes[first.node].name,)
        yield Finding("weight-shape", "warning", message, subjects, unchecked=uses_gluon(target) or uses_module(target))


@check("unknown-shapes", "An operator with no shape rule leaves what depends on it unknown.")
def _detect_unknown(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if contents.symbol and question.inputs and (unknown := contents.infer({}).unknown_operators):
        message = (
            f"There is no shape rule for {listed(unknown, 12)}, so the shapes that depend on those were not checked."
        )
        subjects = tuple(name for names in unknown.values() for name in names)
        yield Finding("unknown-shapes", "info", message, subjects, unchecked=True)

"""Arrays of another element type than the block's, the input's or their own layer's."""

import re
from collections.abc import Iterator
from itertools import combinations

from ....core.dtypes import is_float
from ....core.findings import Finding, Fix, Safety
from ....core.rules import Question, Symptom, check
from ....core.text import counted, listed
from ..block_names import batch_norm_names, leaf_of
from ..complaints import misfit_in
from ..contents import MXNetContents, remembered
from ..targets import error_if, uses_gluon
from .cast import cast_fix

_CASTABLE = ("float16", "float32", "float64")
_MIXTURES = [set(pair) for pair in combinations(_CASTABLE, 2)]
_UNIFORM = ("Convolution", "Deconvolution", "FullyConnected")
# The first type is that of the layer's input, and the second that of a weight.
_AT_RUN = (
    r"Incompatible attr in node \S+ at [1-9]-th input: expected (b?float\d+|u?int\d+), got (b?float\d+)",
    r"This layer requires uniform type\. Expected '(\w+)' v\.s\. given '(\w+)'",
)
_RUN_SYMPTOMS = (
    Symptom(_AT_RUN[0], "Incompatible attr in node dense0_fwd at 1-th input: expected float64, got float32"),
    Symptom(_AT_RUN[1], "This layer requires uniform type. Expected 'float32' v.s. given 'float16' at 'weight'"),
)


def _of_type(contents: MXNetContents, dtype: str) -> tuple[str, ...]:
    return tuple(array.name for array in contents.tensors if array.dtype == dtype)


def _casts(stored: str, wanted: str) -> tuple[Fix, ...]:
    is_possible = is_float(stored) and wanted in _CASTABLE
    is_wider = stored in _CASTABLE and is_possible and _CASTABLE.index(wanted) > _CASTABLE.index(stored)
    safety: Safety = "review" if is_wider else "lossy"
    return (cast_fix.propose(f"Cast to {wanted}", "", safety, dtype=wanted),) if is_possible else ()


@check(
    "other-dtype",
    "load_parameters wants each array in the type of the block's parameter, which is float32 unless the block was "
    "cast.",
    Symptom(
        r"Failed loading Parameter u?'[^'%]*' from saved params: dtype incompatible",
        "Failed loading Parameter 'dense0_weight' from saved params: dtype incompatible expected float32 vs saved "
        "<class 'numpy.float16'>",
    ),
)
def _detect_block(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if misfit := misfit_in(question.error):
        stored, wanted = misfit.stored_dtype, misfit.dtype
    elif uses_gluon(question.target) and not contents.symbol:
        stored, wanted = "float16" if _of_type(contents, "float16") else "float64", "float32"
    else:
        return
    names, norms = _of_type(contents, stored), batch_norm_names([array.name for array in contents.tensors])
    fixes = _casts(stored, wanted)
    # A block that is cast to float16 keeps its batch norms in float32.
    if wanted == "float16":
        names = tuple(name for name in names if name not in norms)
    elif misfit and stored == "float16" and leaf_of(misfit.name) == "gamma" and names and names[0] not in norms:
        names = tuple(name for name in names if name in norms)  # the layers before it were taken as they are
        fixes = (cast_fix.propose("Cast the batch norms to float32", "", "review", names=list(names), dtype=wanted),)
    if names:
        message = (
            f"{contents.name} holds {counted(len(names), 'array')} as {stored} ({listed(names, 3)}), and "
            f"{'the block' if misfit else 'a block that was not cast'} wants {wanted}. Cast the file, or the block."
        )
        snippet = (
            f"net.cast({stored!r})  # before loading, to compute in {stored}\n"
            f"net.load_parameters(path, cast_dtype=True)  # or, from 1.5, to compute in {wanted}\n"
        )
        yield Finding("other-dtype", error_if(bool(misfit)), message, names, fixes, snippet)


@remembered
def _mixed_layers(contents: MXNetContents) -> dict[str, list[str]]:
    """The layers whose weight and bias are stored in two types, with those arrays."""
    nodes, dtypes = contents.symbol.nodes if contents.symbol else (), {a.name: a.dtype for a in contents.tensors}
    if len(set(dtypes.values())) < 2:
        return {}
    own = {
        node.name: [
            nodes[e[0]].name for e in node.inputs[1:] if nodes[e[0]].is_variable and dtypes.get(nodes[e[0]].name)
        ]
        for node in nodes
        if node.op in _UNIFORM
    }
    return {layer: names for layer, names in own.items() if {dtypes[name] for name in names} in _MIXTURES}


@check(
    "mixed-dtypes",
    "A dense layer or a convolution computes in one type, and SymbolBlock.imports keeps the types that are stored.",
    *_RUN_SYMPTOMS,
)
def _detect_mixed(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if layers := _mixed_layers(contents):
        names = tuple(name for names in layers.values() for name in names)
        message = (
            f"In {contents.name}, the weight and the bias of {listed(layers)} differ in type: "
            f"{listed(f'{name} is {contents.by_name[name].dtype}' for name in names)}. Module casts them as it loads; "
            "under SymbolBlock.imports the model does not run."
        )
        fix = cast_fix.propose("Cast to float32", dtype="float32")
        yield Finding("mixed-dtypes", error_if(uses_gluon(question.target)), message, names, (fix,))


@check("input-dtype", "MXNet casts no input: it must have the type of the weights.", *_RUN_SYMPTOMS)
def _detect_input(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    found = re.search(_AT_RUN[0], question.error) or re.search(_AT_RUN[1], question.error)
    if found and not _mixed_layers(contents) and (names := _of_type(contents, found[2])):
        given, stored = found.groups()
        message = (
            f"{contents.name} holds its weights as {stored}, and the layer was given {given}. MXNet casts neither: "
            f"give the model its input as {stored}."
        )
        # An input of float64 or of integers is an accident of NumPy or of an image decoder, and no type to cast to.
        fixes = _casts(stored, given) if given == "float32" else ()
        yield Finding("input-dtype", "warning", message, names, fixes, f"outputs = net(x.astype({stored!r}))\n")

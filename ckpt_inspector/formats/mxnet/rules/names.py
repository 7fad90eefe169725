"""Parameters that are missing, unused, or stored under other names than the graph's."""

from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Question, check
from ....core.text import counted, listed
from ....rules import drop, fill_missing, match_names
from ..contents import MXNetContents, remembered
from ..targets import error_if, error_if_bound, uses_gluon
from . import calls, repack_rnn
from .texts import MISSING, NOT_AN_ARGUMENT, UNUSED


@remembered
def _mismatch(contents: MXNetContents) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The graph's parameters that have no array, and the arrays that have no variable."""
    if contents.symbol is None or contents.params is None or contents.damage:
        return (), ()
    # What is there in another layout is neither, and `rnn-layout` reports it.
    repacked = {name for move in repack_rnn.moves_for_graph(contents) for stack in move for name in stack.names}
    stored = {array.name for array in contents.tensors} | repacked
    missing = tuple(
        name for name, variable in contents.variables.items() if variable.is_parameter and name not in stored
    )
    unused = (array.name for array in contents.tensors if array.stored_name not in contents.variables)
    return missing, tuple(name for name in unused if name not in repacked)


_matching = remembered(match_names.propose)


@check(
    "missing-parameters",
    "A loader needs an array, under the same name, for every variable of the graph that is not an input.",
    *MISSING,
    UNUSED,
    after=("rnn-layout",),
)
def _detect_missing(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    missing, unused = _mismatch(contents)
    if not missing:
        return
    if unused and (fix := _matching(contents)):
        cause = "Gluon's save_parameters names arrays by their place in the model, not as the graph does. "
        message = f"The graph wants {listed(missing)}, but {contents.name} has {listed(unused)} instead. "
        message += cause if any("." in name for name in unused) else ""
        yield Finding("missing-parameters", error_if_bound(question.target), message.strip(), missing + unused, (fix,))
    else:
        message = (
            f"The graph needs {counted(len(missing), 'parameter')} that {contents.name} lacks: {listed(missing)}. "
            "The two files may come from different versions of the model."
        )
        yield Finding(
            "missing-parameters", error_if_bound(question.target), message, missing, (fill_missing.propose(),)
        )


@check("unused-parameters", "Gluon refuses an array that the model has no parameter for.", UNUSED, NOT_AN_ARGUMENT)
def _detect_unused(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    missing, unused = _mismatch(contents)
    if unused and not (missing and _matching(contents)):
        message = (
            f"{contents.name} holds {counted(len(unused), 'array')} that the graph does not use: {listed(unused)}. "
            "SymbolBlock.imports refuses those; Module ignores them."
        )
        # An unused array may be a missing parameter under another name, or one of several supposed inputs.
        inputs = [name for name in contents.input_names if not name.endswith("label")]
        is_spare = not missing and len(inputs) < 2 and len(unused) < len(contents.tensors)
        fix = drop.drop_fix.propose("Drop the unused arrays", "", "safe" if is_spare else "lossy", names=list(unused))
        yield Finding("unused-parameters", error_if(uses_gluon(question.target)), message, unused, (fix,))


@check("repeated-names", "Loaders make a dictionary of the arrays, so a repeated name hides one.")
def _detect_repeats(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if repeats := tuple(array.name for array in contents.tensors if array.repeats is not None):
        message = (
            f"{contents.name} stores several arrays under one name; the later ones are shown as {listed(repeats)}. "
            "A loader keeps only the last of each."
        )
        yield Finding("repeated-names", "warning", message, repeats)


@check(
    "undeclared-input",
    "An input that is left out of input_names or data_names is reported as a missing parameter.",
    *MISSING,
)
def _detect_inputs(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    inputs = contents.input_names
    if question.reported and inputs and contents.params:
        message = (
            f"The inputs of {contents.symbol_name} are {listed(inputs, 12)}. A loader takes any that it is not told of "
            "for a parameter, and then misses it in the file. Nothing is wrong with the files: name every input."
        )
        snippet = (calls.module_call if "is not presented" in question.error else calls.imports_call)(contents)
        yield Finding("undeclared-input", "warning", message, tuple(inputs), snippet=snippet)

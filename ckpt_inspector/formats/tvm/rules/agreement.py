"""A .params blob that disagrees with its graph."""

from collections.abc import Iterator

from ....core.capabilities import shapes_of
from ....core.contents import Contents
from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.text import counted, listed
from ....rules import fill_missing, match_names
from ..blob import BlobTensor
from ..params import ParamsContents


@check(
    "graph-mismatch",
    "The executor copies each tensor of the .params into the graph's input of that name, whose size is fixed.",
    Symptom(r"size must exactly match", "TVMArrayCopyFromTo: The size must exactly match"),
    after=("ambiguous-type-codes",),
)
def _detect(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    if not isinstance(contents, ParamsContents) or contents.executor is None or contents.damage:
        return
    graph, variables = contents.executor.name, contents.executor.variables
    if contents.file is None:
        yield Finding("absent-companion", "warning", f"{graph} is a graph with no .params beside it.", (graph,))
        return
    stored = {tensor.name: tensor for tensor in contents.tensors}
    misfits = {
        name: f"{name} is {tensor.dtype} {tensor.shape}, and the graph's is {entry.dtype} {entry.shape}"
        for name, tensor in stored.items()
        if (entry := variables.get(name)) and entry.dtype and (tensor.shape, tensor.dtype) != entry
    }
    if misfits:
        message = f"{contents.name} does not fit {graph}: {listed(misfits.values())}. They come from different builds."
        yield Finding("graph-mismatch", "error", message, tuple(misfits))
    if missing := tuple(row.name for row in contents.rows if row.name not in stored):
        message = (
            f"{graph} needs {counted(len(missing), 'weight')} that {contents.name} lacks: {listed(missing)}. The "
            "executor runs with uninitialised memory in their place, unless the compiled library holds them."
        )
        fixes = tuple(filter(None, [match_names.propose(contents), fill_missing.propose()]))
        yield Finding("graph-mismatch", "error", message, missing, fixes)
    if unused := tuple(name for name in stored if name not in variables):
        message = f"{graph} has no input for {listed(unused)} of {contents.name}. The executor passes over them."
        yield Finding("graph-mismatch", "warning", message, unused)


@check("input-shape", "A compiled graph takes only the input shapes that it was compiled for.")
def _detect_inputs(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    if question.inputs and (inference := shapes_of(contents, question.inputs)):
        for mismatch in inference.mismatches:
            yield Finding("input-shape", "error", f"In {contents.name}, {mismatch.message}. Compile the model again.")

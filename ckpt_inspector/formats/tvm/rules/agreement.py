"""A .params blob that disagrees with its graph."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ....core.capabilities import shapes_of
from ....core.contents import Contents
from ....core.findings import Finding, Fix
from ....core.rules import Question, Symptom, check
from ....core.text import counted, listed
from ....rules import cast, fill_missing, match_names
from ..blob import BlobTensor
from ..executor_graph import NodeOutput
from ..params import ParamsContents

_FLOATS = ("float16", "bfloat16", "float32", "float64")
# A parameter and an input are copied in alike, so the text does not tell which of them was refused.
COPY_SYMPTOMS = (
    Symptom(r"size must exactly match", "TVMArrayCopyFromTo: The size must exactly match"),
    Symptom(
        r"array shape do not match the shape of NDArray",
        "ValueError: array shape do not match the shape of NDArray (1, 4) vs (1, 3)",
    ),
)


def _casts(misfits: Sequence[BlobTensor], variables: Mapping[str, NodeOutput]) -> Iterator[Fix]:
    """For the floats that differ from the graph's in nothing but their type."""
    by_dtype = defaultdict(list)
    for tensor in misfits:
        shape, dtype = variables[tensor.name]
        if shape == tensor.shape and dtype in _FLOATS and tensor.dtype in _FLOATS:
            by_dtype[dtype].append(tensor.name)
    return (cast.cast_fix.propose(f"Cast to {dtype}", names=names, dtype=dtype) for dtype, names in by_dtype.items())


@check(
    "graph-mismatch",
    "The executor copies each tensor of the .params into the graph's input of that name, whose size is fixed.",
    *COPY_SYMPTOMS,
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
        casts = tuple(_casts([stored[name] for name in misfits], variables))
        yield Finding("graph-mismatch", "error", message, tuple(misfits), casts)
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

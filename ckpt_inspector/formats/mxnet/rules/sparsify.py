"""A graph that wants sparse weights from a file of dense ones, and `sparsify`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from ....core import progress
from ....core.errors import FixRefusedError, OptionError
from ....core.findings import Finding
from ....core.options import Help, Match, Names, pick
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.sparse import sparsified
from ....core.text import format_bytes, listed
from ..contents import MXNetContents
from ..ndarray import STYPES, NDArray
from ..states.fresh import state_stype
from ..states.model import Key, States
from ..symbol import SymbolNode
from ..targets import uses_gluon, uses_np_shape
from . import densify


@remedy(
    "sparsify",
    "Sparsify",
    "Stores the chosen arrays without their zeros, and declares their variables so. It reads them once to count.",
    "safe",
    topic="Tensors",
)
def sparsify_fix(
    contents: MXNetContents,
    *,
    names: Names = None,
    match: Match = None,
    stype: Annotated[str, Help("The storage type.", STYPES[1:], label="Storage type")] = "row_sparse",
) -> Edit[MXNetContents]:
    if names is None and match is None:
        raise OptionError("say which arrays to make sparse, with 'names' or 'match'.")
    picked = set(pick((array for array in contents.tensors if array.stored), names, match))
    arrays = [array for array in contents.tensors if array.name in picked and array.stype != stype]
    if any(array.layout == "V3" for array in arrays):
        raise FixRefusedError("NumPy shape semantics have no sparse arrays. Apply np-shape with on=false first.")
    if misfits := [a.name for a in arrays if not a.shape or (stype == "csr" and len(a.shape) != 2)]:
        needs = "two dimensions" if stype == "csr" else "at least one dimension"
        raise FixRefusedError(f"{stype} needs {needs}, unlike {listed(misfits)}.")
    with progress.task("Counting the values to keep", sum(array.dense_nbytes for array in arrays)):
        made = {array.name: _sparse(array, stype) for array in arrays}
    changes = []
    if made:
        before, after = (format_bytes(sum(a.nbytes or 0 for a in group)) for group in (arrays, list(made.values())))
        changes.append(f"Made {listed(made)} {stype}: {after} in place of {before}.")
    symbol, code = contents.symbol, STYPES.index(stype)
    declared = densify.sparse_variables(symbol)
    if symbol and (undeclared := sorted(n for n in picked & contents.variables.keys() if declared.get(n) != code)):

        def declare(node: SymbolNode) -> SymbolNode:
            return (
                node.with_settings({"__storage_type__": str(code)})
                if node.is_variable and node.name in picked
                else node
            )

        symbol = symbol.rewritten(declare)
        changes.append(f"Declared {listed(undeclared)} {stype} in the graph.")
    tensors = tuple(made.get(array.name, array) for array in contents.tensors)
    states = _sparse_states(contents, picked, stype)
    if states is not contents.states:
        changes.append(f"Made their optimizer state {stype}.")
    return Edit(replace(contents, tensors=tensors, symbol=symbol, states=states), changes)


def suits_optimizer(states: States, stype: str) -> bool:
    """Whether the optimizer, if it is known, keeps sparse state for a sparse weight."""
    if (optimizer := states.optimizer) is None:
        return True
    return state_stype(optimizer.name, stype, optimizer.attributes.get("lazy_update") is not False) == stype


def _sparse_states(contents: MXNetContents, names: set[str], stype: str) -> States | None:
    if contents.states is None or not suits_optimizer(contents.states, stype):
        return contents.states

    def follow(key: Key, array: NDArray) -> NDArray:
        name = contents.numbering.parameter(key)
        fits = name in names and array.shape == contents.by_name[name].shape and array.layout != "V3"
        return _sparse(array, stype) if fits and array.stype != stype else array

    return contents.states.with_arrays(follow)


def _sparse(array: NDArray, stype: str) -> NDArray:
    _, shape, dtype = array.parts()
    data = sparsified(array.dense(), shape, dtype, stype)
    return replace(array, data=data, layout="npy" if array.layout == "npy" else "V2")


@check(
    "storage-mismatch",
    "Some operators, and KVStore.row_sparse_pull, work only on sparse arrays.",
    Symptom(r"[Nn]ot implemented: operator = _square_sum", "Operator not implemented: operator = _square_sum"),
    Symptom(r"PullRowSparse expects row_sparse src", "PullRowSparse expects row_sparse src NDArray"),
    after=("sparse-storage",),
)
def _detect(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    target = question.target
    if target and (uses_gluon(target) or uses_np_shape(target)) and not question.reported:
        return  # there the cure is to densify the graph, which other checks say
    declared = densify.sparse_variables(contents.symbol)
    found = False
    for code, stype in list(enumerate(STYPES))[1:]:
        names = [a.name for a in contents.tensors if a.stored and declared.get(a.name) == code and a.stype != stype]
        if names:
            found = True
            message = (
                f"The graph declares {listed(names)} as {stype}, but {contents.name} does not store them so. Module "
                "converts them; an executor bound to the loaded arrays fails at sparse-only operators."
            )
            fixes = (sparsify_fix.propose(f"Make them {stype}", names=names, stype=stype), *densify.propose(contents))
            yield Finding("storage-mismatch", "warning", message, tuple(names), fixes)
    if question.reported and not found and any(array.stype == "default" for array in contents.tensors):
        message = f"The failing call needs a row_sparse array, and got a dense one from {contents.name}."
        fix = sparsify_fix.propose("Choose arrays to make row_sparse", "", "review", stype="row_sparse")
        yield Finding("storage-mismatch", "warning", message, (), (fix,))

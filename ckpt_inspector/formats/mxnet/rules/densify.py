"""Sparse storage that the target refuses, and `densify`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ....core.errors import FixRefusedError
from ....core.findings import Finding, Fix
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.tensor import Tensor
from ....core.text import counted, format_bytes, listed
from ..contents import MXNetContents
from ..ndarray import NDArray
from ..settings import as_bool, as_int
from ..symbol import PREVIOUS, Symbol, SymbolNode
from ..targets import error_if, uses_gluon, uses_np_shape

_ROW_SPARSE = 1
_SPARSE_ONLY = ("_sparse_retain", "_contrib_getnnz", "_contrib_edge_id", "_contrib_dgl_")


def sparse_variables(symbol: Symbol | None) -> dict[str, int]:
    """The `__storage_type__` of each variable that declares a sparse one."""
    nodes = (
        (node for node in symbol.walk() if "__storage_type__" in node.settings and node.is_variable) if symbol else ()
    )
    return {node.name: code for node in nodes if (code := as_int(node.settings["__storage_type__"])) in (1, 2)}


def growth(contents: MXNetContents) -> str:
    """How much larger densifying makes the weights; empty if none is sparse."""
    sparse = _sparse(contents.tensors)
    if not sparse:
        return ""
    before = sum(array.nbytes or 0 for array in contents.tensors)
    change = sum(array.dense_nbytes - (array.nbytes or 0) for array in sparse)
    verb = "grow" if change >= 0 else "shrink"
    return (
        f"The weights {verb} by {format_bytes(abs(change))}, "
        f"from {format_bytes(before)} to {format_bytes(before + change)}."
    )


def without_dense_form(symbol: Symbol | None) -> list[str]:
    """The operators that stand in the way of densifying."""
    return sorted({node.op for node in symbol.walk() if node.op.startswith(_SPARSE_ONLY)}) if symbol else []


def propose(contents: MXNetContents) -> tuple[Fix, ...]:
    return () if without_dense_form(contents.symbol) else (densify_fix.propose("", growth(contents)),)


@remedy(
    "densify",
    "Densify",
    "Stores every sparse array with its zeros, declares every variable dense and replaces sparse-only operators.",
    "safe",
    forecast=growth,
    after=("np-shape",),
    topic="Tensors",
)
def densify_fix(contents: MXNetContents) -> Edit[MXNetContents]:
    if operators := without_dense_form(contents.symbol):
        raise FixRefusedError(f"the graph uses {listed(operators)}, which only work on sparse arrays.")
    changes = []
    if sparse := _sparse(contents.tensors):
        changes.append(f"Made {listed((array.name for array in sparse), len(sparse))} dense. {growth(contents)}")
    arrays = tuple(map(_dense, contents.tensors))
    symbol = contents.symbol
    if symbol:
        if declared := sparse_variables(symbol):
            changes.append(f"Declared {listed(declared)} dense in the graph.")
        if operators := [node.name for node in symbol.walk() if not node.is_variable and _dense_form(node) != node]:
            changes.append(f"Gave {counted(len(operators), 'sparse operator')} a dense form: {listed(operators)}.")
        if changes:
            symbol = symbol.rewritten(_dense_form)
    if slots := _sparse(contents.slots):
        size = format_bytes(sum(slot.dense_nbytes for slot in slots))
        changes.append(f"Made {counted(len(slots), 'array')} of optimizer state dense, {size} in all.")
    states = contents.states and contents.states.with_arrays(lambda _, array: _dense(array))
    return Edit(replace(contents, tensors=arrays, symbol=symbol, states=states), changes)


def _dense(array: NDArray) -> NDArray:
    return array if array.stype == "default" else replace(array, data=array.dense())


def _sparse(arrays: Iterable[Tensor]) -> list[Tensor]:
    return [array for array in arrays if array.stype != "default"]


def _dense_form(node: SymbolNode) -> SymbolNode | list[SymbolNode]:
    if as_int(node.settings.get("__storage_type__")) in (1, 2):
        node = node.with_settings({"__storage_type__": "0"})
    if as_bool(node.settings.get("sparse_grad")):
        node = node.with_settings({"sparse_grad": None})
    match node.op:
        case "_contrib_SparseEmbedding":
            return replace(node, op="Embedding").with_settings({"deterministic": None})
        case "cast_storage":
            return replace(node, op="_copy").with_settings({"stype": None})
        case "_square_sum":
            return [
                SymbolNode("square", f"{node.name}_square", node.inputs),
                replace(node, op="sum", inputs=(PREVIOUS,)),
            ]
        case "dot" | "batch_dot" if node.settings.get("forward_stype") in ("row_sparse", "csr"):
            return node.with_settings({"forward_stype": None})
    return node


@check(
    "sparse-storage",
    "SymbolBlock refuses a graph that declares a row_sparse variable, and NumPy semantics have no sparse arrays.",
    Symptom(
        r"doesn't support Parameter u?'(?P<subject>.*?)' because its storage type is",
        "SymbolBlock doesn't support Parameter 'weight' because its storage type is 'row_sparse'.",
        ("mxnet-1.9+gluon",),
    ),
    Symptom(
        r"only allow serializing ndarray of default storage type in np shape semantics",
        "only allow serializing ndarray of default storage type in np shape semantics",
        ("mxnet-1.9+gluon+np",),
    ),
    after=("np-shape-cond",),
)
def _detect(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    target = question.target
    rows = tuple(name for name, code in sparse_variables(contents.symbol).items() if code == _ROW_SPARSE)
    stored = tuple(array.name for array in _sparse(contents.tensors))
    if rows and (target is None or uses_gluon(target)):
        message = (
            f"{contents.symbol_name} declares {listed(rows)} as row_sparse. SymbolBlock.imports refuses a graph "
            "with a row_sparse variable, however the weights are stored; Module in MXNet 1.x accepts it."
        )
        yield Finding("sparse-storage", error_if(uses_gluon(target)), message, rows, propose(contents))
    elif stored and target and uses_gluon(target) and uses_np_shape(target):
        message = f"{contents.name} stores {listed(stored)} as sparse, which Gluon lacks under NumPy semantics."
        yield Finding("sparse-storage", "error", message, stored, propose(contents))

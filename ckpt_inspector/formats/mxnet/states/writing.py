"""Writes a .states pickle."""

from ....core.contents import Output
from ....wire.pickle.records import Bytes, Call, Dict, Global
from ....wire.pickle.writer import pickled
from ..ndarray import NDArray, record
from .model import States, mapped

_CLASSES = {
    "default": Global("mxnet.ndarray.ndarray", "NDArray"),
    "row_sparse": Global("mxnet.ndarray.sparse", "RowSparseNDArray"),
    "csr": Global("mxnet.ndarray.sparse", "CSRNDArray"),
}
_EARLY_CLASS = Global("mxnet.ndarray", "NDArray")  # every release has this name; those that wrote V0 or V1 no other


def states_output(name: str, states: States) -> Output:
    if states.original is not None:
        return Output.copied(name, states.original)
    trees = Dict([(key, mapped(tree, _pickled_array)) for key, tree in states.trees.items()])
    value = (trees, states.optimizer.record) if states.optimizer else trees
    return Output.copied(name, pickled(name, value, states.protocol))


def _pickled_array(array: NDArray) -> Call:
    kind = _EARLY_CLASS if array.layout in ("V0", "V1") else _CLASSES[array.stype]
    return Call(kind, (None,), state=Dict([("handle", Bytes("bytearray", record(array)))]))

"""The calls by which a pickle rebuilds a tensor: recognised, taken apart, and made for new values."""

from collections.abc import Callable
from dataclasses import replace
from math import prod

import numpy as np

from ...core.computed import as_bytes
from ...core.dtypes import is_float, itemsize
from ...core.source import MemorySource, Source
from ...core.sparse import INDEX, Coo, Csr, RowSparse
from ...core.tensor import Shape, Tensor
from ...wire.pickle.records import Call, Global, Persistent, text_of
from .storage import TYPED

ORDERED_DICT = Global("collections", "OrderedDict")

Store = Callable[[Source, str], Persistent]  # adds a storage with these bytes, of this type, to a file

_PARAMETERS = ("_rebuild_parameter", "_rebuild_parameter_with_state", "Parameter")
_SUBCLASSES = ("_rebuild_from_type", "_rebuild_from_type_v2")
_MOST_WRAPPERS = 8


def function_of(value: object) -> str:
    """The name of the PyTorch function that a record calls, or nothing."""
    match value:
        case Call(target=Global(module, name)) if module.partition(".")[0] == "torch":
            return name
    return ""


def is_array(value: object) -> bool:
    """A NumPy array of numbers."""
    match value:
        case Call(target=Global(module, "_reconstruct"), state=(_, _, Call(args=(code, *_)), _, _)):
            pass
        case Call(target=Global(module, "_frombuffer"), args=(_, Call(args=(code, *_)), *_)):
            pass
        case _:
            return False
    return module.startswith("numpy.") and (text_of(code) or "?")[0] in "biufc"


def is_tensor(value: object) -> bool:
    """Not a subclass that only wraps other tensors, as DTensor does: that is an object."""
    if not isinstance(value, Call):
        return False
    name = function_of(core_of(value))
    is_rebuilt = name.startswith("_rebuild_") and "tensor" in name
    is_earliest = name.endswith("Tensor") and isinstance(value.state, tuple)
    return is_rebuilt or is_earliest or is_array(value)


def core_of(record: Call) -> Call:
    """The call that makes the values, without a Parameter or a subclass around it."""
    for _ in range(_MOST_WRAPPERS):
        match record.args:
            case (Call() as inner, *_) if function_of(record) in _PARAMETERS:
                record = inner
            case (function, _, tuple(args), *_) if function_of(record) in _SUBCLASSES:
                record = Call(function, args)
            case _:
                break
    return record


def with_core(record: Call, core: Call) -> Call:
    """The same kind of tensor, with other values."""
    if core_of(record) is record:
        return core
    if function_of(record) in _SUBCLASSES:
        return replace(record, args=(core.target, record.args[1], core.args, *record.args[3:]))
    assert isinstance(record.args[0], Call)
    return replace(record, args=(with_core(record.args[0], core), *record.args[1:]))


def is_parameter(record: object) -> bool:
    return function_of(record) in _PARAMETERS


def is_meta(record: object) -> bool:
    return isinstance(record, Call) and function_of(core_of(record)) == "_rebuild_meta_tensor_no_storage"


def decoration_of(record: Call) -> tuple[object, ...]:
    """What makes it more than a tensor or a Parameter: another class, and attributes."""
    inner = record.args[0] if is_parameter(record) and record.args else record
    own = record.args[3:] if function_of(record) == "_rebuild_parameter_with_state" else ()
    return (*own, *inner.args[1::2]) if isinstance(inner, Call) and function_of(inner) in _SUBCLASSES else own


def contiguous_strides(shape: Shape) -> Shape:
    return tuple(prod(max(size, 1) for size in shape[axis + 1 :]) for axis in range(len(shape)))


def view_record(
    storage: object, dtype: str, shape: Shape, strides: Shape | None = None, offset: int = 0, needs_grad: bool = False
) -> Call:
    strides = contiguous_strides(shape) if strides is None else strides
    args = (storage, offset, shape, strides, needs_grad and is_float(dtype), Call(ORDERED_DICT, ()))
    if dtype in TYPED:
        return Call(Global("torch._utils", "_rebuild_tensor_v2"), args)
    return Call(Global("torch._utils", "_rebuild_tensor_v3"), (*args, Global("torch", dtype)))


def sparse_record(tensor: Tensor, store: Store) -> Call:
    """The indices of a COO tensor are held in memory."""
    data, shape, dtype = tensor.parts()

    def part(source: Source, dtype: str, shape: Shape) -> Call:
        return view_record(store(source.slice(0, prod(shape) * itemsize(dtype)), dtype), dtype, shape)

    size = Call(Global("torch", "Size"), (shape,))
    parts: tuple[object, ...]
    if isinstance(data, Csr):
        count = data.columns.size // INDEX.itemsize
        indices = part(data.indptr, "int64", (shape[0] + 1,)), part(data.columns, "int64", (count,))
        layout, parts = "torch.sparse_csr", (*indices, part(data.values, dtype, (count,)), size)
    else:
        assert isinstance(data, Coo | RowSparse)
        places, dims = (data.places(), data.dims) if isinstance(data, Coo) else (data.rows, 1)
        rows = np.array(np.unravel_index(places.elements(INDEX), shape[:dims]), INDEX)
        stored = part(MemorySource(places.name, bytes(as_bytes(rows))), "int64", rows.shape)
        values = part(data.values, dtype, (rows.shape[1], *shape[dims:]))
        layout, parts = "torch.sparse_coo", (stored, values, size, isinstance(data, Coo))  # the last says "coalesced"
    get_layout = Call(Global("torch.serialization", "_get_layout"), (layout,))
    return Call(Global("torch._utils", "_rebuild_sparse_tensor"), (get_layout, parts))

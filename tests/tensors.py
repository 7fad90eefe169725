"""Tensors in memory, made from NumPy arrays."""

import numpy as np

from ckpt_inspector.core.source import MemorySource
from ckpt_inspector.core.sparse import Csr, RowSparse, sparsified
from ckpt_inspector.core.tensor import Tensor


def source(values, dtype=None):
    return MemorySource("model.params", np.asarray(values, dtype).tobytes())


def tensor_of(array, stype="default", name="w"):
    array = np.asarray(array)
    data = source(array) if stype == "default" else sparsified(source(array), array.shape, array.dtype.name, stype)
    return Tensor(name=name, shape=array.shape, dtype=array.dtype.name, data=data)


def row_sparse(shape, rows, values):
    return Tensor(name="w", shape=shape, dtype="float32", data=RowSparse(source(values, "<f4"), source(rows, "<i8")))


def csr(shape, indptr, columns, values):
    data = Csr(source(values, "<f4"), source(indptr, "<i8"), source(columns, "<i8"))
    return Tensor(name="w", shape=shape, dtype="float32", data=data)

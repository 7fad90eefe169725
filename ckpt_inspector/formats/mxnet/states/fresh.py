"""The state that each of MXNet's optimizers starts with."""

from dataclasses import dataclass, replace

import numpy as np

from ....core.computed import converted, repeated
from ....core.dtypes import numpy_dtype
from ....core.source import MemorySource, Source
from ....core.sparse import Csr, RowSparse, Sparse, sparsified
from ....core.target import Version
from ..ndarray import NDArray
from .model import Tree

# What each slot holds. RMSProp has the last two only when it is centered.
SLOTS = {
    "sgd": ("momentum",),
    "nag": ("momentum",),
    "adam": ("mean", "variance"),
    "adagrad": ("history",),
    "rmsprop": ("n", "g", "delta"),
    "adadelta": ("acc_g", "acc_delta"),
    "ftrl": ("z", "n"),
}


def master_is_last(optimizer: str, version: Version) -> bool:
    """Whether the float32 copy of a float16 weight comes after the rest of its state."""
    return version < (2,) and (optimizer == "sgd" or (optimizer == "nag" and version >= (1, 5)))


def state_stype(optimizer: str, weight_stype: str, lazy_update: bool) -> str:
    is_dense = optimizer in ("nag", "adadelta") or (optimizer in ("sgd", "adam") and not lazy_update)
    return "default" if is_dense else weight_stype


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Those that shape the state."""

    optimizer: str
    version: Version
    has_momentum: bool
    centered: bool
    multi_precision: bool
    lazy_update: bool

    def state(self, weight: NDArray, stype: str) -> Tree:
        """`stype` is the weight's once it is loaded."""
        weight = replace(weight, device=(1, 0), collection=None, repeats=None)
        if not (self.multi_precision and weight.dtype == "float16"):
            return self._plain(weight, stype)
        master = _master(weight, stype)
        state = self._plain(master, stype)
        return (state, master) if master_is_last(self.optimizer, self.version) else (master, state)

    def _plain(self, weight: NDArray, stype: str) -> Tree:
        dtype = weight.parts()[2] if self.optimizer in ("sgd", "nag", "adam") else "float32"
        zeros = _zeros(weight, dtype, state_stype(self.optimizer, stype, self.lazy_update))
        match self.optimizer:
            case "sgd" | "nag":
                return zeros if self.has_momentum else None
            case "adagrad":
                return zeros
            case "rmsprop" if not self.centered:
                return (zeros,) if self.version < (2,) else zeros
        return (zeros,) * len(SLOTS[self.optimizer])


def _zeros(weight: NDArray, dtype: str, stype: str) -> NDArray:
    nothing = MemorySource(weight.name, b"")
    data: dict[str, Source | Sparse] = {
        "default": repeated(weight.name, np.zeros(1, numpy_dtype(dtype)), weight.size or 0),
        "row_sparse": RowSparse(nothing, nothing),
        "csr": Csr(nothing, nothing, nothing),
    }
    return replace(weight, dtype=dtype, data=data[stype])


def _master(weight: NDArray, stype: str) -> NDArray:
    data, shape, dtype = weight.parts()
    if weight.stype != stype:
        data = sparsified(weight.dense(), shape, dtype, stype)
    types = numpy_dtype(dtype), numpy_dtype("float32")
    if isinstance(data, Source):
        return replace(weight, dtype="float32", data=converted(data, *types))
    return replace(weight, dtype="float32", data=replace(data, values=converted(data.values, *types)))

"""Element types, known by their NumPy or ml_dtypes names."""

from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

_NUMERIC = ("float", "bfloat", "int", "uint", "complex", "bool")


@cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, name, name))


def itemsize(name: str) -> int:
    return numpy_dtype(name).itemsize


@cache
def is_numeric(name: str) -> bool:
    """False for `string`, and for types whose bytes only their framework understands."""
    kind = getattr(ml_dtypes, name, None) or getattr(np, name, None)
    return isinstance(kind, type) and issubclass(kind, np.generic) and name.startswith(_NUMERIC)


def is_float(name: str) -> bool:
    return name.startswith(("float", "bfloat"))


def float_format(name: str) -> "np.finfo[Any]":
    return ml_dtypes.finfo(numpy_dtype(name))  # type: ignore[no-untyped-call]

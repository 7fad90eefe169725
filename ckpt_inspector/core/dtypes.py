"""Element types, known by their NumPy or ml_dtypes names."""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

_NUMERIC = ("float", "bfloat", "int", "uint", "complex", "bool")


def _scalar_type(name: str) -> Any:
    if not name.startswith(_NUMERIC):
        return None
    # Importing ml_dtypes can take a second, so only a file that has one of its types waits for it.
    return getattr(np, name, None) or getattr(import_module("ml_dtypes"), name, None)


@cache
def numpy_dtype(name: str) -> np.dtype:
    return np.dtype(_scalar_type(name) or name)


def itemsize(name: str) -> int:
    return numpy_dtype(name).itemsize


@cache
def is_numeric(name: str) -> bool:
    """False for `string`, and for types whose bytes only their framework understands."""
    kind = _scalar_type(name)
    return isinstance(kind, type) and issubclass(kind, np.generic)


def is_float(name: str) -> bool:
    return name.startswith(("float", "bfloat"))


def float_format(name: str) -> "np.finfo[Any]":
    finfo = np.finfo if hasattr(np, name) else import_module("ml_dtypes").finfo
    return finfo(numpy_dtype(name))

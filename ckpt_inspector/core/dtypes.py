"""Element types, known by their NumPy or ml_dtypes names."""

from functools import cache
from typing import Any

import ml_dtypes
import numpy as np


@cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, name, name))


def itemsize(name: str) -> int:
    return numpy_dtype(name).itemsize


def is_float(name: str) -> bool:
    return name.startswith(("float", "bfloat"))

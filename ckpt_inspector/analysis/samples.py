"""Seeded inputs, for trying a model."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.dtypes import is_float, numpy_dtype
from ..core.tensor import Shape


def seeded(name: str, shape: Shape, dtype: str, integers: tuple[int, int] | None = None) -> NDArray[Any]:
    """Normal values, or `integers` from a range. Other types get zeros, which suit an index and switch training off."""
    rng = np.random.default_rng(zlib.crc32(name.encode(errors="replace")))
    values = rng.normal(size=shape) if is_float(dtype) and not integers else rng.integers(*(integers or (0, 1)), shape)
    return np.asarray(values, numpy_dtype(dtype))

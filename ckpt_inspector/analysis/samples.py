"""Seeded inputs, for trying a model."""

import zlib
from collections.abc import Iterable, Mapping

import numpy as np

from ..core.dtypes import is_float, is_numeric, numpy_dtype
from ..core.graph import InputSpec
from ..core.shapes import InputShapes
from ..core.tensor import Shape


def seeded_inputs(
    specs: Iterable[InputSpec], given: InputShapes, ranges: Mapping[str, tuple[int, int]] = {}
) -> dict[str, np.ndarray] | None:
    """None unless every input is numeric and has a known shape. An unknown batch size is taken to be 1.

    `ranges` are those of the inputs that are indices.
    """
    values = {}
    for name, declared, dtype in specs:
        shape = given.get(name, declared)
        if shape is None or None in shape[1:] or dtype is None or not is_numeric(dtype):
            return None
        values[name] = seeded(name, tuple(size or 1 for size in shape), dtype, ranges.get(name))
    return values


def seeded(name: str, shape: Shape, dtype: str, integers: tuple[int, int] | None = None) -> np.ndarray:
    """Normal values, or `integers` from a range. Other types get zeros, which suit an index and switch training off."""
    rng = np.random.default_rng(zlib.crc32(name.encode(errors="replace")))
    values = rng.normal(size=shape) if is_float(dtype) and not integers else rng.integers(*(integers or (0, 1)), shape)
    return np.asarray(values, numpy_dtype(dtype))

"""The values of the graph, and how numbers and types are spelt in the source."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..core.dtypes import is_float
from ..core.source import MemorySource
from ..core.tensor import PartialShape, Tensor
from ..translation.emitting import NEEDS_RANK, Refusal

SMALL = 4096  # elements; the values of a larger tensor are only ever streamed
DTYPES = ("bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64")

Size = int | str  # a number, or an atomic expression for a Python integer
Origin = Literal["weight", "literal", "derived"]  # a tensor of the checkpoint, a Constant node, or a translation's own


@dataclass(frozen=True, eq=False)
class Value:
    """It formats as an atomic expression for its tensor.

    `tensor` has the values of a weight or a constant. `sizes` are the elements of an integer scalar or vector that is
    computed from shapes, which the source keeps as Python integers.
    """

    code: str
    dtype: str  # empty if it is unknown
    shape: PartialShape | None = None
    tensor: Tensor | None = None
    origin: Origin = "derived"
    sizes: tuple[Size, ...] | None = None

    def __str__(self) -> str:
        return self.code

    @property
    def rank(self) -> int:
        if self.shape is None:
            raise Refusal(NEEDS_RANK)
        return len(self.shape)

    @property
    def is_trainable(self) -> bool:
        """A scalar is a setting, such as an epsilon, far more often than something learnt."""
        if self.tensor is None or self.origin != "weight":
            return False
        return is_float(self.dtype) and bool(self.shape) and self.tensor.role != "statistic"

    @cached_property
    def array(self) -> np.ndarray | None:
        """The values of a small stored tensor, even one that training would change."""
        return self.tensor.array() if self.tensor and (self.tensor.size or 0) <= SMALL else None

    @property
    def constant(self) -> np.ndarray | None:
        return None if self.is_trainable else self.array


def in_memory(name: str, array: np.ndarray) -> Tensor:
    data = MemorySource(name, array.tobytes())
    return Tensor(name=name, shape=array.shape, dtype=array.dtype.name, data=data, role="constant")


def torch_dtype(dtype: str) -> str:
    if dtype not in DTYPES:
        raise Refusal(f"has a value of {f'the type {dtype}' if dtype else 'unknown type'}, which has no translation")
    return f"torch.{dtype}"


def literal(value: Any) -> str:
    """Of a number, or of nested sequences of numbers. A float32 gets the fewest digits that give it back."""
    if isinstance(value, np.ndarray):
        return literal(value[()] if value.ndim == 0 else list(value))
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, bool | np.bool_):
        return str(bool(value))
    if isinstance(value, int | np.integer):
        return str(int(value))
    number = float(str(value)) if isinstance(value, np.float32) else float(value)
    if math.isfinite(number):
        # The shortest spelling of the largest float32 is a little larger, and PyTorch refuses it.
        return repr(float(value) if abs(number) > 3.4e38 else number)
    return "math.nan" if math.isnan(number) else "math.inf" if number > 0 else "-math.inf"

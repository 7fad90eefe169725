"""The table of operators: each one's defaults, shape rule and cost. Importing a family fills it in."""

from . import (  # noqa: F401
    activations,
    attention,
    broadcasting,
    convolution,
    creation,
    detection,
    elementwise,
    joining,
    losses,
    normalization,
    pooling,
    products,
    quantized,
    rearranging,
    recurrent,
    reductions,
    resampling,
    reshaping,
    slicing,
    subgraphs,
)
from .table import OPERATORS, Call, Operator, ShapeError

__all__ = ["OPERATORS", "Call", "Operator", "ShapeError"]

"""The table of operators: each one's defaults, shape rule and cost. Importing a family fills it in."""

from . import (  # noqa: F401
    activations,
    attention,
    convolution,
    detection,
    elementwise,
    losses,
    normalization,
    pooling,
    quantized,
    recurrent,
    resampling,
    subgraphs,
)
from .table import OPERATORS, Call, Operator, ShapeError

__all__ = ["OPERATORS", "Call", "Operator", "ShapeError"]

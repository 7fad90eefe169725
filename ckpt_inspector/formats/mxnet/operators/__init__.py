"""The table of operators: each one's defaults, shape rule and cost. Importing a family fills it in."""

from . import elementwise
from .table import OPERATORS, Call, Operator, ShapeError

__all__ = ["OPERATORS", "Call", "Operator", "ShapeError", "elementwise"]

"""MXNet's operators. A file holds one family: each operator's defaults, shape rule, cost and lowering to ONNX.

`table` and `lowering` say how those are declared. `shapes`, `sizes` and `windows` hold what the families share.
"""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from .table import OPERATORS, Operator


@cache
def all_operators() -> Mapping[str, Operator]:
    """Under every spelling. Importing a family registers it, and start-up should not wait for that."""
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return OPERATORS

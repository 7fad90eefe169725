"""MXNet's operators. A file holds one family: each operator's defaults, shape rule, cost and lowering to ONNX.

`table` and `lowering` say how those are declared. `shapes`, `sizes` and `windows` hold what the families share.
"""

from collections.abc import Mapping
from functools import cache

from ....core.discovery import modules_in
from .table import OPERATORS, Operator


@cache
def all_operators() -> Mapping[str, Operator]:
    """Under every spelling. Importing a family registers it, and start-up should not wait for that."""
    modules_in(__name__)
    return OPERATORS

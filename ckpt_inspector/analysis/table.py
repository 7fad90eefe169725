"""The table of tensors."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..core.tensor import Tensor

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = {
    "name": "object",
    "shape": "object",
    "dtype": "object",
    "stype": "object",
    "collection": "object",
    "role": "object",
    "stored": "bool",
    "nbytes": "Int64",
}


def tensor_table(rows: Sequence[Tensor]) -> "pd.DataFrame":
    import pandas as pd  # slow to import, and the command line does without it

    return pd.DataFrame(
        {column: pd.Series([getattr(row, column) for row in rows], dtype=dtype) for column, dtype in COLUMNS.items()}
    )

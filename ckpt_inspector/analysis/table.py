"""The table of tensors."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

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
    return _frame({column: [getattr(row, column) for row in rows] for column in COLUMNS}, COLUMNS)


def states_table(rows: Sequence[Tensor]) -> "pd.DataFrame":
    slots = [
        (row.name, slot.parameter, slot.parameter_name, slot.position, row.shape, row.dtype, row.stype)
        for row in rows
        if (slot := row.slot)
    ]
    columns = ("name", "parameter", "parameter_name", "slot", "shape", "dtype", "stype")
    return _frame({column: [slot[index] for slot in slots] for index, column in enumerate(columns)}, {"slot": "int64"})


def _frame(columns: Mapping[str, list[Any]], dtypes: Mapping[str, str]) -> "pd.DataFrame":
    import pandas as pd  # slow to import, and the command line does without it

    return pd.DataFrame({name: pd.Series(values, dtype=dtypes.get(name, "object")) for name, values in columns.items()})

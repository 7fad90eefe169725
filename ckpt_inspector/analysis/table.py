"""The table of tensors."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.frames import frame
from ..core.listing import Listing
from ..core.tensor import Tensor

if TYPE_CHECKING:
    import pandas as pd

    from .stats import Stats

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
_STATE_COLUMNS = {  # with the attribute of a row that each shows
    "name": "name",
    "parameter": "slot.parameter",
    "parameter_name": "slot.parameter_name",
    "slot": "slot.position",
    "shape": "shape",
    "dtype": "dtype",
    "stype": "stype",
    "inferred": "slot.is_inferred",
}


def tensor_table(rows: Sequence[Tensor]) -> "pd.DataFrame":
    if not isinstance(rows, Listing):
        return _typed({column: list(map(attrgetter(column), rows)) for column in COLUMNS}, COLUMNS)
    columns: dict[str, Any] = rows.columns._asdict() | {
        "stype": ["default"] * len(rows),
        "collection": [None] * len(rows),
        "stored": [nbytes is not None for nbytes in rows.columns.nbytes],
    }
    return _typed({column: columns[column] for column in COLUMNS}, COLUMNS)


def states_table(rows: Sequence[Tensor]) -> "pd.DataFrame":
    slots = [row for row in rows if row.slot]
    columns = {column: list(map(attrgetter(path), slots)) for column, path in _STATE_COLUMNS.items()}
    return _typed(columns, {"slot": "int64", "inferred": "bool"})


def stats_table(found: Mapping[str, "Stats"]) -> "pd.DataFrame":
    rows = [(name, float(s.min), float(s.max), s.mean, s.std, s.zeros, s.nan, s.inf) for name, s in found.items()]
    return by_name(rows, ("name", "min", "max", "mean", "std", "zeros", "nan", "inf"))


def by_name(rows: Sequence[Sequence[object]], columns: Sequence[str]) -> "pd.DataFrame":
    """The first column is the index too, so that both `.loc[name]` and `["name"]` work."""
    import pandas as pd

    table = frame(rows, columns)
    return table.set_axis(pd.Index(table[columns[0]].tolist(), dtype=object))


def _typed(columns: Mapping[str, Sequence[Any]], dtypes: Mapping[str, str]) -> "pd.DataFrame":
    import pandas as pd  # slow to import, and the command line does without it

    def series(values: Sequence[Any], dtype: str) -> "pd.Series[Any]":
        # From an array, so that pandas does not look at each value to guess what it is.
        stored = np.int64 if dtype == "Int64" and None not in values else dtype if dtype == "bool" else object
        return pd.Series(np.fromiter(values, stored, len(values)), dtype=dtype, copy=False)

    # Labelled afterwards, since pandas would import and start Arrow to hold eight labels.
    table = pd.DataFrame(
        dict(enumerate(series(values, dtypes.get(name, "object")) for name, values in columns.items())), copy=False
    )
    table.columns = pd.Index(list(columns), dtype=object)
    return table

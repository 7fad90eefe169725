"""Rows as a DataFrame. pandas is slow to import, and the command line does without it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def frame(rows: Sequence[Sequence[object]], columns: Sequence[str]) -> "pd.DataFrame":
    import pandas as pd

    def series(values: list[Any]) -> "pd.Series[Any]":
        # Text stays in Python's strings, since Arrow's cannot hold a name that is not UTF-8.
        return pd.Series(values, dtype=object if not values or any(isinstance(v, str) for v in values) else None)

    return pd.DataFrame({name: series([row[index] for row in rows]) for index, name in enumerate(columns)})

"""The rows as a DataFrame, CSV, JSON Lines or Parquet."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..core.csv_text import csv_bytes
from ..core.errors import OptionError
from ..core.extras import import_extra
from ..core.text import listed, printable
from .rows import Row, Table

if TYPE_CHECKING:
    import pandas as pd

_COUNTS = ("errors", "warnings")
_COUNTS_IF_KNOWN = ("tensors", "parameters", "bytes", "errors_left")
_LISTS = ("files", "loads", "fails", "unchecked", "codes", "fixes", "codes_left", "notes")
_INT64_LIMIT = 1 << 63


def as_frame(table: Table) -> "pd.DataFrame":
    import pandas as pd  # slow to import

    dtypes = {"resumed": "bool", "unverified": "bool", "numeric_error": "Float64"} | dict.fromkeys(_LISTS, "object")
    dtypes |= dict.fromkeys(_COUNTS, "int64") | dict.fromkeys(_COUNTS_IF_KNOWN, "Int64")
    # Arrow's strings cannot hold a file name that is not UTF-8.
    return pd.DataFrame(
        {name: pd.Series(_column(table, name), dtype=dtypes.get(name, "string[python]")) for name in table.columns}
    )


def encoder_for(file: str) -> Callable[[Table], bytes]:
    """By the suffix. Whatever would stop the writing is raised now, before a long scan."""
    suffix = PurePosixPath(file).suffix.lower()
    if suffix == ".parquet":
        return partial(_as_parquet, arrow=import_extra("pyarrow", "parquet", file))
    encoders = {".csv": _as_csv, ".jsonl": _as_json_lines}
    if suffix not in encoders:
        raise OptionError(f"{file}: the suffix names no table format. There are {listed([*encoders, '.parquet'])}.")
    return encoders[suffix]


def _as_csv(table: Table) -> bytes:
    cells = (["; ".join(v) if isinstance(v, tuple) else v for v in record.values()] for record in table.records())
    return csv_bytes([table.columns, *cells])


def _as_json_lines(table: Table) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in table.records()).encode("ascii")


def _as_parquet(table: Table, arrow: ModuleType) -> bytes:
    """The schema is given, since a column of empty lists would have no type."""
    types = {"resumed": arrow.bool_(), "unverified": arrow.bool_(), "numeric_error": arrow.float64()}
    types |= dict.fromkeys(_LISTS, arrow.list_(arrow.string()))
    types |= dict.fromkeys(_COUNTS + _COUNTS_IF_KNOWN, arrow.int64())
    schema = arrow.schema((name, types.get(name, arrow.string())) for name in table.columns)
    rows = [Row(**{name: _encodable(value) for name, value in record.items()}) for record in table.records()]
    return as_frame(replace(table, rows=rows)).to_parquet(index=False, schema=schema)


def _column(table: Table, name: str) -> list[Any]:
    """A sparse tensor can declare more elements than 64 bits count, and then their number is missing."""
    values = (getattr(row, name) for row in table.rows)
    return [None if isinstance(value, int) and value >= _INT64_LIMIT else value for value in values]


def _encodable(value: object) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_encodable, value))
    return printable(value) if isinstance(value, str) else value

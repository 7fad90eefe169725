"""The rows of several models as one table, each name behind its model's subfolder."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from ..core.listing import Columns, Listing
from ..core.tensor import Tensor


def joined_rows(tables: Sequence[tuple[str, Sequence[Tensor]]]) -> Sequence[Tensor]:
    """`tables` are each model's prefix and rows. Those that are columns stay so."""
    if len(tables) == 1 and not tables[0][0]:
        return tables[0][1]

    def rows() -> Iterator[Tensor]:
        return (replace(row, name=prefix + row.name) for prefix, table in tables for row in table)

    listed = [(prefix, table.columns) for prefix, table in tables if isinstance(table, Listing)]
    if not listed or len(listed) < len(tables):
        return tuple(rows())
    prefixed = (columns._replace(name=[prefix + name for name in columns.name]) for prefix, columns in listed)
    return Listing(Columns._make(list(chain(*column)) for column in zip(*prefixed, strict=True)), rows)

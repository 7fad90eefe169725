"""The line under the table: how many rows there are, and the columns that would say the same in each."""

from ...core.text import counted
from .. import markup
from .columns import MEANINGS
from .listing import Indices, TableListing


def caption(listing: TableListing, selected: Indices) -> str:
    total, matching = len(listing.rows), listing.count_matching(selected)
    counts = [(f"{listing.count:,} of " if listing.count < total else "") + counted(total, "tensor")]
    if hidden := len(selected) - matching:
        counts.append(f"{counted(hidden, 'selected row')} hidden by the filter")
    if matching > 1:
        counts.append(f"{matching:,} selected")
    shared = [
        f'<span title="{markup.text(MEANINGS[column])}">{markup.text(_worded(column, value))}</span>'
        for column, value in listing.rows.uniform.items()
        if value and column not in listing.columns
    ]
    return " · ".join([*counts, f"all {', '.join(shared)}"] if shared else counts)


def _worded(column: str, value: str) -> str:
    if column == "collection":
        return f"in {value}"
    return "dense" if (column, value) == ("stype", "default") else value

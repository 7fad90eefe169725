"""The listed rows as CSV."""

from ...core.csv_text import csv_bytes
from .columns import CATEGORIES, STATISTICS
from .listing import TableListing


def as_csv(listing: TableListing) -> bytes:
    """Every column, with nothing rounded. What is unknown or not read yet is empty."""
    lines: list[list[object]] = [["name", "shape", *CATEGORIES, "stored", "nbytes", *STATISTICS]]
    for row in listing.matches():
        tensor = listing.rows.tensors[row]
        shape = "" if tensor.shape is None else str(list(tensor.shape))
        texts = [tensor.name, shape, *(getattr(tensor, column) or "" for column in CATEGORIES)]
        stats = listing.rows.stats.get(tensor.name)
        figures = (getattr(stats, name) if stats else None for name in STATISTICS)
        lines.append([*texts, tensor.stored, tensor.nbytes, *figures])
    return csv_bytes(lines)

"""The table of tensors: sortable, filterable and selectable."""

from ...views.table.rows import Rows
from .pane import TablePane

__all__ = ["Rows", "TablePane"]

"""The table of tensors: sortable, filterable and selectable."""

from .pane import TablePane
from .rows import Rows

__all__ = ["Rows", "TablePane"]

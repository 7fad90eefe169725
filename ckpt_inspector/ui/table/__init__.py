"""The table of tensors: sortable, filterable and selectable."""

from .pane import TablePane

__all__ = ["TablePane"]

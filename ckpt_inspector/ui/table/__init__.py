"""The table of tensors: sortable, filterable and selectable."""

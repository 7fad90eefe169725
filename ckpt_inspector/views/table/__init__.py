"""The table of tensors: its rows, searched, sorted and nested."""

"""Edits of a graph that keep it importable: renaming, removing variables or optimizers, and freezing."""

"""Graphs in .meta, .pb and SavedModel files: their variables, their Saver, and how they are shown and imported."""

"""The picture of a checkpoint that has no graph."""

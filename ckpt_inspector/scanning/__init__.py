"""Many checkpoints at once: find them, give a row for each, and mend them all."""

from .running import scan

__all__ = ["scan"]

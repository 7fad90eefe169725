"""Many checkpoints at once: find them, give a row for each, and mend them all."""

from .running import scan, scan_table

__all__ = ["scan", "scan_table"]

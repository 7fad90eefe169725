"""Many checkpoints at once: find them, give a row for each, and mend them all."""

from .running import scan, scan_table
from .settings import Settings

__all__ = ["Settings", "scan", "scan_table"]

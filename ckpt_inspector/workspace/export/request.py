"""An export as it was asked for, which nothing that happens while it runs can change."""

from dataclasses import dataclass
from pathlib import Path

from ...checkpoint import Checkpoint
from ...exporting.export import ExportReport
from .boundary import Boundary


@dataclass(frozen=True)
class ExportRequest:
    checkpoint: Checkpoint
    format: str
    boundary: Boundary
    python: str | None
    data: str | None = None

    def write(self, path: str | Path, overwrite: bool = False) -> ExportReport:
        return self.checkpoint.export(
            path, self.format, **self.boundary._asdict(), overwrite=overwrite, verify_with=self.python, data=self.data
        )

"""An export as it was asked for, which nothing that happens while it runs can change."""

from dataclasses import dataclass
from pathlib import Path

from ...checkpoint import Checkpoint
from ...core.shapes import InputShapes
from ...exporting.export import ExportReport


@dataclass(frozen=True)
class ExportRequest:
    checkpoint: Checkpoint
    format: str
    inputs: InputShapes
    python: str | None

    def write(self, path: str | Path, overwrite: bool = False) -> ExportReport:
        return self.checkpoint.export(
            path, self.format, inputs=self.inputs, overwrite=overwrite, verify_with=self.python
        )

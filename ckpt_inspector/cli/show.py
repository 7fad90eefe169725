"""`ckpt-inspector show`: what is inside."""

import argparse
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..analysis import table
from ..checkpoint import state_of
from ..core.text import counted
from ..views import static_summary
from ..views.metadata import MetadataListing, as_json, brief
from ..views.structure import wording
from ..views.structure.outline import Outline
from ..views.table.columns import STORAGE
from .command import Command, add_path, checkpoint_of
from .diagnosis import Diagnosis
from .terminal import Terminal

_MOST_KEYS = 60


@dataclass(frozen=True)
class Overview(Diagnosis):
    def to_json(self) -> dict[str, Any]:
        checkpoint, graph = self.checkpoint, self.checkpoint.graph
        rows = [{column: getattr(row, column) for column in table.COLUMNS} for row in checkpoint.tensors.values()]
        return super().to_json() | {
            "files": [str(file) for file in checkpoint.files],
            "summary": checkpoint.summary(),
            "metadata": as_json(self._metadata),
            "graph": {"nodes": len(graph.nodes), "inputs": graph.inputs} if graph else None,
            "structure": None if graph else [line._asdict() for line in self._outline().lines()],
            "tensors": rows,
        }

    def show(self, terminal: Terminal) -> None:
        terminal.line(self.title, "bold")
        terminal.table(self.checkpoint.summary().items())
        terminal.line()
        if self.checkpoint.graph is None and self.checkpoint.tensors:
            lines = wording.table(self._outline())
            if len(lines) < len(self.checkpoint.tensors):  # else the table says as much
                terminal.table(lines, ("structure", "holds", "size", "share"))
                terminal.line()
        if self.checkpoint.tensors:
            terminal.table(map(static_summary.cells, self.checkpoint.tensors.values()), STORAGE)
            terminal.line()
        if entries := MetadataListing(self._metadata).entries:
            terminal.table([(key, brief(value)) for key, value, _ in entries[:_MOST_KEYS]], ("metadata", "value"))
            if len(entries) > _MOST_KEYS:
                terminal.line(f"{counted(len(entries) - _MOST_KEYS, 'more key')} with --json.")
            terminal.line()
        super().show(terminal)

    @property
    def _metadata(self) -> Mapping[str, object]:
        return state_of(self.checkpoint).contents.plain_values

    def _outline(self) -> Outline:
        return Outline(list(self.checkpoint.tensors.values()))


def run(arguments: argparse.Namespace) -> Overview:
    checkpoint = checkpoint_of(arguments)
    return Overview(checkpoint, checkpoint.diagnose())


COMMAND = Command(
    "show", "Print the summary, every tensor, the metadata, and the findings that hold on any target.", add_path, run
)

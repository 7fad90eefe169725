"""The fields that say which part of a model is translated."""

from collections.abc import Callable
from typing import Any

from ...core.conversion import Proposal
from ...core.shapes import InputShapes
from ...workspace.export.boundary import Boundary, hints
from ..controls import named, text_box


class BoundaryFields:
    """An empty field stands for the proposal, which it shows in grey."""

    def __init__(self, watch: Callable[[Any], object]) -> None:
        self.inputs = named(text_box("Optional: nodes to start from instead, as name=1,8,24,24"), "Inputs")
        self.outputs, self.constants = named(text_box(""), "Outputs"), named(text_box(""), "Constants")
        self._boxes = self.inputs, self.outputs, self.constants
        for box in self._boxes:
            box.continuous_update = False
            watch(box)
        self.show(None)

    def read(self, shapes: InputShapes) -> Boundary:
        return Boundary.typed(shapes, *(box.value for box in self._boxes))

    def show(self, proposal: Proposal | None) -> None:
        self.outputs.placeholder, self.constants.placeholder = hints(proposal)

    def clear(self) -> None:
        for box in self._boxes:
            box.value = ""
        self.show(None)

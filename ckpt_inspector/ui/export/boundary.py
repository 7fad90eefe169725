"""The fields that say which part of a model is translated."""

from collections.abc import Callable
from typing import Any

from ...core.conversion import Proposal
from ...core.shapes import InputShapes
from ...workspace.export.boundary import OPSET_HINT, Boundary, constants_text, inputs_hint, outputs_hint
from ..controls import named, text_box


class BoundaryFields:
    """Proposed inputs and outputs show in grey. Constants are filled in, since an export never assumes them."""

    def __init__(self, watch: Callable[[Any], object]) -> None:
        self.inputs = named(text_box(""), "Inputs")
        self.outputs, self.constants = (
            named(text_box(""), "Outputs"),
            named(text_box("Optional: inputs to fix, as name=value"), "Constants"),
        )
        self.opset = named(text_box(OPSET_HINT), "Opset")
        self._boxes = self.inputs, self.outputs, self.constants, self.opset
        for box in self._boxes:
            box.continuous_update = False
            watch(box)
        self._has_filled = False
        self.show(None)

    def read(self, shapes: InputShapes, has_opset: bool) -> Boundary:
        return Boundary.typed(shapes, *(box.value for box in self._boxes if has_opset or box is not self.opset))

    def show(self, proposal: Proposal | None) -> None:
        """A field that the user has emptied stays so."""
        self.inputs.placeholder, self.outputs.placeholder = inputs_hint(proposal), outputs_hint(proposal)
        if proposal and not (self._has_filled or self.constants.value) and (text := constants_text(proposal)):
            self._has_filled = True
            self.constants.value = text

    def clear(self) -> None:
        for box in self._boxes:
            box.value = ""
        self._has_filled = False
        self.show(None)

"""What to run models on, and the buttons that run them."""

from collections.abc import Callable

import ipywidgets as w

from ...core.errors import OptionError
from ...storage.url import shown
from ...views.folder_listing import typed_path
from ..controls import row, styled, text_box
from ..pane import ControlBox

TOLERANCE = "0.001"


class TrialBar(ControlBox):
    """The buttons are its owner's, so that all errors of the tab appear in one place."""

    def __init__(
        self, button: Callable[..., object], run_both: Callable[[], object], run_one: Callable[[], object]
    ) -> None:
        super().__init__("trial")
        self._data = text_box("Path of an .npz; left empty, they are seeded")
        self._data.description, self._data.tooltip = "Inputs", "An .npz with an array for each input, by name"
        self._tolerance = styled(w.Text(TOLERANCE, description="Tolerance"), "tolerance")
        self._tolerance.tooltip = "How far two values may part, relative to their largest magnitude"
        both = "Runs this model and the other on the same data, and finds the first value where they part"
        one = "Runs this model alone: ranges, the first NaN, dead layers, and what float16 cannot hold"
        buttons = button("Run both", run_both, tooltip=both), button("Activations", run_one, tooltip=one)
        self.children = (row(self._data, self._tolerance, *buttons), self.status.widget)

    def reset(self) -> None:
        self._data.value, self._tolerance.value = "", TOLERANCE

    def data(self) -> str | None:
        path = typed_path(self._data.value)
        self._data.value = shown(path) if path else ""  # a saved notebook keeps what its widgets show
        return path or None

    def tolerance(self) -> float:
        try:
            if 0 <= (tolerance := float(self._tolerance.value)) < float("inf"):
                return tolerance
        except ValueError:
            pass
        raise OptionError(f"The tolerance is a number from 0 up, such as {TOLERANCE}.")

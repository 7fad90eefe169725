"""The view that needs no script of ours: an SVG picture in a stock HTML widget."""

from collections.abc import Collection, Sequence

import ipywidgets

from ...views.graph.diagram import Parameter
from ...views.graph.layout import Point
from ...views.graph.marks import Marks
from ...views.graph.scene import Scene
from ...views.graph.shape_labels import ShapeLabels
from ...views.graph.svg import picture_html


class Picture(ipywidgets.HTML):  # type: ignore[misc]
    """Has the drawing methods of `Canvas`. The picture is made in `highlight`, since it depends on the selection."""

    def __init__(self) -> None:
        super().__init__()
        self._scene: Scene | None = None
        self._shape_labels = ShapeLabels()
        self._marks = Marks()

    def draw(self, scene: Scene, keep_viewport: bool, shift: Point = (0, 0), focus: int | None = None) -> None:
        self._scene = scene

    def annotate(self, shape_labels: ShapeLabels) -> None:
        self._shape_labels = shape_labels

    def mark(self, marks: Marks) -> None:
        self._marks = marks

    def highlight(self, rows: Collection[Parameter], cards: Sequence[int], reveal: bool) -> None:
        if self._scene is not None:
            self.value = picture_html(self._scene, rows, cards, self._shape_labels, self._marks)

"""A field for each direction in which a view of a tensor can move."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ipywidgets as w

from ..controls import set_visible, styled


class Position(w.HBox):  # type: ignore[misc]
    children: tuple[Any, ...]

    def __init__(self, on_move: Callable[[], object]) -> None:
        super().__init__()
        styled(self, "row", "position")
        self._on_move = on_move
        self._shape: Sequence[int] = ()

    @property
    def index(self) -> tuple[int, ...]:
        return tuple(field.value for field in self.children[: len(self._shape)])

    @index.setter
    def index(self, index: Sequence[int]) -> None:
        for field, place in zip(self.children, index, strict=False):
            field.value = place

    def reset(self, shape: Sequence[int]) -> None:
        """Go to 0 in as many fields, each of which stays below its size."""
        self._shape = shape
        while len(self.children) < len(shape):
            field = w.BoundedIntText(description="index")  # with no label at first, it would be named by its tooltip
            field.observe(lambda _: self._on_move(), "value")
            set_visible(field, False)
            self.children = (*self.children, field)
        for field, size in zip(self.children, shape, strict=False):
            field.value, field.max = 0, size - 1

    def offer(self, labels: Mapping[int, str]) -> None:
        """Show the fields of these axes, but for those with nowhere to go."""
        movable = [axis for axis in labels if self._shape[axis] > 1]
        for axis, field in enumerate(self.children):
            if axis in movable:
                field.description, field.tooltip = labels[axis], f"{labels[axis]}: 0 to {field.max:,}"
            set_visible(field, axis in movable)
        set_visible(self, movable)

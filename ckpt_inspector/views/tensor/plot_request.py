"""What a view of a tensor is asked for, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ...analysis.layouts import Layout
from ...analysis.stats import Stats, has_stats, known_stats, tensor_stats, value_stats
from ...analysis.values import Values
from ...core import progress
from ...core.tensor import Shape, Tensor
from .matrix import SAMPLE_ELEMENTS, Matrix, can_unfold
from .palette import PLOT_SIZE, Size
from .window import next_non_finite

STRINGS_UP_TO_BYTES = 4 << 20


@dataclass(frozen=True)
class PlotRequest:
    """`stats` are None for strings, and until they are `measured`. `found` is the index of a NaN or infinity to mark.

    `position` has an index for each axis, and then the first output channel and the input channel of the filters.
    """

    tensor: Tensor
    layout: Layout
    stats: Stats | None = None
    whole: bool = True
    log: bool = False
    sliced: bool = False
    position: tuple[int, ...] = ()
    found: tuple[int, ...] | None = None
    size: Size = PLOT_SIZE

    @classmethod
    def of(cls, tensor: Tensor, layout: Layout | None = None) -> "PlotRequest":
        """Reads nothing. Only a small tensor is read whole without being asked."""
        if layout is None or not can_unfold(tensor, layout):
            layout = Layout.usual(len(tensor.shape or ()))
        if has_stats(tensor):
            return cls(tensor, layout, known_stats(tensor), Values.of(tensor).stored <= SAMPLE_ELEMENTS)
        return cls(tensor, layout, whole=(tensor.nbytes or 0) <= STRINGS_UP_TO_BYTES)

    @property
    def shape(self) -> Shape:
        return self.tensor.parts()[1]

    @property
    def extents(self) -> tuple[int, ...]:
        """What each index of `position` stays below."""
        shape, layout = self.shape, self.layout
        inputs = shape[layout.inputs] // layout.groups if layout.inputs is not None and len(shape) > 1 else 1
        return *shape, layout.channels(shape), inputs

    def part_of(self, matrix: Matrix) -> Matrix:
        return matrix if self.whole else matrix.sample()

    def measured(self) -> "PlotRequest":
        if not has_stats(self.tensor):
            return self
        if self.whole:
            return replace(self, stats=tensor_stats(self.tensor))
        sample = Values.of(self.tensor).sample()
        with progress.task(f"Sampling {self.tensor.name}", sample.source.size):
            return replace(self, stats=value_stats(sample))

    def at_next_non_finite(self) -> "PlotRequest":
        with progress.task(f"Searching {self.tensor.name}", self.tensor.nbytes or 0):
            return replace(self, found=next_non_finite(self.tensor, self.found))


@dataclass(frozen=True)
class Plotted:
    """Images or a table, with how many NaN and infinities they take in. An image paints a PNG of any size."""

    nan: int
    inf: int
    images: Sequence[Callable[[Size], bytes]] = ()
    notes: Sequence[str] = ()
    table: str = ""

"""The sliding window of a convolution or a pooling, and the layout of the tensor that it slides over."""

from dataclasses import dataclass

from ....core.tensor import PartialShape
from ....translation.emitting import Emitter, Value
from ..settings import Settings
from .shapes import fitted, with_rank
from .table import ShapeCall, ShapeError


@dataclass(frozen=True)
class AxisOrder:
    """Converts between a tensor's own order of axes and (batch, channels, *space). Weights follow the same order."""

    rank: int
    is_channels_last: bool

    @classmethod
    def of(cls, settings: Settings, rank: int) -> "AxisOrder":
        name = settings.text("layout") if settings.is_set("layout") else None
        if name is not None and len(name) != rank:
            raise ShapeError(f"the layout {name} does not suit {rank} dimensions")
        return cls(rank, name is not None and name.endswith("C"))

    def standard(self, shape: PartialShape | None) -> PartialShape:
        """All unknown for a shape of another rank."""
        if shape is None or len(shape) != self.rank:
            return (None,) * self.rank
        return (shape[0], shape[-1], *shape[1:-1]) if self.is_channels_last else shape

    def own(self, *shape: int | None) -> PartialShape:
        return (shape[0], *shape[2:], shape[1]) if self.is_channels_last else shape

    def data(self, call: ShapeCall) -> PartialShape:
        return self.standard(with_rank(call, 0, self.rank))

    def need(self, call: ShapeCall, index: int, *shape: int | None) -> PartialShape:
        return self.standard(fitted(call, index, *self.own(*shape)))

    def emit_standard(self, t: Emitter, value: Value) -> Value:
        return t.permuted(value, [0, self.rank - 1, *range(1, self.rank - 1)]) if self.is_channels_last else value

    def emit_own(self, t: Emitter, value: Value) -> Value:
        return t.permuted(value, [0, *range(2, self.rank), 1]) if self.is_channels_last else value


@dataclass(frozen=True, slots=True)
class Window:
    """Along one axis."""

    kernel: int
    stride: int
    pad: int
    dilate: int

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilate + 1

    def spread(self, size: int) -> int:
        """How far this many places reach, before padding is taken off."""
        return self.stride * (size - 1) + self.span

    def steps(self, size: int | None, *, rounds_up: bool = False) -> int | None:
        """How many places it takes along an axis of this size."""
        if size is None:
            return None
        room = size + 2 * self.pad - self.span
        if room < 0:
            raise ShapeError(f"its window of {self.span} exceeds the padded size {size + 2 * self.pad}")
        return (room + (self.stride - 1 if rounds_up else 0)) // self.stride + 1


def windows(settings: Settings) -> list[Window]:
    kernel = settings.integers("kernel")
    if not 1 <= len(kernel) <= 3 or min(kernel) < 1:
        raise settings.unreadable("kernel")
    stride, pad, dilate = (
        per_axis(settings, *each, len(kernel)) for each in (("stride", 1), ("pad", 0), ("dilate", 1))
    )
    return list(map(Window, kernel, stride, pad, dilate))


def per_axis(settings: Settings, name: str, least: int, axes: int) -> tuple[int, ...]:
    """A setting with a number for each axis, whose default is also its lowest value."""
    numbers = settings.integers(name) or (least,) * axes
    if not any(numbers) and name == "pad" and settings.node.settings.get("pooling_convention") == "same":
        return (0,) * axes  # MXNet checks three entries there, whatever the kernel
    if len(numbers) != axes or min(numbers) < least:
        raise settings.unreadable(name)
    return numbers

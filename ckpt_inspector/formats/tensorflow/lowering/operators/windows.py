"""What convolutions and pooling share: the layout, and the padding of a sliding window."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .....translation.emitting import Refusal, Size, Value
from .....translation.simplifying.layout import channels_first, channels_last
from ..node import Translation


class Layout(NamedTuple):
    """Where a node has its channels. ONNX has them first."""

    rank: int
    is_first: bool

    @classmethod
    def of(cls, t: Translation) -> "Layout":
        name = t.choice("data_format", ["NHWC", "NCHW", "NDHWC", "NCDHW"], "NHWC")
        return cls(len(name), name.startswith("NC"))

    def entered(self, t: Translation, x: Value) -> Value:
        x = t.shaped(x, [None] * self.rank)
        return x if self.is_first else t.permuted(x, channels_first(self.rank))

    def left(self, t: Translation, y: Value) -> Value:
        return y if self.is_first else t.permuted(y, channels_last(self.rank))

    @property
    def spatial_axes(self) -> range:
        return range(2, self.rank) if self.is_first else range(1, self.rank - 1)

    def spatial(self, values: Sequence[int], what: str, neutral: int = 1) -> list[int]:
        """Of a value for each axis."""
        others = [value for axis, value in enumerate(values) if axis not in self.spatial_axes]
        if len(values) != self.rank or others != [neutral, neutral]:
            raise Refusal(f"has no translation for {what} across the batch or the channels")
        return [values[axis] for axis in self.spatial_axes]


class Window(NamedTuple):
    """`pads` has those before each axis and then those after, or is None for SAME."""

    kernel: list[int]
    strides: list[int]
    dilations: list[int]
    pads: list[int] | None

    @classmethod
    def of(cls, t: Translation, layout: Layout, kernel: Sequence[int], strides: Sequence[int]) -> "Window":
        padding, explicit = t.choice("padding", ["SAME", "VALID", "EXPLICIT"]), t.attr("explicit_paddings", [])
        pads = None if padding == "SAME" else [0] * 2 * len(kernel)
        if padding == "EXPLICIT":
            pads = [pad for side in (0, 1) for pad in layout.spatial(explicit[side::2], "padding", 0)]
        dilations = layout.spatial(t.attr("dilations", [1] * layout.rank), "dilations")
        return cls(list(kernel), layout.spatial(strides, "strides"), dilations, pads)

    @property
    def spans(self) -> list[int]:
        return [(size - 1) * dilation + 1 for size, dilation in zip(self.kernel, self.dilations, strict=True)]

    def attributes(self, **more: Any) -> dict[str, Any]:
        dilations = self.dilations if max(self.dilations) > 1 else None
        return {"kernel_shape": self.kernel, "strides": self.strides, "dilations": dilations, **more}

    def padding(self, t: Translation, x: Value) -> dict[str, Any] | None:
        """The attributes that pad x, whose channels are first. None if `padded` has to."""
        if self.pads is not None:
            return {"pads": self.pads}
        totals = [
            max(span - 1 - ((size or 1) - 1) % stride, 0)
            for size, span, stride in zip(t.shape(x)[2:], self.spans, self.strides, strict=True)
            if size is not None or stride == 1 or span == 1
        ]
        if len(totals) == len(self.kernel):
            return {"pads": [total // 2 for total in totals] + [total - total // 2 for total in totals]}
        # Runtimes disagree about SAME_UPPER where a window is dilated, or shorter than its stride.
        is_plain = self.spans == self.kernel and all(map(int.__ge__, self.kernel, self.strides))
        return {"auto_pad": "SAME_UPPER"} if is_plain else None

    def padded(self, t: Translation, x: Value, value: float = 0) -> Value:
        """SAME, worked out at run time."""
        rest = t.op("Mod", t.with_number("Sub", t.op("Shape", x, start=2), 1), t.constant(self.strides))
        total = t.with_number("Max", t.op("Sub", t.constant([span - 1 for span in self.spans]), rest), 0)
        before = t.with_number("Div", total, 2)
        return pad_space(t, x, before, t.op("Sub", total, before), value)

    def places(self, t: Translation, x: Value, filling: float = 0) -> list[Value]:
        """What each place in the window sees of an image, as one strided slice."""
        if (pads := (self.padding(t, x) or {}).get("pads")) is None:
            x = self.padded(t, x, filling)
        elif any(pads):
            x = t.op("Pad", x, t.constant([0, 0, *pads[:2], 0, 0, *pads[2:]]), t.number(filling, x.dtype))
        parts = []
        for place in np.ndindex(*self.kernel):
            starts = np.multiply(place, self.dilations)
            ends = [int(start) + 1 - span or 1 << 62 for start, span in zip(starts, self.spans, strict=True)]
            parts.append(t.op("Slice", x, *map(t.constant, (starts, ends, [2, 3], self.strides))))
        return parts


def pad_space(t: Translation, x: Value, before: Value, after: Value, value: float = 0) -> Value:
    """Pad the axes after the batch and the channels."""
    pads = t.op("Concat", t.constant([0, 0]), before, t.constant([0, 0]), after, axis=0)
    padded = t.op("Pad", x, pads, t.number(value, x.dtype))
    return t.shaped(padded, [*t.shape(x)[:2], *[None] * (t.rank(x) - 2)])


def elements(t: Translation, vector: Value, count: int) -> list[Size]:
    """Of a small tensor of sizes, in C order."""
    flat = t.cast(t.reshape(vector, [count]), "int64")
    known = t.partial(flat) or [None] * count
    return [t.part(flat, k, k + 1) if size is None else size for k, size in enumerate(known)]


def known_sizes(sizes: Sequence[Size]) -> list[int | None]:
    return [size if isinstance(size, int) else None for size in sizes]

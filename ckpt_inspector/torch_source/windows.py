"""What convolutions and pooling share: a window that slides over a padded tensor."""

from collections.abc import Sequence
from typing import NamedTuple

from ..core.tensor import known_shape
from ..translation.emitting import Refusal
from .node import Node
from .values import literal

_PAD_SAME = '''
def pad_same(x, window, stride, value=0.0, extra_first=False):
    """Pads so that a window that slides by `stride` fits ceil(size / stride) times."""
    pads = []
    for size, width, step in zip(x.shape[2:], window, stride, strict=True):
        total = max(width - (size % step or step), 0)
        before = (total + extra_first) // 2
        pads = [before, total - before, *pads]
    return F.pad(x, pads, value=value)
'''

Pads = list[tuple[int, int]]  # before and after, for each spatial axis


class Window(NamedTuple):
    kernel: list[int]
    stride: list[int]
    dilation: list[int]
    mode: str  # ONNX's auto_pad
    given: Pads

    @classmethod
    def of(cls, n: Node, kernel: Sequence[int | None] | None) -> "Window":
        sizes = known_shape(tuple(n.attribute("kernel_shape") or kernel or ()))
        if not sizes:
            raise Refusal("needs to know the size of its kernel")
        rank, mode = len(sizes), n.attribute("auto_pad") or "NOTSET"
        if rank > 3:
            raise Refusal(f"has no translation over {rank} dimensions")
        if mode not in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"):
            raise Refusal(f"has no translation with auto_pad={mode}")
        stride, dilation = (n.attribute(name) or [1] * rank for name in ("strides", "dilations"))
        pads = n.attribute("pads") or [0] * 2 * rank
        if len(stride) != rank or len(dilation) != rank or len(pads) != 2 * rank or min(*stride, *dilation) < 1:
            raise Refusal("has strides, dilations or pads that do not suit its kernel")
        given = list(zip(pads[:rank], pads[rank:], strict=True)) if mode == "NOTSET" else [(0, 0)] * rank
        return cls(list(sizes), stride, dilation, mode, given)

    @property
    def rank(self) -> int:
        return len(self.kernel)

    @property
    def extent(self) -> list[int]:
        return [(size - 1) * step + 1 for size, step in zip(self.kernel, self.dilation, strict=True)]

    @property
    def is_same(self) -> bool:
        return self.mode.startswith("SAME")

    def split(self, total: int) -> tuple[int, int]:
        before = total // 2 if self.mode == "SAME_UPPER" else total - total // 2
        return before, total - before

    def pads(self) -> Pads | None:
        """None if they depend on the size of the input, which the module leaves free."""
        if not self.is_same:
            return self.given
        if any(step > 1 and width > 1 for step, width in zip(self.stride, self.extent, strict=True)):
            return None
        return [self.split(width - 1) for width in self.extent]

    def padded(self, n: Node, x: str, pads: Pads | None, value: str = "") -> str:
        filled = f", value={value}" if value else ""
        if pads is None:
            sizes = f"{literal(tuple(self.extent))}, {literal(tuple(self.stride))}"
            extra = ", extra_first=True" if self.mode == "SAME_LOWER" else ""
            return n.let(f"{n.helper(_PAD_SAME)}({x}, {sizes}{filled}{extra})")
        if not any(map(any, pads)):
            return x
        return n.let(f"F.pad({x}, {literal(tuple(size for pair in pads[::-1] for size in pair))}{filled})")


def symmetric(pads: Pads | None) -> list[int] | None:
    """As PyTorch's layers take them, if they can."""
    return None if pads is None or any(a != b or a < 0 for a, b in pads) else [before for before, _ in pads]


def spelt(sizes: Sequence[int]) -> str:
    return literal(sizes[0] if len(set(sizes)) == 1 else tuple(sizes))


def keywords(**settings: tuple[Sequence[int], int]) -> str:
    """Those that are not their default, each after a comma."""
    return "".join(f", {name}={spelt(sizes)}" for name, (sizes, usual) in settings.items() if set(sizes) - {usual})

"""Convolutions: layers where their weights are stored, and functions where those are computed."""

from ...translation.emitting import Refusal
from ..members import Arranged
from ..node import Node, Written, writes
from ..values import Value
from ..windows import Pads, Window, keywords, spelt, symmetric


@writes("Conv")
def convolution(n: Node) -> Written:
    x, weight = n.inputs[:2]
    window, groups = Window.of(n, weight.shape and weight.shape[2:]), n.attribute("group", 1)
    padding = symmetric(window.pads())
    padded = x.code if padding else window.padded(n, x.code, window.pads())
    settings = keywords(
        stride=(window.stride, 1), padding=(padding or [], 0), dilation=(window.dilation, 1), groups=([groups], 1)
    )
    if not (weight.tensor and weight.tensor.shape and n.can_hold(weight, n.input(2))):
        return f"F.conv{window.rank}d({padded}, {_computed(n)}{settings})"
    outputs, inputs = weight.tensor.shape[:2]
    return f"{_layer(n, 'Conv', window, inputs * groups, outputs, settings)}({padded})"


@writes("ConvTranspose")
def transposed_convolution(n: Node) -> Written:
    """PyTorch crops both ends alike, and gives some of the end back. What that cannot say is sliced off."""
    x, weight = n.inputs[:2]
    window, groups = Window.of(n, weight.shape and weight.shape[2:]), n.attribute("group", 1)
    added = n.attribute("output_padding") or [0] * window.rank
    padding, output_padding, slices = [], [], []
    for (before, after), extra, stride in zip(_cropped(n, window, added), added, window.stride, strict=True):
        after -= extra
        if before < 0 or after <= -stride:
            raise Refusal("has no translation for an output that is larger than its input can fill")
        both = before if before - after < stride else max(after, 0)
        padding.append(both)
        output_padding.append(max(both - after, 0))
        slices.append(f"{before - both or ''}:{min(both - after, 0) or ''}")
    settings = keywords(
        stride=(window.stride, 1),
        padding=(padding, 0),
        output_padding=(output_padding, 0),
        groups=([groups], 1),
        dilation=(window.dilation, 1),
    )
    crop = f"[:, :, {', '.join(slices)}]" if set(slices) != {":"} else ""
    if not (weight.tensor and weight.tensor.shape and n.can_hold(weight, n.input(2))):
        return f"F.conv_transpose{window.rank}d({x}, {_computed(n)}{settings}){crop}"
    inputs, outputs = weight.tensor.shape[:2]
    return f"{_layer(n, 'ConvTranspose', window, inputs, outputs * groups, settings)}({x}){crop}"


def _computed(n: Node) -> str:
    """The weight and the bias. PyTorch finds no gradient for some weights that are transposed views."""
    return ", ".join([f"{n.inputs[1]}.contiguous()", *map(str, n.inputs[2:])])


def _cropped(n: Node, window: Window, added: list[int]) -> Pads:
    wanted, shape = n.attribute("output_shape"), n.inputs[0].shape
    totals = [width + extra - step for width, extra, step in zip(window.extent, added, window.stride, strict=True)]
    if wanted:
        sizes = [size for size in (shape or ())[2:] if size is not None]
        if len(sizes) != window.rank:
            raise Refusal("has an output_shape, and needs to know the size of its input")
        axes = zip(totals, sizes, window.stride, wanted[-window.rank :], strict=True)
        totals = [total + size * step - result for total, size, step, result in axes]
        return [window.split(total) if total > 0 else (0, total) for total in totals]
    if window.is_same and min(totals) < 0:
        raise Refusal("has no translation with SAME padding and a stride that is longer than its kernel")
    return [window.split(total) for total in totals] if window.is_same else window.given


def _layer(n: Node, kind: str, window: Window, inputs: int, outputs: int, settings: str) -> str:
    bias: Value | Arranged | None = n.input(2) or n.added_bias(outputs, trailing_axes=window.rank)
    call = f"nn.{kind}{window.rank}d({inputs}, {outputs}, {spelt(window.kernel)}{settings}"
    return n.layer(call + (")" if bias else ", bias=False)"), weight=n.inputs[1], bias=bias)

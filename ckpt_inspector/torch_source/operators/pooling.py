"""Pooling. PyTorch pads both ends alike, by at most half a window, so any other padding is written out."""

from ...core.dtypes import is_float
from ...translation.emitting import Refusal
from ..node import Node, Written, writes
from ..values import literal
from ..windows import Pads, Window, keywords, spelt, symmetric

_THROUGH_PLANES = '''
def through_planes(indices, x):
    """PyTorch counts within each channel of x, and ONNX through all of it."""
    starts = torch.arange(x.shape[0] * x.shape[1], device=x.device) * math.prod(x.shape[2:])
    return indices + starts.reshape(x.shape[:2] + (1,) * (x.ndim - 2))
'''


@writes("MaxPool")
def max_pool(n: Node) -> Written:
    x, window = n.inputs[0], Window.of(n, None)
    rounds_up, dilation = _rounds_up(n, window), keywords(dilation=(window.dilation, 1))
    is_in_order = not n.attribute("storage_order")  # of the indices
    if (padding := _own_padding(window)) is not None:
        settings = padding + dilation + ", ceil_mode=True" * rounds_up
        if not (n.is_used(1) and is_in_order):
            return [_pooled("max", x.code, window, settings)]
        largest, places = n.outputs
        n.line(f"{largest}, {places} = {_pooled('max', x.code, window, settings + ', return_indices=True')}")
        return [largest, f"{n.helper(_THROUGH_PLANES)}({places}, {x})"]
    lowest = "-math.inf" if is_float(x.dtype) else f"torch.iinfo({x}.dtype).min"
    pads = _rounded_up(window) if rounds_up else window.pads()
    return [_pooled("max", window.padded(n, x.code, pads, lowest), window, dilation)]


@writes("AveragePool")
def average_pool(n: Node) -> Written:
    x, window = n.inputs[0], _undilated(n)
    rounds_up, counts_padding = _rounds_up(n, window), bool(n.attribute("count_include_pad"))
    if (padding := _own_padding(window)) is not None:
        uncounted = ", count_include_pad=False" if padding and not counts_padding else ""
        return _pooled("avg", x.code, window, padding + ", ceil_mode=True" * rounds_up + uncounted)
    pads = _rounded_up(window) if rounds_up else window.pads()
    mean = _pooled("avg", window.padded(n, x.code, pads), window)
    if counts_padding and not rounds_up:
        return mean
    mean, counted = n.let(mean), n.let(f"torch.ones_like({x}[:1, :1])")
    if counts_padding and pads:
        counted = window.padded(n, counted, window.given, "1.0")
        pads = [(0, whole[1] - given[1]) for whole, given in zip(pads, window.given, strict=True)]
    return f"{mean} / {_pooled('avg', window.padded(n, counted, pads), window)}"


@writes("LpPool")
def norm_pool(n: Node) -> Written:
    window, power = _undilated(n), literal(n.attribute("p", 2))
    pads = _rounded_up(window) if _rounds_up(n, window) else window.pads()
    padded = window.padded(n, n.let(f"{n.inputs[0]}.abs()"), pads)
    return f"F.lp_pool{window.rank}d({padded}, {power}, {spelt(window.kernel)}, {spelt(window.stride)})"


@writes("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")
def global_pool(n: Node) -> Written:
    x = n.inputs[0]
    if x.rank < 3:
        return x
    over = f"dim={literal(tuple(range(2, x.rank)))}, keepdim=True"
    if n.op == "GlobalLpPool":
        return f"torch.linalg.vector_norm({x}, {literal(n.attribute('p', 2))}, {over})"
    return f"{x}.{'amax' if n.op == 'GlobalMaxPool' else 'mean'}({over})"


def _pooled(kind: str, x: str, window: Window, settings: str = "") -> str:
    stride = "" if window.stride == window.kernel else f", stride={spelt(window.stride)}"
    return f"F.{kind}_pool{window.rank}d({x}, {spelt(window.kernel)}{stride}{settings})"


def _undilated(n: Node) -> Window:
    window = Window.of(n, None)
    if window.extent != window.kernel:
        raise Refusal("has no translation with dilations")
    return window._replace(dilation=[1] * window.rank)


def _rounds_up(n: Node, window: Window) -> bool:
    return bool(n.attribute("ceil_mode")) and not window.is_same and max(window.stride) > 1


def _own_padding(window: Window) -> str | None:
    padding = symmetric(window.pads())
    if padding is None or any(pad > size // 2 for pad, size in zip(padding, window.kernel, strict=True)):
        return None
    return keywords(padding=(padding, 0))


def _rounded_up(window: Window) -> Pads:
    """The pads that give a last, partial window, unless that would start in the padding."""
    axes = zip(window.given, window.stride, window.extent, strict=True)
    return [(before, max(after, min(after + step - 1, width - 1))) for (before, after), step, width in axes]

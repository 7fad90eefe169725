"""As much of each parameter's shape as the graph alone gives."""

from ...core.tensor import PartialShape
from .settings import as_int, as_ints
from .symbol import Symbol, SymbolNode
from .variables import BATCH_NORMS

_KEEP_CHANNELS = BATCH_NORMS | {
    *("Activation", "LeakyReLU", "Pooling", "Dropout", "InstanceNorm", "relu", "clip", "elemwise_add", "_npi_add"),
}


def declared_shape(node: SymbolNode, is_np_shape: bool) -> PartialShape | None:
    """A variable's `__shape__`, with None for its unknown dimensions."""
    shape = as_ints(node.settings.get("__shape__"))
    if shape is None or not (shape or is_np_shape):
        return None
    return tuple(None if size < 0 or (size == 0 and not is_np_shape) else size for size in shape)


def parameter_shapes(symbol: Symbol) -> dict[str, PartialShape]:
    """`__shape__`, completed from layer settings and by following the channel count from layer to layer."""
    symbol = symbol.explicit()
    shapes: dict[str, PartialShape] = {}
    channels: list[int | None] = []
    for node in symbol.nodes:
        if node.is_variable and (shape := declared_shape(node, symbol.is_np_shape)) is not None:
            shapes[node.name] = shape
        produced, weights = _layer(node, channels[node.inputs[0][0]] if node.inputs else None)
        channels.append(produced)
        for entry, implied in zip(node.inputs[1:], weights, strict=False):
            if (source := symbol.nodes[entry[0]]).is_variable:
                known = shapes.get(source.name, implied)
                if len(known) == len(implied):
                    shapes[source.name] = tuple(b if a is None else a for a, b in zip(known, implied, strict=True))
    return shapes


def _layer(node: SymbolNode, channels: int | None) -> tuple[int | None, list[PartialShape]]:
    """The size of axis 1 after this node, and the shapes of its inputs after the first."""
    settings = node.settings
    if node.op == "Convolution" and settings.get("layout", "None") in ("None", "NCW", "NCHW", "NCDHW"):
        filters, groups = as_int(settings.get("num_filter")), as_int(settings.get("num_group")) or 1
        kernel = as_ints(settings.get("kernel")) or ()
        return filters, [(filters, channels and channels // groups, *kernel), (filters,)]
    if node.op == "FullyConnected":
        units = as_int(settings.get("num_hidden"))
        return units if settings.get("flatten", "True") in ("True", "1") else None, [(units, None), (units,)]
    if node.op in BATCH_NORMS and as_int(settings.get("axis"), 1) == 1:
        return channels, [(channels,)] * 4
    return channels if node.op in _KEEP_CHANNELS else None, []

"""Finds the resizes whose sizes were baked in at export, and the tensor whose size each of them stood for."""

from collections.abc import Mapping
from dataclasses import replace

from ...analysis.reachability import reachable
from .settings import as_bool, as_ints
from .symbol import Entry, Symbol, SymbolNode

RESIZE = "_contrib_BilinearResize2D"

_WINDOWED = frozenset({"Convolution", "Convolution_v1", "Deconvolution", "Pooling", "Pooling_v1"})
_FIXED_SIZE = frozenset({"_contrib_AdaptiveAvgPooling2D", "FullyConnected", "Flatten", "mean", "_npi_mean"})
_RESHAPING = frozenset(
    {RESIZE, "UpSampling", "Reshape", "_npx_reshape", "_np_reshape", "Crop", "Pad", "depth_to_space"}
)
_JOINING = frozenset(
    {
        *("Concat", "concat", "_npi_concatenate", "add_n", "ElementWiseSum", "_Plus", "_plus", "_maximum"),
        *(f"{family}_{verb}" for family in ("elemwise", "broadcast") for verb in ("add", "sub", "mul", "div")),
        *("_npi_add", "_npi_subtract", "_npi_multiply"),
    }
)


def is_baked(node: SymbolNode) -> bool:
    if node.op != RESIZE:
        return False
    settings = node.settings
    is_scaled = any(settings.get(key, "None") != "None" for key in ("scale_height", "scale_width"))
    return bool(node.inputs) and settings.get("mode", "size") == "size" and not is_scaled


def guides(symbol: Symbol, inputs: set[str]) -> dict[int, Entry]:
    """For each baked resize that has one, the tensor whose height and width it should take.

    That is a tensor of the input's making which it is joined with or, for a resize on the way out, the image itself.
    The old input size is stored nowhere, and a ratio would round wrongly, so nothing is derived from the old numbers.
    """
    nodes, heads = symbol.nodes, {head[0] for head in symbol.heads}
    readers: list[list[int]] = [[] for _ in nodes]
    for position, node in enumerate(nodes):
        for entry in node.inputs:
            readers[entry[0]].append(position)
    regions = {p: _same_size_region(symbol, readers, p) for p, node in enumerate(nodes) if is_baked(node)}
    found: dict[int, Entry] = {}
    while True:
        following = _following(symbol, inputs, found)
        pending = [position for position in regions if position not in found]
        linked = with_guides(symbol, found)
        joined = {p: guide for p in pending if (guide := _partner(linked, p, regions[p], following))}
        image = next(
            (n.inputs[0] for n in nodes if n.op in _WINDOWED and n.inputs and n.inputs[0][0] in following), None
        )
        final = {p: image for p in pending if image and image[0] not in regions[p] and not heads.isdisjoint(regions[p])}
        # One at a time: a guide must not depend on its resize, and each new guide adds a dependency.
        if (choice := next(iter((joined or final).items()), None)) is None:
            return found
        found[choice[0]] = choice[1]


def with_guides(symbol: Symbol, found: Mapping[int, Entry]) -> Symbol:
    """Each resize takes its guide as a second input. The nodes keep their places, so they may need `sorted`."""
    nodes = list(symbol.nodes)
    for position, guide in found.items():
        node = nodes[position].with_settings({"mode": "like", "height": None, "width": None})
        nodes[position] = replace(node, inputs=(node.inputs[0], guide))
    return replace(symbol, nodes=tuple(nodes))


def _same_size_region(symbol: Symbol, readers: list[list[int]], start: int) -> list[int]:
    """The node and what follows it at the same height and width, nearest first."""
    return reachable([start], lambda node: [reader for reader in readers[node] if _keeps_size(symbol.nodes[reader])])


def _partner(symbol: Symbol, resize: int, region: list[int], following: set[int]) -> Entry | None:
    for node in (symbol.nodes[position] for position in region):
        for entry in node.inputs if node.op in _JOINING else ():
            if entry[0] in following and entry[0] not in region and resize not in symbol.ancestors([entry[0]]):
                return entry
    return None


def _following(symbol: Symbol, inputs: set[str], guided: Mapping[int, Entry]) -> set[int]:
    """The nodes whose height and width change with those of the input."""
    following = set(guided)
    for position, node in enumerate(symbol.nodes):
        is_fixed = node.op in _FIXED_SIZE or is_baked(node) or (node.op in _WINDOWED and _pools_to_size(node))
        if node.name in inputs if node.is_variable else not is_fixed and any(e[0] in following for e in node.inputs):
            following.add(position)
    return following


def _pools_to_size(node: SymbolNode) -> bool:
    return as_bool(node.settings.get("global_pool")) or node.settings.get("output_size", "None") != "None"


def _keeps_size(node: SymbolNode) -> bool:
    if node.op not in _WINDOWED:
        return node.op not in _FIXED_SIZE | _RESHAPING
    kernel = as_ints(node.settings.get("kernel")) or ()

    def per_axis(key: str, default: int) -> tuple[int, ...]:
        return as_ints(node.settings.get(key)) or (default,) * len(kernel)

    axes = zip(kernel, per_axis("stride", 1), per_axis("pad", 0), per_axis("dilate", 1), strict=False)
    return not _pools_to_size(node) and all(step == 1 and 2 * pad == gap * (size - 1) for size, step, pad, gap in axes)

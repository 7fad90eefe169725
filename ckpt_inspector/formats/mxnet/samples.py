"""Seeded inputs that a graph can take, for trying an export."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ...analysis.samples import seeded
from ...core.shapes import InputShapes
from ...core.tensor import PartialShape
from .settings import as_int
from .symbol import Symbol, SymbolNode

# Tried in turn for the unknown dimensions after the first, which is taken for the batch.
_SIZES = (64, 224, 112, 32, 24, 48, 12, 28, 299, 300, 416, 512, 16, 8, 1)
_INDEX_INPUTS = {"Embedding": 0, "take": 1, "pick": 1, "one_hot": 0, "gather_nd": 1}
_LENGTH_INPUTS = {"SequenceMask": 1, "SequenceLast": 1, "SequenceReverse": 1, "softmax": 1}


def sample_inputs(
    symbol: Symbol, inputs: Mapping[str, tuple[PartialShape, str]], suits: Callable[[InputShapes], bool]
) -> dict[str, np.ndarray] | None:
    """For inputs of these shapes and types. None if no size tried for the unknown dimensions suits the graph."""
    is_dynamic = any(None in shape for shape, _ in inputs.values())
    for size in _SIZES:
        shapes = {
            name: tuple((size if axis else 1) if known is None else known for axis, known in enumerate(shape))
            for name, (shape, _) in inputs.items()
        }
        if not is_dynamic or suits(shapes):
            ranges = _integer_ranges(symbol.nodes)
            return {name: seeded(name, shapes[name], dtype, ranges.get(name)) for name, (_, dtype) in inputs.items()}
    return None


def _integer_ranges(nodes: Sequence[SymbolNode]) -> dict[str, tuple[int, int]]:
    """MXNet passes token ids and lengths as floats. Follow each such use back to the input that it comes from."""
    ranges: dict[str, tuple[int, int]] = {}
    for node in nodes:
        slot = _INDEX_INPUTS.get(node.op, _LENGTH_INPUTS.get(node.op))
        if slot is not None and slot < len(node.inputs):
            source = nodes[node.inputs[slot][0]]
            while len(source.inputs) == 1:
                source = nodes[source.inputs[0][0]]
            bounds = (1, 2) if node.op in _LENGTH_INPUTS else (0, max(as_int(node.settings.get("input_dim")) or 1, 1))
            ranges[source.name] = min(bounds, ranges.get(source.name, bounds))
    return ranges

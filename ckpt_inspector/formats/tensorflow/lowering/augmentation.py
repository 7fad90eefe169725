"""Keras's random image layers, which `predict()` skips and which `export()` of Keras 3 leaves active."""

import re
from collections import defaultdict
from collections.abc import Mapping

from ....wire.protobuf import Message
from ..graphs.graph_file import node_name

# Those that hand their input on at inference. RandomCrop does not.
_LAYER = re.compile(
    r"(?:.*/)?random_(?:flip|rotation|zoom|translation|shear|contrast|brightness|hue|saturation|sharpness)(?:_\d+)*(?=/)"
)
_ON_VARIABLES = ("ReadVariableOp", "AssignVariableOp")  # the state of the layer's seed


def augmentations(nodes: Mapping[str, Message], results: list[str]) -> dict[str, tuple[str, str]]:
    """For the last node of each such layer in a function: the layer's name, and the value that it takes.

    A layer is known by its default name, its random numbers, and its one way in and one way out.
    """
    layers = {name: match[0] for name in nodes if (match := _LAYER.match(name))}
    entries, exits = defaultdict(set), defaultdict(set)
    edges = [(node, text) for node in nodes.values() if node.op not in _ON_VARIABLES for text in node.input]
    for taker, text in (*((node.name, text) for node, text in edges), *(("", text) for text in results)):
        source = node_name(text).partition(":")[0]
        if not text.startswith("^") and layers.get(source) != layers.get(taker):
            entries[layers.get(taker)].add(text)
            exits[layers.get(source)].add(source)
    drawing = {layer for name, layer in layers.items() if nodes[name].op.startswith("StatelessRandom")}
    return {
        exits[layer].pop(): (layer, entries[layer].pop())
        for layer in sorted(drawing)
        if len(entries[layer]) == len(exits[layer]) == 1
    }

"""Operators that hold graphs. MXNet infers nothing for `_cond` and `_while_loop`, so they have tests of their own."""

from collections.abc import Iterator
from random import Random
from typing import Any

from ..case import Case, shape, spoiled
from .images import images, window


def graph(variables: int, *layers: tuple[str, list[int], dict[str, object]], heads: int = 1) -> dict[str, Any]:
    """Some variables and then the layers, of which the last gives every output."""
    nodes: list[dict[str, Any]] = [{"op": "null", "name": f"v{i}", "inputs": []} for i in range(variables)]
    for op, inputs, settings in layers:
        attrs = {key: str(value) for key, value in settings.items()}
        nodes.append({"op": op, "name": f"n{len(nodes)}", "attrs": attrs, "inputs": [[i, 0, 0] for i in inputs]})
    return {"nodes": nodes, "arg_nodes": list(range(variables)), "heads": [[len(nodes) - 1, 0, 0]] * heads}


def cases(rng: Random) -> Iterator[Case]:
    for _ in range(5):
        steps, batch, features, units = shape(rng, 4, 4)
        dense: dict[str, object] = {"num_hidden": units, "no_bias": True}
        cell = graph(3, ("FullyConnected", [0, 1], dense), ("elemwise_add", [3, 2], {}), heads=2)
        loop = {"num_args": 4, "num_outputs": 2, "num_out_data": 1}
        places = {"in_data_locs": [0], "in_state_locs": [2], "remain_locs": [1]}
        inputs = [(steps, batch, features), spoiled(rng, (batch, units), 0.3), None]
        yield Case("_foreach", inputs, loop | places, subgraphs=[cell])
        yield Case("_npx_foreach", inputs, loop | places | {"in_state_index": [0]}, np=True, subgraphs=[cell])
        layer = graph(2, ("FullyConnected", [0, 1], dense))
        yield Case("_sg_mkldnn_fully_connected", [shape(rng, 2, 4), None], subgraphs=[layer])
        yield Case(
            "_sg_mkldnn_fully_connected", [shape(rng, 2, 4), *[None] * 5], {"quantized": True}, subgraphs=[layer]
        )
        settings = window(rng, 2) | {"num_filter": units}
        fused = graph(3, ("Convolution", [0, 1, 2], settings), ("Activation", [3], {"act_type": "relu"}))
        for extra in (0, 2):
            flags = {"with_act": True, "quantized": extra > 0}
            yield Case("_sg_mkldnn_conv", [images(rng, 3), *[None] * (2 + extra)], flags, subgraphs=[fused])

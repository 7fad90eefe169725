"""Open and export an ONNX file with 400 MiB of weights, beside the onnx package; export MXNet models to ONNX."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .harness import Row, Side, answer_of, faster, figures, measure, smaller

SIDE = 1024
LAYER_MIB = 4
LAYERS = 100
LAYERS_PAST_THE_LIMIT = 520

_SETUP = "import pandas, onnx, ckpt_inspector as ci; import ckpt_inspector.registry; ci.load"


def run(scratch: Path, layers: int = LAYERS, most_layers: int = LAYERS_PAST_THE_LIMIT) -> Iterator[Row]:
    model, copy, allowed = str(scratch / "m.onnx"), str(scratch / "copy.onnx"), 200 + LAYER_MIB
    [translated] = measure(_translation(scratch, layers, model), rounds=1)
    yield Row("MXNet to ONNX", figures(translated), "", f"under {allowed} MiB", translated.peak_mib < allowed)

    ours, peer = measure(
        Side(_SETUP, f"names = ci.load({model!r}).table()['name']", "sorted(names)"),
        Side("import onnx", f"m = onnx.load({model!r})", "sorted(t.name for t in m.graph.initializer)"),
        rounds=3,
    )
    yield faster("Open", ours, peer, times=10)
    yield smaller("Open, memory", ours, peer, mib=200)

    is_same = f"__import__('filecmp').cmp({model!r}, {copy!r}, shallow=False)"
    ours, peer = measure(
        Side(_SETUP, f"ci.load({model!r}).export({copy!r}, overwrite=True)", is_same),
        Side("import onnx", f"onnx.save(onnx.load({model!r}), {copy!r})", "True"),
        rounds=1,
    )
    yield Row("Export", figures(ours), figures(peer), f"under {allowed} MiB", ours.peak_mib < allowed)
    os.remove(copy)

    [large] = measure(_translation(scratch, most_layers, model), rounds=1)
    session = f"s = onnxruntime.InferenceSession({model!r}); y = s.run(None, {{'data': x}})[0]"
    setup = f"import numpy as np, onnxruntime; x = np.arange({SIDE}, dtype='f4')[None]"
    is_right = answer_of(Side(setup, session, f"bool((y == np.roll(x, {sum(range(most_layers))})).all())"))
    is_met = is_right and large.peak_mib < allowed
    yield Row("MXNet to ONNX, past 2 GiB", figures(large), "", f"right, under {allowed} MiB", is_met)


def _translation(scratch: Path, layers: int, out: str) -> Side:
    """Layer n rolls its input by n places, so the result is exact, and depends on every weight."""
    import ckpt_inspector as ci

    nodes: list[dict[str, object]] = [{"op": "null", "name": "data", "inputs": []}]
    settings = {"num_hidden": str(SIDE), "no_bias": "True"}
    for n in range(layers):
        nodes.append({"op": "null", "name": f"fc{n}_weight", "inputs": []})
        inputs = [[2 * n, 0, 0], [2 * n + 1, 0, 0]]
        nodes.append({"op": "FullyConnected", "name": f"fc{n}", "attrs": settings, "inputs": inputs})
    variables = [at for at, node in enumerate(nodes) if node["op"] == "null"]
    symbol = scratch / "m-symbol.json"
    twice = np.tile(np.eye(SIDE, dtype="f4"), (2, 1))
    weights = {f"arg:fc{n}_weight": twice[SIDE - n : 2 * SIDE - n] for n in range(layers)}
    ci.load(weights).export(scratch / "m-0000.params", overwrite=True)
    graph = {"nodes": nodes, "arg_nodes": variables, "heads": [[2 * layers, 0, 0]]}
    symbol.write_text(json.dumps(graph | {"attrs": {"mxnet_version": ["int", 10901]}}))
    return Side(
        _SETUP, f"ci.load({str(symbol)!r}).export({out!r}, inputs={{'data': (1, {SIDE})}}, overwrite=True)", "0"
    )

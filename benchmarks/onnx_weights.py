"""Open and export an ONNX file with 400 MiB of weights, beside the onnx package; export MXNet models to ONNX."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from .compare_models import PEAKS_OF_CHILDREN
from .harness import Measurement, Row, Side, answer_of, faster, figures, measure, smaller

SIDE = 1024
LAYER_MIB = 4
LAYERS = 100
LAYERS_PAST_THE_LIMIT = 520

_SETUP = "import onnx, ckpt_inspector as ci, ckpt_inspector.checkpoint"


def run(scratch: Path, layers: int = LAYERS, most_layers: int = LAYERS_PAST_THE_LIMIT) -> Iterator[Row]:
    model, copy, allowed = str(scratch / "m.onnx"), str(scratch / "copy.onnx"), 200 + LAYER_MIB
    yield from translation_rows("MXNet to ONNX", _translation(scratch, layers, model), allowed)

    ours, peer = measure(
        Side(f"import pandas; {_SETUP}", f"names = ci.load({model!r}).table()['name']", "sorted(names)"),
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
    Path(copy).unlink()

    yield from translation_rows("MXNet to ONNX, past 2 GiB", _translation(scratch, most_layers, model), allowed)
    session = f"s = onnxruntime.InferenceSession({model!r}); y = s.run(None, {{'data': x}})[0]"
    setup = f"import numpy as np, onnxruntime; x = np.arange({SIDE}, dtype='f4')[None]"
    is_right = answer_of(Side(setup, session, f"bool((y == np.roll(x, {sum(range(most_layers))})).all())"))
    yield Row("  its result", "right" if is_right else "wrong", "", "right", is_right)


def translation_rows(label: str, side: Side, allowed: int) -> Iterator[Row]:
    """ONNX Runtime and shape inference work in processes of their own."""
    answer = f"[_seconds, _peak / 2**20, {PEAKS_OF_CHILDREN} / 1024]"
    seconds, own, children = answer_of(replace(side, setup=f"from pathlib import Path; {side.setup}", answer=answer))
    for name, peak in ((label, own), ("  with its child processes", own + children)):
        yield Row(name, figures(Measurement(seconds, peak)), "", f"under {allowed} MiB", peak < allowed)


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

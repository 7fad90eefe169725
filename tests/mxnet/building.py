"""Small MXNet files, written without the product."""

import json
import struct

import numpy as np


def write_params(path, arrays):
    """V2 records of float32. A tuple stands for ones of that shape."""
    data = struct.pack("<QQQ", 0x112, 0, len(arrays))
    for value in arrays.values():
        array = np.ones(value, "<f4") if isinstance(value, tuple) else np.asarray(value, "<f4")
        data += struct.pack(f"<Iii{array.ndim}qiii", 0xF993FAC9, 0, array.ndim, *array.shape, 1, 0, 0) + array.tobytes()
    data += struct.pack("<Q", len(arrays))
    path.write_bytes(data + b"".join(struct.pack("<Q", len(key.encode())) + key.encode() for key in arrays))


def write_model(folder, layers, arrays=None, heads=None, version=10901):
    """`layers` are (op, name, input names, settings); an input that is no layer becomes a variable."""
    nodes, positions = [], {}

    def add(op, name, inputs=(), settings=None):
        edges = [[positions[i] if i in positions else add("null", i), 0, 0] for i in inputs]
        nodes.append(
            {"op": op, "name": name, "attrs": {k: str(v) for k, v in (settings or {}).items()}, "inputs": edges}
        )
        positions[name] = len(nodes) - 1
        return positions[name]

    for layer in layers:
        add(*layer)
    graph = {
        "nodes": nodes,
        "arg_nodes": [position for position, node in enumerate(nodes) if node["op"] == "null"],
        "heads": [[positions[name], 0, 0] for name in heads or [layers[-1][1]]],
        "attrs": {"mxnet_version": ["int", version]},
    }
    (folder / "model-symbol.json").write_text(json.dumps(graph))
    if arrays is not None:
        write_params(folder / "model-0000.params", arrays)
    return folder / "model-symbol.json"


def exported_graph(ckpt, folder):
    ckpt.export(folder)
    return json.loads((folder / "model-symbol.json").read_text(encoding="utf-8"))


def node(graph, name):
    return next(node for node in graph["nodes"] if node["name"] == name)


def finding(ckpt, code, target=None, **question):
    """The one finding with this code, or None."""
    found = [f for f in ckpt.diagnose(target, **question) if f.code == code]
    assert len(found) <= 1
    return found[0] if found else None

"""Graphs for the tests of diagram, layout and view."""

import gzip
import json
from dataclasses import replace
from pathlib import Path

from ckpt_inspector.core.graph import Edge, Graph, Node
from tests.support import FIXTURES

REAL_GRAPHS = ["inceptionv3", "lstm_unrolled", "ssd_512_mobilenet"]


def write_symbol(name, folder):
    """Write one of `REAL_GRAPHS` as a symbol file, and return its path."""
    case = json.loads(gzip.decompress((FIXTURES / "mxnet-shapes" / f"{name}.json.gz").read_bytes()))
    path = Path(folder) / f"{name}-symbol.json"
    path.write_text(json.dumps(case["symbol"]), encoding="utf-8")
    return path


def write_units(folder, count):
    """Write a symbol of `count` units, named as Gluon names a ResNet's, and return its path."""
    nodes = [{"op": "null", "name": "data", "inputs": []}]

    def add(op, name, *inputs, **attrs):
        nodes.append({"op": op, "name": name, "inputs": [[node, 0, 0] for node in inputs], "attrs": attrs})
        return len(nodes) - 1

    last = 0
    for unit in range(count):
        conv = f"resnetv10_stage3_conv{unit}"
        weights = add("null", f"{conv}_weight"), add("null", f"{conv}_bias")
        branch = add("Convolution", f"{conv}_fwd", last, *weights, kernel="(1, 1)", num_filter="4")
        branch = add("Activation", f"resnetv10_stage3_relu{unit}_fwd", branch, act_type="relu")
        last = add("elemwise_add", f"resnetv10_stage3__plus{unit}", branch, last)
    variables = [position for position, node in enumerate(nodes) if node["op"] == "null"]
    path = Path(folder) / "units-symbol.json"
    path.write_text(json.dumps({"nodes": nodes, "arg_nodes": variables, "heads": [[last, 0, 0]]}), encoding="utf-8")
    return path


def data(name):
    return Node(name=name, op="null", kind="input")


def parameter(name):
    return Node(name=name, op="null", kind="parameter", tensors=(name,))


def operator(name, *inputs, op="Dense", **fields):
    return Node(name=name, op=op, kind="operator", inputs=tuple(map(Edge, inputs)), **fields)


def graph_of(*nodes):
    """A graph that returns its last node."""
    return Graph(nodes, (Edge(len(nodes) - 1),))


def chain(length):
    return graph_of(data("x"), *(operator(f"step{i}", i - 1) for i in range(1, length)))


def tied():
    """Two layers that share a weight, and a parameter that nothing uses."""
    return graph_of(
        data("x"),
        parameter("shared_weight"),
        parameter("first_bias"),
        operator("first", 0, 1, 2, attrs={"units": "4"}),
        parameter("spare"),
        operator("second", 3, 1),
    )


def scoped(node):
    return replace(node, scope=tuple(node.name.split("/")[:-1]))


def layered():
    """The layers net/a and net/b, which read their weights through plumbing, and an initializer."""
    nodes = [data("x")]
    for layer in ("net/a", "net/b"):
        first = len(nodes)
        nodes += [
            parameter(f"{layer}/w"),
            operator(f"{layer}/w/read", first, op="Identity", plumbing="read"),
            operator(f"{layer}/mul", first - 1, first + 1),
            operator(f"{layer}/relu", first + 2, op="Relu"),
        ]
    nodes += [
        operator("net/a/w/assign", 1, op="Assign", plumbing="initializer"),
        operator("init", op="NoOp", after=(9,), plumbing="initializer"),
    ]
    return Graph(tuple(map(scoped, nodes)), (Edge(8),))

"""The JSON graph of TVM's graph executor, with the shape and type of every output; or NNVM's, not yet compiled."""

import json
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from ...analysis.scopes import find_scopes
from ...core import limits
from ...core.contents import Output
from ...core.errors import DamagedError
from ...core.graph import Edge, Graph, InputSpec, Node
from ...core.source import Source
from ...core.tensor import Shape
from ...wire.documents import encode, read_json
from .type_codes import parse_dtype, with_lanes

_NNVM_LAYERS = ("conv2d", "conv2d_transpose", "dense", "batch_norm", "prelu")
_WEIGHTED_KERNEL = re.compile(r"conv|dense|batch_norm|prelu")
_WEIGHT_NAME = re.compile(r"weight|bias|kernel|gamma|beta|batch_?norm|embedding|param|(moving|running)_", re.IGNORECASE)
_INPUT_NAME = re.compile(r"(?<![a-z])(data|inputs?|images?|mask|label|ids|state)(?![a-z])", re.IGNORECASE)


class NodeOutput(NamedTuple):
    """One output of a node. Before a graph is compiled, it is not known."""

    shape: Shape | None = None
    dtype: str | None = None


@dataclass(frozen=True, eq=False)
class ExecutorGraph:
    name: str
    document: Mapping[str, Any]
    entries: tuple[tuple[NodeOutput, ...], ...]  # by node
    is_compiled: bool = True

    @cached_property
    def layer_weights(self) -> set[str]:
        """The variables that NNVM's layers take after their data."""
        nodes = self.document["nodes"]
        sources = (nodes[edge[0]] for node in nodes if node["op"] in _NNVM_LAYERS for edge in node["inputs"][1:])
        return {source["name"] for source in sources if source["op"] == "null"}

    @cached_property
    def likely_weights(self) -> set[str]:
        """A guess, for want of the .params: the variables named like weights, or that a layer takes after its data."""
        nodes = self.document["nodes"]
        layers = (node for node in nodes if _WEIGHTED_KERNEL.search(str(node.get("attrs", {}).get("func_name"))))
        operands = {nodes[edge[0]]["name"] for node in layers for edge in node["inputs"][1:]}
        return {
            name
            for name in self.variables
            if _WEIGHT_NAME.search(name) or (name in operands and not _INPUT_NAME.search(name))
        }

    @cached_property
    def variables(self) -> dict[str, NodeOutput]:
        """Inputs and weights, which the graph does not tell apart."""
        pairs = zip(self.document["nodes"], self.entries, strict=True)
        return {node["name"]: entries[0] for node, entries in pairs if node["op"] == "null"}

    def view(self, parameters: Container[str]) -> Graph:
        stored = self.document["nodes"]
        settings = [node.get("attrs", {}) for node in stored]
        ops = [str(attrs.get("func_name", node["op"])) for node, attrs in zip(stored, settings, strict=True)]
        inputs = [tuple(Edge(*edge[:2]) for edge in node["inputs"]) for node in stored]
        operators = [position for position, node in enumerate(stored) if node["op"] != "null"]
        scopes = find_scopes([node["name"] for node in stored], ops, inputs, operators)
        nodes = []
        for position, node in enumerate(stored):
            is_variable = node["op"] == "null"
            is_parameter = is_variable and node["name"] in parameters
            nodes.append(
                Node(
                    name=node["name"],
                    op=ops[position].removeprefix("tvmgen_default_"),
                    kind="parameter" if is_parameter else "input" if is_variable else "operator",
                    inputs=inputs[position],
                    attrs=settings[position],
                    tensors=(node["name"],) if is_parameter else (),
                    scope=scopes[position],
                )
            )
        specs = tuple(InputSpec(node.name, *self.variables[node.name]) for node in nodes if node.kind == "input")
        return Graph(tuple(nodes), tuple(Edge(*edge[:2]) for edge in self.document["heads"]), specs)

    def renamed(self, names: Mapping[str, str]) -> "ExecutorGraph":
        nodes = [
            n | {"name": names.get(n["name"], n["name"])} if n["op"] == "null" else n for n in self.document["nodes"]
        ]
        return replace(self, document={**self.document, "nodes": nodes})

    def output(self) -> Output:
        return Output.of_bytes(self.name, encode(json.dumps(self.document, ensure_ascii=False, indent=2)))


def read_graph(name: str, source: Source) -> ExecutorGraph:
    document = read_json(source, counting=(limits.NODES, "op"))
    match document:
        case {"nodes": list(nodes), "heads": list(heads)}:
            pass
        case _:
            raise _malformed(source, 'it lacks "nodes" or "heads"')
    limits.NODES.check(len(nodes), source.name)
    for position, node in enumerate(nodes):
        match node:
            case {"op": str(), "name": str(), "inputs": list(edges)} if isinstance(node.get("attrs", {}), dict):
                _require_edges(source, edges, position)
            case _:
                raise _malformed(source, f'node {position} lacks "op", "name" or "inputs"')
    _require_edges(source, heads, len(nodes))
    match document.get("attrs"):
        case {"shape": [_, list(shapes)], "dltype": [_, list(types)]}:
            pass
        case _ if all(node["op"] != "tvm_op" for node in nodes):
            return ExecutorGraph(name, document, ((NodeOutput(),),) * len(nodes), is_compiled=False)
        case _:
            raise _malformed(source, "it lacks the shapes and types of the outputs")
    starts = document.get("node_row_ptr") or [0, *accumulate(1 for _ in nodes)]
    is_list = isinstance(starts, list) and len(starts) == len(nodes) + 1 and all(type(start) is int for start in starts)
    spans = list(map(range, starts, starts[1:])) if is_list else []
    if not is_list or not all(spans) or starts[0] != 0 or starts[-1] > min(len(shapes), len(types)):
        raise _malformed(source, "its shapes and types do not match its nodes")
    if not all(isinstance(shape, list) and all(type(size) is int for size in shape) for shape in shapes):
        raise _malformed(source, "one of its shapes is no list of integers")
    parsed = [parse_dtype(str(text)) for text in types]
    entries = [
        NodeOutput(with_lanes(shape, lanes), dtype) for shape, (dtype, lanes) in zip(shapes, parsed, strict=False)
    ]
    return ExecutorGraph(name, document, tuple(tuple(entries[span.start : span.stop]) for span in spans))


def _require_edges(source: Source, edges: list[Any], bound: int) -> None:
    for edge in edges:
        match edge:
            case [int(node), int(), *_] if 0 <= node < bound:
                continue
        raise _malformed(source, f"the edge {str(edge)[:40]} leads to no earlier node")


def _malformed(source: Source, cause: str) -> DamagedError:
    return DamagedError(source.name, f"this is not a valid graph for TVM's executor: {cause}.")

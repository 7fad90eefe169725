"""A symbol as the graph that people see."""

from collections.abc import Container

from ...core.graph import Edge, Graph, Node, NodeKind
from .symbol import Symbol, SymbolNode

_SUBGRAPH_NAMES = {"foreach": ("body",), "while_loop": ("condition", "body"), "cond": ("condition", "then", "else")}


def graph_view(symbol: Symbol, parameters: Container[str]) -> Graph:
    nodes = tuple(_node_view(symbol, node, parameters) for node in symbol.nodes)
    return Graph(nodes, tuple(Edge(head[0], head[1]) for head in symbol.heads))


def _node_view(symbol: Symbol, node: SymbolNode, parameters: Container[str]) -> Node:
    kind: NodeKind = "operator" if not node.is_variable else "parameter" if node.name in parameters else "input"
    labels = _SUBGRAPH_NAMES.get(node.op.removeprefix("_npx").lstrip("_"), ()) if node.subgraphs else ()
    return Node(
        name=node.name,
        op=node.op,
        kind=kind,
        inputs=tuple(Edge(entry[0], entry[1]) for entry in node.inputs),
        attrs=node.settings,
        tensors=(node.name,) if kind == "parameter" else tuple(symbol.implied_inputs(node)),
        subgraphs={
            labels[index] if index < len(labels) else f"subgraph {index}": graph_view(subgraph, parameters)
            for index, subgraph in enumerate(node.subgraphs)
        },
    )

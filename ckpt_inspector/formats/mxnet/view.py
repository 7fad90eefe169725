"""A symbol as the graph that people see."""

from collections.abc import Container, Sequence

from ...analysis.scopes import find_scopes
from ...core.bulk import in_bulk
from ...core.graph import Edge, Graph, InputSpec, Node, NodeKind, Scope
from .symbol import Symbol, SymbolNode
from .variables import declared_dtype, declared_shape

_SUBGRAPH_NAMES = {"foreach": ("body",), "while_loop": ("condition", "body"), "cond": ("condition", "then", "else")}


@in_bulk()
def graph_view(symbol: Symbol, parameters: Container[str]) -> Graph:
    stored = symbol.nodes
    scopes = find_scopes(
        [node.name for node in stored],
        [node.op for node in stored],
        [node.inputs for node in stored],
        [position for position, node in enumerate(stored) if not node.is_variable],
    )
    nodes = tuple(_node_view(symbol, node, scope, parameters) for node, scope in zip(stored, scopes, strict=True))
    specs = tuple(_input_spec(symbol, stored[position]) for position, node in enumerate(nodes) if node.kind == "input")
    outputs = tuple(Edge(head[0], head[1]) for head in symbol.heads)
    return Graph(nodes, outputs, specs, output_names=tuple(_output_name(nodes, edge) for edge in outputs))


def _output_name(nodes: Sequence[Node], edge: Edge) -> str:
    """As `list_outputs` has it. Only the operator knows what it calls a later result, so that gets its number."""
    if not 0 <= edge.node < len(nodes):
        return ""
    node = nodes[edge.node]
    if node.kind != "operator":
        return node.name
    return f"{node.name}[{edge.output}]" if edge.output or "num_outputs" in node.attrs else f"{node.name}_output"


def _input_spec(symbol: Symbol, node: SymbolNode) -> InputSpec:
    if "__shape__" not in node.settings and "__dtype__" not in node.settings:  # most, and parsing takes time
        return InputSpec(node.name)
    return InputSpec(node.name, declared_shape(node, symbol.is_np_shape), declared_dtype(node))


def _node_view(symbol: Symbol, node: SymbolNode, scope: Scope, parameters: Container[str]) -> Node:
    kind: NodeKind = "operator" if node.op != "null" else "parameter" if node.name in parameters else "input"
    return Node(
        name=node.name,
        op=node.op,
        kind=kind,
        inputs=tuple([Edge(entry[0], entry[1]) for entry in node.inputs]) if node.inputs else (),
        attrs=node.settings,
        tensors=(node.name,) if kind == "parameter" else tuple(symbol.implied_inputs(node)),
        subgraphs=_subgraph_views(node, parameters) if node.subgraphs else {},
        scope=scope,
    )


def _subgraph_views(node: SymbolNode, parameters: Container[str]) -> dict[str, Graph]:
    labels = _SUBGRAPH_NAMES.get(node.op.removeprefix("_npx").lstrip("_"), ())
    return {
        labels[index] if index < len(labels) else f"subgraph {index}": graph_view(subgraph, parameters)
        for index, subgraph in enumerate(node.subgraphs)
    }

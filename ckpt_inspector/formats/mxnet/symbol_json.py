"""Symbol JSON of every release, read and written in the dialect that the file uses."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ...core import limits
from ...core.errors import DamagedError
from ...core.source import MemorySource, Source
from ...wire.dmlc_json import refused_spelling
from ...wire.documents import encode, read_json, read_whole
from .symbol import Entry, Symbol, SymbolNode

_SETTINGS_KEYS = ("param", "attr", "attrs")  # to 0.8 (beside `attr`), to 0.11, and since
_GRAPH_KEYS = frozenset({"nodes", "arg_nodes", "node_row_ptr", "heads", "attrs"})
_NODE_KEYS = frozenset({"op", "name", "inputs", "backward_source_id", "control_deps", "subgraphs", *_SETTINGS_KEYS})
_INTEGERS = frozenset({int, bool})


class _Malformed(Exception):
    pass


def read_symbol(source: Source) -> Symbol:
    text = read_whole(source)
    try:
        symbol = _symbol(read_json(MemorySource(source.name, text), counting=(limits.NODES, "op")), 0, source.name)
    except _Malformed as error:
        raise DamagedError(source.name, f"this is not a valid symbol graph: {error}.") from None
    return replace(symbol, misspelling=refused_spelling(text))


def refused_structure(symbol: Symbol) -> Iterator[str]:
    """What our reader passes over in the stored JSON, and MXNet's does not."""
    for graph in symbol.graphs():
        document, nodes = graph.stored, graph.stored["nodes"]
        yield from (f"the key {key!r}" for key in document if key not in _GRAPH_KEYS)
        variables = [position for position, node in enumerate(nodes) if node["op"] == "null"]
        listed = document.get("arg_nodes")
        if not (isinstance(listed, list) and _INTEGERS.issuperset(map(type, listed)) and {*listed} <= {*variables}):
            yield 'no valid "arg_nodes"'
        yield from (f"no type for {key!r}" for key, value in graph.attrs.items() if not isinstance(value, list))
        for node in nodes:
            if not _NODE_KEYS.issuperset(node):
                yield f"the key {min(node.keys() - _NODE_KEYS)!r} in a node"
            for key in _SETTINGS_KEYS:
                if key in node and not all(type(value) is str for value in node[key].values()):
                    yield "a setting that is not in quotes"


def _symbol(document: Any, depth: int, file: str) -> Symbol:
    limits.NESTING.check(depth, file)
    match document:
        case {"nodes": list(stored), "heads": list(heads)} if isinstance(attrs := document.get("attrs", {}), dict):
            limits.NODES.check(len(stored), file)
            nodes = tuple(_node(node, position, depth, file) for position, node in enumerate(stored))
            return Symbol(nodes, _entries(heads, len(nodes), "an output"), attrs, document)
    raise _Malformed('it lacks the lists "nodes" and "heads"')


def _node(stored: Any, position: int, depth: int, file: str) -> SymbolNode:
    """Run for every node, so it checks types directly: a `match` takes several times as long."""
    fields = stored if type(stored) is dict else {}
    op, name, inputs = fields.get("op"), fields.get("name"), fields.get("inputs")
    if type(op) is not str or type(name) is not str or type(inputs) is not list:
        raise _Malformed(f'node {position} lacks "op", "name" or "inputs"')
    if len(stored) == 3:  # it has nothing else, as many variables and sums do
        return SymbolNode(op, name, _entries(inputs, position, name) if inputs else (), {}, (), (), stored)
    settings = _settings(stored)
    subgraphs, deps = stored.get("subgraphs", []), stored.get("control_deps", [])
    if settings is None or type(subgraphs) is not list or type(deps) is not list:
        raise _Malformed(f"the settings or subgraphs of node {name!r} have the wrong form")
    return SymbolNode(
        op,
        name,
        _entries(inputs, position, name) if inputs else (),
        settings,
        tuple(_symbol(subgraph, depth + 1, file) for subgraph in subgraphs) if subgraphs else (),
        tuple(entry[0] for entry in _entries([[dep, 0] for dep in deps], position, name)) if deps else (),
        stored,
    )


def _settings(stored: Mapping[str, Any]) -> dict[str, str] | None:
    merged: dict[str, str] = {}
    for key in _SETTINGS_KEYS:
        if key in stored:
            if not isinstance(stored[key], dict):
                return None
            for name, value in stored[key].items():
                merged[name] = value if type(value) is str else str(value)
    return merged


def _entries(entries: list[Any], bound: int, owner: str) -> tuple[Entry, ...]:
    for entry in entries:
        is_numbers = (
            type(entry) is list
            and 2 <= len(entry) <= 3
            and type(entry[0]) in _INTEGERS
            and type(entry[1]) in _INTEGERS
            and type(entry[-1]) in _INTEGERS
        )
        if not (is_numbers and 0 <= entry[0] < bound and entry[1] >= 0):
            raise _Malformed(f"{owner} refers to {str(entry)[:40]}, which is no earlier node")
    return tuple(map(tuple, entries))


def symbol_bytes(symbol: Symbol) -> bytes:
    """A node a line. MXNet's reader knows no \\u escapes, so other scripts are written as they are."""
    parts = []
    for key, value in _document(symbol).items():
        if key == "nodes":
            text = "[\n" + ",\n".join(f"    {json.dumps(node, ensure_ascii=False)}" for node in value) + "\n  ]"
        else:
            text = json.dumps(value, ensure_ascii=False)
        parts.append(f"  {json.dumps(key)}: {text}")
    return encode("{\n" + ",\n".join(parts) + "\n}\n")


def _document(symbol: Symbol) -> dict[str, Any]:
    before = symbol.stored.get("nodes", [])
    dialect = next((key for key in _SETTINGS_KEYS if any(key in node for node in before)), "attrs")
    nodes = [_node_document(node, dialect) for node in symbol.nodes]
    document = {**symbol.stored, "nodes": nodes}
    if "arg_nodes" not in document or [node["op"] for node in before] != [node.op for node in symbol.nodes]:
        document["arg_nodes"] = [position for position, node in enumerate(symbol.nodes) if node.is_variable]
        document.pop("node_row_ptr", None)  # optional, and it would need every operator's output count
    document["heads"] = [list(head) for head in symbol.heads]
    if symbol.attrs or "attrs" in document:
        document["attrs"] = dict(symbol.attrs)
    return document


def _node_document(node: SymbolNode, dialect: str) -> dict[str, Any]:
    document = {**node.stored, "op": node.op, "name": node.name}
    if node.settings != _settings(node.stored):
        homes = {name: key for key in _SETTINGS_KEYS for name in node.stored.get(key, ())}
        document |= {key: {} for key in _SETTINGS_KEYS if key in document}
        for name, value in node.settings.items():
            document.setdefault(homes.get(name, dialect), {})[name] = value
    document["inputs"] = [list(entry) for entry in node.inputs]
    for key, items in (("control_deps", list(node.control_deps)), ("subgraphs", list(map(_document, node.subgraphs)))):
        if items or key in document:
            document[key] = items
    return document

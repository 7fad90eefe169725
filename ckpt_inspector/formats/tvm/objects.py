"""The object graphs of both IR dialects behind one view: types, strings, containers, and the path to a node."""

import base64
import binascii
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ...analysis.reachability import reachable
from ...core import limits
from ...core.errors import DamagedError
from ...wire.documents import decode

CONSTANTS = frozenset({"relay.Constant", "relax.expr.Constant"})
ARRAYS = frozenset({"Array", "ffi.Array"})
MAPS = frozenset({"Map", "ffi.Map"})

# The file does not mark which numbers are node indices. These are known not to be.
_PLAIN_FIELDS = re.compile(r"ndim|index|kind|axis|bits|lanes|groups|line|column|end_line|end_column|.*_id|.*_type_int")
_PLAIN_VALUE_TYPES = frozenset({"IntImm", "FloatImm"})
_LONGEST_PATH = 24


class Objects:
    def __init__(self, data: Any, file: str) -> None:
        match data:
            case {"root_index": int(root), "nodes": list(nodes)} | {"root": int(root), "nodes": list(nodes)}:
                self.is_ffi = "root_index" in data
            case _:
                raise DamagedError(file, 'this is no TVM object graph: it lacks "nodes", or the root\'s index.')
        limits.NODES.check(len(nodes), file)
        self.root: int = root
        self.nodes: list[dict[str, Any]] = nodes
        key = "type" if self.is_ffi else "type_key"
        if not 0 <= root < len(nodes) or not all(isinstance(n, dict) and isinstance(n.get(key), str) for n in nodes):
            raise DamagedError(file, f'its object graph is damaged: the root is no node, or a node has no "{key}".')
        self.types: list[str] = [node[key] for node in nodes]

    def fields(self, node: int) -> dict[str, Any]:
        fields = self.nodes[node].get("data" if self.is_ffi else "attrs")
        return fields if isinstance(fields, dict) else {}

    def index(self, value: object) -> int | None:
        """The node that a field's value would stand for."""
        is_number = type(value) is int or (
            isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 12
        )
        return int(str(value)) if is_number and 0 <= int(str(value)) < len(self.nodes) else None

    def field(self, node: int | None, name: str) -> int | None:
        return None if node is None else self.index(self.fields(node).get(name))

    def string(self, node: int | None) -> str | None:
        if node is None or self.types[node] not in ("runtime.String", "ffi.String"):
            return None
        stored = self.nodes[node]
        try:
            return decode(base64.b64decode(stored["repr_b64"])[8:])
        except (KeyError, TypeError, ValueError, binascii.Error):
            return str(stored.get("data", stored.get("repr_str", "")))

    def items(self, node: int) -> list[int]:
        """Every node that a container lists, keys included."""
        data = self.nodes[node].get("data")
        is_container = self.types[node] in ARRAYS or self.types[node] in MAPS
        return [i for i in map(self.index, data) if i is not None] if is_container and isinstance(data, list) else []

    def entries(self, node: int) -> Iterator[tuple[str | int, int]]:
        """A Map's values, each with its key: a string, or else a node."""
        items, keys = self.items(node), self.nodes[node].get("keys")
        if isinstance(keys, list):
            yield from zip(map(str, keys), items, strict=False)
        else:
            for key, value in zip(items[::2], items[1::2], strict=False):
                yield (key if (text := self.string(key)) is None else text), value

    @cached_property
    def keys(self) -> dict[int, str]:
        """The first string key under which a Map holds each node."""
        maps = (node for node in reversed(range(len(self.nodes))) if self.types[node] in MAPS)
        return {
            value: key for node in maps for key, value in reversed(list(self.entries(node))) if isinstance(key, str)
        }

    def contained(self) -> list[int]:
        """The root and what it reaches through containers alone."""
        return sorted(reachable([self.root], self.items))

    def path(self, node: int) -> str:
        steps = []
        while node != self.root and node in self._parents:
            node, step = self._parents[node]
            steps.append(step)
        steps = (
            [*steps[: _LONGEST_PATH // 2], " … ", *steps[-_LONGEST_PATH // 2 :]]
            if len(steps) > _LONGEST_PATH
            else steps
        )
        return ("root" if node == self.root else f"node {node}") + "".join(reversed(steps))

    @cached_property
    def _parents(self) -> dict[int, tuple[int, str]]:
        """Nodes are numbered depth first, so the nearest that refers to one is its parent, and paths cannot loop."""
        parents = {}
        for node in reversed(range(len(self.nodes))) if self.is_ffi else range(len(self.nodes)):
            for step, child in self._children(node):
                if child < node if self.is_ffi else child > node:
                    parents[child] = node, step
        return parents

    def _children(self, node: int) -> Iterator[tuple[str, int]]:
        kind = self.types[node]
        if kind in ARRAYS:
            yield from ((f"[{position}]", item) for position, item in enumerate(self.items(node)))
        elif kind in MAPS:
            for key, value in self.entries(node):
                label = key if isinstance(key, str) else self.string(self.field(key, "name_hint")) or f"node {key}"
                yield f"[{label!r}]", value
        elif kind not in _PLAIN_VALUE_TYPES:
            for name, value in self.fields(node).items():
                is_plain = _PLAIN_FIELDS.fullmatch(name) or (name == "data" and kind in CONSTANTS and not self.is_ffi)
                if not is_plain and (child := self.index(value)):
                    yield f".{name}", child

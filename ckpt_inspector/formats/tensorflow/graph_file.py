"""A file that holds a graph: a .meta, a SavedModel or a bare GraphDef, binary or text."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from ...core import limits
from ...core.contents import Output
from ...core.errors import TruncatedError, UnreadableError
from ...core.source import Source
from ...wire.documents import decode, read_whole
from ...wire.protobuf import Message, copied, leading_fields, to_bytes, to_text, whole_fields
from .schema import PROTO

GraphKind = Literal["GraphDef", "MetaGraphDef", "SavedModel"]

_TEXT_START = re.compile(r"(?:\s|#[^\n]*\n)*(\w+)\s*[:{<]")
_TEXT_KINDS: dict[str, GraphKind] = {
    **dict.fromkeys(("node", "versions", "library"), "GraphDef"),
    **dict.fromkeys(("meta_info_def", "graph_def"), "MetaGraphDef"),
    **dict.fromkeys(("saved_model_schema_version", "meta_graphs"), "SavedModel"),
}


@dataclass(frozen=True, eq=False)
class GraphFile:
    """`message` is never changed: `edited` works on a copy. A bare GraphDef is held inside an empty MetaGraphDef."""

    name: str
    kind: GraphKind
    message: Message
    is_text: bool = False
    is_complete: bool = True  # false if the text had fields that we do not declare
    unedited_text: Source | None = None

    @property
    def metas(self) -> Sequence[Message]:
        return list(self.message.meta_graphs) if self.kind == "SavedModel" else [self.message]

    @property
    def meta(self) -> Message:
        """The MetaGraphDef that is shown: a SavedModel's first."""
        return self.metas[0]

    @cached_property
    def nodes(self) -> dict[str, Message]:
        return nodes_by_name(self.meta)

    def edited(self, edit: Callable[[Message], object]) -> "GraphFile":
        """A copy in which `edit` has changed every MetaGraphDef in place."""
        copy = replace(self, message=copied(self.message), unedited_text=None)
        for meta in copy.metas:
            edit(meta)
        return copy

    def output(self) -> Output:
        if self.unedited_text and not self.is_complete:
            return Output.copied(self.name, self.unedited_text)
        message = self.message.graph_def if self.kind == "GraphDef" else self.message
        return Output.of_bytes(self.name, to_text(message).encode() if self.is_text else to_bytes(message))


def nodes_by_name(meta: Message) -> dict[str, Message]:
    return {node.name: node for node in meta.graph_def.node}


def all_nodes(meta: Message) -> Iterator[Message]:
    """Those inside functions too."""
    yield from meta.graph_def.node
    for function in meta.graph_def.library.function:
        yield from function.node_def


def split_input(text: str) -> tuple[str, int]:
    """`n`, `n:k` or `^n` as the node's name and its output, which is -1 for a control input."""
    if text.startswith("^"):
        return text[1:], -1
    name, colon, output = text.rpartition(":")
    return (name, int(output)) if colon and output.isdecimal() else (text, 0)


def node_name(text: str) -> str:
    return split_input(text)[0]


def attribute(node: Message, name: str) -> Message:
    """An AttrValue, empty if absent. Indexing `node.attr` would add it to the node."""
    return node.attr[name] if name in node.attr else PROTO["AttrValue"]()


def recognise(head: bytes) -> tuple[GraphKind, bool] | None:
    """The kind of graph that starts with these bytes, and whether it is text."""
    if (start := _TEXT_START.match(decode(head))) and start[1] in _TEXT_KINDS:
        return _TEXT_KINDS[start[1]], True
    match list(leading_fields(head)):
        case [(1, 1), (2, bytes(meta)), *_] if _is_meta(meta):
            return "SavedModel", False
    return ("GraphDef", False) if _is_graph(head) else ("MetaGraphDef", False) if _is_meta(head) else None


def _is_graph(head: bytes) -> bool:
    match next(leading_fields(head), None):
        case (1, bytes(node)):
            match list(leading_fields(node)):
                case [(1, bytes(name)), (2, bytes(op)), *_]:
                    return bool(re.fullmatch(rb"[!-~]+", name) and re.fullmatch(rb"[A-Za-z_][\w>]*", op))
    return False


def _is_meta(head: bytes) -> bool:
    for number, value in list(leading_fields(head))[:2]:
        if isinstance(value, bytes) and number == 2:
            return _is_graph(value)
        if isinstance(value, bytes) and number == 1:  # its list of operators has the look of a graph without types
            operators = next((v for n, v in leading_fields(value) if n == 2 and isinstance(v, bytes)), b"")
            if re.match(rb"\n[\x80-\xff]*[\0-\x7f]\n[\x01-\x7f][A-Z_]\w", operators):
                return True
    return False


def read_graph_file(name: str, source: Source, damage: list[UnreadableError]) -> GraphFile:
    """A frozen graph that is cut short gives its whole nodes, which hold its weights, and an entry in `damage`."""
    data = read_whole(source, limits.GRAPH_BYTES)
    found = recognise(data[: 1 << 20])
    if found is None:
        raise UnreadableError(source.name, f"it is cut short, or no TensorFlow graph: it starts with {data[:16]!r}.")
    kind, is_text = found
    if is_text:
        message, is_complete = PROTO.parse_text(kind, decode(data), source.name)
    else:
        message, is_complete = _parsed(kind, data, source.name, damage), True
    if kind == "GraphDef":
        message = PROTO["MetaGraphDef"](graph_def=message)
    file = GraphFile(name, kind, message, is_text, is_complete, source if is_text else None)
    if not file.metas or not file.meta.graph_def.node:
        raise UnreadableError(source.name, f"it holds no nodes, so it is cut short: it ends at byte {source.size:,}.")
    limits.NODES.check(sum(len(meta.graph_def.node) for meta in file.metas), source.name)
    if any(not isinstance(text, str) for node in all_nodes(file.meta) for text in (node.name, node.op, *node.input)):
        raise UnreadableError(source.name, "the name of a node is not UTF-8, so the file is damaged.")
    return file


def _parsed(kind: GraphKind, data: bytes, file: str, damage: list[UnreadableError]) -> Message:
    try:
        return PROTO.parse(kind, data, file)
    except TruncatedError as error:
        if kind != "GraphDef" or not (whole := whole_fields(data)):
            raise
        damage.append(error)
        return PROTO.parse(kind, whole, file)

"""What TensorFlow's files hold besides tensors, in a form that can be compared."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain

from ...core.losses import Part
from ...core.source import Source
from ...wire.hollow import LEAST_BYTES
from ...wire.protobuf import Message, to_bytes
from .graphs.graph_file import GraphFile
from .graphs.variables import COLLECTIONS
from .tensor_proto import content_of


@dataclass(frozen=True, eq=False, repr=False)
class _FileBytes:
    """Read only when they are compared."""

    source: Source

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _FileBytes) or self.source.size != other.source.size:
            return False
        return _digest(self.source) == _digest(other.source)

    def __repr__(self) -> str:
        return f"{self.source.size:,} bytes"


@dataclass(frozen=True, eq=False, repr=False)
class _WithValues:
    """A piece of a graph, whose large values are read only when they are compared."""

    file: GraphFile
    piece: Callable[[GraphFile], object]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _WithValues):
            return False
        if self.piece(self.file) == other.piece(other.file):
            return True
        has_tickets = bool(self.file.held or other.file.held)
        return has_tickets and self.piece(_digested(self.file)) == other.piece(_digested(other.file))


def _digested(file: GraphFile) -> GraphFile:
    """Tickets differ from file to file, and what one file holds back another may have in its message."""

    def digest_values(meta: Message) -> None:
        nodes = [node for node in meta.graph_def.node if not _is_row(file, node)]
        for node in chain(nodes, *(function.node_def for function in meta.graph_def.library.function)):
            for value in node.attr.values():
                if (content := content_of(value.tensor, file.name, file.held)).size >= LEAST_BYTES:
                    value.tensor.tensor_content = _digest(content)

    return file.edited(digest_values)


def _digest(source: Source) -> bytes:
    digest = sha256()
    for chunk in source.chunks():
        digest.update(chunk)
    return digest.digest()


def file_part(name: str, source: Source) -> Part:
    return Part("file", name, _FileBytes(source))


def message_part(name: str, message: Message) -> Part:
    return Part("object", name, sha256(to_bytes(message)).hexdigest()[:16])


def graph_parts(graph: GraphFile) -> Iterator[Part]:
    """Names leave out the folder of a SavedModel, so that two versions of one compare."""
    name, metas = graph.name.rpartition("/")[2], graph.metas
    value = {
        "nodes": _WithValues(graph, _nodes),
        "functions": _WithValues(graph, _functions),
        "saver": [meta.saver_def for meta in metas],
        "objects": [meta.object_graph_def for meta in metas],
    }
    yield Part("graph", name, value)
    if graph.has_fragile_fields:
        yield Part("object", f"fields of {name} that ckpt_inspector does not know")
    for position, meta in enumerate(metas):
        label = f"meta_graphs/{position}/" if position else ""
        if tags := meta.meta_info_def.tags:
            yield Part("metadata", f"{label}tags", sorted(tags))
        for key in sorted(meta.signature_def):
            yield message_part(f"{label}signature_def/{key}", meta.signature_def[key])
        for key in sorted(meta.collection_def):
            if key not in COLLECTIONS.values():  # which the table's rows tell
                yield message_part(f"{label}collection_def/{key}", meta.collection_def[key])


def _nodes(graph: GraphFile) -> list[list[object]]:
    """The values of a bare graph's constants are left to the table."""
    return [
        [(node.name, node.device, *node.input) if _is_row(graph, node) else node for node in meta.graph_def.node]
        for meta in graph.metas
    ]


def _functions(graph: GraphFile) -> list[Message]:
    return [meta.graph_def.library for meta in graph.metas]


def _is_row(graph: GraphFile, node: Message) -> bool:
    return graph.kind == "GraphDef" and node.op == "Const"

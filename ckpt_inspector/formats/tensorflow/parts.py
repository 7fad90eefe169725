"""What TensorFlow's files hold besides tensors, in a form that can be compared."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256

from ...core.losses import Part
from ...core.source import Source
from ...wire.protobuf import Message, to_bytes
from .graphs.graph_file import GraphFile
from .graphs.variables import COLLECTIONS


@dataclass(frozen=True, eq=False, repr=False)
class _FileBytes:
    """Read only when they are compared."""

    source: Source

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _FileBytes) or self.source.size != other.source.size:
            return False
        return self._digest() == other._digest()

    def __repr__(self) -> str:
        return f"{self.source.size:,} bytes"

    def _digest(self) -> bytes:
        digest = sha256()
        for chunk in self.source.chunks():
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
        "nodes": [_without_tensors(meta) if graph.kind == "GraphDef" else meta.graph_def.node for meta in metas],
        "functions": [meta.graph_def.library for meta in metas],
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


def _without_tensors(meta: Message) -> list[object]:
    return [(node.name, node.device, *node.input) if node.op == "Const" else node for node in meta.graph_def.node]

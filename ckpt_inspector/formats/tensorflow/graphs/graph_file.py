"""A file that holds a graph: a .meta, a SavedModel or a bare GraphDef, binary or text."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Literal

from ....core import limits
from ....core.bulk import in_bulk
from ....core.contents import Output
from ....core.errors import DamagedError, ExportError, TruncatedError, UnreadableError
from ....core.findings import Safety
from ....core.folder import stays_inside
from ....core.source import Source
from ....core.tensor import PartialShape
from ....core.text import format_bytes
from ....wire.documents import decode
from ....wire.hollow import VALUE, Routes, filled, hollowed
from ....wire.protobuf import (
    MOST_MESSAGE_BYTES,
    Message,
    Schema,
    copied,
    first_text_field,
    leading_fields,
    to_bytes,
    to_text,
    whole_fields,
)
from ..schema import PROTO, read_shape

GraphKind = Literal["GraphDef", "MetaGraphDef", "SavedModel"]

SAVED_MODEL_NAMES = ("saved_model.pb", "saved_model.pbtxt")

_ASSETS = "saved_model_assets"  # the collection in which TensorFlow 1 lists them
_TEXT_KINDS: dict[str, GraphKind] = {
    **dict.fromkeys(("node", "versions", "library", "debug_info"), "GraphDef"),
    **dict.fromkeys(("meta_info_def", "graph_def", "saver_def", "collection_def", "signature_def"), "MetaGraphDef"),
    **dict.fromkeys(("saved_model_schema_version", "meta_graphs"), "SavedModel"),
}
_TEXT_NODE = re.compile(r"node(?<!\wnode)\s*:?\s*[{<]")  # a leading \b would make the search far slower
# With its nodes left as bytes, a graph is counted in a fraction of the time and memory that parsing them takes.
_OUTLINE = Schema(
    "tensorflow_outline",
    {"GraphDef": "1 node bytes*", "MetaGraphDef": "2 graph_def GraphDef", "SavedModel": "2 meta_graphs MetaGraphDef*"},
)
# The way to each node's `tensor_content`, which stays in the file if it is large.
_ROUTES: Routes = {
    "SavedModel": {2: "MetaGraphDef"},
    "MetaGraphDef": {2: "GraphDef"},
    "GraphDef": {1: "NodeDef", 2: "FunctionDefLibrary"},
    "FunctionDefLibrary": {1: "FunctionDef"},
    "FunctionDef": {3: "NodeDef"},
    "NodeDef": {5: "AttrEntry"},
    "AttrEntry": {2: "AttrValue"},
    "AttrValue": {8: "TensorProto"},
    "TensorProto": {4: VALUE},
}


@dataclass(frozen=True, eq=False)
class GraphFile:
    """`message` is never changed: `edited` works on a copy. A bare GraphDef is held inside an empty MetaGraphDef."""

    name: str
    kind: GraphKind
    message: Message
    is_text: bool = False
    is_complete: bool = True  # false if the text had fields that we do not declare
    unedited: Source | None = None  # the file, as long as `message` is what it holds
    held: Mapping[str, Source] = field(default_factory=dict)  # large values, by the tickets that `message` has for them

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

    @cached_property
    def sources(self) -> dict[str, list[tuple[str, int]]]:
        """The inputs of each node, as `split_input` gives them."""
        with in_bulk():
            return {name: list(map(split_input, node.input[:])) for name, node in self.nodes.items()}

    @cached_property
    def pinned(self) -> list[Message]:
        """The nodes that name a device."""
        return [node for meta in self.metas for node in all_nodes(meta) if node.device]

    @property
    def home(self) -> str:
        """Its folder, with the slash."""
        return self.name[: self.name.rfind("/") + 1]

    def asset_names(self) -> list[str]:
        """The files, such as vocabularies, that a SavedModel is given. One that lies outside `assets` is left out."""
        if self.kind != "SavedModel":
            return []
        assets = [asset for meta in self.metas for asset in meta.asset_file_def]
        for meta in self.metas:
            if _ASSETS in meta.collection_def:
                entries = meta.collection_def[_ASSETS].any_list.value
                assets += [PROTO.parse("AssetFileDef", entry.value, self.name) for entry in entries]
        names = dict.fromkeys(asset.filename for asset in assets)
        return [f"{self.home}assets/{name}" for name in names if stays_inside(name)]

    @property
    def has_fragile_fields(self) -> bool:
        """Whether an edit loses something. Binary files keep the fields that we do not declare, and text cannot."""
        return not self.is_complete and self.unedited is not None

    def safety_of_edit(self, usual: Safety = "safe") -> Safety:
        return "lossy" if self.has_fragile_fields else usual

    def edited(self, edit: Callable[[Message], object]) -> "GraphFile":
        """A copy in which `edit` has changed every MetaGraphDef in place."""
        copy = replace(self, message=copied(self.message), unedited=None)
        for meta in copy.metas:
            edit(meta)
        return copy

    def output(self) -> Output:
        if self.unedited and (self.has_fragile_fields or not self.is_text):
            return Output.copied(self.name, self.unedited)
        message = self.message.graph_def if self.kind == "GraphDef" else self.message
        if self.is_text and not self.held:
            return Output.of_bytes(self.name, to_text(message).encode())
        data = filled(self.name, to_bytes(message), self.held)
        if data.size > MOST_MESSAGE_BYTES:
            raise ExportError(
                f"{self.name}: it would take {format_bytes(data.size)}, and TensorFlow reads no graph of 2 GiB or "
                "more. Export it to ONNX, or leave its weights in a checkpoint."
            )
        if self.is_text:
            return Output.of_bytes(self.name, to_text(PROTO.parse(self.kind, data.read(), self.name)).encode())
        return Output.copied(self.name, data)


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


def placeholder_shape(meta: Message, node: Message) -> PartialShape | None:
    """Up to version 21 of the graph format, a shape that was not wholly known was written as that of a scalar."""
    shape = read_shape(attribute(node, "shape").shape) if "shape" in node.attr else None
    if shape is None or (shape == () and meta.graph_def.versions.producer <= 21):
        return next(map(read_shape, attribute(node, "_output_shapes").list.shape), None)
    return shape


def recognise(head: bytes) -> tuple[GraphKind, bool] | None:
    """The kind of graph that starts with these bytes, and whether it is text. Fields may come in any order."""
    if kind := _TEXT_KINDS.get(first_text_field(decode(head))):
        return kind, True
    if _is_graph(head):
        return "GraphDef", False
    if _is_meta(head):
        return "MetaGraphDef", False
    match list(islice(leading_fields(head), 2)):
        # What follows the graph in a MetaGraphDef may come first, and fill the head.
        case [(1, 1), (2, bytes(meta))] if _is_meta(meta) or re.match(rb"[\x1a\x22\x2a\x32\x3a][\x80-\xff]*.\n", meta):
            return "SavedModel", False
        case [(2, bytes(meta)), *_] if _is_meta(meta):
            return "SavedModel", False
    return None


def _first_fields(head: bytes, last: int) -> dict[int, bytes]:
    """The first value of each field that holds bytes, if the head looks like a message of the fields 1 to `last`."""
    found: dict[int, bytes] = {}
    for number, value in islice(leading_fields(head), 64):
        if not 1 <= number <= last:
            break
        if isinstance(value, bytes):
            found.setdefault(number, value)
    return found


def _is_graph(head: bytes) -> bool:
    node = _first_fields(_first_fields(head, 5).get(1, b""), 7)
    return bool(re.fullmatch(rb"[!-~]+", node.get(1, b"")) and re.fullmatch(rb"[A-Za-z_][\w>]*", node.get(2, b"")))


def _is_meta(head: bytes) -> bool:
    fields = _first_fields(head, 7)
    operators = _first_fields(fields.get(1, b""), 8).get(2, b"")  # a list with the look of a graph without types
    return _is_graph(fields.get(2, b"")) or bool(re.match(rb"\n[\x80-\xff]*[\0-\x7f]\n[\x01-\x7f][A-Z_]\w", operators))


def read_graph_file(name: str, source: Source, damage: list[UnreadableError]) -> GraphFile:
    """A frozen graph that is cut short gives its whole nodes, which hold its weights, and an entry in `damage`."""
    limits.GRAPH_BYTES.check(source.size, source.name)
    by_name: GraphKind = "SavedModel" if name.lower().endswith(SAVED_MODEL_NAMES) else "MetaGraphDef"
    kind, is_text = recognise(source.head(1 << 14)) or recognise(source.head(1 << 20)) or (by_name, False)
    data, held = (source.read(), {}) if is_text else hollowed(source, _ROUTES, kind, limits.GRAPH_BYTES)
    if len(data) > 2 * limits.NODES.value:  # a node takes at least two bytes
        limits.NODES.check(_count_nodes(kind, is_text, data), source.name)
    faults_before = len(damage)
    if is_text:
        message, is_complete = PROTO.parse_text(kind, decode(data), source.name)
    else:
        message, is_complete = _parsed(kind, data, source, damage), True
    if kind == "GraphDef":
        message = PROTO["MetaGraphDef"](graph_def=message)
    file = GraphFile(name, kind, message, is_text, is_complete, source if len(damage) == faults_before else None, held)
    if not file.metas or not file.meta.graph_def.node:
        raise DamagedError(source.name, f"it holds no nodes, so it is cut short: it ends at byte {source.size:,}.")
    limits.NODES.check(sum(len(meta.graph_def.node) for meta in file.metas), source.name)
    return file


def _count_nodes(kind: GraphKind, is_text: bool, data: bytes) -> int:
    if is_text:
        return sum(1 for _ in _TEXT_NODE.finditer(decode(data)))
    try:
        outline = _OUTLINE.parse(kind, data, "")
    except DamagedError:  # which the real parse reports
        return 0
    if kind == "GraphDef":
        return len(outline.node)
    return sum(len(meta.graph_def.node) for meta in (outline.meta_graphs if kind == "SavedModel" else [outline]))


def _parsed(kind: GraphKind, data: bytes, source: Source, damage: list[UnreadableError]) -> Message:
    try:
        return PROTO.parse(kind, data, source.name, source.size)
    except TruncatedError as error:
        if kind != "GraphDef" or not (whole := whole_fields(data)):
            raise
        damage.append(error)
        return PROTO.parse(kind, whole, source.name)

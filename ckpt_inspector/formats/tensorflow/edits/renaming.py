"""Renames tensors and nodes alike, in every place where a MetaGraphDef holds a name."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from ....core.errors import FixRefusedError
from ....core.text import listed
from ....wire.protobuf import Message, to_bytes
from ..graphs.graph_file import GraphFile, attribute, node_name, nodes_by_name, split_input
from ..graphs.variables import CONTEXTS, VARIABLE_COLLECTIONS, read_collection, set_collection
from ..schema import PROTO

Renamer = Callable[[str], str]  # of a node name or checkpoint key, without `^` or `:0`

_NODE_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.\-/>]*")
_KEYED_OPS = frozenset({"Save", "SaveSlices", "SaveV2", "Restore", "RestoreSlice", "RestoreV2"})
_COLLECTION_MESSAGES = {
    **dict.fromkeys(VARIABLE_COLLECTIONS, "VariableDef"),
    **CONTEXTS,
    "queue_runners": "QueueRunnerDef",
    "savers": "SaverDef",
}


def with_scopes(names: Mapping[str, str]) -> Renamer:
    """What lies in a variable's scope, such as its initializer and its slots, follows it."""
    bare = {old.removesuffix(":0"): new.removesuffix(":0") for old, new in names.items()}

    def rename(name: str) -> str:
        scope = name
        while scope and scope not in bare:
            scope = scope.rpartition("/")[0]
        return bare[scope] + name[len(scope) :] if scope else name

    return rename


def new_tensor_names(old: Sequence[str], rename: Renamer) -> dict[str, str]:
    """Of those that change."""
    names = {name: new for name in old if (new := _reference(name, rename)) != name}
    _require_distinct([names.get(name, name) for name in old], "tensors")
    return names


def renamed_graph(graph: GraphFile, rename: Renamer) -> GraphFile:
    if graph.meta.HasField("object_graph_def"):
        raise FixRefusedError("a TensorFlow 2 SavedModel finds its variables by object, and not by name.")
    return graph.edited(lambda meta: _rename_meta(meta, rename))


def _reference(text: str, rename: Renamer) -> str:
    """Rename `n`, `n:k` or `^n`."""
    name, output = split_input(text)
    return f"^{rename(name)}" if output < 0 else rename(name) + text[len(name) :]


def _require_distinct(names: list[str], kind: str) -> None:
    if clashes := [name for name, count in Counter(names).items() if count > 1]:
        raise FixRefusedError(f"several {kind} would be called {listed(clashes)}.")
    if "" in names or ":0" in names:
        raise FixRefusedError(f"one of the {kind} would be left with an empty name.")


def _rename_meta(meta: Message, rename: Renamer) -> None:
    nodes = nodes_by_name(meta)
    new_names = {name: rename(name) for name in nodes}
    _require_distinct(list(new_names.values()), "nodes")
    if illegal := [new for old, new in new_names.items() if new != old and not _NODE_NAME.fullmatch(new)]:
        raise FixRefusedError(f"TensorFlow allows no node to be called {listed(illegal)}.")

    def rename_bytes(data: bytes) -> bytes:
        return rename(data.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")

    key_lists = {node_name(node.input[1]) for node in nodes.values() if node.op in _KEYED_OPS and len(node.input) > 1}
    for name, node in nodes.items():
        if name in key_lists and "value" in node.attr:
            keys = node.attr["value"].tensor.string_val
            keys[:] = list(map(rename_bytes, keys))
        node.name = new_names[name]
        node.input[:] = [_reference(text, rename) for text in node.input]
        for key in ("shared_name", "frame_name"):
            if attribute(node, key).s:
                node.attr[key].s = rename_bytes(node.attr[key].s)
        if places := attribute(node, "_class").list.s:
            places[:] = [b"loc:@" + rename_bytes(p[5:]) if p.startswith(b"loc:@") else p for p in places]
    for key, collection in meta.collection_def.items():
        if collection.node_list.value:
            collection.node_list.value[:] = [_reference(text, rename) for text in collection.node_list.value]
        elif key in _COLLECTION_MESSAGES and (entries := list(read_collection(meta, key, _COLLECTION_MESSAGES[key]))):
            set_collection(meta, key, [_rename_fields(entry, rename) for entry in entries])
        for entry in collection.any_list.value:
            if entry.type_url.endswith(".AssetFileDef"):
                asset = PROTO.parse("AssetFileDef", entry.value, f"the collection {key}")
                _rename_fields(asset.tensor_info, rename)
                entry.value = to_bytes(asset)
    tensors = [info for s in meta.signature_def.values() for info in (*s.inputs.values(), *s.outputs.values())]
    for message in (meta.saver_def, *tensors, *(asset.tensor_info for asset in meta.asset_file_def)):
        _rename_fields(message, rename)


def _rename_fields(message: Message, rename: Renamer) -> Message:
    """In variable, context, saver and signature entries, every string that we declare is a name."""
    for field, value in message.ListFields():
        if isinstance(value, str):
            if value:
                setattr(message, field.name, _reference(value, rename))
        elif field.name == "external_values":
            pairs = {_reference(key, rename): _reference(item, rename) for key, item in value.items()}
            value.clear()
            value.update(pairs)
        elif field.type == field.TYPE_STRING:
            value[:] = [_reference(text, rename) for text in value]
        elif field.type == field.TYPE_MESSAGE and field.name != "tensor_shape":
            for inner in [value] if hasattr(value, "ListFields") else value:
                _rename_fields(inner, rename)
    return message

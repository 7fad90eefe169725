"""The variables of a graph, and the collections that list them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ....core.tensor import PartialShape
from ....wire.protobuf import Message, to_bytes
from ..schema import PROTO, dtype_name, read_shape
from .graph_file import attribute, node_name, nodes_by_name

VARIABLE_OPS = frozenset({"Variable", "VariableV2", "VarHandleOp", "AutoReloadVariable"})
# Narrowest first.
COLLECTIONS = {"trainable": "trainable_variables", "global": "variables", "local": "local_variables"}
# Every collection whose entries are VariableDefs, each a copy of its own.
VARIABLE_COLLECTIONS = (
    *COLLECTIONS.values(),
    *("model_variables", "moving_average_variables", "global_step", "metric_variables", "eval_step"),
)
CONTEXTS = {"cond_context": "CondContextDef", "while_context": "WhileContextDef"}


@dataclass(frozen=True)
class Variable:
    """`key` is what a default Saver calls it. A partitioned variable has one key and several `nodes`."""

    key: str
    nodes: tuple[str, ...]
    shape: PartialShape | None
    dtype: str | None
    collection: str | None


def read_collection(meta: Message, collection: str, kind: str) -> Iterator[Message]:
    """Parsed copies of a collection's entries, in order."""
    if collection in meta.collection_def:
        for data in meta.collection_def[collection].bytes_list.value:
            yield PROTO.parse(kind, data, f"the collection {collection}")


def set_collection(meta: Message, collection: str, entries: Sequence[Message]) -> None:
    """With no entries, it is removed."""
    if entries:
        meta.collection_def[collection].bytes_list.value[:] = map(to_bytes, entries)
    else:
        meta.collection_def.pop(collection, None)


def variable_defs(meta: Message, collection: str) -> Iterator[Message]:
    return read_collection(meta, collection, "VariableDef")


def variable_key(definition: Message) -> str:
    return str(definition.save_slice_info_def.full_name) or node_name(str(definition.variable_name))


def partitions(meta: Message) -> dict[str, Message]:
    """The SaveSliceInfoDef of each node that holds a part of a partitioned variable."""
    definitions = (each for collection in COLLECTIONS.values() for each in variable_defs(meta, collection))
    return {node_name(d.variable_name): d.save_slice_info_def for d in definitions if d.HasField("save_slice_info_def")}


def graph_variables(meta: Message) -> dict[str, Variable]:
    """By key, in the order of creation. A graph without collections has only its variable nodes to go by."""
    nodes = nodes_by_name(meta)
    members = {label: list(variable_defs(meta, name)) for label, name in COLLECTIONS.items()}
    labels = {variable_key(d): label for label, definitions in reversed(members.items()) for d in definitions}
    parts: dict[str, dict[str, Message]] = {}
    for definition in (*members["global"], *members["trainable"], *members["local"]):
        parts.setdefault(variable_key(definition), {})[node_name(str(definition.variable_name))] = definition
    if not parts and not meta.HasField("object_graph_def"):
        parts = {name: {name: PROTO["VariableDef"]()} for name, node in nodes.items() if node.op in VARIABLE_OPS}
    variables = {}
    for key, definitions in parts.items():
        name, definition = next(iter(definitions.items()))
        node = nodes.get(name) or PROTO["NodeDef"]()
        shape = read_shape(attribute(node, "shape").shape) if "shape" in node.attr else None
        if definition.HasField("save_slice_info_def"):
            shape = tuple(definition.save_slice_info_def.full_shape)
        variables[key] = Variable(
            key, tuple(definitions), shape, dtype_name(attribute(node, "dtype").type), labels.get(key)
        )
    return variables


def object_variables(meta: Message, objects: Message, keys: Mapping[str, str]) -> dict[str, Variable]:
    """The variables of a TF2 SavedModel, whose objects have the same numbers in the graph and in the bundle."""
    nodes, variables = {key: (node,) for node, key in keys.items()}, {}
    for saved, tracked in zip(meta.object_graph_def.nodes, objects.nodes, strict=False):
        if saved.HasField("variable"):
            variable = saved.variable
            for key in (str(entry.checkpoint_key) for entry in tracked.attributes if entry.name == "VARIABLE_VALUE"):
                variables[key] = Variable(
                    key,
                    nodes.get(key, ()),
                    read_shape(variable.shape),
                    dtype_name(variable.dtype),
                    "trainable" if variable.trainable else "global",
                )
    return variables

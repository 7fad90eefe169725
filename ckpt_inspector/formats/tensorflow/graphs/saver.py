"""A Saver is nodes of the graph: ops that write or read a list of keys, and an assignment for each variable."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from ....core.errors import FixRefusedError
from ....wire.protobuf import Message
from ..schema import PROTO, dtype_code, shape_message
from .functions import as_graph, called_by, callee
from .graph_file import attribute, node_name, nodes_by_name, split_input
from .tracing import READS, ancestors, origin
from .variables import Variable, partitions

RESTORE_OPS = frozenset({"RestoreV2", "RestoreSlice", "Restore"})
_SAVE_OPS = frozenset({"SaveV2", "SaveSlices", "Save"})
_ASSIGN_OPS = frozenset({"Assign", "AssignVariableOp"})
_FILLING_OPS = frozenset({"LookupTableImport", "LookupTableImportV2", "DeserializeIterator"})
_CARRIERS = READS | {"Cast", "Reshape"}

_Nodes = Mapping[str, Message]


class _Restored(NamedTuple):
    variable: str
    reader: str
    output: int


class _Column(NamedTuple):
    """One tensor of a save or restore op. `extent` is empty unless it is a slice."""

    key: bytes
    extent: bytes
    dtype: int


def restored_keys(meta: Message) -> dict[str, str]:
    """The key that the graph's own Saver restores each variable node from."""
    nodes = nodes_by_name(meta)
    return _keys(nodes, _restoring(meta, nodes))


def function_keys(meta: Message) -> dict[str, str]:
    """The same where the restore op calls a function, as in TF2. Names cannot tell: variables may share one."""
    call = next((node for node in meta.graph_def.node if node.name == meta.saver_def.restore_op_name), None)
    if call is None or (function := callee(meta, call)) is None:
        return {}
    nodes = nodes_by_name(as_graph(function))
    keys, arguments = _keys(nodes, nodes), zip(function.signature.input_arg, call.input, strict=False)
    return {node_name(text): keys[argument.name] for argument, text in arguments if argument.name in keys}


def _restoring(meta: Message, nodes: _Nodes) -> set[str]:
    return ancestors(nodes, [node_name(meta.saver_def.restore_op_name)])


def _keys(nodes: _Nodes, own: Collection[str]) -> dict[str, str]:
    keys: dict[str, list[bytes]] = {}
    found = {}
    for variable, reader, output in _restores(nodes, own):
        if reader not in keys:
            keys[reader] = _strings(nodes, nodes[reader], 1)
        if output < len(keys[reader]):
            found[variable] = keys[reader][output].decode(errors="surrogateescape")
    return found


def requested_keys(meta: Message) -> dict[str, int]:
    """Every key that the graph's own Saver reads, with the type that it wants."""
    nodes = nodes_by_name(meta)
    own = _restoring(meta, nodes)
    top = {name: node for name, node in nodes.items() if name in own}
    found: dict[str, int] = {}
    for graph in (top, *(nodes_by_name(as_graph(function)) for function in called_by(meta, top.values()))):
        for reader in (node for node in graph.values() if node.op in RESTORE_OPS):
            dtypes = attribute(reader, "dtypes").list.type or [attribute(reader, "dt").type]
            keys = (key.decode(errors="surrogateescape") for key in _strings(graph, reader, 1))
            found |= dict(zip(keys, dtypes, strict=False))
    return found


def restored_otherwise(meta: Message) -> set[str]:
    """The nodes that the Saver restores, but not as a variable from one key: tables, iterators, cuDNN's weights."""
    nodes = nodes_by_name(meta)
    own = [nodes[name] for name in _restoring(meta, nodes)]
    filling = (node for node in own if len(node.input) > 1 and (node.op in _ASSIGN_OPS or node.op in _FILLING_OPS))
    return ({origin(nodes, node.input[0])[0] for node in filling} & nodes.keys()) - restored_keys(meta).keys()


def include(meta: Message, variables: Sequence[Variable]) -> None:
    """Have the graph's own Saver save and restore these variables as well, each under its `key`.

    Without a SaverDef there is nothing to do, as the importer makes a Saver for all global variables.
    """
    if not meta.saver_def.restore_op_name:
        return
    nodes, restored = nodes_by_name(meta), restored_keys(meta)
    keys = {name: v.key for v in variables for name in v.nodes if name in nodes and restored.get(name) != v.key}
    if not keys:
        return
    definition = meta.saver_def
    saving = ancestors(nodes, [node_name(definition.save_tensor_name)])
    restoring = _restoring(meta, nodes)
    writers = [node for name, node in nodes.items() if name in saving and node.op in _SAVE_OPS]
    if not writers or not restoring:
        raise FixRefusedError("the graph's Saver is not made of plain save and restore ops, so it cannot be extended.")
    _rekey(nodes, saving | restoring, keys)
    extents = {name: _extent(part) for name, part in partitions(meta).items()}
    graph = _Builder(meta, nodes, nodes[node_name(definition.restore_op_name)])
    writer, columns = writers[0], _columns(nodes, writers[0])
    is_old = any(nodes[name].op in RESTORE_OPS - {"RestoreV2"} for name in restoring)
    for name in (name for name in keys if name not in restored):
        column = _Column(keys[name].encode(), extents.get(name, b""), attribute(nodes[name], "dtype").type)
        columns.append(column)
        writer.input.insert(_first_tensor(writer) + len(columns) - 1, graph.value_of(nodes[name]))
        graph.restore(nodes[name], graph.reader(definition.filename_tensor_name, column, writer.device, is_old))
    _set_columns(nodes, writer, columns)


def exclude(meta: Message, variables: Collection[str]) -> set[str]:
    """Take these variable nodes out of every Saver. Returns the nodes left idle, which must go with them."""
    nodes = nodes_by_name(meta)
    return _stop_saving(nodes, variables) | _stop_restoring(nodes, variables)


def retype(meta: Message, keys: Collection[str], code: int) -> None:
    """Have every Saver store these keys in the type `code`, and cast them from and to the types of their variables."""
    nodes = nodes_by_name(meta)
    graph = _Builder(meta, nodes, nodes[node_name(meta.saver_def.restore_op_name)])
    restored: dict[tuple[str, int], str] = {}
    for op in (node for node in nodes.values() if node.op in _SAVE_OPS | RESTORE_OPS):
        for position, (key, _, old) in enumerate(_columns(nodes, op)):
            if key.decode(errors="surrogateescape") not in keys or old == code:
                continue
            if op.op in _SAVE_OPS:
                slot = _first_tensor(op) + position
                op.input[slot] = graph.cast(op.input[slot], old, code)
            else:
                restored[op.name, position] = graph.cast(f"{op.name}:{position}", code, old)
            if "dt" in op.attr:
                op.attr["dt"].type = code
            else:
                _dtypes(op)[position] = code
    for node in nodes.values():
        node.input[:] = [restored.get(split_input(text), text) for text in node.input]


def upgrade(meta: Message) -> None:
    """Turn `RestoreSlice` ops, which read only V1 files, into `RestoreV2`, which also reads bundles."""
    nodes = nodes_by_name(meta)
    for reader in (node for node in nodes.values() if node.op == "RestoreSlice"):
        columns = _columns(nodes, reader)
        reader.op = "RestoreV2"
        reader.attr.pop("dt", None)
        reader.attr.pop("preferred_shard", None)
        _set_columns(nodes, reader, columns)


def _stop_saving(nodes: _Nodes, variables: Collection[str]) -> set[str]:
    idle, empty_shards = set(), set()
    for writer in (node for node in nodes.values() if node.op in _SAVE_OPS):
        saved = _saved(nodes, writer)
        kept = [position for position, name in enumerate(saved) if name not in variables]
        if not kept:
            idle.add(writer.name)
            empty_shards.update(writer.input[:1])
        elif len(kept) < len(saved):
            columns, first, inputs = _columns(nodes, writer), _first_tensor(writer), list(writer.input)
            writer.input[:] = [*inputs[:first], *(inputs[first + k] for k in kept), *inputs[first + len(saved) :]]
            _set_columns(nodes, writer, [columns[k] for k in kept])
    # A sharded Saver ends by merging a list of its shards, and fails on one that was not written.
    for merge in (node for node in nodes.values() if node.op == "MergeV2Checkpoints" and node.input):
        shards = nodes.get(node_name(merge.input[0]))
        if shards is not None and shards.op == "Pack" and empty_shards.intersection(shards.input):
            shards.input[:] = [text for text in shards.input if text not in empty_shards]
            shards.attr["N"].i = sum(not text.startswith("^") for text in shards.input)
            _forget_shapes(shards)
            if not shards.attr["N"].i:
                idle.add(shards.name)
    return idle


def _stop_restoring(nodes: _Nodes, variables: Collection[str]) -> set[str]:
    restores = list(_restores(nodes, nodes))
    needed = {(r.reader, r.output) for r in restores if r.variable not in variables}
    dropped = {(r.reader, r.output) for r in restores} - needed
    idle, renumbered = set[str](), dict[tuple[str, int], str]()
    for name in {reader for reader, _ in dropped}:
        columns = _columns(nodes, nodes[name]) if nodes[name].op == "RestoreV2" else []
        kept = [output for output in range(len(columns)) if (name, output) not in dropped]
        if kept:
            _set_columns(nodes, nodes[name], [columns[output] for output in kept])
            renumbered |= {(name, old): f"{name}:{new}" if new else name for new, old in enumerate(kept)}
        else:
            idle.add(name)
    for node in nodes.values():
        for position, source in enumerate(map(split_input, list(node.input))):
            if source in dropped:
                idle.add(node.name)
            elif source in renumbered:
                node.input[position] = renumbered[source]
    return idle


def _rekey(nodes: _Nodes, saver: Collection[str], keys: Mapping[str, str]) -> None:
    """Change the keys of variables that the Saver already covers."""
    places = [(r.reader, r.output, r.variable) for r in _restores(nodes, saver)]
    for name in (name for name in saver if nodes[name].op in _SAVE_OPS):
        places += [(name, position, variable) for position, variable in enumerate(_saved(nodes, nodes[name]))]
    changes: dict[str, dict[int, bytes]] = {}
    for name, position, variable in places:
        if variable in keys:
            changes.setdefault(name, {})[position] = keys[variable].encode()
    for name, new in changes.items():
        columns = enumerate(_columns(nodes, nodes[name]))
        _set_columns(nodes, nodes[name], [column._replace(key=new.get(k, column.key)) for k, column in columns])


def _restores(nodes: _Nodes, among: Collection[str]) -> Iterator[_Restored]:
    for name, node in nodes.items():
        if node.op in _ASSIGN_OPS and name in among and len(node.input) > 1:
            reader, output = origin(nodes, node.input[1], _CARRIERS)
            if reader in nodes and nodes[reader].op in RESTORE_OPS:
                yield _Restored(origin(nodes, node.input[0])[0], reader, output)


def _first_tensor(writer: Message) -> int:
    return 2 if writer.op == "Save" else 3


def _saved(nodes: _Nodes, writer: Message) -> list[str]:
    inputs = writer.input[_first_tensor(writer) :]
    return [origin(nodes, text, _CARRIERS)[0] for text in inputs if not text.startswith("^")]


def _strings(nodes: _Nodes, op: Message, position: int) -> list[bytes]:
    """The strings that an input holds; none unless it is a Const."""
    source = nodes.get(node_name(op.input[position])) if position < len(op.input) else None
    return [] if source is None else list(attribute(source, "value").tensor.string_val)


def _dtypes(op: Message) -> Message:
    return op.attr["dtypes" if op.op.endswith("V2") else "T"].list.type


def _columns(nodes: _Nodes, op: Message) -> list[_Column]:
    dtypes = [attribute(op, "dt").type] if op.op in RESTORE_OPS - {"RestoreV2"} else list(_dtypes(op))
    keys = _strings(nodes, op, 1)
    if len(keys) != len(dtypes) or (op.op in _SAVE_OPS and len(keys) != len(_saved(nodes, op))):
        raise FixRefusedError(
            f"the Saver's node {op.name} does not list a key for each tensor, so it cannot be edited."
        )
    extents = [] if op.op in ("Save", "Restore") else _strings(nodes, op, 2)
    extents += (extents[-1:] or [b""]) * (len(keys) - len(extents))  # a short list repeats its last value
    return [_Column(*fields) for fields in zip(keys, extents, dtypes, strict=False)]


def _set_columns(nodes: _Nodes, op: Message, columns: Sequence[_Column]) -> None:
    is_list = op.op in _SAVE_OPS or op.op == "RestoreV2"
    lists = [[column.key for column in columns], [column.extent for column in columns]]
    for text, values in zip(op.input[1 : 2 if op.op in ("Save", "Restore") else 3], lists, strict=False):
        if node_name(text) in nodes:
            _set_strings(nodes[node_name(text)], values, is_list)
    if is_list:
        _dtypes(op)[:] = [column.dtype for column in columns]
        _forget_shapes(op)


def _set_strings(const: Message, values: Sequence[bytes], is_list: bool) -> None:
    string, shape = dtype_code("string"), shape_message([len(values)] if is_list else [])
    const.attr["dtype"].type = string
    const.attr["value"].tensor.CopyFrom(PROTO["TensorProto"](dtype=string, tensor_shape=shape, string_val=values))
    _forget_shapes(const)


def _forget_shapes(node: Message) -> None:
    node.attr.pop("_output_shapes", None)


def _extent(part: Message) -> bytes:
    """Where a part of a partitioned variable lies, as `3 7 0,3:4,3`: the full shape, then start,length by axis."""
    axes = ":".join(f"{start},{length}" for start, length in zip(part.var_offset, part.var_shape, strict=False))
    return " ".join([*map(str, part.full_shape), axes]).encode()


class _Builder:
    """Adds nodes in the scope of a Saver, whose restore op is `restore_all`."""

    def __init__(self, meta: Message, taken: Collection[str], restore_all: Message) -> None:
        self._graph = meta.graph_def
        self._restore_all = restore_all
        names = (f"{restore_all.name}/added_{number}" for number in count())
        self._names = (name for name in names if name not in taken)

    def value_of(self, variable: Message) -> str:
        if variable.op != "VarHandleOp":
            return str(variable.name)
        read = self._add("ReadVariableOp", [variable.name], variable.device)
        read.attr["dtype"].type = attribute(variable, "dtype").type
        return str(read.name)

    def reader(self, filename: str, column: _Column, device: str, is_old: bool) -> str:
        key, extent = self._add("Const", [], device), self._add("Const", [], device)
        _set_strings(key, [column.key], not is_old)
        _set_strings(extent, [column.extent], not is_old)
        inputs = [filename.removesuffix(":0"), key.name, extent.name]
        reader = self._add("RestoreSlice" if is_old else "RestoreV2", inputs, device)
        if is_old:
            reader.attr["dt"].type = column.dtype
        else:
            _dtypes(reader).append(column.dtype)
        return str(reader.name)

    def restore(self, variable: Message, value: str) -> None:
        op, dtype = ("AssignVariableOp", "dtype") if variable.op == "VarHandleOp" else ("Assign", "T")
        assign = self._add(op, [variable.name, value], variable.device)
        assign.attr[dtype].type = attribute(variable, "dtype").type
        self._restore_all.input.append(f"^{assign.name}")

    def cast(self, value: str, old: int, new: int) -> str:
        cast = self._add("Cast", [value], "")
        cast.attr["SrcT"].type, cast.attr["DstT"].type = old, new
        return str(cast.name)

    def _add(self, op: str, inputs: Sequence[str], device: str) -> Message:
        return self._graph.node.add(name=next(self._names), op=op, input=inputs, device=device or None)

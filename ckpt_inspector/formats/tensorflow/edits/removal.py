"""Removing variables from a MetaGraphDef, so that what is left still imports, restores and saves."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping

from ....analysis.reachability import reachable
from ....core.errors import FixRefusedError
from ....wire.protobuf import Message, remove_from
from ..graphs import saver
from ..graphs.graph_file import attribute, node_name, nodes_by_name
from ..graphs.variables import (
    CONTEXTS,
    VARIABLE_COLLECTIONS,
    VARIABLE_OPS,
    read_collection,
    set_collection,
    variable_defs,
)
from ..schema import PROTO

_TRAIN_COLLECTIONS = ("train_op", "saved_model_train_op")
_TRAIN_SIGNATURE = "__saved_model_train_op"


def remove_variables(meta: Message, variables: Collection[str]) -> list[str]:
    """Remove these variable nodes and whatever takes their data, in place. Returns the signature entries that went."""
    idle = saver.exclude(meta, variables)
    nodes = nodes_by_name(meta)
    contexts = {name: list(read_collection(meta, name, kind)) for name, kind in CONTEXTS.items()}
    every_context = [inner for listed in contexts.values() for outer in listed for inner in _with_nested(outer)]
    pivots = {_pivot(context) for context in every_context}
    takers, waiters = defaultdict(list), defaultdict(list)
    for name, node in nodes.items():
        for text in node.input:
            source = node_name(text)
            waiters[source].append(name)
            # A branch or a loop body cannot outlive the pivot that starts it.
            if not text.startswith("^") or source in pivots:
                takers[source].append(name)
    for context in every_context:
        if not _is_loop(context):  # a branch cannot outlive its condition either
            takers[node_name(context.pred_name)].append(_pivot(context))
    gone = set(reachable([*variables, *idle], lambda name: takers.get(name, ())))
    # A training op that is left would count steps and train nothing, so it is no longer offered as one.
    hollow = set(reachable(gone, lambda name: waiters.get(name, ())))
    gone |= _initial_values(nodes, waiters, gone, variables)

    _mend_collections(meta, gone, hollow, variables)
    lost = _mend_signatures(meta, gone, hollow)
    homes = {name: _pivot(context) for context in every_context for name in _members(context)}
    for name, node in nodes.items():
        if name not in gone:
            _mend_node(node, nodes, gone, homes)
    for name, listed in contexts.items():
        set_collection(meta, name, [context for context in listed if _mend_context(context, gone)])
    # Sorted to the end and cut off at once, as deleting them one by one takes quadratic time.
    meta.graph_def.node.sort(key=lambda node: node.name in gone)
    del meta.graph_def.node[sum(node.name not in gone for node in meta.graph_def.node) :]
    return lost


def _initial_values(
    nodes: Mapping[str, Message], waiters: Mapping[str, list[str]], gone: set[str], variables: Collection[str]
) -> set[str]:
    """Nodes such as `w/Adam/Initializer/zeros`, which served only to initialise the variables."""
    uses = Counter({name: len(users) for name, users in waiters.items()})
    found, pending = set(), list(gone & nodes.keys())
    while pending:
        for name in map(node_name, nodes[pending.pop()].input):
            uses[name] -= 1
            owner = name.rpartition("/Initializer/")[0] or name.removesuffix("/initial_value")
            is_spare = not uses[name] and name in nodes and name not in gone and nodes[name].op not in VARIABLE_OPS
            if is_spare and owner in variables:
                found.add(name)
                pending.append(name)
    return found


def _mend_node(node: Message, nodes: Mapping[str, Message], gone: set[str], homes: Mapping[str, str]) -> None:
    if lost := [name for name in map(node_name, node.input) if name in gone]:
        node.input[:] = [text for text in node.input if node_name(text) not in gone]
        sources = [nodes.get(node_name(text)) for text in node.input]
        if node.op != "Merge" and all(source is not None and source.op == "Enter" for source in sources):
            # Only its control inputs kept this node in its branch or loop. No context lists an op without outputs.
            near = [node.name, *lost, *(node_name(text) for text in nodes[lost[0]].input[:1])]
            pivot = next((homes[name] for name in near if name in homes), None)
            if pivot and pivot not in gone:
                node.input.append(f"^{pivot}")
    places = attribute(node, "_class").list.s
    kept = [place for place in places if place.removeprefix(b"loc:@").decode(errors="replace") not in gone]
    if places and not kept:
        del node.attr["_class"]
    elif len(kept) < len(places):
        places[:] = kept


def _mend_collections(meta: Message, gone: set[str], hollow: set[str], variables: Collection[str]) -> None:
    for name, collection in list(meta.collection_def.items()):
        if collection.node_list.value:
            unwanted = hollow if name in _TRAIN_COLLECTIONS else gone
            collection.node_list.value[:] = [v for v in collection.node_list.value if node_name(v) not in unwanted]
            if not collection.node_list.value:
                del meta.collection_def[name]
        elif name in VARIABLE_COLLECTIONS and collection.bytes_list.value:
            kept = [d for d in variable_defs(meta, name) if node_name(d.variable_name) not in variables]
            for definition in kept:
                if node_name(definition.initializer_name) in gone:
                    raise FixRefusedError(
                        f"{definition.variable_name} takes its initial value from a variable that would be removed. "
                        "Use freeze, or export the graph without its training part."
                    )
            set_collection(meta, name, kept)
        elif name == "queue_runners":
            runners = [PROTO.parse("QueueRunnerDef", data, "a queue runner") for data in collection.bytes_list.value]
            set_collection(meta, name, [r for r in runners if gone.isdisjoint(map(node_name, r.enqueue_op_name))])


def _mend_signatures(meta: Message, gone: set[str], hollow: set[str]) -> list[str]:
    lost: list[str] = []
    for name, signature in sorted(meta.signature_def.items()):
        unwanted = hollow if name == _TRAIN_SIGNATURE else gone
        before = len(lost)
        for entries in (signature.inputs, signature.outputs):
            for key, info in sorted(entries.items()):
                sparse = [text for _, text in info.coo_sparse.ListFields()]
                if not unwanted.isdisjoint(map(node_name, [info.name, *sparse])):
                    del entries[key]
                    lost.append(f"{key} of {name}")
        if len(lost) > before and not signature.outputs:
            del meta.signature_def[name]
    return lost


def _unwrapped(nested: Message) -> Message:
    return nested.while_ctxt if nested.HasField("while_ctxt") else nested.cond_ctxt


def _with_nested(context: Message) -> Iterator[Message]:
    """Outermost first."""
    yield context
    for nested in context.nested_contexts:
        yield from _with_nested(_unwrapped(nested))


def _is_loop(context: Message) -> bool:
    return isinstance(context, PROTO["WhileContextDef"])


def _pivot(context: Message) -> str:
    return node_name(context.pivot_for_body_name if _is_loop(context) else context.pivot_name)


def _members(context: Message) -> set[str]:
    outside = [*context.values_def.external_values, *(context.loop_exit_names if _is_loop(context) else ())]
    return set(map(node_name, context.values_def.values)) - set(map(node_name, outside))


def _mend_context(context: Message, gone: set[str]) -> bool:
    """Whether the cond or loop itself is still there."""
    values = context.values_def
    lists = [values.values, *((context.loop_enter_names, context.loop_exit_names) if _is_loop(context) else ())]
    for names in lists:
        names[:] = [name for name in names if node_name(name) not in gone]
    for outer, inner in list(values.external_values.items()):
        if node_name(outer) in gone:
            del values.external_values[outer]
        elif node_name(inner) in gone:  # left among the values alone, it would be taken for a node inside
            del values.external_values[outer]
            values.values[:] = [name for name in values.values if name != outer]
    remove_from(context.nested_contexts, lambda nested: not _mend_context(_unwrapped(nested), gone))
    return _pivot(context) not in gone

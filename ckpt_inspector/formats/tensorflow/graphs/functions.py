"""The functions in a graph's library: which are called, and how one is edited as if it were a graph."""

from collections.abc import Callable, Iterable

from ....analysis.reachability import reachable
from ....core.errors import FixRefusedError
from ....wire.protobuf import Message, refill
from ..schema import PROTO
from .graph_file import attribute, node_name


def possible_callees(node: Message) -> list[str]:
    """A node calls a function by having it as its op, or by naming it in an attribute."""
    values = [node.attr[key] for key in sorted(node.attr)]
    return [node.op, *(function.name for value in values for function in (value.func, *value.list.func))]


def callee(meta: Message, call: Message) -> Message | None:
    name = attribute(call, "f").func.name
    return next((each for each in meta.graph_def.library.function if each.signature.name == name), None)


def called_by(meta: Message, nodes: Iterable[Message]) -> list[Message]:
    """The functions that these nodes call, directly or through others."""
    functions = {function.signature.name: function for function in meta.graph_def.library.function}
    if not functions:
        return []

    def callees(callers: Iterable[Message]) -> set[str]:
        return {name for node in callers for name in possible_callees(node)} & functions.keys()

    found = set(reachable(callees(nodes), lambda name: callees(functions[name].node_def)))
    return [function for name, function in functions.items() if name in found]


def as_graph(function: Message) -> Message:
    """A MetaGraphDef with a placeholder for each argument. An input `node:result:k` becomes `node:k`.

    That is right for operators with one result or one list of them, as all those of a Saver are.
    """
    arguments = [PROTO["NodeDef"](name=argument.name, op="Placeholder") for argument in function.signature.input_arg]
    meta = PROTO["MetaGraphDef"](graph_def={"node": [*arguments, *function.node_def]})
    for node in meta.graph_def.node:
        node.input[:] = [":".join(text.split(":")[::2]) for text in node.input]
    return meta


def remove_arguments(
    meta: Message, call: Message, positions: set[int], remove: Callable[[Message, set[str]], object]
) -> None:
    """Take inputs from a call, and from its function. `remove(graph, names)` deletes nodes with what they feed."""
    function = callee(meta, call)
    if function is None or max(positions) >= len(function.signature.input_arg):
        raise FixRefusedError(f"the Saver's node {call.name} is no plain call of a function, so it cannot be edited.")
    signature, graph = function.signature, as_graph(function)
    arguments = [argument.name for argument in signature.input_arg]
    results = {
        parts[0]: parts[1] for node in function.node_def for text in node.input if len(parts := text.split(":")) == 3
    }
    remove(graph, {arguments[position] for position in positions})
    nodes = [node for node in graph.graph_def.node if node.op != "Placeholder" or node.name not in arguments]
    for node in nodes:
        for slot, (source, _, output) in enumerate(text.partition(":") for text in list(node.input)):
            if source in results:
                node.input[slot] = f"{source}:{results[source]}:{output or 0}"
    names = {*arguments, *(node.name for node in nodes)}
    if not names.issuperset(text.partition(":")[0] for text in function.ret.values()):
        raise FixRefusedError(f"the function {signature.name} would be left with nothing to save or restore.")
    refill(function.node_def, nodes)
    for key in [key for key, node in function.control_ret.items() if node_name(node) not in names]:
        del function.control_ret[key]
    signature.control_output[:] = [key for key in signature.control_output if key in function.control_ret]

    refill(signature.input_arg, [each for k, each in enumerate(signature.input_arg) if k not in positions])
    for listed in (call.input, call.attr["Tin"].list.type):
        listed[:] = [item for k, item in enumerate(listed) if k not in positions]
    # These are hints, by position.
    function.ClearField("arg_attr")
    function.ClearField("resource_arg_unique_id")
    function.attr.pop("_input_shapes", None)
    call.attr.pop("_read_only_resource_inputs", None)

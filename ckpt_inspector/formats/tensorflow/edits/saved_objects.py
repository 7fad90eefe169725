"""Takes the optimizers out of a TF2 SavedModel: from its objects, its variable nodes, and its Saver's functions."""

from collections.abc import Collection

from ....core.errors import FixRefusedError
from ....wire.protobuf import Message, to_bytes
from ..graphs.functions import remove_arguments
from ..graphs.graph_file import attribute, node_name, nodes_by_name
from ..graphs.tracing import origin
from ..objects import empty_objects
from .removal import remove_variables

_PLAIN_OBJECT = {"identifier": "_generic_user_object", "version": {"producer": 1, "min_consumer": 1}}


def are_captured(meta: Message, numbers: Collection[int]) -> bool:
    """Whether another object, or a function that is not their own, needs one of these objects."""
    objects, own = meta.object_graph_def, _own_functions(meta, numbers)
    needed = {
        n for name, function in objects.concrete_functions.items() if name not in own for n in function.bound_inputs
    }
    needed.update(
        edge.node_id for number, node in enumerate(objects.nodes) if number not in numbers for edge in node.dependencies
    )
    return not needed.isdisjoint(numbers)


def remove_objects(meta: Message, numbers: Collection[int], variables: Collection[str], tracked: Message) -> None:
    """`variables` are the nodes of these objects, and `tracked` is the bundle's object graph without them."""
    objects = meta.object_graph_def
    for name in _own_functions(meta, numbers):
        objects.concrete_functions.pop(name, None)
    for node in empty_objects(objects, numbers):
        node.user_object.CopyFrom(type(node.user_object)(**_PLAIN_OBJECT))

    nodes = nodes_by_name(meta)
    for text in (meta.saver_def.save_tensor_name, meta.saver_def.restore_op_name):
        if (call := nodes.get(node_name(text))) is None:
            raise FixRefusedError(f"the graph lacks its Saver's node {text!r}.")
        sources = [origin(nodes, text)[0] for text in call.input]
        if positions := {position for position, source in enumerate(sources) if source in variables}:
            remove_arguments(meta, call, positions, remove_variables)
        for source in filter(None, map(nodes.get, sources)):  # the Saver writes the object graph from a constant
            if source.op == "Const" and b"/.ATTRIBUTES/" in b"".join(attribute(source, "value").tensor.string_val):
                source.attr["value"].tensor.string_val[:] = [to_bytes(tracked)]
    if remove_variables(meta, variables):
        raise FixRefusedError("a signature of the model needs the optimizer's variables.")


def _own_functions(meta: Message, numbers: Collection[int]) -> set[str]:
    own, others = set[str](), set[str]()
    for number, node in enumerate(meta.object_graph_def.nodes):
        names = (*node.function.concrete_functions, node.bare_concrete_function.concrete_function_name)
        (own if number in numbers else others).update(names)
    return own - others

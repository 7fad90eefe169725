"""Which variable node of a TF2 SavedModel gets which key. Names cannot tell: variables may share one."""

from ....wire.protobuf import Message
from .dataflow import Dataflow
from .graph_file import attribute, node_name


def keys_by_node(meta: Message) -> dict[str, str]:
    """As the function that the restore op calls assigns them. Empty if it calls none."""
    call = next((node for node in meta.graph_def.node if node.name == meta.saver_def.restore_op_name), None)
    called = attribute(call, "f").func.name if call else None
    function = next((f for f in meta.graph_def.library.function if f.signature.name == called), None)
    if call is None or function is None:
        return {}
    arguments = [str(argument.name) for argument in function.signature.input_arg]
    flow = Dataflow(function.node_def, arguments)
    handles = dict(zip(range(len(arguments)), map(node_name, call.input), strict=False))

    keys = {}
    for op, inputs in zip(flow.ops, flow.inputs, strict=True):
        if op != "AssignVariableOp" or len(inputs) != 2 or inputs[0].node not in handles:
            continue
        value = inputs[1]
        if flow.ops[value.node] == "Identity" and flow.inputs[value.node]:
            value = flow.inputs[value.node][0]
        restore_inputs = flow.inputs[value.node] if flow.ops[value.node] == "RestoreV2" else ()
        if len(restore_inputs) > 1 and flow.ops[restore_inputs[1].node] == "Const":
            names = attribute(function.node_def[restore_inputs[1].node - len(arguments)], "value").tensor.string_val
            if value.output < len(names):
                keys[handles[inputs[0].node]] = names[value.output].decode(errors="surrogateescape")
    return keys

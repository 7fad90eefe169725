"""Where a graph begins and ends, as far as it tells, and the placeholders that switch it to inference."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ....analysis.reachability import reachable
from ....wire.protobuf import Message
from ..graphs.functions import called_by
from ..graphs.graph_file import GraphFile, attribute, node_name, placeholder_shape
from ..schema import dtype_name

_SERVING = ("serving_default", "predict")
_PLACEHOLDERS = ("Placeholder", "PlaceholderV2", "PlaceholderWithDefault")
_PASSING = ("Identity", "Cast", "Switch", "Enter")
# How a dropout meets its random numbers, and the value of the other operand at which it keeps everything.
_KEEPS_ALL = {"Add": 1.0, "AddV2": 1.0, "Less": 1.0, "GreaterEqual": 0.0}

_Nodes = Mapping[str, Message]


def serving_meta(file: GraphFile) -> Message:
    return next((meta for meta in file.metas if list(meta.meta_info_def.tags) == ["serve"]), file.meta)


def signature_ends(meta: Message) -> tuple[list[str], list[str]]:
    """The inputs and the outputs of the serving signature, in the order of their keys."""
    keys = [key for key in (*_SERVING, *sorted(meta.signature_def)) if key in meta.signature_def and key[:2] != "__"]
    if not keys:
        return [], []
    signature = meta.signature_def[keys[0]]
    inputs, outputs = (
        [ends[key].name.removesuffix(":0") for key in sorted(ends)] for ends in (signature.inputs, signature.outputs)
    )
    return inputs, outputs


def upstream(nodes: _Nodes, outputs: Sequence[str], cuts: Sequence[str] = ()) -> list[Message]:
    """The nodes that the outputs take values from, down from the cuts."""
    barred = set(map(node_name, cuts))

    def present(texts: Sequence[str]) -> list[str]:
        names = (node_name(text) for text in texts if not text.startswith("^"))
        return [name for name in names if name in nodes and name not in barred]

    return [nodes[name] for name in reachable(present(outputs), lambda name: present(nodes[name].input))]


def inner_nodes(meta: Message, callers: Sequence[Message]) -> dict[str, Message]:
    """The nodes of the functions that these call. A name that several have stands for none."""
    found: dict[str, Message | None] = {}
    for node in (node for function in called_by(meta, callers) for node in function.node_def):
        found[node.name] = None if node.name in found else node
    return {name: node for name, node in found.items() if node is not None}


def inference_settings(meta: Message, nodes: _Nodes, used: Sequence[Message]) -> dict[str, Any]:
    """The phase flags and the dropout rates among the `used` nodes, each with its value at inference."""
    names = {node.name for node in used}
    flags = {
        node.name: False
        for node in used
        if node.op in _PLACEHOLDERS and dtype_name(attribute(node, "dtype").type) == "bool"
        if placeholder_shape(meta, node) in ((), None)
    }
    rates = {name: value for node in used for name, value in _dropout_rates(nodes, node) if name in names}
    return flags | rates


def defaults_to_another(nodes: _Nodes, name: str, value: float) -> bool:
    """Whether a setting has a default, and not this value."""
    node = nodes[name]
    default = nodes.get(node_name(node.input[0])) if node.op == "PlaceholderWithDefault" and node.input else None
    if default is None or default.op != "Const":
        return False
    tensor = attribute(default, "value").tensor
    return bool([*tensor.bool_val, *tensor.float_val, *tensor.double_val, 0][0] != value)


def _dropout_rates(nodes: _Nodes, node: Message) -> Iterator[tuple[str, float]]:
    if node.op not in _KEEPS_ALL or len(node.input) < 2:
        return
    for noise, rate in (node.input[:2], node.input[1::-1]):
        if any(each.op == "RandomUniform" for each in _chain(nodes, noise, ("Add", "AddV2", "Mul"))):
            value = _KEEPS_ALL[node.op]
            for each in _chain(nodes, rate, (*_PASSING, "Sub")):
                value = 1 - value if each.op == "Sub" else value
                if each.op in _PLACEHOLDERS:
                    yield each.name, value


def _chain(nodes: _Nodes, text: str, through: Sequence[str]) -> Iterator[Message]:
    """A few steps upwards: by the first input, and for `1 - x` by the second."""
    for _ in range(8):
        if (node := nodes.get(node_name(text))) is None:
            return
        yield node
        if node.op not in through or len(node.input) <= (slot := int(node.op == "Sub")):
            return
        text = node.input[slot]

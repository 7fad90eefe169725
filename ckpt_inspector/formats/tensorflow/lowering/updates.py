"""An ONNX model has no state, so the updates of variables are left out. That must not change what a run gives."""

import re
from collections.abc import Mapping

from ....analysis.reachability import reachable
from ....wire.protobuf import Message

UPDATE = re.compile(r"Assign(Add|Sub)?(VariableOp)?|(Resource)?Scatter(Nd)?(Update|Add|Sub|Mul|Div|Min|Max)")


def awaited_updates(nodes: Mapping[str, Message], node: Message) -> list[Message]:
    """Those that run before the node because it waits for them, or for a group of them."""

    def awaited(waiting: Message) -> list[str]:
        return [text[1:] for text in waiting.input if text.startswith("^") and text[1:] in nodes]

    found = reachable(awaited(node), lambda name: awaited(nodes[name]))
    return [nodes[name] for name in found if UPDATE.fullmatch(nodes[name].op) and nodes[name].input]


def reads_updated(node: Message, updates: list[Message]) -> bool:
    return any(update.input[0] in node.input for update in updates)

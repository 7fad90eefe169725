"""A condition that the data decides, as an ONNX If."""

from collections.abc import Callable, Sequence

from ....core.dtypes import is_numeric
from ....core.shapes import common_shape
from ....translation.emitting import Refusal, Value
from ....wire.protobuf import Message
from .looping import flag, nested
from .node import Translation
from .scope import Scope

_NESTING = {"Merge": 1, "RefMerge": 1, "Switch": -1, "RefSwitch": -1}
_PIVOTS = ("Identity", "Merge")  # what a node without inputs waits for, in a branch or a loop


def either(t: Translation, condition: Value, branch: Callable[[bool], Sequence[Value]]) -> list[Value | None]:
    """`branch` lowers the side that the condition takes if it is true, or false. Lists have no translation here."""
    builder, sides, results = t.facts.builder, [], []
    with nested(t):
        for is_true in (True, False):
            with builder.subgraph() as side:
                results.append(branch(is_true))
                side.outputs = [builder.output(value, f"{t.name}/result") for value in results[-1]]
            sides.append(side)
    pairs = list(zip(*results, strict=True))
    outputs = t.ops("If", [a.dtype for a, _ in pairs], flag(t, condition), then_branch=sides[0], else_branch=sides[1])
    return [
        a if a == b else value._replace(shape=common_shape(a.shape, b.shape)) if is_numeric(a.dtype) else None
        for value, (a, b) in zip(outputs, pairs, strict=True)
    ]


def guards(scope: Scope, merge: Message) -> list[Message]:
    """The Switches through which values enter the `tf.cond` that a Merge ends."""
    found, seen, pending = [], {merge.name}, [(merge, 0)]
    for node, depth in pending:
        for text in node.input:
            source = scope.nodes.get(scope.edge(text.removeprefix("^"))[0])
            if source is None or source.name in seen or (text.startswith("^") and source.op not in _PIVOTS):
                continue
            seen.add(source.name)
            step = 0 if _is_of_loop(scope, source) else _NESTING.get(source.op, 0)
            if depth + step < 0:
                found.append(source)
            else:
                pending.append((source, depth + step))
    return found


def merged(t: Translation, switches: Sequence[Message]) -> list[Value | None]:
    """Each side is lowered once more, as if the condition were fixed."""
    scope: Scope = t.scope
    conditions = {scope.value(switch.input[1]) for switch in switches}
    if len(conditions) != 1:
        raise Refusal("joins values that do not depend on one condition")
    entering = {scope.edge(switch.input[0]): scope.value(switch.input[0]) for switch in switches}

    def branch(is_true: bool) -> list[Value]:
        fixed = {scope.edge(switch.input[1]): t.constant(is_true, "bool") for switch in switches}
        inner = Scope(scope.lowering, scope.nodes, entering | fixed, scope.prefix, scope.depth)
        return [inner.value(f"{t.node.name}:{k}") for k in range(2)]

    return either(t, conditions.pop(), branch)


def _is_of_loop(scope: Scope, node: Message) -> bool:
    second = scope.nodes.get(scope.edge(node.input[1])[0]) if len(node.input) > 1 else None
    return second is not None and second.op in ("LoopCond", "NextIteration")

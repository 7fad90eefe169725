"""While loops: the functions of TensorFlow 2, and the frames of TensorFlow 1."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .....analysis.reachability import reachable
from .....translation.emitting import Refusal, Value
from .....wire.protobuf import Message
from ...graphs.graph_file import attribute
from ..looping import while_loop
from ..node import Translation
from ..scope import DEAD, UPDATES_IN_LOOP, Scope
from ..table import translates
from ..updates import UPDATE

_LIMITS = "It assigns to no variable. A list that it both reads and writes has items of a known shape."


@translates("While", "StatelessWhile", ignores=("output_shapes", "parallel_iterations"), limits=_LIMITS)
def functional(t: Translation) -> list[Value]:
    condition, body = t.attr("cond"), t.attr("body")
    return while_loop(t, t.inputs, lambda each: t.scope.call(condition, each), lambda each: t.scope.call(body, each))


class _Cycle(NamedTuple):
    """The nodes that one variable of a frame passes."""

    enter: Message
    merge: Message
    switch: Message
    next_iteration: Message


@translates("Exit", lazy=True, limits=_LIMITS)
def frame(t: Translation) -> Value:
    """The first Exit that is asked for lowers its whole frame."""
    scope: Scope = t.scope
    switch = _source(scope, t.node, 0, "Switch")
    if switch.name not in scope.last_values:
        test = _source(scope, switch, 1, "LoopCond")
        cycles = [_cycle(scope, node) for node in scope.nodes.values() if _is_switch_of(scope, node, test)]
        for cycle, value in zip(cycles, _last_values(t, test, cycles), strict=True):
            scope.last_values[cycle.switch.name] = value
    return scope.last_values[switch.name]


def _last_values(t: Translation, test: Message, cycles: Sequence[_Cycle]) -> list[Value]:
    scope: Scope = t.scope
    name = attribute(cycles[0].enter, "frame_name").s
    initial = [scope.value(cycle.enter.input[0]) for cycle in cycles]
    if any(value is DEAD for value in initial):
        return [DEAD] * len(cycles)
    fixed = {
        (node.name, 0): scope.value(node.input[0])
        for node in scope.nodes.values()
        if node.op in ("Enter", "RefEnter") and attribute(node, "is_constant").b
        if attribute(node, "frame_name").s == name
    }

    def within(values: Sequence[Value], texts: Sequence[str]) -> list[Value]:
        bound = dict(fixed)
        for cycle, value in zip(cycles, values, strict=True):
            bound[cycle.merge.name, 0] = bound[cycle.switch.name, 1] = value
        inner = Scope(scope.lowering, scope.nodes, bound, scope.prefix, scope.depth)
        return [inner.value(text) for text in texts]

    if _updates_variables(scope, cycles, fixed):
        raise Refusal(UPDATES_IN_LOOP)
    results = [cycle.next_iteration.input[0] for cycle in cycles]
    return while_loop(t, initial, lambda each: within(each, test.input[:1]), lambda each: within(each, results))


def _updates_variables(scope: Scope, cycles: Sequence[_Cycle], fixed: Iterable[tuple[str, int]]) -> bool:
    """Whether a step waits for an assignment."""
    border = {name for name, _ in fixed} | {cycle.merge.name for cycle in cycles}

    def awaited(name: str) -> list[str]:
        names = (scope.edge(text.removeprefix("^"))[0] for text in scope.nodes[name].input)
        return [each for each in names if each in scope.nodes and each not in border]

    steps = reachable([cycle.next_iteration.name for cycle in cycles], awaited)
    return any(UPDATE.fullmatch(scope.nodes[name].op) for name in steps)


def _is_switch_of(scope: Scope, node: Message, test: Message) -> bool:
    return node.op == "Switch" and len(node.input) > 1 and scope.edge(node.input[1])[0] == test.name


def _cycle(scope: Scope, switch: Message) -> _Cycle:
    merge = _source(scope, switch, 0, "Merge")
    return _Cycle(_source(scope, merge, 0, "Enter"), merge, switch, _source(scope, merge, 1, "NextIteration"))


def _source(scope: Scope, node: Message, position: int, op: str) -> Message:
    source = scope.nodes.get(scope.edge(node.input[position])[0])
    if source is None or source.op != op:
        raise Refusal(f"belongs to a loop in which {node.name} does not follow a node {op}")
    return source

"""A while loop of either TensorFlow, as an ONNX Loop.

The body is lowered on the assumption that no variable changes, and again with what that disproved until it holds. So
weights stay outside the loop, shapes are known where they do not change, and a list that is only written is stacked
by the Loop itself.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import Enum, auto

from ....core.dtypes import is_numeric
from ....core.shapes import common_shape
from ....core.tensor import PartialShape
from ....translation.emitting import OnnxNode, Refusal, Subgraph, Value
from .counting import Counters
from .folding import MOVING
from .lists import Collector, TensorList, handle_of, length, list_behind
from .node import Translation
from .recurrence import Layers, State, first_rows

Step = Callable[[Sequence[Value]], Sequence[Value]]

_DEEPEST = 6  # loops and conditions within others: each is lowered a few times for each lowering of the one around it


class Role(Enum):
    FIXED = auto()
    CARRIED = auto()  # a tensor, or the rows of a list, handed from step to step
    COLLECTED = auto()  # a list whose items the Loop stacks
    UNTRANSLATED = auto()  # which matters only if it is used


@dataclass
class Variable:
    initial: Value
    items: TensorList | None  # if it is a list
    role: Role = Role.FIXED
    start: Value | None = None  # the tensor that is carried into the first step, with the shape that all steps have
    formal: Value | None = None  # and that tensor within a step


def while_loop(t: Translation, initial: Sequence[Value], condition: Step, step: Step) -> list[Value]:
    """The last values of the variables. `condition` and `step` lower their part of the loop for the given values."""
    with nested(t):
        return _Loop(t, initial, condition, step).lowered()


@contextmanager
def nested(t: Translation) -> Iterator[None]:
    around = t.scope.lowering.around
    if len(around) >= _DEEPEST:
        raise Refusal(f"lies within {_DEEPEST} loops or conditions")
    around.append(t.node.op)
    try:
        yield
    finally:
        around.pop()


def flag(t: Translation, value: Value) -> Value:
    """TensorFlow takes any other tensor for true if it is not empty, whatever it holds."""
    if value.shape or (value.shape is None and value.dtype != "bool"):
        raise Refusal("has a condition that is no scalar")
    return t.cast(value, "bool")


class _Loop:
    def __init__(self, t: Translation, initial: Sequence[Value], condition: Step, step: Step) -> None:
        self.t, self.builder, self.condition, self.step = t, t.facts.builder, condition, step
        self.variables = [Variable(value, t.scope.lowering.lists.get(value.name)) for value in initial]

    def lowered(self) -> list[Value]:
        t, changes = self.t, self.t.scope.lowering.changes
        noted = len(changes)
        while True:
            with self.builder.subgraph() as body:
                before = [self._entering(variable) for variable in self.variables]
                after = self.step(before)
            if len(after) != len(before):
                raise Refusal(f"has {len(before)} variables, and a body that gives {len(after)}")
            counters = Counters(
                t, body, [(v.start, v.formal, new) for v, new in zip(self.variables, after, strict=True)]
            )
            # Any reader of a list may be in the condition.
            with self.builder.subgraph() as test:
                goes_on = flag(t, self.condition(after)[0])
            steps = list(zip(self.variables, before, after, strict=True))
            # A collector that was read gave no value, so the step says nothing of the other variables' shapes.
            misjudged = [each for each in steps if each[0].role is Role.COLLECTED and self._was_read(each[1])]
            revisions = [self._revised(*each, counters) for each in misjudged or steps]
            if not any(revisions):
                body.nodes += test.nodes
                return self._emitted(body, after, goes_on, counters)
            del changes[noted:]

    def _entering(self, variable: Variable) -> Value:
        t, items = self.t, variable.items
        if variable.role is Role.COLLECTED and items:
            return handle_of(t, replace(items, collector=Collector(), collected=()))
        if variable.role is not Role.CARRIED or variable.start is None:
            return variable.initial
        variable.formal = variable.start._replace(name=self.builder.fresh(f"{t.name}/state"))
        return self._with_rows(variable, variable.formal)

    def _was_read(self, handle: Value) -> bool:
        collector = list_behind(self.t, handle).collector
        return collector is not None and collector.is_read

    def _with_rows(self, variable: Variable, carried: Value) -> Value:
        if (items := variable.items) is None:
            return carried
        size = length(self.t, carried) if items.grows else items.size
        return handle_of(self.t, replace(items, size=size).holding(self.t, carried))

    def _revised(self, variable: Variable, before: Value, after: Value, counters: Counters) -> bool:
        """Give up what a step has shown to be untrue of a variable, and say if there was anything."""
        lists, role = self.t.scope.lowering.lists, variable.role
        if role is Role.UNTRANSLATED or (role is Role.FIXED and after.name == before.name):
            return False
        items, result = variable.items, lists.get(after.name)
        if role is Role.COLLECTED and items and self._was_read(before):
            result = items
        if items is None or result is None:
            if items or not is_numeric(before.dtype) or before.dtype != after.dtype:
                return self._give_up(variable, f"has no translation for a changing value of type {before.dtype}", after)
            return self._carry(variable, variable.start or variable.initial, after.shape)
        if result.grows and not items.grows:
            variable.items = replace(items, grows=True)
            return True
        if role is Role.FIXED:
            variable.role = Role.COLLECTED
            return True
        try:
            if role is Role.CARRIED and variable.start:
                result.check_readable()
                if result.rows is None or not (items.grows or result.size.name == items.size.name):
                    raise Refusal("has no translation for a list that its body makes anew")
                return self._carry(variable, variable.start, result.rows.shape)
            collector = lists[before.name].collector
            if result.collector is collector and len(result.collected) == 1:
                index = result.collected[0][0]
                if counters.is_fixed(index) or counters.stride(index):
                    return False
            rows = items.whole(self.t)
            return self._carry(variable, rows, rows.shape)
        except Refusal as refusal:
            return self._give_up(variable, str(refusal), after)

    def _carry(self, variable: Variable, start: Value, next_shape: PartialShape | None) -> bool:
        start = start._replace(shape=common_shape(start.shape, next_shape))
        is_new = start != variable.start
        variable.role, variable.start = Role.CARRIED, start
        return is_new

    def _give_up(self, variable: Variable, cause: str, after: Value) -> bool:
        t, old = self.t, variable.initial
        variable.initial = t.scope.obstacle(t.node.name, t.node.op, cause, [], [(old.dtype, None)])[0]
        obstacles, name = t.scope.lowering.obstacles, variable.initial.name
        if after.name not in t.scope.lowering.lists:  # the node that made it says more, if it is an obstacle itself
            obstacles[name] = obstacles.get(after.name, obstacles[name])
        variable.role, variable.items, variable.start, variable.formal = Role.UNTRANSLATED, None, None, None
        return True

    def _emitted(self, body: Subgraph, after: Sequence[Value], goes_on: Value, counters: Counters) -> list[Value]:
        t, states, writes = self.t, dict[Value, State](), list[tuple[Value, Value]]()
        for variable, new in zip(self.variables, after, strict=True):
            if variable.start and variable.formal:
                states[variable.formal] = State(variable.start, list_behind(t, new).whole(t) if variable.items else new)
            elif variable.role is Role.COLLECTED:
                writes.append(list_behind(t, new).collected[0])
        if not states and not writes:
            return [variable.initial for variable in self.variables]

        trips = counters.trips(goes_on)
        self._hoist_rearranging(body)
        layers = Layers(t, body, counters, trips)
        if not t.scope.lowering.keeps_loops:
            layers.find({formal.name: state for formal, state in states.items()})
        stacked = [value for write in writes for value in write]
        outputs = self._node(body, states, stacked, goes_on, trips, counters)
        finals = (layers.finals.get(formal.name, final) for formal, final in zip(states, outputs, strict=False))
        stacks = zip(writes, outputs[len(states) :: 2], outputs[len(states) + 1 :: 2], strict=True)

        def leaving(variable: Variable) -> Value:
            if variable.role is Role.CARRIED:
                return self._with_rows(variable, next(finals))
            if variable.role is not Role.COLLECTED or variable.items is None:
                return variable.initial
            items, ((index, item), indices, rows), count = variable.items, next(stacks), trips
            if trips and (steps := layers.stacks.get(item.name)):
                is_whole = counters.is_step_number(index) and items.rows is None and steps.size == items.size
                rows, count = steps if is_whole else (first_rows(t, steps, trips), trips)
            if counters.is_step_number(index):
                return handle_of(t, items.begun_with(t, rows, count if count == items.size else None))
            if counters.is_fixed(index):  # the last write counts
                indices, rows = t.part(indices, -1, axis=0), t.part(rows, -1, axis=0)
            is_first = t.partial(index) == (0,)
            return handle_of(t, items.begun_with(t, rows) if is_first else items.scattered(t, indices, rows))

        return [leaving(variable) for variable in self.variables]

    def _hoist_rearranging(self, body: Subgraph) -> None:
        """A body may split its weights anew in every step."""
        stored, nodes = {"", *self.t.facts.weights, *self.builder.constants}, body.nodes[:]
        body.nodes.clear()
        for node in nodes:
            is_stored = node.op in MOVING and stored.issuperset(node.inputs)
            stored.update(node.outputs if is_stored else ())
            (self.builder.nodes if is_stored else body.nodes).append(node)

    def _node(
        self,
        body: Subgraph,
        states: Mapping[Value, State],
        stacked: Sequence[Value],
        goes_on: Value,
        trips: Value | None,
        counters: Counters,
    ) -> list[Value]:
        """The last value of each state, and then the stacks. With `trips`, the Loop needs no condition."""
        t = self.t
        starts = t.constant(True, "bool") if trips else flag(t, self.condition([v.initial for v in self.variables])[0])
        number = Value(self.builder.fresh(f"{t.name}/step"), "int64", ())
        was_on = Value(self.builder.fresh(f"{t.name}/goes_on"), "bool", ())
        body.inputs = [number, was_on, *(counters.numbered(formal, number) for formal in states)]
        carried = [after._replace(shape=start.shape) for start, after in states.values()]
        results = [was_on if trips else goes_on, *carried, *stacked]
        body.outputs = [value._replace(name=self.builder.fresh(f"{t.name}/next")) for value in results]
        body.nodes += [OnnxNode("Identity", [a.name], [b.name], {}) for a, b in zip(results, body.outputs, strict=True)]

        inputs = [trips and t.cast(trips, "int64"), starts, *(state.start for state in states.values())]
        outputs = t.ops("Loop", [value.dtype for value in results[1:]], *inputs, body=body)
        count = None if trips is None or (known := t.known(trips)) is None else max(int(known), 0)
        shapes = [value.shape for value in carried]
        shapes += [None if value.shape is None else (count, *value.shape) for value in stacked]
        return [value._replace(shape=shape) for value, shape in zip(outputs, shapes, strict=True)]

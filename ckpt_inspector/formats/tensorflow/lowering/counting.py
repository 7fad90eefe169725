"""Which variables of a loop count its steps, and so whether the number of steps is known before the first."""

from collections.abc import Iterable
from functools import partial, reduce
from typing import NamedTuple

from ....core.dtypes import numpy_dtype
from ....translation.emitting import OnnxNode, Subgraph, Value
from .node import Translation


class Counter(NamedTuple):
    start: Value
    stride: int
    after: str  # its name once a step has moved it


class Counters:
    """Each of `variables` is its first value and that before a step, both None unless it is carried, and that after."""

    def __init__(
        self, t: Translation, body: Subgraph, variables: Iterable[tuple[Value | None, Value | None, Value]]
    ) -> None:
        self._t, self._body = t, body
        self._formals: set[str] = set()
        self._counters: dict[str, Counter] = {}
        self._producers = self._index()
        for start, formal, after in variables:
            if start and formal:
                self._formals.add(formal.name)
                source, stride = self._shifted(after.name)
                if source == formal.name and stride and formal.shape == ():
                    self._counters[formal.name] = Counter(start, stride, after.name)

    def is_fixed(self, value: Value) -> bool:
        return value.name not in self._producers and value.name not in self._formals

    def stride(self, value: Value) -> int:
        """By how much it moves in each step, or 0 if it is no counter."""
        counter = self._counters.get(self._shifted(value.name)[0])
        return counter.stride if counter else 0

    def is_step_number(self, value: Value) -> bool:
        counter = self._counters.get(value.name)
        return counter is not None and counter.stride == 1 and self._t.partial(counter.start) == (0,)

    def numbered(self, formal: Value, number: Value) -> Value:
        """The body's input for a variable. One that counts from 0 is read from the Loop's own count instead."""
        if not self.is_step_number(formal):
            return formal
        self._body.nodes.insert(0, OnnxNode("Cast", [number.name], [formal.name], {"to": numpy_dtype(formal.dtype)}))
        return formal._replace(name=self._t.facts.builder.fresh(formal.name))

    def trips(self, goes_on: Value) -> Value | None:
        """If the condition only holds counters below fixed limits. It is computed outside the loop."""
        t, self._producers = self._t, self._index()
        rising = {counter.after: counter.start for counter in self._counters.values() if counter.stride == 1}
        pending, limits = [goes_on.name], dict[tuple[Value, Value], None]()
        for name in pending:
            node = self._producers.get(name)
            if node and node.op == "And":
                pending += [each for each in node.inputs if each not in pending]
            elif node and node.op == "Less" and (start := rising.get(node.inputs[0])):
                limit = Value(node.inputs[1], start.dtype, ())
                if not self.is_fixed(limit):
                    return None
                limits[start, limit] = None
            else:
                return None
        counts = [limit if t.partial(start) == (0,) else t.op("Sub", limit, start) for start, limit in limits]
        return reduce(partial(t.op, "Min"), counts)

    def _index(self) -> dict[str, OnnxNode]:
        return {name: node for node in self._body.nodes for name in node.outputs}

    def _shifted(self, name: str) -> tuple[str, int]:
        """As another value plus a whole number."""
        node = self._producers.get(name)
        if node and node.op in ("Add", "Sub"):
            amount = self._t.facts.builder.constants.get(node.inputs[1])
            if amount is not None and amount.shape == () and amount.dtype.kind == "i":
                return node.inputs[0], int(amount) if node.op == "Add" else -int(amount)
        return name, 0

"""ONNX's own LSTM and GRU for the variables of a loop that are those of such a layer. They run several times faster."""

from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

from ....translation.emitting import Subgraph, Value
from .counting import Counters
from .gates import Cell, Equations, Sum, Term
from .node import Translation


class State(NamedTuple):
    start: Value
    after: Value


class Steps(NamedTuple):
    """A value of the body at every step. After the loop's last step, any further rows are zeros."""

    rows: Value
    size: Value


class Layers:
    """`finals` has the last values of variables, and `stacks` the values of all steps, by their names in the body.

    The weights keep their names and layout. A runtime rearranges them once, when it loads the model.
    """

    def __init__(self, t: Translation, body: Subgraph, counters: Counters, trips: Value | None) -> None:
        self.finals: dict[str, Value] = {}
        self.stacks: dict[str, Steps] = {}
        self._t, self._body, self._counters, self._trips = t, body, counters, trips
        self._producers = {name: node for node in body.nodes for name in node.outputs}
        self._results: dict[tuple[str, str], Steps] = {}  # by the name in the body, and that of the lengths

    def find(self, states: Mapping[str, State]) -> None:
        """In the order of the variables, in which a stack of cells has its lowest first."""
        for h, (start, after) in states.items():
            if not self._trips or start.dtype != "float32" or len(start.shape or ()) != 2:
                continue
            lengths, updated = self._unmasked(after.name, h)
            width = (start.shape or ())[1]
            cell = Equations(self._t.facts, self._body, states, width).cell(h, updated) if width else None
            if cell is None or any(states[name].start.shape != start.shape for name in cell.states):
                continue
            pairs = zip(cell.states, cell.updated, strict=True)
            is_closed = all(self._unmasked(states[old].after.name, old) == (lengths, new) for old, new in pairs)
            if is_closed and (x := self._sequence(cell.source, lengths)):
                self._emit(cell, x, [states[name].start for name in cell.states], lengths, self._trips)

    def _unmasked(self, name: str, ended: str | None) -> tuple[str, str]:
        """The lengths, if a value is `ended` (or zeros) from there on, and what it is before that."""
        node = self._producers.get(name)
        if node and node.op == "Where" and (node.inputs[1] == ended if ended else self._is_zeros(node.inputs[1])):
            column = self._producers.get(node.inputs[0])
            test = self._producers.get(column.inputs[0]) if column and column.op == "Unsqueeze" else None
            if column and test and test.op == "GreaterOrEqual" and self._is_step(test.inputs[0]):
                lengths = Value(test.inputs[1], "int32")
                is_vector = len(self._t.facts.shapes.get(lengths.name) or ()) == 1
                is_column = self._t.partial(Value(column.inputs[1], "int64")) in ((1,), (-1,))
                if is_vector and is_column and self._counters.is_fixed(lengths):
                    return lengths.name, node.inputs[2]
        return "", name

    def _sequence(self, name: str, lengths: str) -> Steps | None:
        """The input of a cell: the result of the one below it, or the rows of a list in order."""
        if (name, lengths) in self._results:
            return self._results[name, lengths]
        node = self._producers.get(name)
        if not (node and node.op == "Gather" and not node.attributes.get("axis") and self._is_step(node.inputs[1])):
            return None
        lists = self._t.scope.lowering.lists.values()
        found = (Steps(each.rows, each.size) for each in lists if each.rows and each.rows.name == node.inputs[0])
        x = next(found, None)
        return x if x and len(x.rows.shape or ()) == 3 and self._counters.is_fixed(x.rows) else None

    def _emit(self, cell: Cell, x: Steps, starts: Sequence[Value], lengths: str, trips: Value) -> None:
        t, zero = self._t, self._t.number(0, trips.dtype)
        if lengths:
            given = Value(lengths, trips.dtype, t.facts.shapes[lengths])
            counts = t.op("Max", t.op("Min", given, trips), zero)
        else:
            counts, x = trips, Steps(first_rows(t, x, trips), trips)
        weights = [
            self._matrix([gate.of_input for gate in cell.gates]),
            self._matrix([gate.of_state for gate in cell.gates]),
            t.unsqueeze(t.op("Concat", *(self._bias(gate[k]) for k in (0, 1) for gate in cell.gates), axis=0), [0]),
        ]
        y, *finals = t.ops(
            cell.op,
            ["float32"] * (1 + len(starts)),
            x.rows,
            *weights,
            t.cast(counts, "int32") if lengths else None,
            *(None if self._is_zeros(start.name) else t.unsqueeze(start, [0]) for start in starts),
            hidden_size=cell.gates[0].of_state.width,
            linear_before_reset=1 if cell.resets_after else None,
        )
        for name, start, final in zip(cell.states, starts, finals, strict=True):
            last = t.op("Squeeze", final, t.constant([0]))
            if not self._is_zeros(start.name):  # ONNX Runtime forgets the state of an empty sequence
                last = t.op("Where", t.unsqueeze(t.op("Greater", counts, zero), [-1]), last, start)
            self.finals[name] = t.shaped(last, start.shape)
        result = self._results[cell.updated[0], lengths] = Steps(t.op("Squeeze", y, t.constant([1])), x.size)
        self.stacks |= {
            name: result for name in self._producers if self._unmasked(name, None) == (lengths, cell.updated[0])
        }

    def _matrix(self, sums: Sequence[Sum]) -> Value:
        t, blocks = self._t, [self._block(term) for total in sums for term in total.terms if term.source]
        return t.unsqueeze(t.permuted(t.op("Concat", *blocks, axis=1), (1, 0)), [0])

    def _bias(self, total: Sum) -> Value:
        parts = [self._block(term) for term in total.terms if not term.source]
        if total.offset or not parts:
            parts.append(self._t.constant([total.offset] * total.width, "float32"))
        return reduce(partial(self._t.op, "Add"), parts)

    def _block(self, term: Term) -> Value:
        t, spans = self._t, [term.rows, term.columns] if term.source else [term.columns]
        return t.op("Slice", term.weight, t.constant([s.start for s in spans]), t.constant([s.stop for s in spans]))

    def _is_step(self, name: str) -> bool:
        return self._counters.is_step_number(Value(name, "int32"))

    def _is_zeros(self, name: str) -> bool:
        builder = self._t.facts.builder
        node = next((node for node in reversed(builder.nodes) if name in node.outputs), None)
        array = builder.constants.get(node.inputs[0] if node and node.op == "Expand" else name)
        return array is not None and not array.any()


def first_rows(t: Translation, steps: Steps, count: Value) -> Value:
    if steps.size.name == count.name:
        return steps.rows
    end = t.unsqueeze(t.cast(t.with_number("Max", count, 0), "int64"), [0])
    rows = t.op("Slice", steps.rows, t.constant([0]), end, t.constant([0]))
    return t.shaped(rows, steps.rows.shape and (None, *steps.rows.shape[1:]))

"""Reads the body of a loop as the equations of an LSTM or a GRU, however its matrices are joined and split."""

from collections.abc import Container, Iterator
from itertools import accumulate, permutations
from typing import NamedTuple

from ....core.tensor import known_shape
from ....translation.emitting import OnnxNode, Subgraph, Value
from .facts import Facts


class Mismatch(Exception):
    """The body computes something else."""


class Term(NamedTuple):
    """`source @ weight[rows, columns]`, or `weight[columns]` if there is no source."""

    source: str
    weight: Value
    rows: range
    columns: range


class Sum(NamedTuple):
    terms: list[Term]
    offset: float = 0

    @property
    def width(self) -> int:
        if len(widths := {len(term.columns) for term in self.terms}) != 1:
            raise Mismatch
        return widths.pop()

    def cut(self, start: int, end: int) -> "Sum":
        return Sum([term._replace(columns=term.columns[start:end]) for term in self.terms], self.offset)

    def plus(self, other: "Sum") -> "Sum":
        return Sum(self.terms + other.terms, self.offset + other.offset)


class Gate(NamedTuple):
    """What a gate takes from the step's input, with all biases that can go there, and from the state."""

    of_input: Sum
    of_state: Sum


class Cell(NamedTuple):
    op: str
    source: str  # the step's input
    gates: list[Gate]  # in ONNX's order
    states: list[str]  # before the step: the result, and an LSTM's memory
    updated: list[str]
    resets_after: bool = False


class Equations:
    """`states` are the variables of the body, and `width` the size of those that are looked at."""

    def __init__(self, facts: Facts, body: Subgraph, states: Container[str], width: int) -> None:
        self._facts, self._states, self._width = facts, states, width
        self._producers = {name: node for node in body.nodes for name in node.outputs}

    def cell(self, h: str, updated: str) -> Cell | None:
        """The cell that turns this state into that value."""
        for read in (self._lstm, self._gru):
            for a, b in self._operands(updated, "Mul" if read == self._lstm else "Add"):
                try:
                    return read(h, updated, a, b)
                except Mismatch:
                    continue
        return None

    def _lstm(self, h: str, updated: str, show: str, shown: str) -> Cell:
        memory = self._node(shown, "Tanh").inputs[0]
        for kept, entered in self._operands(memory, "Add"):
            for keep, c in self._operands(kept, "Mul"):
                for enter, new in self._operands(entered, "Mul"):
                    if c in self._states and c != h and self._is(new, "Tanh"):
                        sums = [*(self._activated(each, "Sigmoid") for each in (enter, show, keep))]
                        gates = [self._gate(each, h) for each in (*sums, self._activated(new, "Tanh"))]
                        return Cell("LSTM", _source(gates), gates, [h, c], [updated, memory])
        raise Mismatch

    def _gru(self, h: str, updated: str, kept: str, entered: str) -> Cell:
        update = self._factor(kept, h)
        for rest, new in self._operands(entered, "Mul"):
            if self._is(rest, "Sub") and (taken := self._node(rest, "Sub").inputs)[1] == update:
                if self._number(taken[0]) != 1:
                    raise Mismatch
                reset, last, resets_after = self._candidate(self._node(new, "Tanh").inputs[0], h)
                gates = [*(self._gate(self._activated(each, "Sigmoid"), h) for each in (update, reset)), last]
                return Cell("GRU", _source(gates), gates, [h], [updated], resets_after)
        raise Mismatch

    def _candidate(self, name: str, h: str) -> tuple[str, Gate, bool]:
        """The reset gate, the candidate's own, and whether the reset follows the product with the state."""
        for of_input, scaled in self._operands(name, "Add"):
            for reset, of_state in self._operands(scaled, "Mul"):
                try:
                    gate = Gate(self._sum(of_input), self._sum(of_state))
                except Mismatch:
                    continue
                if _sources(gate.of_state) != [h] or {each.width for each in gate} != {self._width}:
                    raise Mismatch
                return reset, gate, True
        total = self._sum(name)
        for source in _sources(total):
            if any(other == h for _, other in self._operands(source, "Mul")):
                return self._factor(source, h), self._gate(total, source), False
        raise Mismatch

    def _gate(self, total: Sum, state: str) -> Gate:
        of_state = [term for term in total.terms if term.source == state]
        if len(of_state) != 1 or total.width != self._width:
            raise Mismatch
        return Gate(Sum([term for term in total.terms if term.source != state], total.offset), Sum(of_state))

    def _activated(self, name: str, op: str) -> Sum:
        if self._is(name, "Split"):
            return self._part(name, self._activated(self._producers[name].inputs[0], op))
        return self._sum(self._node(name, op).inputs[0])

    def _sum(self, name: str, depth: int = 0) -> Sum:
        if (number := self._number(name)) is not None:
            return Sum([], number)
        if name not in self._producers:
            bias, (size,) = self._stored(name, 1)
            return Sum([Term("", bias, range(0), range(size))])
        node = self._node(name, "Add", "MatMul", "Split", "Slice")
        if node.op == "MatMul":
            return self._product(*node.inputs)
        if depth > 6:  # no cell is this deep, and a graph may be deeper than Python's stack
            raise Mismatch
        first = self._sum(node.inputs[0], depth + 1)
        return first.plus(self._sum(node.inputs[1], depth + 1)) if node.op == "Add" else self._part(name, first)

    def _product(self, source: str, matrix: str) -> Sum:
        weight, (height, width) = self._stored(matrix, 2)
        parts = [(source, range(height))]
        if self._is(source, "Concat"):
            joined = self._producers[source]
            if len(joined.inputs) != 2 or joined.attributes["axis"] not in (1, -1):
                raise Mismatch
            parts = [*zip(joined.inputs, (range(height)[: -self._width], range(height)[-self._width :]), strict=True)]
            if joined.inputs[0] in self._states or self._shape(joined.inputs[1])[-1:] != (self._width,):
                raise Mismatch
        return Sum([Term(name, weight, rows, range(width)) for name, rows in parts])

    def _part(self, name: str, whole: Sum) -> Sum:
        node, width = self._producers[name], whole.width
        settings = [self._integers(each) for each in node.inputs[1:] if each]
        if node.op == "Slice":
            if settings[2:] not in ([[1]], [[-1]]):
                raise Mismatch
            return whole.cut(settings[0][0], settings[1][0])
        if node.attributes.get("axis") not in (1, -1) or (not settings and width % len(node.outputs)):
            raise Mismatch
        sizes = settings[0] if settings else [width // len(node.outputs)] * len(node.outputs)
        position = node.outputs.index(name)
        return whole.cut(*[0, *accumulate(sizes)][position : position + 2])

    def _stored(self, name: str, rank: int) -> tuple[Value, tuple[int, ...]]:
        shape = known_shape(self._shape(name))
        if name in self._producers or name in self._states or shape is None or len(shape) != rank:
            raise Mismatch
        return Value(name, "float32", shape), shape

    def _shape(self, name: str) -> tuple[int | None, ...]:
        return self._facts.shapes.get(name) or ()

    def _number(self, name: str) -> float | None:
        array = self._facts.builder.constants.get(name)
        return float(array) if array is not None and array.shape == () else None

    def _integers(self, name: str) -> list[int]:
        if (array := self._facts.builder.constants.get(name)) is None:
            raise Mismatch
        return [int(item) for item in array.flat]

    def _factor(self, product: str, known: str) -> str:
        for factor, other in self._operands(product, "Mul"):
            if other == known:
                return factor
        raise Mismatch

    def _operands(self, name: str, op: str) -> Iterator[tuple[str, str]]:
        """In both orders."""
        return permutations(self._producers[name].inputs if self._is(name, op) else (), 2)

    def _is(self, name: str, op: str) -> bool:
        return name in self._producers and self._producers[name].op == op

    def _node(self, name: str, *ops: str) -> OnnxNode:
        if name not in self._producers or self._producers[name].op not in ops:
            raise Mismatch
        return self._producers[name]


def _sources(total: Sum) -> list[str]:
    return [term.source for term in total.terms if term.source]


def _source(gates: list[Gate]) -> str:
    """All gates take one input, once."""
    first = _sources(gates[0].of_input)
    if len(first) != 1 or any(_sources(gate.of_input) != first for gate in gates):
        raise Mismatch
    return first[0]

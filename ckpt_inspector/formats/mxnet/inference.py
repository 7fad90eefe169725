"""Shape inference over a symbol, forwards and backwards, from as little as is known."""

import heapq
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import accumulate

from ...core import limits
from ...core.bulk import in_bulk
from ...core.shapes import Inference, Mismatch, format_shape
from ...core.tensor import PartialShape
from ...core.text import listed
from .operators import all_operators
from .operators.table import Operator, ShapeError, SubgraphShapes
from .settings import SettingError, Settings
from .symbol import Symbol, SymbolNode
from .variables import declared_shape

Known = PartialShape | None

# What a rule's arithmetic raises on a node with too few inputs, or with absurd settings.
_UNSUITABLE = (IndexError, ValueError, ZeroDivisionError, OverflowError)


def output_names(node: SymbolNode) -> list[str]:
    """What MXNet calls a node's visible outputs."""
    if node.is_variable:
        return [node.name]
    operator = all_operators().get(node.op)
    try:
        suffixes = operator.outputs(Settings(node, operator.defaults)) if operator else ("output",)
    except (ShapeError, SettingError, *_UNSUITABLE):
        suffixes = ("output",)
    return [f"{node.name}_{suffix}" for suffix in suffixes]


@in_bulk()
def infer(symbol: Symbol, given: Mapping[str, Known], stored: Mapping[str, Known], inputs: Sequence[str]) -> Inference:
    """`given` replaces what inputs declare. `stored` are the shapes of the arrays, which must fit what is declared."""
    explicit = symbol.explicit()
    solver = _Solver(explicit, _Context(symbol), given, stored)
    named: dict[str, Known] = {}
    outputs = []
    for position, node in enumerate(explicit.nodes):
        visible = {name: solver.shape(position, index) for index, name in enumerate(output_names(node))}
        named.update(visible)
        outputs.append(tuple(visible.values()))
    unknown: dict[str, list[str]] = {}
    operators = all_operators()
    for node in explicit.walk():
        if node.op not in operators and not node.is_variable:
            unknown.setdefault(node.op, []).append(node.name)
    # Results go by the file's own nodes, without the variables that an old graph only implies.
    own = [count - 1 for count in accumulate(1 + len(symbol.implied_inputs(node)) for node in symbol.nodes)]
    return Inference(
        named=named,
        inputs={name: named.get(name) for name in inputs},
        outputs=[outputs[position] for position in own],
        multiply_adds=[solver.multiply_adds(position) for position in own],
        mismatches=[Mismatch(bisect_left(own, at), *found) for at, found in sorted(solver.mismatches.items())],
        unknown_operators=unknown,
    )


class _Context:
    """What a graph shares with those nested in it. Each of them is solved once for the same variables."""

    def __init__(self, symbol: Symbol) -> None:
        self.is_np_shape = symbol.is_np_shape
        self.version: tuple[int, ...] = symbol.version or ()
        self._solved: dict[tuple[int, tuple[tuple[str, Known], ...]], SubgraphShapes] = {}

    def subgraph(self, graph: Symbol, variables: Mapping[str, Known]) -> SubgraphShapes:
        key = id(graph), tuple(variables.items())
        if key not in self._solved:
            inner = _Solver(graph, self, variables, {})
            if inner.mismatches:
                raise ShapeError(f"inside it, {inner.mismatches[min(inner.mismatches)][0]}")
            costs = [cost for p in range(len(graph.nodes)) if (cost := inner.multiply_adds(p)) is not None]
            self._solved[key] = SubgraphShapes(
                {node.name: inner.shapes.get(p) for p, node in enumerate(graph.nodes) if node.is_variable},
                [inner.shape(head[0], head[1]) for head in graph.heads],
                sum(costs) if len(costs) == len(graph.nodes) else None,
            )
        return self._solved[key]


class _Readers:
    """The nodes that take each node's outputs. A list for each node would set off full garbage collections."""

    def __init__(self, nodes: Sequence[SymbolNode]) -> None:
        counts = [0] * len(nodes)
        for node in nodes:
            for entry in node.inputs:
                counts[entry[0]] += 1
        self._starts = list(accumulate(counts, initial=0))
        self._readers = [0] * self._starts[-1]
        for position, node in enumerate(nodes):
            for entry in node.inputs:
                counts[entry[0]] -= 1
                self._readers[self._starts[entry[0]] + counts[entry[0]]] = position

    def of(self, node: int) -> list[int]:
        return self._readers[self._starts[node] : self._starts[node + 1]]


class _Solver:
    """Always runs the earliest node that has news. Knowledge only grows, so each node runs a bounded number of times.

    An output is numbered `node + output * len(nodes)`. Plain numbers are quick keys, and no burden on the collector.
    """

    def __init__(
        self, symbol: Symbol, context: _Context, given: Mapping[str, Known], stored: Mapping[str, Known]
    ) -> None:
        self.nodes = symbol.nodes
        self.count = len(self.nodes)
        self.context = context
        self.stored = stored
        self.shapes: dict[int, PartialShape] = {}
        self.mismatches: dict[int, tuple[str, str | None]] = {}
        operators = all_operators()
        self._operators = [operators.get(node.op) for node in self.nodes]
        self._readers = _Readers(self.nodes)
        self._pending: list[int] = []
        self._is_idle = [False] * self.count  # has run without failing, and has had no news since
        for position, node in enumerate(self.nodes):
            if node.is_variable:
                self._start(position, node, given.get(node.name))
        for position in range(self.count):
            self._run(position)
            while self._pending:
                self._run(heapq.heappop(self._pending))

    def _start(self, position: int, node: SymbolNode, given: Known) -> None:
        declared, stored = declared_shape(node, self.context.is_np_shape), self.stored.get(node.name)
        shape = given if given is not None else stored if stored is not None else declared
        if stored is not None and declared is not None and _merged(stored, declared) is None:
            message = (
                f"{node.name} is stored as {format_shape(stored)}, and the graph declares {format_shape(declared)}"
            )
            self.mismatches[position] = message, node.name
            shape = declared
        if shape is not None:
            self.shapes[position] = shape

    def _run(self, position: int) -> None:
        if (operator := self._operators[position]) is None:
            return
        try:
            operator.rule(_SolverCall(self, position, operator))
        except (ShapeError, SettingError) as error:
            self.blame(position, str(error))
        except _UNSUITABLE:
            self.blame(position, "its inputs and settings do not suit each other")
        else:
            self._is_idle[position] = True

    def shape(self, node: int, output: int) -> Known:
        return self.shapes.get(node + output * self.count)

    def blame(self, position: int, cause: str, tensor: str | None = None) -> None:
        if position not in self.mismatches:
            node = self.nodes[position]
            taken = [self.shape(e[0], e[1]) for e in node.inputs if self.nodes[e[0]].name not in self.stored]
            is_telling = any(shape is not None for shape in taken)
            given = f", given {listed([format_shape(shape) for shape in taken], 6)}" if is_telling else ""
            self.mismatches[position] = f"at {node.name} ({node.op}){given}: {cause}", tensor

    def learn(self, node: int, output: int, shape: PartialShape) -> Known:
        """Add to what is known of an output, and return it all; None if that contradicts it."""
        key = node + output * self.count
        known = self.shapes.get(key)
        if known == shape:
            return known
        merged = shape if known is None else _merged(known, shape)
        if merged is not None and merged != known:
            if len(merged) > limits.RANK.value or any(size and not 0 < size < 1 << 63 for size in merged):
                raise ShapeError(f"the shape {format_shape(merged[: limits.RANK.value])} is impossible")
            self.shapes[key] = merged
            for neighbour in (node, *self._readers.of(node)):
                if self._is_idle[neighbour]:
                    self._is_idle[neighbour] = False
                    heapq.heappush(self._pending, neighbour)
        return merged

    def multiply_adds(self, position: int) -> int | None:
        operator = self._operators[position]
        if operator is None or position in self.mismatches:
            return 0 if self.nodes[position].is_variable else None
        try:
            return operator.multiply_adds(_SolverCall(self, position, operator))
        except (ShapeError, SettingError, *_UNSUITABLE):
            return None


class _SolverCall:
    """Implements `ShapeCall`."""

    __slots__ = ("_position", "_solver", "is_np_shape", "node", "settings", "version")

    def __init__(self, solver: _Solver, position: int, operator: Operator) -> None:
        self.node = solver.nodes[position]
        self.settings = Settings(self.node, operator.defaults)
        self.is_np_shape = solver.context.is_np_shape
        self.version = solver.context.version
        self._solver = solver
        self._position = position

    @property
    def inputs(self) -> Sequence[Known]:
        return [self._solver.shape(entry[0], entry[1]) for entry in self.node.inputs]

    def output(self, index: int = 0) -> Known:
        return self._solver.shape(self._position, index)

    def need(self, index: int, shape: Known) -> Known:
        if index >= len(self.node.inputs):
            return shape
        solver, (node, output) = self._solver, self.node.inputs[index][:2]
        if shape is None:
            return solver.shape(node, output)
        if (merged := solver.learn(node, output, shape)) is not None:
            return merged
        source = solver.nodes[node]
        cause = f"{source.name} is {format_shape(solver.shape(node, output))}, and has to be {format_shape(shape)}"
        if not source.is_variable or source.name not in solver.stored:
            raise ShapeError(cause)
        # A weight that does not fit says nothing against the rest of the graph, so go on without it.
        solver.blame(self._position, cause, source.name)
        return shape

    def give(self, shape: Known, index: int = 0) -> None:
        if shape == () and not self.is_np_shape:
            shape = (1,)
        if shape is not None and self._solver.learn(self._position, index, shape) is None:
            raise ShapeError(f"it gives {format_shape(shape)}, and later nodes need {format_shape(self.output(index))}")

    def subgraph(self, graph: Symbol, variables: Mapping[str, Known]) -> SubgraphShapes:
        return self._solver.context.subgraph(graph, variables)


def _merged(a: PartialShape, b: PartialShape) -> Known:
    """All that two views of one shape tell; None if they disagree."""
    if len(a) != len(b):
        return None
    sizes = list(a)
    for axis, size in enumerate(b):
        if sizes[axis] is None:
            sizes[axis] = size
        elif size is not None and size != sizes[axis]:
            return None
    return tuple(sizes)

"""Shape inference over a symbol, forwards and backwards, from as little as is known."""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence

from ...core import limits
from ...core.shapes import Inference, Mismatch, format_shape
from ...core.tensor import PartialShape
from ...core.text import listed
from .operators import OPERATORS, Operator, ShapeError
from .operators.table import Settings, SubgraphShapes
from .settings import as_ints
from .symbol import Symbol, SymbolNode

Known = PartialShape | None


def declared_shape(node: SymbolNode, is_np_shape: bool) -> Known:
    """A variable's `__shape__`, with None for its unknown dimensions."""
    shape = as_ints(node.settings.get("__shape__"))
    if shape is None or not (shape or is_np_shape):
        return None
    return tuple(None if size < 0 or (size == 0 and not is_np_shape) else size for size in shape)


def infer(symbol: Symbol, given: Mapping[str, Known], stored: Mapping[str, Known], inputs: Sequence[str]) -> Inference:
    """`given` replaces what inputs declare. `stored` are the shapes of the arrays, which must fit what is declared."""
    explicit = symbol.explicit()
    solver = _Solver(explicit, symbol.is_np_shape, given, stored)
    # Results go by the file's own nodes, without the variables that an old graph only implies.
    own, position = [], -1
    for node in symbol.nodes:
        position += 1 + len(symbol.implied_inputs(node))
        own.append(position)
    places = {position: index for index, position in enumerate(own)}
    named, unknown = {}, defaultdict(list)
    outputs = [solver.visible_outputs(position) for position in range(len(explicit.nodes))]
    for node, visible in zip(explicit.nodes, outputs, strict=True):
        named.update(visible)
    for node in explicit.walk():
        if not node.is_variable and node.op not in OPERATORS:
            unknown[node.op].append(node.name)
    return Inference(
        named=named,
        inputs={name: named.get(name) for name in inputs},
        outputs=[tuple(outputs[position].values()) for position in own],
        multiply_adds=[solver.multiply_adds(position) for position in own],
        mismatches=[Mismatch(places[position], *found) for position, found in sorted(solver.mismatches.items())],
        unknown_operators=unknown,
    )


class _Solver:
    """Always runs the earliest node that has news. Knowledge only grows, so each node runs a bounded number of times."""

    def __init__(
        self, symbol: Symbol, is_np_shape: bool, given: Mapping[str, Known], stored: Mapping[str, Known]
    ) -> None:
        self.nodes = symbol.nodes
        self.version: tuple[int, ...] = symbol.version or ()
        self.is_np_shape = is_np_shape
        self.stored = stored
        self.shapes: dict[tuple[int, int], PartialShape] = {}
        self.mismatches: dict[int, tuple[str, str | None]] = {}
        self._failed: set[int] = set()
        self._readers: list[list[int]] = [[] for _ in self.nodes]
        self._calls: dict[int, _Call] = {}
        for position, node in enumerate(self.nodes):
            for entry in node.inputs:
                self._readers[entry[0]].append(position)
            if node.is_variable:
                self._start(position, node, given.get(node.name))
            elif node.op in OPERATORS:
                self._calls[position] = _Call(self, position, OPERATORS[node.op])
        self._pending = list(self._calls)
        self._waiting = set(self._pending)
        self._run()

    def _start(self, position: int, node: SymbolNode, given: Known) -> None:
        declared, stored = declared_shape(node, self.is_np_shape), self.stored.get(node.name)
        shape = next((shape for shape in (given, stored, declared) if shape is not None), None)
        if shape is not None:
            self.shapes[position, 0] = shape
        if stored is not None and declared is not None and _merged(stored, declared) is None:
            message = (
                f"{node.name} is stored as {format_shape(stored)}, and the graph declares {format_shape(declared)}"
            )
            self.mismatches[position] = message, node.name
            self.shapes[position, 0] = declared

    def _run(self) -> None:
        while self._pending:
            position = heapq.heappop(self._pending)
            call = self._calls[position]
            try:
                call.operator.rule(call)
            except ShapeError as error:
                self._fail(position, str(error))
            except (IndexError, ValueError, ZeroDivisionError, OverflowError):
                self._fail(position, "its inputs and settings do not suit each other")
            if position not in self._failed:
                self._waiting.discard(position)

    def _fail(self, position: int, cause: str) -> None:
        self._failed.add(position)
        self.blame(position, cause)

    def blame(self, position: int, cause: str, tensor: str | None = None) -> None:
        if position not in self.mismatches:
            node, shapes = self.nodes[position], self._calls[position].inputs
            taken = [
                format_shape(s)
                for e, s in zip(node.inputs, shapes, strict=True)
                if self.nodes[e[0]].name not in self.stored
            ]
            given = f", given {listed(taken, 6)}" if taken and set(taken) != {"unknown"} else ""
            self.mismatches[position] = f"at {node.name} ({node.op}){given}: {cause}", tensor

    def learn(self, node: int, output: int, shape: PartialShape) -> bool:
        """Add to what is known of an output; false if that contradicts it."""
        known = self.shapes.get((node, output))
        merged = shape if known is None or known == shape else _merged(known, shape)
        if merged is not None and merged != known:
            if len(merged) > limits.MAX_RANK or any(size is not None and not 0 <= size < 1 << 63 for size in merged):
                raise ShapeError(f"the shape {format_shape(merged[: limits.MAX_RANK])} is impossible")
            self.shapes[node, output] = merged
            for neighbour in (node, *self._readers[node]):
                if neighbour not in self._waiting and neighbour in self._calls:
                    self._waiting.add(neighbour)
                    heapq.heappush(self._pending, neighbour)
        return merged is not None

    def visible_outputs(self, position: int) -> dict[str, Known]:
        node, call = self.nodes[position], self._calls.get(position)
        if node.is_variable:
            return {node.name: self.shapes.get((position, 0))}
        try:
            suffixes = call.operator.outputs(call.settings) if call else ("output",)
        except ShapeError:
            suffixes = ("output",)
        return {f"{node.name}_{suffix}": self.shapes.get((position, index)) for index, suffix in enumerate(suffixes)}

    def multiply_adds(self, position: int) -> int | None:
        call = self._calls.get(position)
        if call is None or position in self.mismatches:
            return 0 if self.nodes[position].is_variable else None
        return call.operator.multiply_adds(call)


class _Call:
    """Implements `operators.Call`."""

    def __init__(self, solver: _Solver, position: int, operator: Operator) -> None:
        self.node = solver.nodes[position]
        self.settings = Settings(self.node, operator.defaults)
        self.is_np_shape = solver.is_np_shape
        self.version = solver.version
        self.operator = operator
        self._solver = solver
        self._position = position

    @property
    def inputs(self) -> Sequence[Known]:
        return [self._solver.shapes.get(entry[:2]) for entry in self.node.inputs]  # type: ignore[arg-type]

    def output(self, index: int = 0) -> Known:
        return self._solver.shapes.get((self._position, index))

    def need(self, index: int, shape: Known) -> Known:
        if index >= len(self.node.inputs):
            return shape
        solver, (node, output, *_) = self._solver, self.node.inputs[index]
        if shape is None or solver.learn(node, output, shape):
            return solver.shapes.get((node, output))
        source = solver.nodes[node]
        cause = f"{source.name} is {format_shape(solver.shapes[node, output])}, and has to be {format_shape(shape)}"
        if not source.is_variable or source.name not in solver.stored:
            raise ShapeError(cause)
        # A weight that does not fit says nothing against the rest of the graph, so go on without it.
        solver.blame(self._position, cause, source.name)
        return shape

    def give(self, shape: Known, index: int = 0) -> None:
        if shape == () and not self.is_np_shape:
            shape = (1,)
        if shape is not None and not self._solver.learn(self._position, index, shape):
            raise ShapeError(f"it gives {format_shape(shape)}, and later nodes need {format_shape(self.output(index))}")

    def subgraph(self, graph: Symbol, variables: Mapping[str, Known]) -> SubgraphShapes:
        inner = _Solver(graph, self.is_np_shape, variables, {})
        if inner.mismatches:
            raise ShapeError(f"inside it, {min(inner.mismatches.items())[1][0]}")
        found = {node.name: inner.shapes.get((p, 0)) for p, node in enumerate(graph.nodes) if node.is_variable}
        return SubgraphShapes(found, [inner.shapes.get((head[0], head[1])) for head in graph.heads])


def _merged(a: PartialShape, b: PartialShape) -> Known:
    """All that two views of one shape tell; None if they disagree."""
    if len(a) != len(b) or any(x is not None and y is not None and x != y for x, y in zip(a, b, strict=True)):
        return None
    return tuple(y if x is None else x for x, y in zip(a, b, strict=True))

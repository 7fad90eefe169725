"""Takes the nodes of a graph in order, and has each written."""

from collections import ChainMap, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from onnx import GraphProto, NodeProto, TensorProto

from ..core.dtypes import is_float
from ..core.tensor import Tensor
from ..translation.emitting import NEEDS_RANK, Refusal
from ..translation.translated import Obstacle
from .folding import folded, rearranged
from .idioms import idiom
from .names import scope_name
from .node import LAYERS, Node, Written
from .operators import all_writers
from .program import Program
from .protos import (
    STANDARD,
    UNKNOWN,
    array_of,
    attribute_value,
    inferred,
    malformation,
    merged,
    needed,
    reads,
    subgraphs,
    type_of,
)
from .sizes import as_sizes, open_batch, reshaped
from .values import Value, in_memory, torch_dtype


class Walk:
    """Of one graph or subgraph. It goes on past a node that has no translation, so that all of them are listed."""

    def __init__(
        self,
        program: Program,
        graph: GraphProto,
        opset: int,
        weights: Mapping[str, Tensor],
        outer: Mapping[str, Value],
    ) -> None:
        self.program, self.opset = program, opset
        self.lines: list[str] = []
        self.obstacles: list[Obstacle] = []
        self.values: ChainMap[str, Value] = ChainMap({}, outer)  # type: ignore[arg-type]  # only the first is written
        self._graph, self._weights, self._nodes = graph, weights, needed(graph)
        self._types = {info.name: type_of(info.type) for info in (*graph.value_info, *graph.output)}
        self._outputs = {output.name for output in graph.output}
        self._readers: dict[str, list[NodeProto]] = defaultdict(list)
        self._absorbed: dict[str, str] = {}  # the output of an Add, and the input that has the sum already
        self._rearranged: dict[str, Value] = {}
        self._producers: dict[str, Node] = {}  # by the code of their first output
        self._sole: set[str] = set()  # stored values that go by no other name
        for _, node in self._nodes:
            for name in reads(node):
                self._readers[name].append(node)

    def run(self, arguments: Mapping[str, Value]) -> list[Value]:
        for proto in self._graph.initializer:
            if self.is_used(proto.name):
                self.values[proto.name] = self._initializer(proto)
                self._sole.add(proto.name)
        self.values.update(arguments)
        for position, node in self._nodes:
            try:
                self.values.update(zip(node.output, self._step(node), strict=False))
            except Refusal as refusal:
                if not (self.obstacles and str(refusal) == NEEDS_RANK):  # which an earlier obstacle may have caused
                    self.obstacles.append(Obstacle(position, node.name or node.output[0], node.op_type, str(refusal)))
                self.values.update((name, Value("None", *self._types.get(name, UNKNOWN))) for name in node.output)
        return [self._value(output.name) for output in self._graph.output]

    def is_used(self, name: str) -> bool:
        return name in self._outputs or bool(self._readers.get(name))

    def is_alone(self, value: Value) -> bool:
        """Whether only one node reads a stored value."""
        name = next((name for name, each in reversed([*self.values.maps[0].items()]) if each is value), "")
        return name in self._sole and name not in self._outputs and len(self._readers[name]) == 1

    def block(self, graph: GraphProto, arguments: Sequence[Value]) -> tuple[list[str], list[Value]]:
        inner = Walk(self.program, graph, self.opset, self._weights, self.values)
        if len(arguments) != len(graph.input):
            raise Refusal(f"has a body that takes {len(graph.input)} values, and not {len(arguments)}")
        results = inner.run({info.name: value for info, value in zip(graph.input, arguments, strict=True)})
        if inner.obstacles:
            faults = dict.fromkeys(f"{obstacle.op} {obstacle.cause}" for obstacle in inner.obstacles)
            raise Refusal(f"has a body in which {', and '.join(faults)}")
        return inner.lines, results

    def addend(self, name: str) -> Value | None:
        """The stored value that is added to this one, if nothing else is done with it."""
        readers = self._readers[name]
        if name in self._outputs or len(readers) != 1 or readers[0].op_type != "Add" or readers[0].attribute:
            return None
        others = [self.values.get(other) for other in readers[0].input if other != name]
        return next((value for value in others if value and value.tensor), None)

    def absorb_addition(self, name: str) -> None:
        """Its writer has added the addend."""
        self._absorbed[self._readers[name][0].output[0]] = name

    def without_gradient(self) -> set[str]:
        """The weights that reach the outputs only through integers or truth values."""
        live = set(self._outputs)
        for _, node in reversed(self._nodes):
            dtypes = [self.values[name].dtype for name in node.output if name in live and name in self.values]
            if any(not dtype or is_float(dtype) for dtype in dtypes):
                live.update(reads(node))
        return {proto.name for proto in self._graph.initializer} - live

    def _initializer(self, proto: TensorProto) -> Value:
        if proto.name in self._weights:
            return self.program.members.stored(replace(self._weights[proto.name], name=proto.name), "weight")
        return self.program.members.stored(in_memory(proto.name, array_of(proto)), "derived")

    def _value(self, name: str) -> Value:
        if name not in self.values:
            raise Refusal(f"takes {name}, which nothing before it gives")
        return self.values[name]

    def _step(self, proto: NodeProto) -> Sequence[Value]:
        if proto.output[0] in self._absorbed:
            return [self.values[self._absorbed[proto.output[0]]]]
        if proto.domain not in STANDARD:
            raise Refusal(f"of the domain {proto.domain} has no translation")
        if fault := malformation(proto, self.opset):
            raise Refusal(f"is not valid ONNX: {fault}")
        n = self._node(proto)
        for value in (*n.inputs, *(output for index, output in enumerate(n.outputs) if n.is_used(index))):
            if value.dtype:
                torch_dtype(value.dtype)
        if known := self._without_code(n, proto):
            return [known]
        writers = all_writers()
        self._producers[n.outputs[0].code] = n
        layer = LAYERS[n.op](n) if n.op in LAYERS else idiom(n, self._producers)
        if not layer and n.op not in writers:
            raise Refusal("has no translation")
        written = layer or writers[n.op](n)
        if n.unread:
            raise Refusal(f"has no translation with {', '.join(sorted(n.unread))}")
        return self._assigned(n, written)

    def _node(self, proto: NodeProto) -> Node:
        inputs = [self._value(name) if name else None for name in proto.input]
        attributes = {attribute.name: attribute_value(attribute) for attribute in proto.attribute}
        n = Node(self, proto.op_type, proto.name or proto.output[0], inputs, dict(enumerate(proto.output)), attributes)
        open_batch(n)
        types = [self._types.get(name, UNKNOWN) for name in proto.output]
        if not any(subgraphs(proto)):
            found = inferred(proto, zip(filter(None, proto.input), n.inputs, strict=True), self.opset)
            types = list(map(merged, found, types))
        types[0] = merged(types[0], ("", reshaped(n)))
        self._types.update(zip(proto.output, types, strict=True))
        n.outputs = [Value(self.program.variable(_hint(name, n.op)), *self._types[name]) for name in proto.output]
        return n

    def _without_code(self, n: Node, proto: NodeProto) -> Value | None:
        if n.op == "Constant":
            self._sole.add(proto.output[0])
        if not n.inputs:
            return None
        x, name = n.inputs[0], proto.input[0]
        if name in self._rearranged:
            return self._rearranged[name]
        if n.op == "Identity" and name in self._sole and len(self._readers[name]) == 1:
            self._sole.add(proto.output[0])
        is_alone = name in self._sole and name not in self._outputs and self._is_read_alike(name, proto)
        if (is_alone or x.constant is not None) and (tensor := rearranged(n)):
            value = self.program.members.stored(tensor, x.origin if is_alone else "derived")
            if is_alone:
                self._rearranged[name] = value
                if len(self._readers[name]) == 1:
                    self._sole.add(proto.output[0])
            return value
        return folded(n) or as_sizes(n)

    def _is_read_alike(self, name: str, node: NodeProto) -> bool:
        """If not, a rearranged copy would part from the weight in training."""
        return all(
            (other.op_type, other.input, other.attribute) == (node.op_type, node.input, node.attribute)
            for other in self._readers[name]
        )

    def _assigned(self, n: Node, written: Written) -> list[Value]:
        if isinstance(written, str) and len(n.outputs) > 1:
            n.line(f"{', '.join(value.code for value in n.outputs)} = {written}")
            return n.outputs
        results = [written] if isinstance(written, str | Value) else list(written)
        if any(map(n.is_used, range(len(results), len(n.outputs)))):
            raise Refusal(f"has no translation for its output {len(results) + 1}")
        values = []
        for output, result in zip(n.outputs, results, strict=False):
            if isinstance(result, str):
                n.line(f"{output} = {result}")
            values.append(output if isinstance(result, str) else result)
        return values


def _hint(name: str, op: str) -> str:
    """`block1_add` for `net/block1/Add_output_0`. A number says less than the operator does."""
    if name.isdigit():
        return op.lower()
    scope = scope_name(name, op)
    last = scope.rpartition("/")[2].lower()
    return last if scope == name or op.lower() in last else f"{last}_{op.lower()}"

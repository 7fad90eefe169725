"""Which step of an ONNX graph makes each value, and which read it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..wire.protobuf import Message

_FAMILIES = {"Gemm": "MatMul", "FusedGemm": "MatMul", "FusedMatMul": "MatMul", "FusedConv": "Conv", "Sum": "Add"}
LAYERS = frozenset({"Conv", "ConvTranspose", "MatMul", "LSTM", "GRU", "RNN"})
MOVERS = frozenset({"Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Dropout", "Cast"})


@dataclass(frozen=True, eq=False)
class Step:
    """`data` are the values that it reads and that depend on the model's inputs, those of its subgraphs included."""

    position: int
    op: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    data: tuple[str, ...]
    node: Any

    @property
    def family(self) -> str:
        """The same for operators that converters put in each other's place."""
        return _FAMILIES.get(self.op, self.op)


class Wiring:
    """Of a GraphProto whose nodes are sorted."""

    def __init__(self, graph: Message) -> None:
        self.outputs = [value.name for value in graph.output]
        self.varying = {value.name for value in graph.input}
        self.steps: list[Step] = []
        self.maker: dict[str, Step] = {}
        self.readers: defaultdict[str, list[Step]] = defaultdict(list)
        for position, node in enumerate(graph.node):
            data = tuple(name for name in dict.fromkeys(_reads(node)) if name in self.varying)
            step = Step(position, node.op_type, tuple(node.input), tuple(node.output), data, node)
            self.steps.append(step)
            self.maker |= {name: step for name in step.outputs if name}
            if data:
                self.varying.update(filter(None, step.outputs))
            for name in data:
                self.readers[name].append(step)

    def following(self, value: str) -> list[str]:
        """The values that are computed directly from it."""
        return [name for step in self.readers[value] for name in step.outputs if name]

    def next_operators(self, value: str) -> list[str]:
        return sorted(step.family for step in self.readers[value])

    def leading_to(self, value: str, ends: set[str]) -> list[Step]:
        """The steps that compute it from `ends` and the inputs, in graph order."""
        found: set[Step] = set()
        waiting = [value]
        while waiting:
            name = waiting.pop()
            if name not in ends and (step := self.maker.get(name)) and step not in found:
                found.add(step)
                waiting += step.data
        return sorted(found, key=lambda step: step.position)


def bodies(node: Message) -> list[Message]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def _reads(node: Message) -> Iterator[str]:
    yield from node.input
    for body in bodies(node):
        for inner in body.node:
            yield from _reads(inner)
        yield from (output.name for output in body.output)

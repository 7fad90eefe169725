"""Runs a model a few nodes at a time, so that neither all its weights nor all its values are in memory at once."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod

import numpy as np

from ...core import progress
from ...core.conversion import OnnxModel
from ...core.dtypes import is_numeric, itemsize
from ...core.source import Source
from ...core.tensor import known_shape
from ...wire.hollow import hold
from ...wire.protobuf import Message
from .ordering import reads
from .running import Arrays, run_model
from .solving import UNKNOWN, Value
from .tensors import DTYPES, EXTERNAL, PLAIN_DTYPES, to_proto

STAGE_BYTES = 32 << 20  # of the weights and values of one stage, unless one node has more
_WIDENED = {"bfloat16"}  # the runtime hands over only NumPy's own types


def is_readable(value: Value) -> bool:
    """Whether it may be a tensor that the runtime can hand over."""
    return value.other is None and (
        value.dtype in (None, "string", "bool", *_WIDENED, "float16", "float32", "float64")
        or (value.dtype or "").removeprefix("u") in ("int8", "int16", "int32", "int64")
    )


class Stages:
    """`model` is sorted, and `known` are its values' types and shapes for the feeds."""

    def __init__(self, file: str, model: OnnxModel, known: Mapping[str, Value]) -> None:
        self._file, self._model, self._known = file, model, known
        self._nodes = list(model.proto.graph.node)
        self._reads = [reads(node) - {""} for node in self._nodes]
        self._makers = {name: at for at, node in enumerate(self._nodes) for name in node.output if name}
        self._constants = {tensor.name: tensor for tensor in model.proto.graph.initializer}

    def stream(self, feeds: Arrays, wanted: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
        """`wanted` are in the order of their nodes. What cannot be handed on, such as a sequence, is computed again."""
        live = self.dependent(feeds)
        last_use = self._last_uses(live)
        asked, held = set(wanted), dict(feeds)
        for span in self._spans(feeds, live):
            progress.step("Running it in ONNX Runtime")
            made = [name for at in span for name in self._nodes[at].output if name in live]
            kept = {name for name in made if last_use.get(name, 0) >= span.stop}
            names = [n for n in made if (n in asked or n in kept) and is_readable(self._known.get(n, UNKNOWN))]
            found = self._run(names, held) if names else {}
            held = {name: array for name, array in (held | found).items() if last_use.get(name, 0) >= span.stop}
            for name in names:
                if name in found and name in asked:
                    yield name, found.pop(name)

    def dependent(self, feeds: Arrays) -> set[str]:
        """The inputs, the outputs and what depends on them. The rest are weights in another form."""
        live = {*feeds, *(value.name for value in self._model.proto.graph.output if value.name in self._makers)}
        for node, names in zip(self._nodes, self._reads, strict=True):
            if not live.isdisjoint(names):
                live.update(filter(None, node.output))
        return live

    def _last_uses(self, live: set[str]) -> dict[str, int]:
        """What a value that may be computed again is made from has to last as long as that."""
        last = dict[str, int]()
        for at in reversed(range(len(self._nodes))):
            outputs = [(name, self._known.get(name, UNKNOWN)) for name in self._nodes[at].output]
            again = [last.get(name, at) for name, value in outputs if not (value.dtype and is_readable(value))]
            for name in self._reads[at] & live:
                last[name] = max([last.get(name, at), *again])
        return last

    def _spans(self, feeds: Arrays, live: set[str]) -> Iterator[range]:
        """A value of unknown size is taken to be as large as the largest that it is made from."""
        sizes = {name: array.nbytes for name, array in feeds.items()}
        sizes |= {name: weight.dense_nbytes or 0 for name, weight in self._model.weights.items()}
        start, total = 0, 0
        for at, (node, names) in enumerate(zip(self._nodes, self._reads, strict=True)):
            guess = max((sizes.get(name, 0) for name in names), default=0)
            for name in node.output:
                value = self._known.get(name, UNKNOWN)
                shape, dtype = known_shape(value.shape), value.dtype or ""
                sizes[name] = prod(shape) * itemsize(dtype) if shape is not None and is_numeric(dtype) else guess
            if not live.isdisjoint(node.output):
                cost = sum(sizes.get(name, 0) for name in (*node.output, *(names - live)))
                if total and total + cost > STAGE_BYTES:
                    yield range(start, at)
                    start, total = at, 0
                total += cost
        yield range(start, len(self._nodes))

    def _run(self, names: Sequence[str], held: Arrays) -> dict[str, np.ndarray]:
        whole = self._model.proto
        model = type(whole)(ir_version=whole.ir_version, opset_import=whole.opset_import, functions=whole.functions)
        graph, files, feeds = model.graph, dict[str, Source](), {}
        graph.name = "stage"
        positions, sources = self._upstream(names, held)
        for name in sources:
            if name in held:
                fed = self._across(graph, name, is_input=True)
                feeds[fed] = held[name]
                dtype = "string" if held[name].dtype.kind in "UO" else held[name].dtype.name
                Value(dtype, held[name].shape).declare(graph.input.add(name=fed).type)
            elif name in self._constants:
                self._fill(graph.initializer.add(), name, files)
        graph.node.extend(self._nodes[at] for at in positions)
        outputs = {self._across(graph, name, is_input=False): name for name in names}
        for name in outputs:
            graph.output.add(name=name)
        found = run_model(self._file, model, files, feeds).values
        return {name: found[output] for output, name in outputs.items() if output in found}

    def _upstream(self, names: Sequence[str], held: Arrays) -> tuple[list[int], list[str]]:
        """The nodes that compute these values, and the weights and earlier values that they start from."""
        positions, waiting = set[int](), list(names)
        while waiting:
            name = waiting.pop()
            if name not in held and (at := self._makers.get(name)) is not None and at not in positions:
                positions.add(at)
                waiting += self._reads[at]
        taken = {name for at in positions for name in self._reads[at]}
        return sorted(positions), sorted(name for name in taken if self._makers.get(name) not in positions)

    def _across(self, graph: Message, name: str, is_input: bool) -> str:
        """The name under which a value enters or leaves the runtime."""
        if (dtype := self._known.get(name, UNKNOWN).dtype or "") not in _WIDENED:
            return name
        wide = f"{name} (as float32)"
        source, result, to = (wide, name, dtype) if is_input else (name, wide, "float32")
        cast = graph.node.add(op_type="Cast", input=[source], output=[result])
        cast.attribute.add(name="to", type="INT", i=DTYPES.index(to) + 1)
        return wide

    def _fill(self, proto: Message, name: str, files: dict[str, Source]) -> None:
        weight = self._model.weights.get(name)
        if weight is not None and weight.dtype not in PLAIN_DTYPES:
            proto.CopyFrom(to_proto(name, weight))
            return
        proto.CopyFrom(self._constants[name])
        if weight is not None and (source := weight.dense()).size > STAGE_BYTES:
            proto.data_location = EXTERNAL
            proto.external_data.add(key="location", value=str(len(files)))
            files[str(len(files))] = source
        elif weight is not None:
            proto.raw_data = hold(source, files)

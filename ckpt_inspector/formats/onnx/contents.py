"""An ONNX model, whose tensors are its top-level initializers, dense and sparse."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Self

from ...analysis.indices import index_ranges
from ...analysis.samples import seeded_inputs
from ...core.capabilities import HasOperands, HasShapeRules, HasTrial, HasTypedGraph
from ...core.contents import Contents, Output, Wanted
from ...core.errors import ExportError, FixRefusedError, OptionError
from ...core.graph import Graph, Node
from ...core.losses import Part
from ...core.shapes import Inference, InputShapes
from ...core.source import Source
from ...core.tensor import Tensor
from ...core.text import listed, suggestion
from ...core.trial import Trial
from ...translation.streaming import streamed
from ...wire.protobuf import Message, copied, remove_from
from .examining import Examination, domain_of, examine
from .holding import Nodes, laid_out
from .inference import infer, solve
from .packing import repacked
from .solving import Value
from .tensors import (
    DTYPES,
    PLAIN_DTYPES,
    all_tensors,
    defined,
    external,
    graphs,
    initializers,
    read_tensor,
    to_held_proto,
    used_values,
)
from .view import described, graph_view, input_spec

_ABOUT = ("ir_version", "producer_name", "producer_version", "domain", "model_version", "doc_string")
_KEEP_AXES = ("Identity", "Cast", "QuantizeLinear", "DequantizeLinear")


@dataclass(frozen=True, kw_only=True, eq=False)
class OnnxContents(Contents[Tensor], HasTypedGraph, HasTrial, HasOperands, HasShapeRules):
    """`model` is never changed, and `tensors` are its initializers. `files` are its external data and held values."""

    model: Message
    files: Mapping[str, Source]
    is_cut: bool = False
    strays: Mapping[str, Mapping[str, Source]] = field(default_factory=dict)  # for each absent file, those that fit

    @cached_property
    def graph(self) -> Graph:
        return graph_view(self.model.graph)

    def operands(self) -> Iterator[tuple[Node, int, str]]:
        weights = {name: name for name in self.by_name}  # and the values that are a weight in another type
        for node, proto in zip(self.graph.nodes, self.model.graph.node, strict=False):
            for position, value in enumerate(proto.input):
                if value in weights:
                    yield node, position, weights[value]
                    if position == 0 and node.op in _KEEP_AXES:
                        weights |= dict.fromkeys(proto.output, weights[value])

    @cached_property
    def used(self) -> set[str]:
        return used_values(self.model.graph)

    @cached_property
    def inputs(self) -> list[Message]:
        """Those that must be fed. An initializer may be listed as an input too."""
        weights = {proto.name for proto in initializers(self.model.graph)}
        return [value for value in self.model.graph.input if value.name not in weights]

    @property
    def is_partial(self) -> bool:
        return self.is_cut or len(self.tensors) < len(initializers(self.model.graph))

    @cached_property
    def examination(self) -> Examination:
        return Examination(gaps=["The graph is not whole."]) if self.is_cut else examine(self.model, {})

    @property
    def opset(self) -> int:
        """Of the standard's own domain; 0 if that is not imported."""
        return min(max([0, *(each.version for each in self.model.opset_import if not domain_of(each))]), 1 << 30)

    @cached_property
    def values(self) -> Mapping[str, Value]:
        """The types and shapes in the top-level graph, for the inputs that it declares."""
        return solve(self.model, self.files, {}).values

    @cached_property
    def _declared_inference(self) -> Inference:
        return infer(self.model, self.files, {})

    def infer(self, inputs: InputShapes) -> Inference:
        self.require_inputs(inputs)
        return infer(self.model, self.files, inputs) if inputs else self._declared_inference

    def require_inputs(self, names: Collection[str]) -> None:
        for name in names:
            if name not in self.graph.inputs:
                raise OptionError(f"{self.name} has no input {name!r}. {suggestion(name, self.graph.inputs)}")

    def require_whole(self) -> None:
        """For a fix that rewrites the graph."""
        if self.is_partial:
            raise FixRefusedError("only a part of the model was read, so its graph cannot be rewritten.")

    @property
    def graph_dtypes(self) -> Mapping[str, str]:
        return {tensor.name: tensor.dtype for tensor in self.tensors if tensor.dtype and tensor.name in self.used}

    def facts(self) -> dict[str, str]:
        model = self.model
        facts = {
            "Written by": f"{model.producer_name} {model.producer_version}".strip(),
            "Opsets": listed(f"{opset.domain} {opset.version}".strip() for opset in model.opset_import),
            "Inputs": listed(map(described, self.inputs), 8),
            "Outputs": listed(map(described, model.graph.output), 8),
        }
        return {label: text for label, text in facts.items() if text}

    def parts(self) -> Iterator[Part]:
        model, graph = self.model, self.model.graph
        nodes = Nodes(graph.node, self.files)
        wiring = {"nodes": nodes, "inputs": graph.input, "outputs": graph.output, "opsets": model.opset_import}
        # The messages are all that is compared, and they say nothing of a constant that lies in another file.
        is_all = not any(map(external, islice(all_tensors(model), len(graph.initializer), None)))
        yield Part("graph", self.name, wiring | {"functions": model.functions} if is_all else None)
        yield from (Part("object", f"function {each.domain}.{each.name}", each) for each in model.functions)
        if model.training_info:
            yield Part("object", "training_info", model.training_info)
        about = {name: value for name in _ABOUT if (value := getattr(model, name))}
        about["opset_import"] = {opset.domain: opset.version for opset in model.opset_import}
        about |= {f"graph.{entry.key}": entry.value for entry in graph.metadata_props}
        about |= {str(entry.key): entry.value for entry in model.metadata_props}
        yield from (Part("metadata", name, value) for name, value in about.items())

    def trial(self, inputs: InputShapes) -> Trial | None:
        """It is run if every input's size, but the batch, is known."""
        feeds = seeded_inputs(map(input_spec, self.inputs), inputs, index_ranges(self.model.graph))
        return Trial.beside(__file__, feeds, file=self.name)

    def outputs(self) -> list[Output]:
        if self.is_partial:
            raise ExportError(
                f"{self.name}: what is left is no ONNX model. Convert its tensors, as by export('partial.safetensors')."
            )
        model, data = laid_out(self.model, self.files, self.name)
        return [Output.copied(*each) for each in ((self.name, streamed(self.name, model, self.files)), *data.items())]

    def renamed(self, names: Mapping[str, str]) -> Self:
        taken = self.used | {name for graph in graphs(self.model.graph) for name in defined(graph)}
        if clashes := [new for new in names.values() if new in taken and new not in names]:
            raise FixRefusedError(f"the graph already has a value called {listed(clashes)}.")
        if outputs := [value.name for value in self.model.graph.output if value.name in names]:
            raise FixRefusedError(f"callers ask for the output {listed(outputs)} by its name.")

        def rename(model: Message) -> None:
            for graph in graphs(model.graph):
                for value in (*initializers(graph), *graph.input, *graph.output, *graph.value_info):
                    value.name = names.get(value.name, value.name)
                for node in graph.node:
                    node.input[:] = [names.get(name, name) for name in node.input]

        return super().renamed(names)._edited(rename)

    def with_names_of(self, places: Mapping[str, Wanted]) -> Self:
        return self.renamed({name: place.name for name, place in places.items() if name != place.name})

    def without(self, names: Collection[str]) -> Self:
        if needed := [name for name in names if name in self.used]:
            raise FixRefusedError(f"the graph needs {listed(sorted(needed))}.")

        def drop(model: Message) -> None:
            remove_from(model.graph.initializer, lambda proto: proto.name in names)
            remove_from(model.graph.sparse_initializer, lambda sparse: sparse.values.name in names)
            remove_from(model.graph.input, lambda value: value.name in names)

        return super().without(names)._edited(drop)

    def salvaged(self) -> Self:
        """The graph cannot do without the rest, so only a conversion is of use after this."""
        return replace(self, tensors=tuple(tensor for tensor in self.tensors if tensor.stored), damage=())

    def with_values(self, tensors: Mapping[str, Tensor]) -> Self:
        return self.with_model(copied(self.model), tensors)

    def with_model(self, model: Message, values: Mapping[str, Tensor] | None = None) -> Self:
        """Takes over an edited copy of the model, and puts `values` into it. The rows and the external data follow.

        A weight that lay in another file stays there. No large one is read before it is written.
        """
        graph, values, outside, files = model.graph, values or {}, {}, dict(self.files)
        dense = {proto.name: proto for proto in graph.initializer}
        remove_from(graph.sparse_initializer, lambda sparse: sparse.values.name in values)
        for name, tensor in values.items():
            proto = dense[name] if name in dense else graph.initializer.add()
            if (external(proto) or {}).get("location") in self.files and tensor.dtype in PLAIN_DTYPES:
                proto.data_type, proto.dims[:] = DTYPES.index(tensor.dtype) + 1, tensor.shape
                outside[name] = tensor.dense()
            else:
                proto.CopyFrom(to_held_proto(name, tensor, files))
        gone = {proto.name for proto in initializers(self.model.graph)} - {p.name for p in initializers(graph)}
        rows = [row for row in Contents.with_values(self, values).tensors if row.name not in gone]
        known = {row.name for row in rows} | {proto.name for proto in self.model.graph.initializer}
        rows += [read_tensor(p.name, p, files, self.name) for p in graph.initializer if p.name not in known]
        is_smaller = _external_count(model) < _external_count(self.model)
        files = repacked(model, files, outside) if outside or is_smaller else files
        return replace(self, model=model, tensors=tuple(rows), files=files)

    def _edited(self, edit: Callable[[Message], None]) -> Self:
        edit(model := copied(self.model))
        return replace(self, model=model)


def _external_count(model: Message) -> int:
    return sum(external(proto) is not None for proto in all_tensors(model))

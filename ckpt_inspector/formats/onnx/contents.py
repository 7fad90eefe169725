"""An ONNX model, whose tensors are its top-level initializers."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

from ...analysis.samples import seeded
from ...core import limits
from ...core.contents import Contents, Output, Wanted, unique_names
from ...core.damage import Attempts
from ...core.dtypes import is_numeric
from ...core.errors import ExportError, FixRefusedError, UnreadableError
from ...core.folder import Folder, stays_inside
from ...core.graph import Graph
from ...core.shapes import InputShapes
from ...core.source import Source
from ...core.tensor import Tensor
from ...core.text import listed
from ...core.trial import Trial
from ...wire.documents import read_whole
from ...wire.impostors import genuine
from ...wire.mangling import swelling
from ...wire.protobuf import Message, copied, unparsed, whole_fields
from .members import GRAPH_FIELD
from .tensors import DTYPES, all_tensors, external, graphs, onnx_package, read_tensor, to_proto
from .view import graph_view

_PROTOBUF_LIMIT = (1 << 31) - 1


@dataclass(frozen=True, kw_only=True, eq=False)
class OnnxContents(Contents[Tensor]):
    """`model` is never changed, and `tensors` run parallel to its initializers. `files` are its external data."""

    model: Message
    files: Mapping[str, Source]
    is_cut: bool = False

    @cached_property
    def graph(self) -> Graph:
        return graph_view(self.model.graph)

    @cached_property
    def used(self) -> set[str]:
        every = list(graphs(self.model.graph))
        return {name for g in every for node in g.node for name in node.input} | {
            v.name for g in every for v in g.output
        }

    @property
    def graph_dtypes(self) -> Mapping[str, str]:
        return {tensor.name: tensor.dtype for tensor in self.tensors if tensor.dtype and tensor.name in self.used}

    def facts(self) -> dict[str, str]:
        model = self.model
        inputs = [str(value.name) for value in model.graph.input if value.name not in self.by_name]
        facts = {
            "Written by": f"{model.producer_name} {model.producer_version}".strip(),
            "Opsets": listed(f"{opset.domain} {opset.version}".strip() for opset in model.opset_import),
            "Inputs": listed(inputs, 8),
        }
        return {label: text for label, text in facts.items() if text}

    def trial(self, inputs: InputShapes) -> Trial | None:
        """It is run if every input's size, but the batch, is known."""
        feeds = {}
        for value in (value for value in self.model.graph.input if value.name not in self.by_name):
            kind = value.type.tensor_type
            shape = inputs.get(value.name, tuple(dim.dim_value or None for dim in kind.shape.dim))
            dtype = DTYPES[kind.elem_type - 1] if 0 < kind.elem_type <= len(DTYPES) else ""
            if None in shape[1:] or not is_numeric(dtype):
                return Trial.beside(__file__, file=self.name)
            feeds[value.name] = seeded(value.name, tuple(size or 1 for size in shape), dtype)
        return Trial.beside(__file__, feeds, file=self.name)

    def outputs(self) -> list[Output]:
        if self.is_cut or len(self.tensors) < len(self.model.graph.initializer):
            raise ExportError(
                f"{self.name}: what is left is no ONNX model. Convert its tensors, as by export('partial.safetensors')."
            )
        if self.model.ByteSize() > _PROTOBUF_LIMIT:
            raise ExportError(
                f"{self.name}: with its new tensors the model exceeds the 2 GiB that a protobuf can hold."
            )
        needed = {place.get("location") for place in map(external, all_tensors(self.model)) if place}
        copies = [Output.copied(name, source) for name, source in self.files.items() if name in needed]
        return [Output.of_bytes(self.name, self.model.SerializeToString()), *copies]

    def renamed(self, names: Mapping[str, str]) -> Self:
        taken = self.used | {name for graph in graphs(self.model.graph) for node in graph.node for name in node.output}
        if clashes := [new for new in names.values() if new in taken and new not in names]:
            raise FixRefusedError(f"the graph already has a value called {listed(clashes)}.")

        def rename(model: Message) -> None:
            for graph in graphs(model.graph):
                for value in (*graph.initializer, *graph.input, *graph.output, *graph.value_info):
                    value.name = names.get(value.name, value.name)
                for node in graph.node:
                    node.input[:] = [names.get(name, name) for name in node.input]

        return super().renamed(names)._edited(rename)

    def fitted(self, places: Mapping[str, Wanted]) -> Self:
        return self.renamed({name: place.name for name, place in places.items() if name != place.name})

    def without(self, names: Collection[str]) -> Self:
        if needed := [name for name in names if name in self.used]:
            raise FixRefusedError(f"the graph needs {listed(sorted(needed))}.")

        def drop(model: Message) -> None:
            for values in (model.graph.initializer, model.graph.input):
                for position in reversed([p for p, value in enumerate(values) if value.name in names]):
                    del values[position]

        return super().without(names)._edited(drop)

    def salvaged(self) -> Self:
        """The graph cannot do without the rest, so only a conversion is of use after this."""
        return replace(self, tensors=tuple(tensor for tensor in self.tensors if tensor.stored), damage=())

    def filled(self, tensors: Mapping[str, Tensor]) -> Self:
        def put(model: Message) -> None:
            for proto in model.graph.initializer:
                if proto.name in tensors:
                    proto.CopyFrom(to_proto(proto.name, tensors[proto.name]))

        return super().filled(tensors)._edited(put)

    def _edited(self, edit: Callable[[Message], None]) -> Self:
        edit(model := copied(self.model))
        return replace(self, model=model)


def _read_model(source: Source, damage: list[UnreadableError]) -> Message:
    """Of one that is cut short, the whole nodes and initializers."""
    from google.protobuf.message import DecodeError

    data, parse = read_whole(source, limits.GRAPH_BYTES), onnx_package(source.name).ModelProto.FromString
    with suppress(DecodeError):
        model = parse(data)
        if model.ir_version < 3 or model.opset_import:  # these come after the graph
            return model
    damage.append(error := unparsed("ONNX model", data, source.name))
    with suppress(DecodeError):
        if (model := parse(whole_fields(data, inside=GRAPH_FIELD))).graph.initializer:
            return model
    raise error


def _names(graph: Message) -> Iterator[object]:
    yield from (value.name for value in (*graph.initializer, *graph.input, *graph.output))
    for node in graph.node:
        yield from (node.name, node.op_type, node.domain, *node.input, *node.output)


def _end(place: Mapping[str, str]) -> int | None:
    with suppress(ValueError, KeyError):
        return int(place.get("offset", 0)) + int(place["length"])
    return None


def read(folder: Folder, entry: str) -> OnnxContents:
    source, attempt = folder.open(entry), Attempts()
    model = _read_model(source, attempt.damage)
    is_cut = bool(attempt.damage)
    limits.NODES.check(len(model.graph.node), source.name)
    if not all(isinstance(name, str) for graph in graphs(model.graph) for name in _names(graph)):
        raise UnreadableError(source.name, "a name in its graph is not UTF-8, so the file is damaged.")

    def open_data(location: str) -> Source:
        if not stays_inside(location):
            raise UnreadableError(
                source.name, f"its external data {location!r} lies outside its folder, and is not read."
            )
        data = genuine(folder.open(location))
        if not {data.size, None} & ends and (error := swelling(data)):
            raise error
        return data

    places = [place for place in map(external, all_tensors(model)) if place is not None]
    locations, ends = dict.fromkeys(place.get("location", "") for place in places), set(map(_end, places))
    files = {location: data for location in locations if (data := attempt(open_data, location))}
    protos = model.graph.initializer
    tensors = [
        attempt(partial(read_tensor, name, files=files, file=source.name), proto)
        or Tensor(name=name, shape=tuple(proto.dims), dtype=None)
        for name, proto in zip(unique_names(proto.name for proto in protos), protos, strict=True)
    ]
    return OnnxContents(
        name=entry,
        members=(entry, *filter(folder.has, locations)),
        tensors=tuple(tensors),
        damage=tuple({error.file: error for error in attempt.damage}.values()),
        model=model,
        files=files,
        is_cut=is_cut,
    )

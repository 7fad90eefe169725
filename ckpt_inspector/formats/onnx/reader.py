"""Reads an ONNX model, and finds its external data."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice

from ...core import limits
from ...core.contents import unique_names
from ...core.damage import Attempts
from ...core.errors import DamagedError, UnreadableError, UnsupportedError
from ...core.folder import Folder, stays_inside
from ...core.source import Source
from ...core.tensor import Tensor
from ...wire.hollow import hollowed
from ...wire.impostors import genuine
from ...wire.mangling import swelling
from ...wire.protobuf import Message, unparsed, whole_fields
from .contents import OnnxContents
from .holding import ROUTES
from .members import GRAPH_FIELD
from .strays import find_strays
from .tensors import all_tensors, discarded, external, graphs, initializers, onnx_package, read_sparse, read_tensor


def _read_model(source: Source, damage: list[UnreadableError]) -> tuple[Message, dict[str, Source]]:
    """With the values that stay in the file. Of one that is cut short, the whole nodes and initializers."""
    from google.protobuf.message import DecodeError

    parse = onnx_package(source.name).ModelProto.FromString
    data, held = hollowed(source, ROUTES, "model", limits.GRAPH_BYTES)
    with suppress(DecodeError):
        return parse(data), held
    data = source.read() if held else data  # so that the message gives places in the file
    damage.append(error := unparsed("ONNX model", data, source.name))
    with suppress(DecodeError):
        if (model := parse(whole_fields(data, inside=GRAPH_FIELD))).graph.initializer:
            return model, {}
    raise error


def _names(graph: Message) -> Iterator[object]:
    yield from (value.name for value in (*initializers(graph), *graph.input, *graph.output))
    for node in graph.node:
        yield from (node.name, node.op_type, node.domain, *node.input, *node.output)


def _end(place: Mapping[str, str]) -> int | None:
    with suppress(ValueError, KeyError):
        return int(place.get("offset", 0)) + int(place["length"])
    return None


def read(folder: Folder, entry: str) -> OnnxContents:
    source, attempt = folder.open(entry), Attempts()
    model, held = _read_model(source, attempt.damage)
    limits.NODES.check(len(model.graph.node), source.name)
    names = chain(*map(_names, graphs(model.graph)), (proto.name for proto in all_tensors(model)))
    if not all(isinstance(name, str) for name in names):
        raise DamagedError(source.name, "a name in its graph is not UTF-8, so the file is damaged.")
    return with_data(model, held, folder, entry, source.name, attempt.damage)


def with_data(
    model: Message,
    held: Mapping[str, Source],
    folder: Folder,
    entry: str,
    file: str,
    damage: Sequence[UnreadableError] = (),
) -> OnnxContents:
    """`file` names the model in errors, and `damage` is that of the model's own file."""
    attempt = Attempts()

    def open_data(location: str) -> Source:
        if not stays_inside(location):
            raise UnreadableError(file, f"its external data {location!r} lies outside its folder, and is not read.")
        data = genuine(folder.open(location))
        if not {data.size, None} & ends and (error := swelling(data)):
            raise error
        return data

    places = [place for place in map(external, all_tensors(model)) if place is not None]
    locations, ends = dict.fromkeys(place.get("location", "") for place in places), set(map(_end, places))
    files = {**held, **{location: data for location in locations if (data := attempt(open_data, location))}}
    stored = [(proto.name, read_tensor, proto) for proto in model.graph.initializer]
    stored += [(proto.values.name, read_sparse, proto) for proto in model.graph.sparse_initializer]
    unused, aside = discarded(model.graph), Attempts()
    tensors = [
        (aside if name in unused else attempt)(partial(read_one, name, files=files, file=file), proto)
        or Tensor(name=name, shape=tuple(proto.dims), dtype=None)
        for name, (_, read_one, proto) in zip(unique_names(each[0] for each in stored), stored, strict=True)
    ]
    # Constants and the weights of subgraphs are no rows, but the model does not load unless they are whole too.
    for proto in islice(all_tensors(model), len(model.graph.initializer), None):
        attempt(partial(read_tensor, proto.name or "a constant", files=files, file=file), proto)
    harmless = [UnsupportedError(e.file, f"{e.cause} No node uses it.") for e in aside.damage]
    present = dict.fromkeys(filter(folder.has, locations))
    return OnnxContents(
        name=entry,
        members=(entry, *present),
        tensors=tuple(tensors),
        damage=tuple({error.file: error for error in (*harmless, *damage, *attempt.damage)}.values()),
        model=model,
        files=files,
        is_cut=bool(damage),
        strays=find_strays(model, folder, entry, present) if len(present) < len(locations) else {},
    )

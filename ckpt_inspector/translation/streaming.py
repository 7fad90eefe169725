"""An ONNX model's bytes, made as they are written. Its large values are held by ticket, as in `wire/hollow.py`."""

from collections.abc import Callable, Iterable, Mapping

from ..core.computed import joined
from ..core.errors import ExportError
from ..core.source import MemorySource, Source
from ..wire.hollow import filled, ticket_in
from ..wire.protobuf import MOST_MESSAGE_BYTES, Message, copied

EXTERNAL = 1  # TensorProto.DataLocation
PAGE = 4096  # a runtime can map a tensor that starts on one


def tickets(tensor: Message) -> dict[str, str]:
    """By the field that holds each, `raw_data` first."""
    found = {
        "raw_data": ticket_in(tensor.raw_data),
        "float_data": ticket_in(tensor.float_data, "f"),
        "double_data": ticket_in(tensor.double_data, "d"),
    }
    return {field: ticket for field, ticket in found.items() if ticket}


def within_limit(
    model: Message, held: Mapping[str, Source], location: str, tensors: Callable[[Message], Iterable[Message]]
) -> tuple[Message, dict[str, Source]]:
    """The model, and no file. Past the limit of a protobuf: a copy whose `tensors` lie at `location`, and that file."""
    if filled(location, model.SerializeToString(), held).size <= MOST_MESSAGE_BYTES:
        return model, {}
    model, parts, end = copied(model), list[Source](), 0
    for tensor in tensors(model):
        found = {field: held[ticket] for field, ticket in tickets(tensor).items() if ticket in held}
        # Shape inference reads small tensors, and only from the model.
        if not found or tensor.data_location == EXTERNAL or (source := next(iter(found.values()))).size < PAGE:
            continue
        for field in found:
            tensor.ClearField(field)
        gap = -end % PAGE
        tensor.data_location = EXTERNAL
        for key, value in {"location": location, "offset": end + gap, "length": source.size}.items():
            tensor.external_data.add(key=key, value=str(value))
        parts += [MemorySource(location, bytes(gap)), source]
        end += gap + source.size
    return model, {location: joined(location, parts)}


def streamed(name: str, model: Message, held: Mapping[str, Source]) -> Source:
    if (source := filled(name, model.SerializeToString(), held)).size > MOST_MESSAGE_BYTES:
        raise ExportError(f"{name}: even without its weights, the model exceeds the 2 GiB that a protobuf can hold.")
    return source

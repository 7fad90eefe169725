"""The large values of a model stay in its file. Their tickets are keys of `files`, beside the external data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...core.source import Source
from ...translation.streaming import within_limit
from ...wire.hollow import VALUE, Routes, filled
from ...wire.protobuf import Message
from .members import GRAPH_FIELD
from .tensors import all_tensors, external

# Integers that are listed as varints are read, since only that tells how many there are.
ROUTES: Routes = {
    "model": {GRAPH_FIELD: "graph"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph"},
    "tensor": {4: VALUE, 9: VALUE, 10: VALUE},
}


def laid_out(model: Message, files: Mapping[str, Source], name: str) -> tuple[Message, dict[str, Source]]:
    """The model as it is written, and its external data. Past 2 GiB, the held values become one more such file."""
    needed = {place.get("location") for place in map(external, all_tensors(model)) if place}
    spare = f"{name.rpartition('/')[2]}.data"
    while spare in needed:
        spare += "_"
    model, data = within_limit(model, files, spare, all_tensors)
    return model, {location: source for location, source in files.items() if location in needed} | data


def whole_bytes(message: Message, files: Mapping[str, Source]) -> bytes:
    """Reads the values that it holds by ticket."""
    return filled(message.name, message.SerializeToString(), files).read()


@dataclass(frozen=True, eq=False)
class Nodes:
    """Compares constants by their values, since two readings of one file give different tickets."""

    nodes: Sequence[Message]
    files: Mapping[str, Source]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Nodes)
            and len(self.nodes) == len(other.nodes)
            and all(
                ours == theirs or whole_bytes(ours, self.files) == whole_bytes(theirs, other.files)
                for ours, theirs in zip(self.nodes, other.nodes, strict=True)
            )
        )

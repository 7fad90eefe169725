"""The weights and the configuration of a Keras model."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from ...core.contents import ReadOnlyContents
from ...core.errors import UnreadableError
from ...core.folder import Folder
from ...core.format import Confidence
from ...core.graph import Graph
from ...core.source import Source
from ...core.tensor import Tensor, role_by_name
from ...wire.documents import read_json
from ...wire.hdf5 import MAGIC, Attributes, read_hdf5
from ...wire.streams import spooled
from ...wire.zip import first_member_name, is_zip, read_what_is_whole
from .view import graph_view

_WEIGHTS = "model.weights.h5"
_PROBE_BYTES = 1 << 20


@dataclass(frozen=True, kw_only=True, eq=False)
class KerasContents(ReadOnlyContents):
    output_axis: ClassVar[int] = -1

    config: Any = None
    version: str = ""

    @cached_property
    def graph(self) -> Graph | None:
        return graph_view(self.config, [tensor.name for tensor in self.tensors if tensor.role != "optimizer"])

    def facts(self) -> dict[str, str]:
        return {"Written by": f"Keras {self.version}"} if self.version else {}


def probe(source: Source, head: bytes) -> Confidence:
    if head.startswith(MAGIC):  # any other HDF5 file can be listed too
        return Confidence.SURE if b"keras_version" in source.head(_PROBE_BYTES) else Confidence.POSSIBLE
    return (
        Confidence.SURE if first_member_name(head) == b"metadata.json" and b"keras_version" in head else Confidence.NO
    )


def read(folder: Folder, entry: str) -> KerasContents:
    source, cut = folder.open(entry), None
    if is_zip(source.head(4)):
        members, cut = read_what_is_whole(source)
        if cut and _WEIGHTS not in members:
            raise cut.error
        if not {"metadata.json", "config.json", _WEIGHTS} <= members.keys():
            raise UnreadableError(source.name, f"this .keras archive lacks config.json or {_WEIGHTS}.")
        weights, metadata = members[_WEIGHTS], read_json(members["metadata.json"])
        found = read_hdf5(spooled(weights.name, weights.chunks()) if weights.compressed else weights)
        config, version = (
            read_json(members["config.json"]),
            str(metadata.get("keras_version", "")) if isinstance(metadata, dict) else "",
        )
    else:
        found = read_hdf5(source)
        version = _text(found.attributes[""], "keras_version")
        try:
            config = json.loads(_text(found.attributes[""], "model_config") or "null")
        except (ValueError, RecursionError) as error:
            raise UnreadableError(source.name, f"its model_config is damaged ({error}).") from error
    tensors = [
        Tensor(
            name=path,
            shape=dataset.shape,
            dtype=dataset.dtype.name,
            data=dataset.values,
            role="optimizer" if path.startswith("optimizer") else role_by_name(path),
        )
        for path, dataset in sorted(found.datasets.items())
    ]
    damage = (*found.damage, *([cut.error] if cut else []))
    return KerasContents(
        name=entry, members=(entry,), tensors=tuple(tensors), damage=damage, config=config, version=version
    )


def _text(attributes: Attributes, name: str) -> str:
    value = attributes[name].item() if name in attributes and attributes[name].size == 1 else ""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)

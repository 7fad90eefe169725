"""The weights and the configuration of a Keras model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...core.capabilities import HasOutputsLast
from ...core.contents import ReadOnlyContents
from ...core.graph import Graph
from ...core.losses import Part
from ...wire.shard_index import ShardSet
from .view import graph_view


@dataclass(frozen=True, kw_only=True, eq=False)
class KerasContents(ReadOnlyContents, HasOutputsLast):
    config: Any = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    assets: Sequence[str] = ()  # the other members of a .keras archive, such as a vocabulary
    has_root: bool = False  # the group of the model's own variables, which Keras 3 writes first
    is_archive: bool = False
    shard_set: ShardSet | None = None

    @property
    def version(self) -> str:
        return str(self.metadata.get("keras_version") or "")

    @cached_property
    def graph(self) -> Graph | None:
        return graph_view(self.config, [tensor.name for tensor in self.tensors if tensor.role != "optimizer"])

    def facts(self) -> dict[str, str]:
        return {"Written by": f"Keras {self.version}"} if self.version else {}

    def parts(self) -> Iterator[Part]:
        if self.config is not None:  # also that of a subclassed model, which lists no layers
            yield Part("graph", self.name, {"configuration": self.config})
        yield from (Part("metadata", key, value) for key, value in self.metadata.items())
        yield from (Part("file", name) for name in self.assets)
        yield from self.shard_set.parts() if self.shard_set else ()

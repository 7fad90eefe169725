"""The weights and the configuration of a Keras model."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...analysis.scalars import numbers_in
from ...core.capabilities import HasOutputsLast
from ...core.contents import ReadOnlyContents
from ...core.graph import Graph
from ...core.losses import Part
from ...wire.shard_index import ShardSet
from .view import graph_view

_COUNTER = re.compile(
    r"(?P<iterations>optimizer/vars/0|optimizer_weights/(?:[^/]+/)*iter(?:ations?)?(?::0)?)"
    r"|(?P<learning_rate>optimizer/vars/1|optimizer_weights/[^/]+/learning_rate)"
)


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

    def notes(self) -> Mapping[str, object]:
        """What the model was compiled with, and its optimizer's counters."""
        compiled = self._compiled
        optimizer = compiled.pop("optimizer_config", None) or compiled.pop("optimizer", None)
        notes = {f"compile_config.{key}": value for key, value in compiled.items() if value is not None}
        match optimizer:
            case {"class_name": name, "config": dict(settings)}:
                notes |= {"optimizer.class_name": name} | {f"optimizer.{k}": v for k, v in settings.items()}
        counters = {
            f"optimizer.{found.lastgroup}": tensor
            for tensor in self.tensors
            if (found := _COUNTER.fullmatch(tensor.name))
        }
        # Keras 2 keeps no rate among the numbered variables, nor does Keras 3 under a schedule.
        if self.version.startswith("2") or isinstance(notes.get("optimizer.learning_rate"), dict):
            counters.pop("optimizer.learning_rate", None)
        return notes | numbers_in(counters)

    @property
    def _compiled(self) -> dict[str, Any]:
        """A .keras archive has it in the model's configuration, and HDF5 as text of its own."""
        try:
            compiled = json.loads(self.metadata["training_config"])
        except (KeyError, ValueError, TypeError, RecursionError):
            compiled = self.config.get("compile_config") if isinstance(self.config, dict) else None
        return dict(compiled) if isinstance(compiled, dict) else {}

    def parts(self) -> Iterator[Part]:
        if self.config is not None:  # also that of a subclassed model, which lists no layers
            yield Part("graph", self.name, {"configuration": self.config})
        yield from (Part("metadata", key, value) for key, value in self.metadata.items())
        yield from (Part("file", name) for name in self.assets)
        yield from self.shard_set.parts() if self.shard_set else ()

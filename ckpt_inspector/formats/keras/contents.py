"""The weights and the configuration of a Keras model, and the edits of which fixes are made."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from ...analysis.scalars import numbers_in
from ...core.capabilities import HasExportLosses, HasOutputsLast, HasTrial, IsReadByItsName, RefusesMisfitsOnExport
from ...core.contents import Output, Wanted
from ...core.errors import ExportError
from ...core.graph import Graph
from ...core.losses import Loss, Part
from ...core.shapes import InputShapes
from ...core.tensor import Tensor
from ...core.text import listed
from ...core.trial import Trial
from ...wire.shard_index import ShardSet
from . import writer
from .groups import plain, with_text
from .stored import StoredLayer, layers_by_class, layers_by_name
from .tree import WeightTree
from .trying import trial_of_model
from .view import graph_view

_COUNTER = re.compile(
    r"(?P<iterations>optimizer/vars/0|optimizer_weights/(?:[^/]+/)*iter(?:ations?)?(?::0)?)"
    r"|(?P<learning_rate>optimizer/vars/1|optimizer_weights/[^/]+/learning_rate)"
)


@dataclass(frozen=True, kw_only=True, eq=False)
class KerasContents(WeightTree, HasOutputsLast, HasExportLosses, HasTrial, IsReadByItsName, RefusesMisfitsOnExport):
    """Edits never change `config` in place, and nor may their callers."""

    config: Any = None
    skipped_attributes: Sequence[str] = ()  # those that hold neither numbers nor text
    about: Mapping[str, Any] = field(default_factory=dict)  # the metadata.json of a .keras archive
    is_archive: bool = False
    shard_set: ShardSet | None = None
    misfits: tuple[str, ...] = ()  # rows that a fix has put where Keras would not find or take them

    @property
    def version(self) -> str:
        return str(self.metadata.get("keras_version") or "")

    @property
    def release(self) -> tuple[int, ...]:
        """The major and minor numbers of `version`."""
        return tuple(map(int, re.findall(r"\d{1,9}", self.version)[:2]))

    @cached_property
    def metadata(self) -> Mapping[str, Any]:
        """The root's attributes by name. Each layer has the same few, which are gathered under `*/NAME`, by path."""
        root = {name: plain(value) for name, value in self._root.items() if name != "model_config" and name[:2] != "*/"}
        inner: dict[str, dict[str, Any]] = {}
        for path, attributes in self.attributes.items():
            for name, value in attributes.items():
                if path and not (name == "dtype" and path in self.by_name):
                    inner.setdefault(f"*/{name}", {})[path] = plain(value)
        about = {key: value for key, value in self.about.items() if key != "date_saved"}  # any two saves differ in it
        return about | root | inner | dict.fromkeys(self.skipped_attributes)

    @property
    def training_config(self) -> dict[str, Any]:
        """What the model was compiled with. A `.keras` has it in the configuration, and HDF5 as text of its own."""
        try:
            compiled = json.loads(self.metadata["training_config"])
        except (KeyError, ValueError, TypeError, RecursionError):
            compiled = self.config.get("compile_config") if isinstance(self.config, dict) else None
        return dict(compiled) if isinstance(compiled, dict) else {}

    @cached_property
    def layers(self) -> Sequence[StoredLayer]:
        """Each layer of the configuration, with its weights."""
        if self.is_archive:
            return layers_by_class(self.config, [tensor.name for tensor in self.tensors])
        return layers_by_name(self.config, self.home, self.listed_weights)

    @cached_property
    def graph(self) -> Graph | None:
        return graph_view(self.config, self.layers)

    def facts(self) -> dict[str, str]:
        return {"Written by": f"Keras {self.version}"} if self.version else {}

    def notes(self) -> Mapping[str, object]:
        """What the model was compiled with, and its optimizer's counters."""
        compiled = self.training_config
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

    def parts(self) -> Iterator[Part]:
        if self.config is not None:  # also that of a subclassed model, which lists no layers
            yield Part("graph", self.name, {"configuration": self.config})
        yield from (Part("metadata", key, value) for key, value in self.metadata.items())
        yield from (Part("file", name) for name in self.assets)
        yield from self.shard_set.parts() if self.shard_set else ()

    def trial(self, inputs: InputShapes) -> Trial | None:
        return trial_of_model(self.name, self.config, self.graph, inputs)

    def outputs(self) -> list[Output]:
        if self.misfits:
            raise ExportError(
                f"{self.name}: Keras could not load it, since {listed(self.misfits)} no longer fit its layers. Use "
                "cut-graph to remove layers, or convert the tensors, as by export('model.safetensors')."
            )
        if not self.has_root or self.release[:1] == (2,):
            narrow = [t.name for t in self.tensors if t.dtype == "bfloat16"]
            if unread := [name for name in narrow if "dtype" not in self.attributes.get(name, {})]:
                raise ExportError(
                    f"{self.name}: only Keras 3 reads bfloat16, and only from .keras and .weights.h5. Cast "
                    f"{listed(unread)} to float16, or convert the tensors."
                )
        if self.shard_set:
            return writer.shard_outputs(self.shard_set, self.shards, self.tensors, self.attributes)
        if self.is_archive:
            return [
                writer.archive_output(self.name, self.tensors, self.attributes, self.about, self.config, self.assets)
            ]
        return [writer.hdf5_output(self.name, self.tensors, self.attributes)]

    def name_for_keras(self, name: str) -> str:
        """`name`, with the suffix that sends this file to the right one of Keras's readers."""
        right = ".keras" if self.is_archive else ".weights.h5" if self.has_root else ".h5"
        given = next((each for each in (".weights.h5", ".keras", ".h5", ".hdf5") if name.endswith(each)), "")
        return name if given.replace("hdf5", "h5") == right else name.removesuffix(given) + right

    def require_file_name(self, name: str) -> None:
        if (right := self.name_for_keras(name)) != name:
            raise ExportError(f"{name}: Keras picks its reader by the suffix, and would misread this. Name it {right}.")

    def export_losses(self) -> list[Loss]:
        wording = "The attributes {}, which hold neither numbers nor text."
        return [Loss("metadata", wording, self.skipped_attributes)] if self.skipped_attributes else []

    def with_config(self, config: Any) -> Self:
        """The weights stay where they are. In a `.keras`, `config` includes the `compile_config`."""
        edited = replace(self, config=config)
        return edited if self.is_archive else edited._with_root_text("model_config", config)

    def with_training_config(self, compiled: Mapping[str, Any] | None) -> Self:
        """With None, the model loads uncompiled."""
        if not self.is_archive:
            return self._with_root_text("training_config", compiled)
        config = {key: value for key, value in self.config.items() if key != "compile_config"}
        return replace(self, config=config | ({"compile_config": compiled} if compiled else {}))

    def with_version(self, version: str) -> Self:
        """With this as the release that wrote it, such as "2.15.0"."""
        if self.is_archive:
            return replace(self, about={**self.about, "keras_version": version})
        homes = {"", self.home}
        return self._with_attributes({p: with_text(self.attributes[p], "keras_version", version) for p in homes})

    def renamed(self, names: Mapping[str, str]) -> Self:
        """A layer of an `.h5` of weights alone is renamed when all its rows are, since `by_name` goes by that."""
        moves = dict(names)
        for layer, rows in self.listed_weights.items() if self.config is None and not self.home else ():
            homes = {names.get(row, row).partition("/")[0] for row in rows}
            if len(homes) == 1 and "/" not in layer and (new := homes.pop()) not in self.attributes:
                moves[layer] = new
        return self._judged(self.moved(moves))

    def with_names_of(self, places: Mapping[str, Wanted]) -> Self:
        return self.renamed({name: place.name for name, place in places.items()})

    def with_values(self, tensors: Mapping[str, Tensor]) -> Self:
        return self._judged(super().with_values(tensors))

    def without(self, names: Collection[str]) -> Self:
        return self._judged(self.without_paths(names))

    def _judged(self, edited: Self) -> Self:
        """Notes what a fix that knows nothing of layers did to them. Its result can still be converted."""
        before, after = self._places, edited._places
        has_optimizer = any(tensor.role == "optimizer" for tensor in after.values())
        misfits = [
            tensor.name
            for place, tensor in (before.items() if self.config is not None else ())
            if tensor.stored and (has_optimizer or tensor.role != "optimizer")
            if place not in after or after[place].shape != tensor.shape
        ]
        unlisted = edited.by_name.keys() - {tensor.name for tensor in after.values()}
        misfits += sorted(unlisted - (self.by_name.keys() - {tensor.name for tensor in before.values()}))
        return replace(edited, misfits=(*self.misfits, *misfits)) if misfits else edited

    def _with_root_text(self, key: str, document: Any) -> Self:
        return self._with_attributes(
            {"": with_text(self._root, key, None if document is None else json.dumps(document))}
        )

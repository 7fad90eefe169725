"""The weights and the configuration of a Keras model, and the edits of which fixes are made."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from ...analysis.scalars import numbers_in
from ...core.capabilities import HasExportLosses, HasOutputsLast, HasTrial, RefusesMisfitsOnExport
from ...core.contents import Contents, Output, Wanted
from ...core.errors import ExportError, FixRefusedError
from ...core.graph import Graph
from ...core.losses import Loss, Part
from ...core.shapes import InputShapes
from ...core.source import Source
from ...core.tensor import Tensor
from ...core.text import listed
from ...core.trial import Trial
from ...wire.hdf5 import Attributes
from ...wire.shard_index import ShardSet
from . import writer
from .groups import LAYERS, WEIGHTS, ancestry, has_list, join, moved_path, names_in, plain, with_names, with_text
from .stored import OPTIMIZER_GROUPS, StoredLayer, layers_by_class, layers_by_name, role_of
from .trying import trial_of_model
from .view import graph_view

_COUNTER = re.compile(
    r"(?P<iterations>optimizer/vars/0|optimizer_weights/(?:[^/]+/)*iter(?:ations?)?(?::0)?)"
    r"|(?P<learning_rate>optimizer/vars/1|optimizer_weights/[^/]+/learning_rate)"
)


@dataclass(frozen=True, kw_only=True, eq=False)
class KerasContents(Contents[Tensor], HasOutputsLast, HasExportLosses, HasTrial, RefusesMisfitsOnExport):
    """A row's name is its path in the HDF5 file. Edits never change `config` in place, and nor may their callers."""

    config: Any = None
    attributes: Mapping[str, Attributes] = field(default_factory=dict)  # of every group and dataset, by path
    skipped_attributes: Sequence[str] = ()  # those that hold neither numbers nor text
    about: Mapping[str, Any] = field(default_factory=dict)  # the metadata.json of a .keras archive
    assets: Mapping[str, Source] = field(default_factory=dict)  # its other members, such as a vocabulary
    is_archive: bool = False
    shard_set: ShardSet | None = None
    shards: Mapping[str, Collection[str]] = field(default_factory=dict)  # the paths in each
    misfits: tuple[str, ...] = ()  # rows that a fix has put where Keras would not find or take them

    @property
    def version(self) -> str:
        return str(self.metadata.get("keras_version") or "")

    @property
    def release(self) -> tuple[int, ...]:
        """The major and minor numbers of `version`."""
        return tuple(map(int, re.findall(r"\d{1,9}", self.version)[:2]))

    @property
    def has_root(self) -> bool:
        """Whether it has the group of the model's own variables, as `.keras` and `.weights.h5` do."""
        return "vars" in self.attributes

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

    @property
    def home(self) -> str:
        """The group of an `.h5` that lists its layers."""
        return "model_weights" if "model_weights" in self.attributes and not has_list(self._root, LAYERS) else ""

    @cached_property
    def listed_weights(self) -> Mapping[str, Sequence[str]]:
        """The rows of each layer of an `.h5`, both in the order of loading. It is empty for the newer layout."""
        layers = names_in(self.attributes.get(self.home, {}), LAYERS)
        return {layer: self.rows_listed_in(join(self.home, layer)) for layer in layers}

    def rows_listed_in(self, group: str) -> list[str]:
        return [join(group, name) for name in names_in(self.attributes.get(group, {}), WEIGHTS)]

    @cached_property
    def layers(self) -> Sequence[StoredLayer]:
        """Each layer of the configuration, with its weights."""
        if self.is_archive:
            return layers_by_class(self.config, [tensor.name for tensor in self.tensors])
        return layers_by_name(self.config, self.home, self.listed_weights)

    @cached_property
    def graph(self) -> Graph | None:
        return graph_view(self.config, self.layers)

    @property
    def _root(self) -> Attributes:
        return self.attributes.get("", {})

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

    def with_listed_weights(self, layers: Mapping[str, Sequence[str]]) -> Self:
        """An `.h5` with just these layers and rows, both in this order: `listed_weights`, edited.

        A row that is not in its layer's group moves there. Layers and listed rows that are left out are dropped.
        """
        old, moves = self.listed_weights, dict[str, str]()
        tails = {row: row[len(join(self.home, layer)) + 1 :] for layer, rows in old.items() for row in rows}
        groups = {layer: join(self.home, layer) for layer in layers}
        for layer, rows in layers.items():
            stays = set(old.get(layer, ()))
            moves |= {row: join(groups[layer], tails.get(row, row)) for row in rows if row not in stays}
        kept = self.without_paths(tails.keys() - {row for rows in layers.values() for row in rows}).moved(moves)
        lists = {self.home: with_names(kept.attributes[self.home], LAYERS, list(layers))}
        for layer, group in groups.items():
            names = [moves.get(row, row)[len(group) + 1 :] for row in layers[layer]]
            lists[group] = with_names(kept.attributes.get(group, {}), WEIGHTS, names)
        # A layer's name may have slashes, so that its group lies inside that of a layer which is gone.
        gone = {join(self.home, layer) for layer in old if layer not in layers}
        needed = {path for each in (*lists, *(tensor.name for tensor in kept.tensors)) for path in ancestry(each)}
        attributes = {p: each for p, each in kept.attributes.items() if p in needed or gone.isdisjoint(ancestry(p))}
        return replace(kept, attributes=attributes | lists)

    def with_listed_rows(self, group: str, rows: Sequence[str]) -> Self:
        """With these of its rows as the list of a group of an `.h5`, such as `optimizer_weights`."""
        names = [row.removeprefix(f"{group}/") for row in rows]
        return self._with_attributes({group: with_names(self.attributes.get(group, {}), WEIGHTS, names)})

    def with_groups(self, paths: Collection[str]) -> Self:
        """With these groups, even if empty. Keras looks up `vars` for each layer, though it has no weights."""
        return self._with_attributes({path: {} for path in paths if path not in self.attributes})

    def moved(self, moves: Mapping[str, str]) -> Self:
        """With rows or whole groups at other paths, all at once. Assets and an `.h5`'s lists of names follow."""
        tensors = tuple(replace(tensor, name=moved_path(tensor.name, moves)) for tensor in self.tensors)
        if len(names := {tensor.name for tensor in tensors}) < len(tensors):
            raise FixRefusedError("two weights would be stored under one path.")
        attributes: dict[str, Attributes] = {}
        for path, own in self.attributes.items():
            new = moved_path(path, moves)
            for key in (key for key in (LAYERS, WEIGHTS) if has_list(own, key)):
                start = new and f"{new}/"
                listed = (moved_path(join(path, name), moves) for name in names_in(own, key))
                own = with_names(own, key, [each.removeprefix(start) for each in listed if each.startswith(start)])
            attributes[new] = {**attributes.get(new, {}), **own}
        if clash := next((g for p in (*names, *attributes) for g in ancestry(p) if g != p and g in names), None):
            raise FixRefusedError(f"{clash!r} would be both a weight and a group.")
        asset_moves = {f"assets/{old}": f"assets/{new}" for old, new in moves.items()}
        return replace(
            self,
            tensors=tensors,
            attributes=attributes,
            assets={moved_path(name, asset_moves): source for name, source in self.assets.items()},
            shards={shard: {moved_path(path, moves) for path in paths} for shard, paths in self.shards.items()},
        )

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

    def as_own_tensor(self, name: str, tensor: Tensor) -> Tensor:
        return replace(super().as_own_tensor(name, tensor), role=role_of(name))

    def without(self, names: Collection[str]) -> Self:
        return self._judged(self.without_paths(names))

    def salvaged(self) -> Self:
        """The lists keep the names of what is lost, so that `fill-missing` can put it back in its place."""
        return replace(self, tensors=tuple(tensor for tensor in self.tensors if tensor.stored), damage=())

    def without_paths(self, names: Collection[str]) -> Self:
        """Without these rows or whole groups. An `.h5`'s lists of names follow, and so do the assets of a group."""
        gone = set(names)

        def stays(path: str) -> bool:
            return gone.isdisjoint(ancestry(path))

        attributes = {path: own for path, own in self.attributes.items() if stays(path)}
        for path, own in attributes.items():
            for key in (key for key in (LAYERS, WEIGHTS) if has_list(own, key)):
                kept = [name for name in names_in(own, key) if stays(join(path, name))]
                attributes[path] = with_names(attributes[path], key, kept)
        return replace(
            self,
            tensors=tuple(tensor for tensor in self.tensors if stays(tensor.name)),
            attributes=attributes,
            assets={name: source for name, source in self.assets.items() if stays(name.removeprefix("assets/"))},
        )

    def without_optimizer_state(self) -> Self:
        """The training configuration stays, so the optimizer starts afresh."""
        return self.without_paths([group for group in OPTIMIZER_GROUPS if group not in self.listed_weights])

    @cached_property
    def _places(self) -> Mapping[object, Tensor]:
        """Each tensor by what Keras finds it by: its position in a list of an `.h5`, or else its path."""
        if not self.listed_weights:
            return {tensor.name: tensor for tensor in self.tensors}
        lists = ((group, self.rows_listed_in(group)) for group in self.attributes)
        return {(g, at): self.by_name[row] for g, rows in lists for at, row in enumerate(rows) if row in self.by_name}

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

    def _with_attributes(self, attributes: Mapping[str, Attributes]) -> Self:
        return replace(self, attributes={**self.attributes, **attributes})

    def _with_root_text(self, key: str, document: Any) -> Self:
        return self._with_attributes(
            {"": with_text(self._root, key, None if document is None else json.dumps(document))}
        )

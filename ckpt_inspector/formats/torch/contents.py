"""A PyTorch checkpoint: one file, or shards. An edit changes their records, and the rows are read from those anew."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

from ...core.capabilities import (
    HasInnerModels,
    HasLoadOptions,
    HasOptimizers,
    HasPortableForm,
    HasTies,
    HasTrial,
    InnerModel,
    SavedOptimizer,
)
from ...core.contents import Contents, Output, Wanted
from ...core.errors import FixRefusedError
from ...core.losses import Part
from ...core.shapes import InputShapes
from ...core.tensor import Tensor
from ...core.text import listed
from ...core.trial import Trial
from ...wire.pickle.records import Call, Global
from ...wire.shard_index import ShardSet
from .extracting import extracted
from .file import TorchFile
from .filling import Filling
from .objects import class_of
from .optimizers import Optimizer
from .owners import followed_name
from .parts import member_parts, parts_of
from .regrouping import named, with_records
from .removing import only_plain, without, without_keys, without_parameters
from .renaming import Renaming
from .tensors import Rows, TorchTensor
from .tree import Node

_TITLES = {"zip": "zip", "legacy": "before 1.6", "tar": "tar", "script": "TorchScript", "export": "torch.export"}


@dataclass(frozen=True, kw_only=True, eq=False)
class TorchContents(
    Contents[TorchTensor], HasTies, HasTrial, HasPortableForm, HasLoadOptions, HasOptimizers, HasInnerModels
):
    safetensors_format: ClassVar[str] = "pt"

    shards: Mapping[str, Rows]  # those that could be read
    shard_set: ShardSet | None = None
    beside: Sequence[TorchTensor] = ()  # rows that a conversion leaves out
    rekeyed: Collection[str] = frozenset()  # tensors whose dictionary the last rename gave another key

    @cached_property
    def rows(self) -> Sequence[Tensor]:
        return (*self.tensors, *self.beside)

    @property
    def files(self) -> list[TorchFile]:
        return [rows.file for rows in self.shards.values()]

    @cached_property
    def asked_for(self) -> list[Global]:
        """All that loading would import."""
        return list(dict.fromkeys(name for file in self.files for name in file.asked_for))

    @cached_property
    def devices(self) -> list[str]:
        return sorted({ref.device for file in self.files for ref in file.references})

    @property
    def accelerators(self) -> list[str]:
        return [device for device in self.devices if device not in ("cpu", "meta")]

    @cached_property
    def modules(self) -> list[str]:
        """The classes of the whole modules that were pickled."""
        nodes = (node for file in self.files for node in file.tree.walk() if node.kind == "module")
        return list(dict.fromkeys(class_of(node.value) for node in nodes if isinstance(node.value, Call)))

    @cached_property
    def ties(self) -> Sequence[Sequence[str]]:
        users = defaultdict(list)
        for tensor in self.tensors:
            if tensor.storage and tensor.storage.elements:
                users[tensor.shard, tensor.storage.key].append(tensor.name)
        return [names for names in users.values() if len(names) > 1]

    @cached_property
    def optimizers(self) -> Sequence[SavedOptimizer]:
        return [optimizer.described() for rows in self.shards.values() for optimizer in rows.optimizers]

    @cached_property
    def inner_models(self) -> Sequence[InnerModel]:
        return [model for rows in self.shards.values() for model in rows.inner_models]

    def without_parameters(self, home: str, keys: Collection[str]) -> Self:
        return self._with_optimizer(home, lambda file, optimizer: without_keys(file, {optimizer: set(keys)}))

    def with_parameter_names(self, home: str, names: Mapping[str, str]) -> Self:
        return self._with_optimizer(home, lambda file, optimizer: with_records(file, named(optimizer, names)))

    def _with_optimizer(self, home: str, edit: Callable[[TorchFile, Optimizer], TorchFile]) -> Self:
        return self.with_files(
            lambda rows: next((edit(rows.file, each) for each in rows.optimizers if each.home == home), rows.file)
        )

    def parts(self) -> list[Part]:
        return self._parts

    @cached_property
    def _parts(self) -> list[Part]:
        found = [part for file in self.files for part in (*parts_of(file), *member_parts(file))]
        return list(dict.fromkeys([*found, *(self.shard_set.parts() if self.shard_set else ())]))

    def facts(self) -> dict[str, str]:
        facts = {
            "Format": f"PyTorch ({listed(sorted({_TITLES[file.packing] for file in self.files})) or 'shards'})",
            "Shards": f"{len(self.shards):,}" if self.shard_set else "",
            "Saved from": listed(self.devices),
            "Whole module": listed(self.modules),
            "Pickle asks for": listed(sorted(map(str, self.asked_for), key=lambda n: n.startswith("torch.")), 12),
        }
        return {label: text for label, text in facts.items() if text}

    def trial(self, inputs: InputShapes) -> Trial | None:
        """Loading a whole model's archive would run its code."""
        if any(file.packing in ("script", "export") for file in self.files):
            return None
        return Trial.beside(__file__, files=[output.name for output in self.outputs() if output.name in self.shards])

    def load_options(self) -> dict[str, Any]:
        return {"alone": self.shard_set is None}

    def outputs(self) -> list[Output]:
        if self.shard_set is None:
            return [file.output() for file in self.files]
        compounds = {name: self.shard_set.listed_of(rows.compounds) for name, rows in self.shards.items()}
        held = {name: rows.tensors for name, rows in self.shards.items() if rows.tensors or compounds[name]}
        return [self.shard_set.index_output(held, compounds), *(self.shards[name].file.output() for name in held)]

    def portable(self) -> tuple[Self, list[str]]:
        """A module goes elsewhere as its state dict."""
        beside = [tensor for tensor in self.tensors if tensor.is_transient]
        kept = [tensor for tensor in self.tensors if not tensor.is_transient]
        return replace(self, tensors=kept, beside=beside) if beside else self, []

    def with_files(self, edit: Callable[[Rows], TorchFile]) -> Self:
        """`edit` gives a file back as it is if it has nothing to change."""
        shards = {name: rows if (file := edit(rows)) is rows.file else Rows(file) for name, rows in self.shards.items()}
        tensors: dict[str, TorchTensor] = {}
        for tensor in (
            *(t for rows in shards.values() for t in rows.tensors),
            *(t for t in self.tensors if not t.leaf),
        ):
            tensors.setdefault(tensor.name, tensor)
        return replace(self, shards=shards, tensors=tuple(tensors.values()), beside=(), rekeyed=frozenset())

    def renamed(self, names: Mapping[str, str], flat: Collection[str] = ()) -> Self:
        training = {tensor.name for tensor in self.tensors if tensor.role == "optimizer"}

        def rename(rows: Rows) -> TorchFile:
            if not any(tensor.name in names or tensor.name in flat for tensor in rows.tensors):
                return rows.file
            if rows.file.packing == "export":
                raise FixRefusedError(
                    "the exported program knows its tensors by their names. Apply drop-objects first."
                )
            return _with_followed_names(rows, rows.file.edited(Renaming(names, training, flat).root(rows.file.tree)))

        absent = [t if t.leaf else replace(t, name=names.get(t.name, t.name)) for t in self.tensors]
        renamed = replace(self, tensors=absent).with_files(rename)
        old_homes, new_homes = {"", *map(_home, self.tensors)}, {t.name: _home(t) for t in renamed.tensors}
        return replace(renamed, rekeyed={new for new in names.values() if new_homes.get(new, "") not in old_homes})

    def with_names_of(self, places: Mapping[str, Wanted]) -> Self:
        """A model's names are the keys of one flat state dict, so their first word is not the key of another."""
        names = {name: place.name for name, place in places.items() if name != place.name}
        renamed = self.renamed(names) if names else self
        return renamed.renamed({}, renamed.rekeyed) if renamed.rekeyed else renamed

    def with_values(self, tensors: Mapping[str, Tensor]) -> Self:
        own = {tensor.name: tensor for tensor in self.tensors}
        held, new = defaultdict[str, dict[Node, Tensor]](dict), defaultdict[str, dict[str, Tensor]](dict)
        for name, tensor in tensors.items():
            if (old := own.get(name)) and old.leaf:
                held[old.shard][old.leaf] = tensor
            elif not self.shards:
                raise FixRefusedError("none of its shards can be read, so there is no file to put tensors into.")
            else:
                shard = kin.shard if isinstance(kin := old or tensor, TorchTensor) else ""
                new[shard if shard in self.shards else list(self.shards)[-1]][name] = tensor

        def fill(rows: Rows) -> TorchFile:
            file = rows.file
            if file.name in held:
                filling = Filling(file)
                file = file.edited(filling.replaced(held[file.name]), storages=filling.storages)
            if file.name in new:
                filling = Filling(file)
                file = file.edited(filling.added(new[file.name]), storages=filling.storages)
            return file

        return self.with_files(fill)

    def without(self, names: Collection[str]) -> Self:
        def drop(rows: Rows) -> TorchFile:
            gone = {tensor.leaf for tensor in rows.tensors if tensor.leaf and tensor.name in names}
            return without_parameters(rows, gone) if gone else rows.file

        return replace(self, tensors=[t for t in self.tensors if t.name not in names]).with_files(drop)

    def extracted(self, prefix: str, names: Collection[str]) -> Self:
        absent = [t for t in self.tensors if not t.leaf and t.name in names]
        renamed = [replace(tensor, name=tensor.name.removeprefix(prefix)) for tensor in absent]
        return replace(self, tensors=renamed).with_files(lambda rows: extracted(rows.file, prefix, names))

    def salvaged(self) -> Self:
        """Tensors that are whole stay, whether or not their values are decoded. So does all optimizer state."""
        listed_once = {tensor.leaf for tensor in self.tensors}

        def salvage(rows: Rows) -> TorchFile:
            file = rows.file
            gone = {leaf for leaf, values in file.values.items() if values.is_cut or leaf not in listed_once}
            is_model = file.packing in ("script", "export")  # whose code may be what is lost
            return only_plain(rows, gone) if is_model else without(file, gone)

        return replace(self, tensors=[t for t in self.tensors if t.leaf], damage=()).with_files(salvage)


def _with_followed_names(before: Rows, file: TorchFile) -> TorchFile:
    """`file` is the renamed one, whose optimizers still have the old names of their parameters."""
    labels = defaultdict[int, list[str]](list)
    for leaf in file.tree.leaves() if any(optimizer.names for optimizer in before.optimizers) else ():
        labels[id(leaf.value)].append(leaf.label)
    new: dict[int, object] = {}
    for optimizer, owners in before.owners.items():
        names = {
            key: followed_name(name, leaf.label, labels[id(leaf.value)][0])
            for key, name in optimizer.names.items()
            if key in owners and labels[id((leaf := owners[key].leaf).value)]
        }
        if any(name != optimizer.names[key] for key, name in names.items()):
            new |= named(optimizer, names)
    return with_records(file, new)


def _home(tensor: TorchTensor) -> str:
    return tensor.name.removesuffix(tensor.leaf.label) if tensor.leaf else ""

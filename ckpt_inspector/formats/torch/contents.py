"""A PyTorch checkpoint: the pickle's own records, with the tensors that were found in them."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from ...core import limits
from ...core.contents import Contents, Output, Wanted, unique_names
from ...core.conversion import Converter
from ...core.errors import ExportError, FixRefusedError, UnreadableError
from ...core.folder import Folder
from ...core.shapes import InputShapes
from ...core.source import Source
from ...core.tensor import Tensor, role_by_name
from ...core.text import listed
from ...core.trial import Trial
from ...wire.pickle import Call, Global, Persistent
from ...wire.pickle.writer import pickled
from .container import Container, read_container
from .globals import globals_in, is_allowed
from .records import WRITABLE, TorchTensor, new_record, read_values
from .slots import optimizer_slots
from .storage import StorageRef, storage_ref
from .tree import DROPPED, ORDERED_DICT, Tree, is_module


@dataclass(frozen=True, kw_only=True, eq=False)
class TorchContents(Contents[TorchTensor]):
    """Edits are made when the pickle is written. `places` are the tree's tensors, in order, by the names first read."""

    container: Container
    tree: Tree
    places: tuple[str, ...] = ()
    asked_for: tuple[Global, ...] = ()
    devices: tuple[str, ...] = ()
    protocol: int = 2
    only_plain: bool = False  # leave out the objects that a safe torch.load refuses

    @cached_property
    def modules(self) -> list[str]:
        """The classes of the whole modules that were pickled."""
        return [
            str(value.target) for _, value in self.tree.containers() if isinstance(value, Call) and is_module(value)
        ]

    @cached_property
    def is_flattened(self) -> bool:
        """Whether some name no longer leads to its old container, so that only a flat state dict can hold them."""
        indexed = {home for home, value in self.tree.containers() if isinstance(value, list | tuple)}
        return self.tree.root is None or any(
            t.place is None
            or (t.name != t.place and (not t.name.startswith(t.home) or t.home in indexed or self._is_bare))
            for t in self.tensors
        )

    @property
    def _is_bare(self) -> bool:
        return next(self.tree.containers(), None) is None

    @cached_property
    def ties(self) -> Sequence[Sequence[str]]:
        users = defaultdict(list)
        for tensor in self.tensors:
            if tensor.storage:
                users[tensor.storage.key].append(tensor.name)
        return [names for names in users.values() if len(names) > 1]

    def facts(self) -> dict[str, str]:
        kind = "before 1.6" if self.container.preamble else "TorchScript" if self.container.is_script else "zip"
        facts = {
            "Format": f"PyTorch ({kind})",
            "Saved from": listed(self.devices),
            "Whole module": listed(self.modules),
        }
        facts["Pickle asks for"] = listed(
            sorted(map(str, self.asked_for), key=lambda name: name.startswith("torch.")), 12
        )
        return {label: text for label, text in facts.items() if text}

    def trial(self, inputs: InputShapes) -> Trial | None:
        """Loading TorchScript would run its code."""
        return None if self.container.is_script else Trial.beside(__file__, file=self.name)

    def outputs(self) -> list[Output]:
        sources = dict(self.container.storages)
        used: dict[str, tuple[StorageRef, Source]] = {}

        def record_of(tensor: TorchTensor) -> Call:
            if tensor.record:
                return tensor.record
            key = str(len(sources))
            while key in sources:
                key += "_"
            sources[key] = tensor.dense()
            return new_record(tensor, key, legacy=self.container.preamble is not None)

        def persistent_id(reference: Persistent) -> object:
            if (ref := storage_ref(reference)) is None or not isinstance(reference.id, tuple):
                return reference.id
            if ref.key not in sources:
                raise ExportError(f"{self.name}: the storage {ref.key} is not in the file. Apply drop-objects first.")
            used[ref.key] = ref, sources[ref.key]
            return reference.id if ref.device in self.devices else (*reference.id[:3], "cpu", *reference.id[4:])

        pickle = pickled(self.name, self._root(record_of), 2 if self.protocol <= 2 else 3, persistent_id)
        return [self.container.output(self.name, pickle, used)]

    def _root(self, record_of: Callable[[TorchTensor], Call]) -> object:
        if self.is_flattened:
            return Call(ORDERED_DICT, (), entries=[(tensor.name, record_of(tensor)) for tensor in self.tensors])
        by_place, places = {tensor.place: tensor for tensor in self.tensors}, iter(self.places)

        def place(key: object) -> tuple[object, object]:
            if (tensor := by_place.get(next(places))) is None:
                return key, DROPPED
            return key if tensor.name == tensor.place else tensor.name.removeprefix(tensor.home), record_of(tensor)

        root = self.tree.rebuilt(place, lambda value: not self.only_plain or all(map(is_allowed, globals_in(value))))
        return None if root is DROPPED else root

    def export_losses(self) -> list[str]:
        losses = [f"The module's class, {name}: it is exported as its state dict." for name in self.modules]
        if self.is_flattened and self.places:
            losses.append("The nesting, and whatever is no tensor: the new names make it one flat state dict.")
        return losses

    def renamed(self, names: Mapping[str, str]) -> Self:
        if self.container.is_script:
            raise FixRefusedError(
                "TorchScript's code refers to these names. Convert its tensors to another format first."
            )

        def rename(tensor: TorchTensor) -> TorchTensor:
            slot = tensor.slot
            if slot and slot.parameter_name in names:
                slot = slot._replace(parameter_name=names[slot.parameter_name or ""])
            return replace(tensor, name=names.get(tensor.name, tensor.name), slot=slot)

        return replace(self, tensors=tuple(map(rename, self.tensors)))

    def fitted(self, places: Mapping[str, Wanted]) -> Self:
        return self.renamed({name: place.name for name, place in places.items()})

    def adopted(self, name: str, tensor: Tensor) -> TorchTensor:
        if tensor.dtype not in WRITABLE:
            raise FixRefusedError(f"{tensor.name} has the type {tensor.dtype}, which PyTorch lacks.")
        old = self.by_name.get(name)
        kept = old if isinstance(old, TorchTensor) else TorchTensor(name=name, shape=None, dtype=None)
        return replace(kept, shape=tensor.shape, dtype=tensor.dtype, data=tensor.dense(), record=None, storage=None)


def read(folder: Folder, entry: str) -> TorchContents:
    source = folder.open(entry)
    container, pickle, damage = read_container(source)
    tree = Tree(pickle.value, source.name)
    leaves = list(tree.leaves())
    tensors: dict[str, TorchTensor] = {}
    for leaf, name in zip(leaves, unique_names(leaf.name for leaf in leaves), strict=True):
        shape, dtype, data, storage = read_values(leaf.record, container.storages)
        limits.RANK.check(len(shape or ()), source.name)
        tensors[name] = TorchTensor(
            name=name,
            shape=shape,
            dtype=dtype,
            data=data,
            role=role_by_name(name),
            place=name,
            home=leaf.home,
            record=leaf.record,
            storage=storage,
        )
    for name, slot in optimizer_slots(tree, tensors).items():
        tensors[name] = replace(tensors[name], role="optimizer", slot=slot)
    if not damage and (
        short := [t.name for t in tensors.values() if t.storage and not t.stored and _is_short(t, container)]
    ):
        damage.append(UnreadableError(source.name, f"the storage of {listed(short)} is missing or too short."))
    return TorchContents(
        name=entry,
        members=(entry,),
        tensors=tuple(tensors.values()),
        damage=tuple(damage),
        container=container,
        tree=tree,
        places=tuple(tensors),
        asked_for=pickle.globals,
        devices=tuple(sorted({ref.device for ref in map(storage_ref, pickle.persistent) if ref})),
        protocol=pickle.protocol,
    )


def _is_short(tensor: TorchTensor, container: Container) -> bool:
    ref = tensor.storage
    return ref is not None and (
        ref.key not in container.storages or container.storages[ref.key].size < ref.elements * ref.width
    )


def _converted(name: str, tensors: Sequence[Tensor], source: Contents[Any]) -> TorchContents:
    empty = TorchContents(name=name, members=(name,), container=Container(), tree=Tree(None, name))
    return empty.filled({tensor.name: tensor for tensor in tensors})


CONVERTER = Converter("torch", "PyTorch", (".pt", ".pth"), WRITABLE.__contains__, _converted)

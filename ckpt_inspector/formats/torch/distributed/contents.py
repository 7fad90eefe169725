"""A distributed checkpoint as whole tensors and other items, and its edits."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

from ....core.capabilities import HasInnerModels, InnerModel
from ....core.contents import Contents, Output, Wanted
from ....core.errors import FixRefusedError
from ....core.losses import Part
from ....core.source import Source
from ....core.tensor import Role, Slot, Tensor, role_by_name
from ....core.text import listed
from ....wire.pickle.records import Dict
from ....wire.pickle.walking import substituted
from ..averages import averages_in
from ..conversion import HasNestedForm
from ..file import TorchFile
from ..filling import Filling
from ..parts import parts_of
from ..storage import amended
from .index import Entry, Index, Path
from .nesting import nested, renamed_path
from .optimizers import Optimizer, optimizers_in, relisted
from .writer import Held, rewritten

_RANDOM_STATE = re.compile(r"(?<![a-z])(rng|random|generator)", re.IGNORECASE)


@dataclass(frozen=True, slots=True, kw_only=True)
class DcpTensor(Tensor):
    entry: Entry | None = None  # how it was saved, if it has the values that it had

    def details(self) -> dict[str, str]:
        if not (self.entry and (chunks := self.entry.chunks)):
            return {}
        axes = [str(axis) for axis, size in enumerate(self.shape or ()) if any(c.sizes[axis] != size for c in chunks)]
        cut = f", cut on {'axes' if axes[1:] else 'axis'} {listed(axes)}" if axes else ""
        return {"Chunks": f"{len(chunks):,}{cut}", "Saved in": listed(dict.fromkeys(chunk.file for chunk in chunks))}


@dataclass(frozen=True, kw_only=True, eq=False)
class DcpContents(Contents[DcpTensor], HasNestedForm, HasInnerModels):
    items: Mapping[str, TorchFile]  # all that is no tensor, each as torch.save wrote it
    paths: Mapping[str, Path]  # of tensors and items, in the state dict's order
    index: Index  # as it was read
    files: Mapping[str, Source]  # of the ranks
    beside: Mapping[str, Source] = field(default_factory=dict)  # the folder's other files
    subfolders: Sequence[str] = ()
    differing: Sequence[str] = ()  # the keys under which ranks saved values of their own; the first rank's is shown
    are_chunks_checked: bool = False  # the headers of all were read
    as_read: "tuple[DcpContents, Mapping[str, Source]] | None" = None  # with all its files

    @property
    def is_edited(self) -> bool:
        read = self.as_read and self.as_read[0]
        return not read or self.tensors is not read.tensors or self.items is not read.items

    @cached_property
    def optimizers(self) -> list[Optimizer]:
        shapes = {tensor.name: tensor.shape for tensor in self.tensors}
        paths = {key: path for key, path in self.paths.items() if key in shapes or key in self.items}
        return optimizers_in(paths, shapes, self.items)

    @cached_property
    def inner_models(self) -> list[InnerModel]:
        averages = averages_in({tensor.name: tensor.shape for tensor in self.tensors if tensor.role != "optimizer"})
        homes = [*(each.average_of for each in averages), *(each.model for each in self.optimizers)]
        return [*(InnerModel(home) for home in dict.fromkeys(homes) if home), *averages]

    def with_owners(self) -> Self:
        """With each tensor's role and slot worked out from the keys as they now are."""
        training, slots = {member for each in self.optimizers for member in each.members}, {}
        for optimizer in self.optimizers:
            positions, is_numbered = Counter[str](), optimizer.is_numbered
            for item, key in optimizer.slots.items():
                owner = optimizer.owners.get(key)
                is_inferred = bool(owner) and optimizer.is_inferred
                slots[item] = Slot(int(key) if is_numbered else key, positions[key], owner, is_inferred)
                positions[key] += item not in self.items

        def role(tensor: Tensor) -> Role:
            is_random_state = tensor.dtype == "uint8" and _RANDOM_STATE.search(tensor.name)
            return "optimizer" if tensor.name in training or is_random_state else role_by_name(tensor.name)

        return replace(self, tensors=[replace(t, role=role(t), slot=slots.get(t.name)) for t in self.tensors])

    def facts(self) -> dict[str, str]:
        chunks = sum(len(tensor.entry.chunks) for tensor in self.tensors if tensor.entry)
        return {"Files of ranks": f"{len(self.files):,}", "Chunks": f"{chunks:,}"}

    def parts(self) -> list[Part]:
        return self._parts

    @cached_property
    def _parts(self) -> list[Part]:
        values, storages = self._item_records()
        file = TorchFile(name=self.name, root=Dict(list(values.items())), storages=storages)
        return [
            *(parts_of(file) if values else ()),
            *(Part("object", leaf.name) for leaf in file.tree.leaves()),  # tensors inside items, as in a tuple
            *(Part("object", f"{key} (as the other ranks saved it)") for key in self.differing),
            *(Part("file", name) for name in (*self.beside, *(f"{name}/" for name in self.subfolders))),
        ]

    def _item_records(self) -> tuple[dict[str, object], dict[str, Source]]:
        """As they can go into one file, with the storages of the tensors inside them."""
        values, storages = {}, dict[str, Source]()
        for number, (key, item) in enumerate(self.items.items()):
            moved = partial(amended, key_prefix=f"{number}/", device="cpu")
            values[key] = substituted(item.root, moved) if item.storages else item.root
            storages |= {f"{number}/{name}": stored for name, stored in item.storages.items()}
        return values, storages

    def nested_file(self, name: str, tensors: Sequence[Tensor]) -> TorchFile:
        values, storages = self._item_records()
        filling = Filling(TorchFile(name=name, storages=storages))
        values |= {tensor.name: filling.record(tensor) for tensor in tensors}
        root = nested((path, values[key]) for key, path in self.paths.items() if key in values)
        return TorchFile(name=name, root=root, storages=filling.storages)

    def outputs(self) -> list[Output]:
        if self.as_read and not self.is_edited:
            return [Output.copied(name, source) for name, source in self.as_read[1].items()]
        held: dict[str, Held] = {**{tensor.name: (tensor, tensor.entry) for tensor in self.tensors}, **self.items}
        index = replace(self.index, paths={key: path for key, path in self.paths.items() if key in held})
        copied = (Output.copied(name, source) for name, source in self.beside.items())
        return [*rewritten(index, held, self.files), *copied]

    def as_own_tensor(self, name: str, tensor: Tensor) -> DcpTensor:
        return DcpTensor(name=name, shape=tensor.shape, dtype=tensor.dtype, data=tensor.dense())

    def with_values(self, tensors: Mapping[str, Tensor]) -> Self:
        if taken := [name for name in tensors if name in self.items]:
            raise FixRefusedError(f"{listed(taken)} is already the key of an item that is no tensor.")
        tops = {f"{path[0]}.": path[0] for path in self.paths.values() if len(path) > 1 and isinstance(path[1], str)}
        added = {name: name.partition(".") for name in tensors if name not in self.paths}
        paths = {name: (top, rest) if top + dot in tops else (name,) for name, (top, dot, rest) in added.items()}
        return replace(super().with_values(tensors), paths={**self.paths, **paths}).with_owners()

    def with_names_of(self, places: Mapping[str, Wanted]) -> Self:
        return self.renamed({name: place.name for name, place in places.items() if name != place.name})

    def renamed(self, names: Mapping[str, str]) -> Self:
        moves, items = dict[str, str | None](names), dict(self.items)
        for optimizer in self.optimizers:
            new = {
                key: _name_in_model(optimizer.model, optimizer.names[key], names[row])
                for key, row in optimizer.owners.items()
                if row in names
            }
            keys = {} if optimizer.is_numbered else new
            items |= relisted(optimizer, items, keys, {optimizer.names[key]: name for key, name in new.items()})
            moves |= _following(optimizer, keys, _new_home(optimizer, names), names)
        return self._moved(moves, items)

    def without(self, names: Collection[str]) -> Self:
        moves, items = dict[str, str | None](), dict(self.items)
        for optimizer in self.optimizers:
            keys: dict[str, str | None] = {key: None for key, row in optimizer.owners.items() if row in names}
            if keys and optimizer.is_numbered:  # a new optimizer counts its parameters without gaps
                kept = sorted(optimizer.names.keys() - keys.keys(), key=int)
                keys |= {key: str(number) for number, key in enumerate(kept)}
            items |= relisted(optimizer, items, keys, {})
            moves |= _following(optimizer, keys, optimizer.home, {})
        return self._moved(moves | dict.fromkeys(names), items)

    def without_keys(self, keys: Collection[str]) -> Self:
        """Without these tensors and items, and with nothing else changed."""
        return self._moved(dict.fromkeys(keys), self.items)

    def extracted(self, prefix: str, names: Collection[str]) -> Self:
        extra = [key for key in self.items if key.startswith(prefix) and key.endswith("_extra_state")]
        moves = dict.fromkeys(self.paths) | {key: key.removeprefix(prefix) for key in (*names, *extra)}
        kept = self._moved(moves, self.items)
        return replace(kept, paths={key: (key,) for key in kept.paths})

    def salvaged(self) -> Self:
        return replace(self.without_keys([tensor.name for tensor in self.tensors if not tensor.stored]), damage=())

    def _moved(self, moves: Mapping[str, str | None], items: Mapping[str, TorchFile]) -> Self:
        """`moves` has the new key of a tensor or an item, or None for one that goes."""
        held = {*items, *(tensor.name for tensor in self.tensors)}
        new = {key: to for key in self.paths if key in held and (to := moves.get(key, key)) is not None}
        if clashes := [key for key, count in Counter(new.values()).items() if count > 1]:
            raise FixRefusedError(f"several items would be called {listed(clashes)}.")
        return replace(
            self,
            tensors=[replace(tensor, name=new[tensor.name]) for tensor in self.tensors if tensor.name in new],
            items={new[key]: item for key, item in items.items() if key in new},
            paths={to: self.paths[key] if to == key else renamed_path(self.paths[key], to) for key, to in new.items()},
            differing=[new[key] for key in self.differing if key in new],
        ).with_owners()


def _name_in_model(model: str, name: str, row: str) -> str:
    """What an optimizer calls the parameter `name` once its row is called `row`. The model's own key may change too."""
    if row.startswith(model):
        return row.removeprefix(model)
    return name if f".{row}".endswith(f".{name}") else row.split(".", model.count("."))[-1]


def _new_home(optimizer: Optimizer, names: Mapping[str, str]) -> str:
    """A rename sees only tensors. Where it moves all the slots, the optimizer's other items go along."""
    depth = optimizer.home.count(".") + 1
    homes = {
        match[1] if (match := re.match(rf"((?:[^.]*\.){{0,{depth}}})state\.", names[item])) else optimizer.home
        for item in optimizer.slots
        if item in names
    }
    return homes.pop() if len(homes) == 1 else optimizer.home


def _following(
    optimizer: Optimizer, keys: Mapping[str, str | None], home: str, names: Mapping[str, str]
) -> dict[str, str | None]:
    """The new keys of its items. One that is in `names` keeps the name given there, unless its parameter changed."""
    moves: dict[str, str | None] = {}
    for item in optimizer.members:
        before, key, after = optimizer.keyed.get(item, (item, "", ""))
        if (new := keys.get(key, key)) != key or item not in names:
            moves[item] = None if new is None else home + before.removeprefix(optimizer.home) + new + after
    return moves

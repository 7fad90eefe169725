"""The rows of one file."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...core.capabilities import InnerModel
from ...core.errors import UnreadableError
from ...core.tensor import Role, Shape, Slot, Tensor, role_by_name
from .averages import averages_in, inside_wrappers
from .file import TorchFile
from .objects import by_text, entries, key_text
from .optimizers import Optimizer, optimizers_in
from .owners import Owner, models_in, owners_in
from .records import is_array
from .storage import StorageRef
from .tree import Node
from .values import View

LIGHTNING_VERSION = "pytorch-lightning_version"

_RANDOM_STATE = re.compile(r"(?<![a-z])(rng|random|generator_?state|seed)", re.IGNORECASE)
_GENERATOR_BYTES = (5048, 5056)  # of the state of PyTorch's generator for the CPU


@dataclass(frozen=True, slots=True, kw_only=True)
class TorchTensor(Tensor):
    """`leaf` is its place in the file `shard`, and None if only an index knows of it."""

    shard: str
    leaf: Node | None = None
    storage: StorageRef | None = None
    view: View | None = None
    is_transient: bool = False  # part of a module, but not of its state dict

    @property
    def footprint(self) -> Hashable:
        if not (self.storage and self.view and self.shape):
            return id(self.data)
        return self.shard, self.storage.key, self.view.offset, *sorted(zip(self.view.strides, self.shape, strict=True))

    def details(self) -> dict[str, str]:
        return {"Storage": self.storage.key, "Saved from": self.storage.device} if self.storage else {}


@dataclass(frozen=True, eq=False)
class Rows:
    file: TorchFile
    damage: list[UnreadableError] = field(default_factory=list)  # as it was read

    @cached_property
    def optimizers(self) -> list[Optimizer]:
        return list(optimizers_in(self.file.tree, self.file.values))

    @cached_property
    def is_lightning(self) -> bool:
        return LIGHTNING_VERSION in by_text(self.file.root)

    @cached_property
    def averages(self) -> list[InnerModel]:
        return averages_in(self._shapes)

    @property
    def inner_models(self) -> list[InnerModel]:
        """Those that are trained, and then their averages."""
        homes = [each.average_of or "" for each in self.averages] or (["state_dict."] if self.is_lightning else [])
        leaves = (owner.leaf for owners in self.owners.values() for owner in owners.values())
        trained = dict.fromkeys(leaf.name.removesuffix(leaf.label) for leaf in leaves)
        homes += [home for home in trained if not any(other.startswith(home) for other in homes)]
        held = (home for home in homes if home and any(name.startswith(home) for name in self._shapes))
        return [*map(InnerModel, dict.fromkeys(inside_wrappers(home, self._shapes) for home in held)), *self.averages]

    @cached_property
    def models(self) -> dict[str, list[Node]]:
        return models_in(self.file.tree, self.file.values, self.optimizers, self.averages) if self.optimizers else {}

    @cached_property
    def owners(self) -> Mapping[Optimizer, Mapping[str, Owner]]:
        return owners_in(self.optimizers, self.models)

    @cached_property
    def _shapes(self) -> dict[str, Shape | None]:
        return {leaf.name: held.shape for leaf, held in self.file.values.items() if leaf not in self._state}

    @cached_property
    def _state(self) -> set[Node]:
        return {leaf for optimizer in self.optimizers for part in optimizer.parts for leaf in part.leaves()}

    @cached_property
    def tensors(self) -> Sequence[TorchTensor]:
        transient = {leaf for node in self.file.tree.walk() if node.is_transient for leaf in node.leaves()}
        slots = self._slots()
        return [
            TorchTensor(
                name=leaf.name,
                shape=values.shape,
                dtype=values.dtype,
                data=values.data,
                role="optimizer" if leaf in self._state else self._role(leaf, leaf in transient),
                slot=slots.get(leaf),
                shard=self.file.name,
                leaf=leaf,
                storage=values.storage,
                view=values.view,
                is_transient=leaf in transient,
            )
            for leaf, values in self.file.values.items()
        ]

    @cached_property
    def compounds(self) -> Mapping[str, Sequence[str]]:
        """The entries at the top that are no tensor, each with the tensors inside it."""
        top = self.file.tree
        if top.kind == "other":  # it holds no tensor, so the tree does not enter it
            return {key_text(key): [] for key, _ in entries(top.value) or ()}
        return {node.label: [leaf.name for leaf in node.leaves()] for node in top.children if node.kind != "tensor"}

    def _role(self, leaf: Node, is_transient: bool) -> Role:
        shape, dtype = self.file.values[leaf][:2]
        if dtype in ("uint8", "uint32") and shape and len(shape) == 1:
            is_named = _RANDOM_STATE.search(leaf.name) or "rng" in self.file.name.lower()
            if (is_named and not leaf.name.endswith(("weight", "bias"))) or shape[0] in _GENERATOR_BYTES:
                return "optimizer"  # a random generator's state: it serves to resume training, and is no parameter
        if is_transient or is_array(leaf.value) or leaf.name.startswith("CONSTANTS."):
            return "constant"
        return role_by_name(leaf.name)

    def _slots(self) -> dict[Node, Slot]:
        slots = {}
        for optimizer, owners in self.owners.items():
            for key, state in optimizer.states.items():
                owner, parameter = owners.get(key), state.key if isinstance(state.key, int) else key
                for position, leaf in enumerate(state.leaves()):
                    slots[leaf] = Slot(
                        parameter, position, owner and owner.leaf.name, bool(owner and owner.is_inferred)
                    )
        return slots

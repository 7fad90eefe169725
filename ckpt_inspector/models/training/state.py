"""The files beside a model's weights from which its training resumes."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

from ...core.capabilities import HasOptimizers, SavedOptimizer, SavedParameter, optimizers_of
from ...core.contents import Contents
from ...core.errors import UnreadableError
from ...core.format import Format
from ...core.tensor import Tensor

PROGRESS = "trainer_state.json"
ARGUMENTS = "training_args.bin"
OPTIMIZERS = ("optimizer.pt", "optimizer.bin")  # Trainer's name, and Accelerate's
SCHEDULERS = ("scheduler.pt", "scheduler.bin")
SCALER = "scaler.pt"
RANDOM_STATES = ("rng_state.pth", "rng_state_0.pth")  # one rank's file stands for all
PICKLES = (*OPTIMIZERS, *SCHEDULERS, SCALER, ARGUMENTS, *RANDOM_STATES)
SHARDED = re.compile(r"global_step\d+|(pytorch_model_fsdp|optimizer)_\d+")  # the subfolders of DeepSpeed and FSDP

_SLOTS = "optimizer."


class StateFile(NamedTuple):
    format: Format
    contents: Contents
    is_edited: bool = False


@dataclass(frozen=True, eq=False)
class TrainingState:
    """Its files are companions as well. `owners` has the weights that each parameter may be, by the optimizer's key."""

    files: Mapping[str, StateFile] = field(default_factory=dict)
    unreadable: Mapping[str, UnreadableError] = field(default_factory=dict)
    owners: Mapping[str, frozenset[str]] = field(default_factory=dict)
    is_inferred: bool = True  # unless the optimizer names its parameters

    def first_of(self, names: Sequence[str]) -> str:
        return next((name for name in names if name in self.files), "")

    @property
    def optimizer_file(self) -> str:
        return self.first_of(OPTIMIZERS)

    @cached_property
    def optimizer(self) -> SavedOptimizer | None:
        found = optimizers_of(self.files[self.optimizer_file].contents) if self.optimizer_file else ()
        return found[0] if len(found) == 1 else None

    @cached_property
    def parameters(self) -> Sequence[SavedParameter]:
        return [each for group in self.optimizer.groups for each in group.parameters] if self.optimizer else []

    @cached_property
    def slots(self) -> Mapping[str, Tensor]:
        """The rows of the optimizer's file, under the folder's names for them."""
        sole = {key: min(names) for key, names in self.owners.items() if len(names) == 1}
        owner_of = {slot: sole.get(parameter.key) for parameter in self.parameters for slot in parameter.slots}

        def row(own: Tensor) -> Tensor:
            owner = owner_of.get(own.name)
            slot = own.slot and own.slot._replace(parameter_name=owner, is_inferred=bool(owner) and self.is_inferred)
            return replace(own, name=_SLOTS + own.name, role="optimizer", slot=slot)

        held = self.files[self.optimizer_file].contents.tensors if self.optimizer_file else ()
        return {made.name: made for made in map(row, held)}

    def slots_of(self, parameters: Sequence[SavedParameter]) -> list[str]:
        return [_SLOTS + slot for parameter in parameters for slot in parameter.slots]

    def plain_values(self) -> dict[str, object]:
        """Each behind its file's stem, as `scheduler.base_lrs`. Older Trainers pickled their tokens for the Hub."""
        return {
            f"{stem_of(name)}.{key}": value
            for name, file in self.files.items()
            for key, value in ({} if name in RANDOM_STATES else file.contents.plain_values).items()
            if not key.endswith("hub_token")
        }

    def with_file(self, name: str, contents: Contents) -> Self:
        if contents is self.files[name].contents:
            return self
        return replace(self, files={**self.files, name: StateFile(self.files[name].format, contents, True)})

    def without_files(self, names: Collection[str]) -> Self:
        files = {name: file for name, file in self.files.items() if name not in names}
        unreadable = {name: error for name, error in self.unreadable.items() if name not in names}
        return replace(self, files=files, unreadable=unreadable)

    def with_slots(self, slots: Mapping[str, Tensor]) -> Self:
        own = {name.removeprefix(_SLOTS): tensor for name, tensor in slots.items()}
        name = self.optimizer_file
        return self.with_file(name, self.files[name].contents.with_values(own)) if own else self

    # Following the weights

    def renamed(self, names: Mapping[str, str]) -> Self:
        owners = {key: frozenset(names.get(name, name) for name in each) for key, each in self.owners.items()}
        state = replace(self, owners=owners)
        if self.is_inferred or not self.optimizer:
            return state
        if not (new := {key: min(each) for key, each in owners.items() if each != self.owners[key]}):
            return state
        # The keys change too where they are the names.
        return state._with_optimizer(self._edited().with_parameter_names(self.optimizer.home, new), self.parameters)

    def owned_by(self, names: Collection[str]) -> list[SavedParameter]:
        """The parameters that are surely among these weights, even if it is open which of them each is."""
        chosen = set(names)
        return [each for each in self.parameters if (owners := self.owners.get(each.key)) and owners <= chosen]

    def in_doubt(self, weights: Sequence[Tensor]) -> list[SavedParameter]:
        """The parameters that may be among these weights, and may be others."""
        names, shapes = {weight.name for weight in weights}, {None, *(weight.shape for weight in weights)}

        def is_open(parameter: SavedParameter) -> bool:
            owners = self.owners.get(parameter.key)
            return bool(owners & names and owners - names) if owners else parameter.shape in shapes

        return list(filter(is_open, self.parameters))

    def without(self, names: Collection[str]) -> Self:
        """Without the parameters that are surely these weights."""
        keys = {parameter.key for parameter in self.owned_by(names)}
        if not (keys and self.optimizer):
            return self
        staying = [parameter for parameter in self.parameters if parameter.key not in keys]
        return self._with_optimizer(self._edited().without_parameters(self.optimizer.home, keys), staying)

    def _edited(self) -> HasOptimizers:
        contents = self.files[self.optimizer_file].contents
        assert isinstance(contents, HasOptimizers)
        return contents

    def _with_optimizer(self, contents: HasOptimizers, staying: Sequence[SavedParameter]) -> Self:
        """`staying` are its parameters in their order, with the keys that they had."""
        assert isinstance(contents, Contents)
        state = self.with_file(self.optimizer_file, contents)
        pairs = zip(staying, state.parameters, strict=True)
        return replace(state, owners={new.key: self.owners.get(old.key, frozenset()) for old, new in pairs})


def stem_of(file: str) -> str:
    return file.partition(".")[0]

"""The files that hold a checkpoint's tensors: a bundle, a V1 file, an npz or HDF5."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from ...core.contents import Output
from ...core.errors import UnreadableError
from ...core.losses import Loss, Part
from ...core.tensor import Tensor
from ...wire.protobuf import Message


@dataclass(frozen=True, kw_only=True, eq=False)
class TensorStore(ABC):
    """How tensors are packed. It writes any `Tensor`; those that it read may be of a subclass that remembers more.

    Tensors arrive renamed, dropped and added to, so a store looks nothing up by the names that it read.
    """

    title: ClassVar[str]
    is_saver_format: ClassVar[bool] = False  # read by a Saver, by key; otherwise by user code, as `NAME:0`

    path: str  # what the framework is told to restore, relative to the folder
    object_graph: Message | None = None  # the TrackableObjectGraph of a TF2 bundle, which is no tensor

    @abstractmethod
    def outputs(self, tensors: Sequence[Tensor]) -> list[Output]: ...

    def facts(self) -> dict[str, str]:
        return {}

    def export_losses(self, tensors: Sequence[Tensor]) -> list[Loss]:
        return []

    def parts(self, tensors: Sequence[Tensor]) -> list[Part]:
        """What a file of these tensors holds besides them."""
        return []

    def check_removal(self, tensors: Sequence[Tensor], names: Collection[str]) -> None:  # noqa: B027
        """Refuse, if the loader would take the other tensors for these."""

    def renamed(self, names: Mapping[str, str]) -> Self:
        """The store for tensors that were given these new names."""
        return self


@dataclass(frozen=True)
class Stored:
    """What a store's reader returns. It raises `UnreadableError` only if nothing at all can be shown."""

    store: TensorStore
    members: tuple[str, ...]
    tensors: Sequence[Tensor]
    damage: tuple[UnreadableError, ...] = ()

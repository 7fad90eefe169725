"""What only some formats can do. Contents offer a capability by inheriting its class.

Other code calls the function below each class, which also answers for contents that lack it.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .contents import Contents, Wanted
from .conversion import Request
from .graph import Node
from .losses import Loss, Part
from .shapes import Inference, InputShapes
from .tensor import Shape
from .trial import Trial


class HasOwnModel(ABC):
    @property
    @abstractmethod
    def wanted(self) -> Sequence[Wanted] | None:
        """The parameters of the checkpoint's own graph, in the graph's order. None if it has no graph."""


def wanted_by(contents: Contents) -> Sequence[Wanted] | None:
    return contents.wanted if isinstance(contents, HasOwnModel) else None


class HasUnmarkedWeights(ABC):
    @property
    @abstractmethod
    def are_weights_guessed(self) -> bool:
        """Whether the file that would tell the graph's weights from its inputs is absent."""


def are_weights_guessed(contents: Contents) -> bool:
    return isinstance(contents, HasUnmarkedWeights) and contents.are_weights_guessed


class HasTypedGraph(ABC):
    @property
    @abstractmethod
    def graph_dtypes(self) -> Mapping[str, str]:
        """The types that the graph demands of rows, and that no edit of ours can change."""


def graph_dtypes_of(contents: Contents) -> Mapping[str, str]:
    return contents.graph_dtypes if isinstance(contents, HasTypedGraph) else {}


class HasShapeRules(ABC):
    shapes_extra: str | None = None  # the extra without which `infer` gives None

    @abstractmethod
    def infer(self, inputs: InputShapes) -> Inference | None:
        """The shapes in the graph, given those of some inputs."""


def shapes_of(contents: Contents, inputs: InputShapes) -> Inference | None:
    return contents.infer(inputs) if isinstance(contents, HasShapeRules) and contents.graph else None


class HasOwnSpelling(ABC):
    @abstractmethod
    def native_name(self, name: str) -> str:
        """How this checkpoint would write the name of a parameter that another file names."""


def native_name(contents: Contents, name: str) -> str:
    return contents.native_name(name) if isinstance(contents, HasOwnSpelling) else name


class HasOutputsLast:
    """The output channels of a weight are usually its last axis, and not its first."""


def output_axis_of(contents: Contents) -> int:
    return -1 if isinstance(contents, HasOutputsLast) else 0


class RefusesMisfitsOnExport:
    """Tensors may be reshaped against the graph, so as to be converted. The format's own writer then refuses."""


class HasOperands(ABC):
    """For a graph in which weights are no nodes, so that its edges do not say which input a weight is."""

    @abstractmethod
    def operands(self) -> Iterator[tuple[Node, int, str]]:
        """Each operator with the position and the name of each tensor that it takes, in the graph's order."""


class SavedObject(NamedTuple):
    """`children` are positions among the objects, by attribute. `key` is the row that has its value, if it has one."""

    children: Mapping[str, int]
    key: str = ""


class HasSavedObjects(ABC):
    @property
    @abstractmethod
    def saved_objects(self) -> Sequence[SavedObject]:
        """The root first, where the loader goes by these and not by names."""


def saved_objects_of(contents: Contents) -> Sequence[SavedObject]:
    return contents.saved_objects if isinstance(contents, HasSavedObjects) else ()


class HasTies(ABC):
    @property
    @abstractmethod
    def ties(self) -> Sequence[Sequence[str]]:
        """The groups of tensors that share their storage."""


def ties_of(contents: Contents) -> Sequence[Sequence[str]]:
    return contents.ties if isinstance(contents, HasTies) else ()


class SavedParameter(NamedTuple):
    """A place in an optimizer's group. A parameter that never had a gradient has no slots."""

    key: str  # its number as text, or its name where the state goes by names
    name: str | None  # as `param_names` has it
    shape: Shape | None  # as its slots tell
    slots: Sequence[str]  # rows


class SavedGroup(NamedTuple):
    parameters: Sequence[SavedParameter]
    options: Mapping[str, object]  # the numbers and texts among its settings, such as `lr` and `weight_decay`


class SavedOptimizer(NamedTuple):
    home: str  # how the names of its rows and metadata start: empty, or with a dot at the end
    groups: Sequence[SavedGroup]


class HasOptimizers(ABC):
    """For the state dicts of torch.optim, whose model may be in another file."""

    @property
    @abstractmethod
    def optimizers(self) -> Sequence[SavedOptimizer]: ...

    @abstractmethod
    def without_parameters(self, home: str, keys: Collection[str]) -> Self:
        """Without their slots and their places in the groups. The others are renumbered, which renames their rows."""

    @abstractmethod
    def with_parameter_names(self, home: str, names: Mapping[str, str]) -> Self:
        """With these names, by key, wherever the optimizer has stored names."""


def optimizers_of(contents: Contents) -> Sequence[SavedOptimizer]:
    return contents.optimizers if isinstance(contents, HasOptimizers) else ()


class InnerModel(NamedTuple):
    """`prefix` is how its names start. A moving average has that of the model that is trained as `average_of`."""

    prefix: str
    average_of: str | None = None


class HasInnerModels(ABC):
    @property
    @abstractmethod
    def inner_models(self) -> Sequence[InnerModel]:
        """The models that a training checkpoint holds among other things."""


def inner_models_of(contents: Contents) -> Sequence[InnerModel]:
    return contents.inner_models if isinstance(contents, HasInnerModels) else ()


class IsReadByItsName(ABC):
    """Its framework picks a reader by more of the file's name than the last suffix."""

    @abstractmethod
    def require_file_name(self, name: str) -> None:
        """Raises ExportError for a name under which it would be misread."""


class HasTrial(ABC):
    @abstractmethod
    def trial(self, inputs: InputShapes) -> Trial | None:
        """How the real framework can load these files, and perhaps run them on inputs of these shapes."""

    def part_trial(self, request: Request, feeds: Mapping[str, np.ndarray]) -> Trial | None:
        """How it computes what the translation for this request does, from the `feeds` that the translation takes."""
        arrays = {**feeds, **request.constants}
        trial = self.trial({name: array.shape for name, array in arrays.items()})
        if trial is None or trial.feeds is None:
            return trial
        return replace(trial, feeds={n: arrays.get(n, own).astype(own.dtype) for n, own in trial.feeds.items()})


def part_trial_of(contents: Contents, request: Request, feeds: Mapping[str, np.ndarray]) -> Trial | None:
    return contents.part_trial(request, feeds) if isinstance(contents, HasTrial) else None


def trial_of(contents: Contents, inputs: InputShapes) -> Trial | None:
    return contents.trial(inputs) if isinstance(contents, HasTrial) else None


class HasAttentionHeads(ABC):
    @property
    @abstractmethod
    def attention_heads(self) -> int | None:
        """The number of query heads in each attention, if a config tells."""


def attention_heads_of(contents: Contents) -> int | None:
    return contents.attention_heads if isinstance(contents, HasAttentionHeads) else None


class HasPortableForm(ABC):
    portable_fixes: ClassVar[tuple[str, ...]] = ()  # the ids of the fixes that do the same to the values

    @abstractmethod
    def portable(self) -> tuple[Self, list[str]]:
        """With the values that mean elsewhere what these mean here, and the changes. It may raise `ExportError`."""


def portable_form(contents: Contents) -> tuple[Contents, list[str]]:
    return contents.portable() if isinstance(contents, HasPortableForm) else (contents, [])


class HasExportLosses(ABC):
    @abstractmethod
    def export_losses(self) -> Sequence[Loss]:
        """What an export in this same format cannot carry, and a comparison of tensors and parts would not show."""


def export_losses_of(contents: Contents) -> Sequence[Loss]:
    return contents.export_losses() if isinstance(contents, HasExportLosses) else ()


class HasHeaderMetadata(ABC):
    """Each file of the weights has a map of text in its header."""

    @property
    @abstractmethod
    def header_metadata(self) -> Mapping[str, Mapping[str, Any] | None]:
        """By file. None where a header has no map at all."""

    @abstractmethod
    def with_header_metadata(self, entries: Mapping[str, str]) -> Self:
        """With these keys set in every file."""


def header_metadata_of(contents: Contents) -> Mapping[str, Mapping[str, Any] | None]:
    return contents.header_metadata if isinstance(contents, HasHeaderMetadata) else {}


class HasShardWriter(ABC):
    @abstractmethod
    def in_shards(self, whole: str, groups: Sequence[Sequence[str]], index_of: Contents) -> Self:
        """With each group of tensors in a file, named after the single file `whole`.

        What the index of `index_of` holds besides its map goes into the new one.
        """


class HasLoadOptions(ABC):
    @abstractmethod
    def load_options(self) -> dict[str, Any]:
        """The options with which an export has to be read, to come out as these contents."""


def load_options_of(contents: Contents) -> dict[str, Any]:
    return contents.load_options() if isinstance(contents, HasLoadOptions) else {}


class HasQualifiedKeys(ABC):
    """`set-metadata` takes other keys than `ckpt.metadata` shows."""

    @abstractmethod
    def settable_key(self, name: str) -> str | None:
        """The key that sets the plain value of this name, if any does."""


def settable_key(contents: Contents, name: str) -> str | None:
    if isinstance(contents, HasQualifiedKeys):
        return contents.settable_key(name)
    if headers := header_metadata_of(contents):
        return name if any(name in (entries or {}) for entries in headers.values()) else None
    return name if Part("metadata", name) in contents.parts() else None

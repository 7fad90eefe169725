"""A model's folder as one checkpoint."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

from ..core.capabilities import (
    HasAttentionHeads,
    HasExportLosses,
    HasLoadOptions,
    HasPortableForm,
    HasQualifiedKeys,
    HasTies,
    HasTrial,
    export_losses_of,
    header_metadata_of,
    load_options_of,
    portable_form,
    ties_of,
)
from ..core.contents import Contents, Output, Wanted
from ..core.errors import FixRefusedError, UnreadableError
from ..core.format import Format
from ..core.losses import Loss, Part
from ..core.shapes import InputShapes
from ..core.source import Source
from ..core.tensor import Tensor
from ..core.trial import Trial
from . import documents
from .companions import FileValue, copies_of
from .layout import PIPELINE_INDEX
from .libraries import Library
from .model import Model
from .prefixes import joined_rows
from .summary import folder_facts
from .training.state import ARGUMENTS, OPTIMIZERS, PROGRESS, SCALER, SCHEDULERS, TrainingState, stem_of
from .trials import model_trial, pipeline_trial

T = TypeVar("T")

_STALE = "The files {}, which are other copies of the weights, from before the fixes."


@dataclass(frozen=True, kw_only=True, eq=False)
class FolderContents(
    Contents[Tensor],
    HasTies,
    HasTrial,
    HasPortableForm,
    HasLoadOptions,
    HasExportLosses,
    HasAttentionHeads,
    HasQualifiedKeys,
):
    """`tensors` are those of all `models`. `companions` are all other files, the configs included, by relative name."""

    safetensors_format: ClassVar[str] = "pt"

    models: tuple[Model, ...]
    companions: Mapping[str, Source]
    formats: Sequence[Format]  # all that a model's weights may be in
    index_name: str = ""  # the companion that names the models' subfolders, if they lie in any
    asked_variant: str = ""  # what `load` was given, and so what the user will give the library
    left_out: Mapping[str, str] = field(default_factory=dict)  # what is no companion, with the wording of its loss
    edited: frozenset[str] = frozenset()  # the prefixes of the models whose weights are no longer as they were read
    training: TrainingState = field(default_factory=TrainingState)
    lists_slots: bool = True  # whether the optimizer's state is among the rows; it follows the weights either way

    @property
    def library(self) -> Library:
        """The one that loads the folder as a whole."""
        return "diffusers" if self.index_name == PIPELINE_INDEX else self.models[0].library

    @property
    def attention_heads(self) -> int | None:
        heads = self.models[0].config.get("num_attention_heads") if len(self.models) == 1 else None
        return heads if type(heads) is int and heads > 0 else None

    @cached_property
    def rows(self) -> Sequence[Tensor]:
        if self.lists_slots and self.training.slots:
            return (*self.models[0].weights.rows, *self.training.slots.values())
        if all(model.weights.rows is model.weights.tensors for model in self.models):
            return self.tensors
        return joined_rows([(model.row_prefix, model.weights.rows) for model in self.models])

    @cached_property
    def ties(self) -> Sequence[Sequence[str]]:
        return [[model.row_prefix + name for name in tie] for model in self.models for tie in ties_of(model.weights)]

    def document(self, name: str) -> Any:
        """A companion's JSON, parsed once. None if it is absent or unreadable."""
        try:
            return documents.parsed(self.companions[name]) if name in self.companions else None
        except UnreadableError:
            return None

    def parts(self) -> list[Part]:
        return self._parts

    @cached_property
    def _parts(self) -> list[Part]:
        index = self.document(self.index_name)
        keys = dict(index) if isinstance(index, dict) else {}
        keys |= {model.row_prefix + key: value for model in self.models for key, value in model.config.items()}
        parts = [Part("metadata", name, value) for name, value in keys.items()]
        for model in self.models:
            for part in model.weights.parts():
                name = model.row_prefix + part.name
                parts.append(replace(part, name=f"{name} of the weights" if name in keys else name))
        return parts + [Part("file", name, FileValue(source)) for name, source in self.companions.items()]

    def notes(self) -> Mapping[str, object]:
        progress = self.document(PROGRESS)
        own = {model.row_prefix + key: value for model in self.models for key, value in model.weights.notes().items()}
        return own | (progress if isinstance(progress, dict) else {}) | self.training.plain_values()

    def settable_key(self, name: str) -> str | None:
        if name in self.training.plain_values():
            return None if name.startswith(f"{stem_of(ARGUMENTS)}.") else name  # a resume does not read the arguments
        if isinstance(progress := self.document(PROGRESS), dict) and name in progress:
            return name
        for model in self.models:
            key = name.removeprefix(model.row_prefix)
            if name.startswith(model.row_prefix) and key in model.config:
                return None if "." in key else f"{model.config_name}:{key}"
        headers = header_metadata_of(self.models[0].weights).values()
        return name if not self.index_name and any(name in (entries or {}) for entries in headers) else None

    def facts(self) -> dict[str, str]:
        names = (name for name in self.companions if name == self.index_name or name.endswith("tokenizer_config.json"))
        own = folder_facts(self.models, self.index_name, self.companions, {name: self.document(name) for name in names})
        return own if self.index_name else own | self.models[0].weights.facts()

    def trial(self, inputs: InputShapes) -> Trial | None:
        if self.index_name == PIPELINE_INDEX:
            return pipeline_trial(self.models, self.document(PIPELINE_INDEX), self.companions)
        return model_trial(self.models[0])

    # Exporting

    @cached_property
    def stale(self) -> Collection[str]:
        """The companions that hold weights as they were before an edit. A loader might prefer them to the new ones."""
        models = (model for model in self.models if model.prefix in self.edited)
        return dict.fromkeys(name for model in models for name in copies_of(model, self.companions))

    def outputs(self) -> list[Output]:
        weights = [replace(each, name=m.prefix + each.name) for m in self.models for each in m.weights.outputs()]
        if not weights:
            return []
        weights += (each for file in self.training.files.values() if file.is_edited for each in file.contents.outputs())
        skipped = {*self.stale, *(output.name for output in weights)}
        others = [Output.copied(name, source) for name, source in self.companions.items() if name not in skipped]
        return sorted([*weights, *others], key=lambda output: output.name != self.index_name)

    def export_losses(self) -> list[Loss]:
        reasons = defaultdict(list)
        for name, wording in {**dict.fromkeys(self.stale, _STALE), **self.left_out}.items():
            reasons[wording].append(name)
        own = [
            Loss(loss.kind, loss.wording, map(model.in_folder, loss.names))
            for model in self.models
            for loss in export_losses_of(model.weights)
        ]
        return own + [Loss("file", wording, names) for wording, names in reasons.items()]

    def load_options(self) -> dict[str, Any]:
        if self.index_name:
            return {"variant": next((model.variant for model in self.models if model.variant), "")}
        return load_options_of(self.models[0].weights) | ({} if self.lists_slots else {"slots": False})

    def portable(self) -> tuple[Self, list[str]]:
        forms = {model.prefix: portable_form(model.weights) for model in self.models}
        changes = [change for _, each in forms.values() for change in each]
        return self._with_each(lambda model: forms[model.prefix][0]), changes

    # Editing the companions

    def with_keys(
        self, name: str, values: Mapping[tuple[str, ...], Any], gone: Collection[tuple[str, ...]] = ()
    ) -> Self:
        """With keys of a JSON companion set or removed, each by its path. All other text of the file stays as it is."""
        if not isinstance(self.document(name), dict):
            raise FixRefusedError(f"{name} is absent or cannot be read, so its keys cannot be edited.")
        return self.with_companion(name, documents.edited(self.companions[name], values, gone))

    def with_companion(self, name: str, source: Source) -> Self:
        """With a file added or replaced."""
        if self.companions.get(name) is source:
            return self
        return replace(self, companions={**self.companions, name: source})._with_configs([name])

    def without_companions(self, names: Collection[str]) -> Self:
        kept = {name: source for name, source in self.companions.items() if name not in names}
        return replace(self, companions=kept, training=self.training.without_files(names))._with_configs(names)

    def _with_configs(self, changed: Collection[str]) -> Self:
        def follow(model: Model) -> Model:
            config = self.document(model.config_name)
            return replace(model, config=config if isinstance(config, dict) else {})

        return replace(self, models=tuple(follow(m) if m.config_name in changed else m for m in self.models))

    # Editing the weights

    def with_weights(self, model: Model, weights: Contents, format: Format | None = None) -> Self:
        """With other weights for the model that has this one's prefix, in another `format` if one is given."""
        [old] = (each for each in self.models if each.prefix == model.prefix)
        if weights is old.weights:
            return self
        new = replace(old, weights=weights, format=format or old.format)
        models = tuple(new if each is old else each for each in self.models)
        mended = {id(error) for error in old.weights.damage} - {id(error) for error in weights.damage}
        return replace(
            self,
            name=self.index_name or weights.name,
            models=models,
            tensors=joined_rows([(each.row_prefix, each.weights.tensors) for each in models]),
            damage=tuple(error for error in self.damage if id(error) not in mended),
            edited=self.edited | {model.prefix},
        )

    def renamed(self, names: Mapping[str, str]) -> Self:
        shares = self._shares(names.items())

        def rename(model: Model) -> Contents:
            own = {old: self._inside(model, old, new) for old, new in shares[model.prefix].items()}
            return model.weights.renamed(own) if own else model.weights

        return replace(self._with_each(rename), training=self.training.renamed(names))

    def with_names_of(self, places: Mapping[str, Wanted]) -> Self:
        shares = self._shares(places.items())

        def rename(model: Model) -> Contents:
            own = {
                old: new._replace(name=self._inside(model, old, new.name)) for old, new in shares[model.prefix].items()
            }
            return model.weights.with_names_of(own) if own else model.weights

        names = {old: new.name for old, new in places.items()}
        return replace(self._with_each(rename), training=self.training.renamed(names))

    def with_values(self, tensors: Mapping[str, Tensor]) -> Self:
        slots = {name: tensor for name, tensor in tensors.items() if name in self.training.slots}
        shares = self._shares(pair for pair in tensors.items() if pair[0] not in slots)
        edited = self._with_each(lambda m: m.weights.with_values(own) if (own := shares[m.prefix]) else m.weights)
        return replace(edited, training=self.training.with_slots(slots)) if slots else edited

    def without(self, names: Collection[str]) -> Self:
        shares = self._shares((name, None) for name in names)
        edited = self._with_each(lambda m: m.weights.without(own) if (own := shares[m.prefix]) else m.weights)
        if not self.training.optimizer:
            return edited
        # A parameter lives on under any name of its tie that stays.
        heirs = {old: new for tie in self.ties for new in tie if new not in names for old in tie if old in names}
        return replace(edited, training=self.training.renamed(heirs).without(names))

    def extracted(self, prefix: str, names: Collection[str]) -> Self:
        if self.index_name:
            raise FixRefusedError(f"{self.index_name} needs all its components. Open the subfolder of one by itself.")
        model = self._with_each(lambda model: model.weights.extracted(prefix, names))
        return model.without_companions([*OPTIMIZERS, *SCHEDULERS, SCALER])

    def salvaged(self) -> Self:
        return replace(self._with_each(lambda m: m.weights.salvaged() if m.weights.damage else m.weights), damage=())

    def _with_each(self, edit: Callable[[Model], Contents]) -> Self:
        contents = self
        for model in self.models:
            contents = contents.with_weights(model, edit(model))
        return contents

    def _shares(self, pairs: Iterable[tuple[str, T]]) -> dict[str, dict[str, T]]:
        """What concerns each model, by its prefix, under the names that its own weights use."""
        if not self.models[0].row_prefix:
            return {self.models[0].prefix: dict(pairs)}
        shares: dict[str, dict[str, T]] = {model.prefix: {} for model in self.models}
        for name, value in pairs:
            component, slash, own = name.partition("/")
            if component + slash not in shares:
                raise FixRefusedError(f"{name!r} is in no component. A name starts with one, as in {min(shares)}.")
            shares[component + slash][own] = value
        return shares

    @staticmethod
    def _inside(model: Model, old: str, new: str) -> str:
        if not new.startswith(model.row_prefix):
            raise FixRefusedError(f"{model.prefix}{old} cannot become {new}: its name must start with {model.prefix}.")
        return new.removeprefix(model.row_prefix)


def weights_alone(contents: Contents) -> Contents:
    """Of a folder with one model, its weights as their format read them. Any other contents stay as they are."""
    return contents.models[0].weights if isinstance(contents, FolderContents) and not contents.index_name else contents

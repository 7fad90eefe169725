"""One step of a DeepSpeed run. An edit changes only the rows, and an export puts them back into the partitions."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np

from ....core.capabilities import HasPortableForm, HasTies
from ....core.contents import Contents, Output, Wanted
from ....core.dtypes import numpy_dtype
from ....core.errors import ExportError
from ....core.losses import Part
from ....core.source import Source
from ....core.tensor import Tensor, role_by_name
from ....core.text import listed
from ..parts import parts_of
from . import names, writing
from .ranks import ModelFile, OptimizerFile, RankFile
from .rows import ZeroTensor, with_owner

# "rounded" is the model's file of stage 1 or 2, with none of the optimizer's.
Kind = Literal["stage 0", "stage 1 or 2", "stage 3", "rounded", "unassembled"]

_BOOKKEEPING = re.compile(
    r"(?:optimizer_state_dict\.)?(?:(?:frozen_)?param_shapes|frozen_param_fragments|buffer_names|shared_params|"
    r"param_slice_mappings|param_alignment_paddings|group_paddings|fp32_flat_groups|single_partition_of_fp32_groups|"
    r"\w+\.param_groups\.\d+\.params)\b"
)
_WEIGHTS_FILE = re.compile(r"(?:pytorch_|adapter_)?model\b.*\.(?:safetensors|bin)(?:\.index\.json)?")


@dataclass(frozen=True, kw_only=True, eq=False)
class ZeroContents(Contents[ZeroTensor], HasTies, HasPortableForm):
    safetensors_format: ClassVar[str] = "pt"

    kind: Kind
    as_read: Sequence[ZeroTensor]
    sources: Mapping[str, Source]  # of the members
    models: Sequence[ModelFile]  # those that could be read
    optimizers: Sequence[OptimizerFile]
    world_size: int | None = None
    strays: Sequence[str] = ()  # named as a rank's files are, but of no rank of this run
    settings: Mapping[str, object] = field(default_factory=dict)  # the metadata that was set since
    beside: Sequence[ZeroTensor] = ()  # rows that a conversion leaves out
    is_extracted: bool = False

    @cached_property
    def rows(self) -> Sequence[Tensor]:
        return (*self.tensors, *self.beside)

    @cached_property
    def ties(self) -> Sequence[Sequence[str]]:
        users = defaultdict(list)
        for tensor in self.tensors:
            if tensor.stored and tensor.size:
                users[id(tensor.data)].append(tensor.name)
        return [group for group in users.values() if len(group) > 1]

    @property
    def first_files(self) -> list[RankFile]:
        """The ranks repeat each other's plain values."""
        return [*self.models[:1], *self.optimizers[:1]]

    def parts(self) -> list[Part]:
        return [] if self.is_extracted else self._parts

    @cached_property
    def _parts(self) -> list[Part]:
        found = (part for each in self.first_files for part in parts_of(each.file) if not _BOOKKEEPING.match(part.name))
        current = (replace(part, value=self.settings.get(part.name, part.value)) for part in found)
        files = (Part("file", name) for name in self.members if not names.FILES.claims(name.rpartition("/")[2]))
        return list(dict.fromkeys([*current, *self._other_state(), *files]))

    def _other_state(self) -> Iterator[Part]:
        """What the optimizer keeps that is no moment, such as its step, or the scales of 8-bit moments."""
        moments = {row.name.rpartition(".")[2] for row in self.as_read if row.slot}
        if not moments or any(row.slot for row in self.rows):
            for rank in self.optimizers[:1]:
                for key, record in {key: record for state in rank.states for key, record in state.items()}.items():
                    if key not in moments and rank.values(record):
                        yield Part("object", f"optimizer.state.{key} (of each partition)")

    def facts(self) -> dict[str, str]:
        stage = next((each.setting("zero_optimization", "stage") for each in self.first_files), None)
        titles = {"stage 0": "no ZeRO", "unassembled": "not assembled", "rounded": "ZeRO, the model's file alone"}
        title = titles.get(self.kind) or (f"ZeRO stage {stage}" if stage in (1, 2) else f"ZeRO {self.kind}")
        version = self.plain_values.get("ds_version")
        facts = {
            "Format": f"DeepSpeed ({title})",
            "Ranks": f"{self.world_size:,}" if self.world_size else "",
            "Written by": f"DeepSpeed {version}" if isinstance(version, str) else "",
        }
        return {label: text for label, text in facts.items() if text}

    def outputs(self) -> list[Output]:
        if self.salvage or self.is_extracted:
            raise writing.refusal(self.name, "only a part of the checkpoint is left")
        edited = writing.written(self.name, self.as_read, self.tensors, [*self.models, *self.optimizers], self.settings)
        # A Trainer's copy of the weights would contradict the partitions.
        stale = _WEIGHTS_FILE.fullmatch if writing.changed(self.as_read, self.tensors) else lambda name: None
        return [
            replace(edited[name].output(), name=name) if name in edited else Output.copied(name, source)
            for name, source in self.sources.items()
            if not stale(name)
        ]

    def portable(self) -> tuple[Self, list[str]]:
        """The model's state dict, as a strict `load_state_dict` takes it."""
        if self.kind == "unassembled" and not self.salvage:
            raise ExportError(f"{self.name}: its tensors are not assembled. Apply salvage to convert them as they are.")
        model = [row for row in self.tensors if not row.is_extra] or self.tensors
        exact = {row.name: row.as_saved for row in model if row.as_saved and _is_rounded(row)}
        kept = [
            replace(row, dtype=saved.dtype, data=saved.data, as_saved=None) if (saved := exact.get(row.name)) else row
            for row in model
        ]
        beside = [row for row in self.tensors if row.is_extra and model is not self.tensors]
        changes = [f"Kept the saved type of {listed(exact)}, whose values float32 cannot hold."] if exact else []
        return replace(self, tensors=kept, beside=(*self.beside, *beside)), changes

    def renamed(self, names: Mapping[str, str]) -> Self:
        def rename(row: ZeroTensor) -> ZeroTensor:
            owner = names.get(row.slot.parameter_name or "") if row.slot else None
            moved = with_owner(row, owner) if owner else row
            return replace(moved, name=names[row.name]) if row.name in names else moved

        return replace(self, tensors=[rename(row) for row in self.tensors])

    def with_names_of(self, places: Mapping[str, Wanted]) -> Self:
        return self.renamed({name: place.name for name, place in places.items()})

    def with_values(self, tensors: Mapping[str, Tensor]) -> Self:
        """The other names of a parameter follow, unless they are given values of their own."""
        given = dict(tensors)
        for group in self.ties:
            if first := next((tensors[name] for name in group if name in tensors), None):
                shared = Tensor(name=first.name, shape=first.shape, dtype=first.dtype, data=first.dense())
                given |= {name: shared for name in group if name not in tensors or tensors[name] is first}
        return super().with_values(given)

    def as_own_tensor(self, name: str, tensor: Tensor) -> ZeroTensor:
        old = self.by_name.get(name)
        row = (
            old
            if isinstance(old, ZeroTensor)
            else ZeroTensor(name=name, shape=None, dtype=None, role=role_by_name(name))
        )
        return replace(row, shape=tensor.shape, dtype=tensor.dtype, data=tensor.dense(), as_saved=None)

    def without(self, names: Collection[str]) -> Self:
        """Moments go with their parameter, or stay with another name of it."""
        heirs = {name: heir for group in self.ties for heir in group if heir not in names for name in group}
        kept = []
        for row in self.tensors:
            owner = (row.slot.parameter_name or "") if row.slot else ""
            if row.name not in names and (owner not in names or owner in heirs):
                kept.append(with_owner(row, heirs[owner]) if owner in names else row)
        return replace(self, tensors=kept)

    def extracted(self, prefix: str, names: Collection[str]) -> Self:
        taken = [row for row in self.tensors if row.name in names]
        model = [row for row in taken if not row.is_extra] or taken
        tensors = [replace(row, name=row.name.removeprefix(prefix), slot=None, is_extra=False) for row in model]
        return replace(self, tensors=tensors, is_extracted=True)


def _is_rounded(row: ZeroTensor) -> bool:
    """Whether making it float32 has changed a value. Only a buffer of a wide type is read for this."""
    saved = row.as_saved
    if not saved or (dtype := numpy_dtype(saved.dtype or "")).itemsize < 4:
        return False
    blocks = (np.frombuffer(chunk, dtype) for chunk in saved.dense().chunks())
    with np.errstate(all="ignore"):
        return not all(np.array_equal(each.astype("float32").astype(dtype), each, equal_nan=True) for each in blocks)

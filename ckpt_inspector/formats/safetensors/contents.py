"""A safetensors checkpoint."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from ...core.capabilities import HasHeaderMetadata, HasLoadOptions, HasShardWriter, HasTrial
from ...core.contents import Contents, Output
from ...core.conversion import Converter
from ...core.errors import FixRefusedError
from ...core.losses import Part
from ...core.shapes import InputShapes
from ...core.tensor import Tensor
from ...core.text import listed
from ...core.trial import Trial
from ...wire.shard_index import ShardSet, index_name_of, shard_set_of
from .dtypes import LABELS, PAIRS
from .header import as_text
from .shard import ShardTensor, shard_output


@dataclass(frozen=True, kw_only=True, eq=False)
class SafetensorsContents(Contents[ShardTensor], HasTrial, HasLoadOptions, HasHeaderMetadata, HasShardWriter):
    """`shards` has each readable file's metadata."""

    shards: Mapping[str, Mapping[str, Any] | None]
    shard_set: ShardSet | None = None
    header_bytes: Mapping[str, int] = field(default_factory=dict)
    flaws: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of each header that the library refuses

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """Where shards disagree, the first counts."""
        merged: dict[str, Any] = {}
        for entries in self.shards.values():
            merged |= {key: value for key, value in (entries or {}).items() if key not in merged}
        return merged

    @property
    def header_metadata(self) -> Mapping[str, Mapping[str, Any] | None]:
        return self.shards

    def with_header_metadata(self, entries: Mapping[str, str]) -> Self:
        return replace(self, shards={name: {**(old or {}), **entries} for name, old in self.shards.items()})

    def in_shards(self, whole: str, groups: Sequence[Sequence[str]], index_of: Contents) -> Self:
        if self.flaws:
            raise FixRefusedError(f"the header of {listed(self.flaws)} is not valid. Apply rewrite-header first.")
        names, shard_set = [whole], None
        if len(groups) > 1:
            stem, _, suffix = whole.rpartition(".")
            names = [f"{stem}-{number:05}-of-{len(groups):05}.{suffix}" for number in range(1, len(groups) + 1)]
            old = shard_set_of(index_of) or ShardSet("", None)
            shard_set = replace(old.rebuilt(), index_name=index_name_of(whole))
        own = {tensor.name: tensor for tensor in self.tensors}
        return replace(
            self,
            name=shard_set.index_name if shard_set else whole,
            tensors=tuple(
                replace(own[n], shard=file) for file, group in zip(names, groups, strict=True) for n in group
            ),
            shards=dict.fromkeys(names, self.metadata or None),
            shard_set=shard_set,
            header_bytes={},
        )

    def parts(self) -> Iterator[Part]:
        yield from (Part("metadata", key, value) for key, value in self.metadata.items())
        for shard, entries in self.shards.items():
            differing = {k: v for k, v in (entries or {}).items() if repr(v) != repr(self.metadata[k])}
            yield from (Part("metadata", f"{key} of {shard}", value) for key, value in differing.items())
        yield from self.shard_set.parts() if self.shard_set else ()

    def facts(self) -> dict[str, str]:
        metadata = {key: str(value) for key, value in self.metadata.items()}
        facts = {"Shards": f"{len(self.shards):,}"} if self.shard_set else {}
        return facts | ({"Metadata": listed((f"{k}={v[:40]}" for k, v in metadata.items()), 6)} if metadata else {})

    def trial(self, inputs: InputShapes) -> Trial | None:
        return Trial.beside(__file__, shards=list(self.shards))

    def load_options(self) -> dict[str, Any]:
        return {"alone": self.shard_set is None}

    def outputs(self) -> list[Output]:
        held: dict[str, list[Tensor]] = {name: [] for name in self.shards}
        for tensor in self.tensors:
            held[tensor.shard].append(tensor)
        if self.shard_set is None:
            return [shard_output(name, self.shards[name], tensors) for name, tensors in held.items()]
        # An index cannot list a shard that holds nothing.
        outputs = [shard_output(name, self.shards[name], tensors) for name, tensors in held.items() if tensors]
        return [self.shard_set.index_output(held), *outputs]

    def as_own_tensor(self, name: str, tensor: Tensor) -> ShardTensor:
        if tensor.dtype not in LABELS:
            raise FixRefusedError(f"{tensor.name} has the type {tensor.dtype}, which safetensors lacks.")
        if tensor.dtype == PAIRS and not tensor.shape:
            raise FixRefusedError(f"{tensor.name} is a scalar of {PAIRS}, which safetensors cannot hold.")
        if not self.shards:
            raise FixRefusedError("none of its shards could be read, so there is no file to put a tensor into.")
        old = self.by_name.get(name, tensor)
        shard = old.shard if isinstance(old, ShardTensor) and old.shard in self.shards else list(self.shards)[-1]
        return ShardTensor(
            name=name, shape=tensor.shape, dtype=tensor.dtype, data=tensor.dense(), role=tensor.role, shard=shard
        )


def _converted(name: str, tensors: Sequence[Tensor], source: Contents) -> SafetensorsContents:
    metadata: Mapping[str, Any] | None
    if isinstance(source, SafetensorsContents):
        metadata = as_text(source.metadata or None)
    else:
        # `format` tells a loader how weights are laid out. Transformers 4 refuses metadata without it, but takes none.
        layout = getattr(source, "safetensors_format", None)
        metadata = {"format": layout} if layout else None
    return SafetensorsContents(name=name, members=(name,), shards={name: metadata}).with_values(
        {t.name: t for t in tensors}
    )


CONVERTER = Converter(
    "safetensors", "safetensors", (".safetensors",), LABELS.__contains__, _converted, ("safetensors",)
)

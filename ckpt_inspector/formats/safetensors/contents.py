"""A safetensors checkpoint."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...core.contents import Contents, Output
from ...core.conversion import Converter
from ...core.errors import FixRefusedError
from ...core.shapes import InputShapes
from ...core.tensor import Tensor
from ...core.text import listed
from ...core.trial import Trial
from ...wire.shard_index import ShardSet
from .shard import LABELS, ShardTensor, shard_output


@dataclass(frozen=True, kw_only=True, eq=False)
class SafetensorsContents(Contents[ShardTensor]):
    """`shards` has each readable file's metadata."""

    shards: Mapping[str, Mapping[str, Any] | None]
    shard_set: ShardSet | None = None
    header_bytes: Mapping[str, int] = field(default_factory=dict)

    def facts(self) -> dict[str, str]:
        metadata = {key: str(value) for entries in self.shards.values() for key, value in (entries or {}).items()}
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

    def adopted(self, name: str, tensor: Tensor) -> ShardTensor:
        if tensor.dtype not in LABELS:
            raise FixRefusedError(f"{tensor.name} has the type {tensor.dtype}, which safetensors lacks.")
        old = self.by_name.get(name)
        shard = (
            old.shard
            if isinstance(old, ShardTensor) and old.shard in self.shards
            else next(reversed(list(self.shards)))
        )
        return ShardTensor(
            name=name, shape=tensor.shape, dtype=tensor.dtype, data=tensor.dense(), role=tensor.role, shard=shard
        )


def _converted(name: str, tensors: Sequence[Tensor], source: Contents[Any]) -> SafetensorsContents:
    # Transformers refuses a file whose metadata names no format.
    return SafetensorsContents(name=name, members=(name,), shards={name: {"format": "pt"}}).filled(
        {t.name: t for t in tensors}
    )


CONVERTER = Converter("safetensors", "safetensors", (".safetensors",), LABELS.__contains__, _converted)

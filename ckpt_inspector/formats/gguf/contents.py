"""A GGUF model as it is edited and written."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from ...core.capabilities import HasExportLosses, HasTrial
from ...core.contents import Contents, Output
from ...core.errors import FixRefusedError
from ...core.losses import Loss, Part
from ...core.shapes import InputShapes
from ...core.tensor import Quantised, Tensor
from ...core.trial import Trial
from ...wire.shard_index import SHARD_NUMBER
from .blocks import CODES, TYPES, UNDECODED
from .header import ALIGNMENT
from .keys import Value
from .part import GgufTensor, file_output

SPLIT_KEYS = _NUMBER, _COUNT, _TOTAL = "split.no", "split.count", "split.tensors.count"


@dataclass(frozen=True, kw_only=True, eq=False)
class GgufContents(Contents[GgufTensor], HasTrial, HasExportLosses):
    version: int
    is_big_endian: bool
    files: Mapping[str, Mapping[str, Value]]  # the keys of each file that could be read. The first is `name`.
    lacks_parts: bool = False  # or has some that do not belong together
    doubled_keys: Sequence[str] = ()
    doubled_names: Sequence[str] = ()  # as the table has the later ones, such as `output.weight#2`
    misplaced: Sequence[str] = ()  # the tensors that do not start where the one before ends

    @property
    def variant(self) -> str:
        return f"GGUF {self.version}" + (", big-endian" if self.is_big_endian else "")

    @property
    def keys(self) -> Mapping[str, Value]:
        """Those of the first file, which are all that llama.cpp reads."""
        return self.files[self.name]

    @cached_property
    def all_keys(self) -> Mapping[str, Value]:
        """Of all files, without those that only number the parts. Where files disagree, the first counts."""
        merged: dict[str, Value] = {}
        for keys in self.files.values():
            merged |= {key: value for key, value in keys.items() if key not in merged and key not in SPLIT_KEYS}
        return merged

    @cached_property
    def metadata(self) -> Mapping[str, object]:
        return {key: value.plain for key, value in self.all_keys.items()}

    @property
    def architecture(self) -> str:
        return str(self.metadata.get("general.architecture", ""))

    def facts(self) -> dict[str, str]:
        shown = {"Model": "general.name", "Architecture": "general.architecture"}
        facts = {label: str(self.metadata[key]) for label, key in shown.items() if key in self.metadata}
        return {"Format": self.variant, **facts}

    def parts(self) -> Iterator[Part]:
        return (Part("metadata", key, value) for key, value in self.metadata.items())

    def with_key(self, key: str, value: Value) -> Self:
        """Set in the first file, and in any other that repeats it."""
        homes = {self.name, *(name for name, keys in self.files.items() if key in keys)}
        files = {name: {**keys, key: value} if name in homes else keys for name, keys in self.files.items()}
        return replace(self, files=files)

    def in_files(self, groups: Sequence[Sequence[GgufTensor]]) -> Self:
        """With each group in a file, named and numbered as llama-gguf-split does it."""
        stem = SHARD_NUMBER.sub("", self.name).removesuffix(".gguf")
        files = {f"{stem}.gguf": self.all_keys}
        if (count := len(groups)) > 1:
            alignment = {key: value for key, value in self.keys.items() if key == ALIGNMENT}
            files = {
                f"{stem}-{place + 1:05}-of-{count:05}.gguf": {
                    **(alignment if place else self.all_keys),
                    _NUMBER: Value("uint16", place),
                    _COUNT: Value("uint16", count),
                    _TOTAL: Value("int32", len(self.tensors)),
                }
                for place in range(count)
            }
        tensors = tuple(replace(t, file=name) for name, group in zip(files, groups, strict=True) for t in group)
        return replace(
            self, name=next(iter(files)), files=files, tensors=tensors, lacks_parts=False, superseded=self.members
        )

    def salvaged(self) -> Self:
        """What is left of a split that lacks parts becomes one file, since its numbering is no longer true."""
        rest = super().salvaged()
        return rest.in_files([rest.tensors]) if self.lacks_parts else rest

    def as_own_tensor(self, name: str, tensor: Tensor) -> GgufTensor:
        if (dtype := tensor.dtype or "") not in CODES:
            raise FixRefusedError(f"{tensor.name} has the type {dtype}, which GGUF lacks. Cast it first.")
        is_little_endian = isinstance(tensor.data, Quantised) or dtype in UNDECODED
        if TYPES[CODES[dtype]][1] > 1 and (self.is_big_endian or not is_little_endian):
            raise FixRefusedError(f"the blocks of {tensor.name} cannot be moved to or from a big-endian file.")
        old = self.by_name.get(name)
        file = old.file if isinstance(old, GgufTensor) else list(self.files)[-1]
        return GgufTensor(name=name, shape=tensor.shape, dtype=dtype, data=tensor.dense(), file=file)

    def outputs(self) -> list[Output]:
        held: dict[str, list[Tensor]] = {name: [] for name in self.files}
        for tensor in self.tensors:
            held[tensor.file].append(tensor)
        return [
            file_output(name, self._recounted(keys), held[name], self.version, self.is_big_endian)
            for name, keys in self.files.items()
        ]

    def _recounted(self, keys: Mapping[str, Value]) -> Mapping[str, Value]:
        return {**keys, _TOTAL: Value("int32", len(self.tensors))} if _TOTAL in keys else keys

    def export_losses(self) -> Sequence[Loss]:
        return [Loss("metadata", "All but the last value of {}.", self.doubled_keys)] if self.doubled_keys else []

    def trial(self, inputs: InputShapes) -> Trial | None:
        return Trial.beside(__file__, files=list(self.files))

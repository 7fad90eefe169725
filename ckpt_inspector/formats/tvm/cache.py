"""A tensor cache: a JSON index, and shards of bare values."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self

import numpy as np

from ...core import limits
from ...core.capabilities import HasTrial
from ...core.computed import converted
from ...core.contents import Contents, Output, Wanted, unique_names
from ...core.damage import Attempts
from ...core.dtypes import numpy_dtype
from ...core.errors import DamagedError, FixRefusedError, TruncatedError, UnreadableError
from ...core.folder import Folder, stays_inside
from ...core.losses import Part
from ...core.shapes import InputShapes
from ...core.source import Source
from ...core.tensor import Tensor
from ...core.trial import Trial
from ...wire.documents import encode, read_json
from ...wire.impostors import genuine
from ...wire.mangling import swelling
from .blob import BlobTensor, values
from .type_codes import CODES, parse_dtype, with_lanes

Record = dict[str, Any]

INDEX_NAME = "tensor-cache.json"


@dataclass(frozen=True, kw_only=True, eq=False)
class CacheContents(Contents[BlobTensor], HasTrial):
    """`indexes` are by file name: the one that was opened, then its bfloat16 twin over the same shards."""

    indexes: Mapping[str, Record]
    shards: Mapping[str, Source]
    has_new_name: bool  # whether the folder has an index under the name that TVM looks for today

    def parts(self) -> list[Part]:
        metadata = self.indexes[self.name].get("metadata")
        entries = metadata if isinstance(metadata, dict) else {} if metadata is None else {"metadata": metadata}
        return [Part("metadata", key, value) for key, value in entries.items()]

    def facts(self) -> dict[str, str]:
        return {"Format": "TVM tensor cache", "Shards": f"{len(self.shards):,}"}

    def trial(self, inputs: InputShapes) -> Trial | None:
        return Trial.beside(__file__, kind="cache", file=self.name)

    def outputs(self) -> list[Output]:
        texts = {name: json.dumps(index, ensure_ascii=False, indent=4) for name, index in self.indexes.items()}
        outputs = [Output.of_bytes(name, encode(text)) for name, text in texts.items()]
        return outputs + [Output.copied(name, source) for name, source in self.shards.items()]

    def renamed(self, names: Mapping[str, str]) -> Self:
        def rename(record: Record) -> Record:
            return record | {"name": names.get(record["name"], record["name"])}

        return replace(super().renamed(names), indexes=self._with_records(rename))

    def with_names_of(self, places: Mapping[str, Wanted]) -> Self:
        return self.renamed({name: place.name for name, place in places.items()})

    def without(self, names: Collection[str]) -> Self:
        """The shards keep their bytes, and so their checksums."""
        indexes = self._with_records(lambda record: None if record["name"] in names else record)
        return replace(super().without(names), indexes=indexes)

    def salvaged(self) -> Self:
        """A shard that is cut short stays for the records that it still holds."""
        whole = super().salvaged()

        def shrunk(shard: Record) -> Record:
            size = self.shards[shard["dataPath"]].size
            return (
                shard
                if size >= shard["nbytes"]
                else {k: v for k, v in shard.items() if k != "md5sum"} | {"nbytes": size}
            )

        indexes = {
            name: index | {"records": [shrunk(shard) for shard in index["records"] if shard["dataPath"] in self.shards]}
            for name, index in whole.indexes.items()
        }
        return replace(whole, indexes=indexes)

    def with_values(self, tensors: Mapping[str, Tensor]) -> Self:
        raise FixRefusedError("the shards of a tensor cache are not rewritten. Convert it to tvm-params first.")

    def _with_records(self, edit: Callable[[Record], Record | None]) -> dict[str, Record]:
        return {
            name: index
            | {"records": [s | {"records": list(filter(None, map(edit, s["records"])))} for s in index["records"]]}
            for name, index in self.indexes.items()
        }


def twin_of(index: str) -> str:
    stem = index.removesuffix(".json")
    return f"{stem.removesuffix('-b16') if stem.endswith('-b16') else stem + '-b16'}.json"


def read_index(source: Source) -> Record:
    index: Record = read_json(source, counting=(limits.TENSORS, "byteOffset"))
    shards = index.get("records") if isinstance(index, dict) else None
    if not isinstance(shards, list) or not all(map(_is_shard, shards)):
        cause = "a record is incomplete, or has a size or an offset that is no whole number"
        raise DamagedError(source.name, f"this is not a valid index of a tensor cache: {cause}.")
    for shard in shards:
        if not stays_inside(shard["dataPath"]):
            raise UnreadableError(
                source.name, f"the shard {shard['dataPath']!r} lies outside its folder, and is not read."
            )
    return index


def _is_shard(shard: object) -> bool:
    match shard:
        case {"dataPath": str(), "nbytes": int(), "records": list(records)}:
            return all(map(_is_record, records))
    return False


def _is_record(record: object) -> bool:
    match record:
        case {"name": str(), "shape": list(shape), "dtype": str(), "nbytes": int(size), "byteOffset": int(offset)}:
            return all(type(number) is int and number >= 0 for number in (*shape, size, offset))
    return False


def read_cache(folder: Folder, name: str) -> CacheContents:
    attempt, indexes = Attempts(), {name: read_index(folder.open(name))}
    members = [name, twin_of(name)] if folder.has(twin_of(name)) else [name]
    if twin := attempt(lambda twin: read_index(genuine(folder.open(twin))), next(iter(members[1:]), None)):
        indexes[members[1]] = twin
    shards: dict[str, Source] = {}
    for shard in indexes[name]["records"]:
        path = shard["dataPath"]
        if folder.has(path):
            members.append(path)
        if source := attempt(folder.open, path):
            shards[path] = source
            if source.size > shard["nbytes"] and (error := swelling(source)):
                attempt.damage.append(error)
            elif source.size < shard["nbytes"] and not attempt(genuine, source):
                del shards[path]
            elif source.size < shard["nbytes"]:
                attempt.damage.append(TruncatedError.at(source.name, source.size, shard["nbytes"]))
    tensors = list(_tensors(indexes[name], shards, folder.path(name)))
    names = unique_names(tensor.name for tensor in tensors)
    return CacheContents(
        name=name,
        members=tuple(dict.fromkeys(members)),
        tensors=tuple(replace(tensor, name=unique) for tensor, unique in zip(tensors, names, strict=True)),
        damage=tuple(attempt.damage),
        indexes=indexes,
        shards=shards,
        has_new_name=folder.has(INDEX_NAME),
    )


def _tensors(index: Record, shards: Mapping[str, Source], file: str) -> Iterator[BlobTensor]:
    for shard in index["records"]:
        source = shards.get(shard["dataPath"])
        for record in shard["records"]:
            dtype, lanes = parse_dtype(record["dtype"])
            limits.RANK.check(len(record["shape"]), file)
            shape = with_lanes(record["shape"], lanes)
            # Other types carry this label too, and are stored raw.
            is_narrowed = record.get("format") == "f32-to-bf16" and dtype == "float32"
            bits = 16 if is_narrowed else CODES["new"].get(dtype, (0, 0))[1]
            if 0 < bits < 8 and record["nbytes"] >= prod(shape):  # TVM writes NumPy's bytes, one for each value
                bits = 8
            needed = -(-prod(shape) * bits // 8) if bits else record["nbytes"]
            data = None
            if source and needed <= record["nbytes"] and record["byteOffset"] + record["nbytes"] <= source.size:
                data = source.slice(record["byteOffset"], needed)
                if is_narrowed:
                    data = converted(data, numpy_dtype("bfloat16"), np.dtype("<f4"))
                else:
                    data = values(data, prod(shape), dtype if bits else "unknown")
            mechanism = shard["dataPath"] + (", as bfloat16" if is_narrowed else "")
            yield BlobTensor(name=record["name"], shape=shape, dtype=dtype, data=data, mechanism=mechanism)

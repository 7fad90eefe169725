"""Writes an HDF5 file, a .keras archive, or weights in shards."""

import json
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import IO, Any

import numpy as np

from ...core.contents import Output
from ...core.dtypes import numpy_dtype
from ...core.errors import ExportError
from ...core.source import MemorySource, Source
from ...core.tensor import Tensor
from ...wire.hdf5 import Attributes, Dataset, hdf5_source, text_attribute, write_hdf5
from ...wire.shard_index import ShardSet
from ...wire.zip import write_zip
from .groups import ancestry

METADATA, CONFIG, WEIGHTS = "metadata.json", "config.json", "model.weights.h5"

Groups = Mapping[str, Attributes]


def hdf5_output(name: str, tensors: Sequence[Tensor], groups: Groups) -> Output:
    datasets, attributes = _items(name, tensors, groups)
    return Output(name, _size(tensors), partial(write_hdf5, name=name, datasets=datasets, attributes=attributes))


def archive_output(
    name: str, tensors: Sequence[Tensor], groups: Groups, about: Any, config: Any, assets: Mapping[str, Source]
) -> Output:
    items = _items(name, tensors, groups)
    texts = {key: MemorySource(name, json.dumps(each).encode()) for key, each in ((METADATA, about), (CONFIG, config))}

    def write(out: IO[bytes]) -> None:
        with hdf5_source(name, *items) as weights:
            write_zip(out, {**texts, WEIGHTS: weights, **assets}.items())

    return Output(name, _size(tensors) + sum(each.size for each in (*texts.values(), *assets.values())), write)


def shard_outputs(
    shard_set: ShardSet, shards: Mapping[str, Collection[str]], tensors: Sequence[Tensor], groups: Groups
) -> list[Output]:
    """`shards` has the paths in each file. A new tensor joins the nearest of its groups."""
    homes = {path: shard for shard, paths in shards.items() for path in paths}
    held: dict[str, list[Tensor]] = {shard: [] for shard in shards}
    files: dict[str, set[str]] = {}
    for tensor in tensors:
        shard = next((homes[path] for path in ancestry(tensor.name) if path in homes), next(reversed(held)))
        held[shard].append(tensor)
        files.setdefault(index_key(tensor.name), set()).add(shard)
    index = dict(shard_set.index or {"metadata": {}})
    old = index.get("weight_map", {})
    # The first releases with shards name one file for a group, and not a list.
    is_bare = any(isinstance(each, str) for each in old.values())
    index["weight_map"] = {
        key: min(files[key]) if is_bare and len(files[key]) == 1 else sorted(files[key])
        for key in dict.fromkeys([*old, *files])
        if key in files
    }
    if isinstance(index.get("metadata"), dict):
        index["metadata"] = index["metadata"] | {"total_size": _size(tensors)}
    outputs = [Output.of_bytes(shard_set.index_name, json.dumps(index, indent=4).encode())]
    for shard, own in held.items():
        paths = {*shards[shard], *(tensor.name for tensor in own)}
        outputs.append(hdf5_output(shard, own, {path: each for path, each in groups.items() if path in paths}))
    return outputs


def index_key(path: str) -> str:
    """The index lists groups, such as /layers/dense/vars."""
    return "/" + path.rpartition("/")[0]


def _size(tensors: Sequence[Tensor]) -> int:
    return sum(tensor.dense_nbytes for tensor in tensors)


def _items(name: str, tensors: Sequence[Tensor], groups: Groups) -> tuple[dict[str, Dataset], Groups]:
    datasets, attributes = {}, dict(groups)
    for tensor in tensors:
        _, shape, dtype = tensor.parts()
        own = dict(attributes.get(tensor.name, {}))
        if dtype == "bfloat16":  # opaque bytes, with the type's name beside them
            element, own["dtype"] = np.dtype("V2"), text_attribute(dtype)
        elif (element := numpy_dtype(dtype)).kind not in "biufc" or element.isbuiltin == 2:
            raise ExportError(f"{name}: Keras cannot read {tensor.name!r} as {dtype} from HDF5. Cast it to float32.")
        elif "dtype" in own and own["dtype"].tolist() == "bfloat16":
            del own["dtype"]
        datasets[tensor.name], attributes[tensor.name] = Dataset(shape, element, tensor.dense()), own
    return datasets, attributes

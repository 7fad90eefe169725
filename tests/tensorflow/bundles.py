"""Makes small bundles, and edits their records."""

import numpy as np

from ckpt_inspector.core.source import FileSource, MemorySource
from ckpt_inspector.core.tensor import Encoded, Tensor
from ckpt_inspector.formats.tensorflow.bundles.bundle_store import FLAT, BundleStore, BundleTensor, shard_name
from ckpt_inspector.formats.tensorflow.bundles.slices import assembled
from ckpt_inspector.formats.tensorflow.schema import PROTO
from ckpt_inspector.wire.sorted_table import Table, write_table


def tensor(name, array, kind=Tensor, **more):
    array = np.asarray(array)
    if array.dtype == object:
        data = Encoded(MemorySource(name, b""), array.ravel)
        return kind(name=name, shape=array.shape, dtype="string", data=data, **more)
    return kind(name=name, shape=array.shape, dtype=array.dtype.name, data=MemorySource(name, array.tobytes()), **more)


def in_shard(shard, name, array):
    return tensor(name, array, BundleTensor, record=FLAT["BundleEntryProto"](shard_id=shard).SerializeToString())


def partitioned(name, array, slices, shards=1):
    pieces = []
    for number, extents in enumerate(slices):
        part = array[tuple(slice(start, None if length < 0 else start + length) for start, length in extents)]
        pieces.append((extents, in_shard(number % shards, name, part)))
    dtype = pieces[0][1].dtype
    partition = assembled(name, array.shape, dtype, pieces)
    return BundleTensor(name=name, shape=array.shape, dtype=dtype, data=partition.whole, partition=partition)


def save(folder, tensors, shards=1, endianness=None):
    """Returns the prefix."""
    header = PROTO["BundleHeaderProto"](num_shards=shards, endianness=endianness, version={"producer": 1})
    names = tuple(shard_name("m", shard, shards) for shard in range(shards))
    for output in BundleStore(path="m", index="m.index", shards=names, header=header).outputs(tensors):
        with (folder / output.name).open("wb") as out:
            output.write(out)
    return folder / "m"


def records(index):
    table = Table(FileSource(index))
    return {key: value for handle in table.handles for key, value in table.block(handle).items()}


def rewrite(index, changed):
    entries = records(index) | changed
    with index.open("wb") as out:
        write_table(out, sorted(entry for entry in entries.items() if entry[1] is not None))


def edit_entry(index, key, **fields):
    entry = FLAT["BundleEntryProto"].FromString(records(index)[key])
    for field, value in fields.items():
        setattr(entry, field, value)
    rewrite(index, {key: entry.SerializeToString()})


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)

"""The .params files of MXNet 2.0: a zip of .npy files, or a single one."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ...core.computed import converted
from ...core.contents import Output
from ...core.dtypes import numpy_dtype
from ...core.errors import DamagedError, UnreadableError, UnsupportedError
from ...core.source import MemorySource, Source
from ...core.sparse import INDEX, Sparse
from ...wire import npz
from ...wire.npy import npy_file, read_npy
from .ndarray import DTYPES, NDArray, sparse_parts, sparse_storage
from .params import Params, ParamsFile, with_keys

_BFLOAT16 = np.dtype([("bfloat16", "<u2")])
_PART = re.compile(r"/(data|indices|indptr|shape)$")
_INDEX_PARTS = {"row_sparse": ("indices",), "csr": ("indptr", "indices")}


def read_single(name: str, source: Source) -> Params:
    return Params(ParamsFile(name, "npy", named=False), (_read_dense("0", source),))


def read_npz(name: str, source: Source) -> Params:
    members, _, cut = npz.read_npz(source)
    sparse = {key.removesuffix("/format") for key in members if key.endswith("/format")}
    if cut:  # the first parts of a sparse array are no arrays of their own
        members = {key: m for key, m in members.items() if key.rpartition("/")[0] in sparse or not _PART.search(key)}
    owners = ((member, member.rpartition("/")[0]) for member in members)
    keys = list(dict.fromkeys(owner if owner in sparse else member for member, owner in owners))
    # MXNet takes a file whose names are all arr_N for a list.
    named = not keys or set(keys) != {f"arr_{position}" for position in range(len(keys))}
    if not named:
        keys.sort(key=lambda key: int(re.sub(r"\D", "", key)))
    arrays, damage = [], list(cut)
    for position, key in enumerate(keys):
        try:
            if key in sparse:
                arrays.append(_read_sparse(str(position), key, members))
            else:
                arrays.append(_read_dense(str(position), members[key]))
        except UnreadableError as error:
            arrays.append(NDArray(name=str(position), shape=None, dtype=None, layout="npy"))
            damage.append(error)
    return Params(ParamsFile(name, "npz", named), with_keys(arrays, keys) if named else tuple(arrays), tuple(damage))


def _read_dense(name: str, source: Source) -> NDArray:
    npy = read_npy(source)
    dtype = "bfloat16" if npy.dtype == _BFLOAT16 else npy.dtype.name
    if dtype not in DTYPES:
        raise UnsupportedError.variant(source.name, f"elements of the type {npy.dtype} in this kind of file")
    is_big_endian = npy.dtype.str.startswith(">")
    return NDArray(
        name=name, shape=npy.shape, dtype=dtype, data=npy.values(), layout="npy", is_big_endian=is_big_endian
    )


def _read_sparse(name: str, key: str, members: Mapping[str, Source]) -> NDArray:
    label = members[f"{key}/format"]

    def part(kind: str) -> tuple[Source, str]:
        if f"{key}/{kind}" not in members:
            raise DamagedError(label.name, f"the sparse array has no {kind}.npy, so the file is damaged.")
        array = _read_dense(name, members[f"{key}/{kind}"])
        return array.dense(), array.parts()[2]

    def integers(kind: str) -> Source:
        source, dtype = part(kind)
        return converted(source, numpy_dtype(dtype), INDEX)

    # 2.0 writes a malformed header here, so only the last bytes can be trusted.
    stype = next((stype for stype in _INDEX_PARTS if label.head(1024).endswith(stype.encode())), None)
    shape = tuple(integers("shape").elements(INDEX).tolist())
    if stype is None or min(shape, default=0) < 0:
        raise DamagedError(label.name, "this is neither a csr nor a row_sparse array.")
    values, dtype = part("data")
    data = sparse_parts(stype, shape, dtype, values, [integers(kind) for kind in _INDEX_PARTS[stype]])
    return NDArray(name=name, shape=shape, dtype=dtype, data=data, layout="npy")


def npz_output(file: ParamsFile, arrays: Sequence[NDArray]) -> Output:
    keys = [array.key if file.named else f"arr_{position}" for position, array in enumerate(arrays)]
    members = [member for key, array in zip(keys, arrays, strict=True) for member in _members(key, array)]
    if file.container == "npy" and len(members) == 1 and not file.named:
        return Output.copied(file.name, members[0][1])
    return Output(
        file.name, sum(source.size for _, source in members), lambda out: npz.write_npz(out, file.name, members)
    )


def _members(key: str, array: NDArray) -> Iterator[tuple[str, Source]]:
    data, shape, dtype = array.parts()
    element = _BFLOAT16 if dtype == "bfloat16" else numpy_dtype(dtype)
    if not isinstance(data, Sparse):
        yield key, npy_file(shape, element, data)
        return
    stored_shape, indices = sparse_storage(data, shape)
    yield f"{key}/data", npy_file(stored_shape, element, data.values)
    for kind, index in zip(_INDEX_PARTS[data.stype], indices, strict=True):
        yield f"{key}/{kind}", npy_file((index.size // INDEX.itemsize,), INDEX, index)
    yield f"{key}/shape", npy_file((len(shape),), INDEX, MemorySource(key, np.array(shape, INDEX).tobytes()))
    yield f"{key}/format", npy_file((), np.dtype(f"S{len(data.stype)}"), MemorySource(key, data.stype.encode()))

"""Reads plain npz files, TensorLayer's layouts of them, and a .npy that holds a pickle."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from ....core import limits
from ....core.computed import Deferred
from ....core.contents import unique_names
from ....core.damage import Attempts
from ....core.errors import DamagedError, UnsupportedError
from ....core.folder import Folder
from ....core.source import CHUNK_BYTES, MemorySource, Source
from ....core.tensor import Encoded, Tensor
from ....core.text import listed, printable
from ....wire.npy import MAGIC, Npy, read_npy
from ....wire.npz import Npz, read_npz
from ....wire.pickle.arrays import ObjectArray, check_shape, read_array
from ....wire.pickle.decoder import read_pickle
from ....wire.pickle.records import Bytes, Call, LongText, text_of
from ....wire.streams import spooled
from ....wire.zip import ZipMember
from ..store import Stored
from .npz_store import PARAMS, Layout, NpzStore, Tree, Values, values_of
from .pickled_tree import TREE_GLOBALS, leaves

_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")
_MOST_STACKED = 100_000  # an array of more rows is no list of parameters


class ForeignPickleError(UnsupportedError):
    """A pickle asks for more than arrays need."""


def read(folder: Folder, name: str) -> Stored:
    source = folder.open(name)
    if source.head(len(MAGIC)) == MAGIC:
        tree, tensors = _read_tree("", source, _unpickled(_read_header(source), source))
        store = NpzStore(path=name, layout="named", is_bare=True, trees=(tree,))
        return Stored(store, (name,), _distinct(tensors))
    npz = read_npz(source)
    arrays = npz.arrays
    limits.TENSORS.check(len(arrays) + len(npz.others), source.name)
    compressed = any(member.compressed for member in (*arrays.values(), *npz.others.values()))
    if list(arrays) == [PARAMS] and not (npz.others or npz.damage) and (found := _read_list(arrays[PARAMS])):
        layout, listed_tensors, is_from_python_2 = found
        store = NpzStore(
            path=name,
            layout=layout,
            compressed=compressed,
            params=arrays[PARAMS],
            listed=tuple(map(values_of, listed_tensors)),
            is_from_python_2=is_from_python_2,
        )
        return Stored(store, (name,), listed_tensors)
    return _read_members(name, npz, compressed)


def _read_members(name: str, npz: Npz, compressed: bool) -> Stored:
    arrays = npz.arrays
    is_numbered = all(_NUMBER.fullmatch(key) for key in arrays)
    attempt, tensors, trees, originals = Attempts(), list[Tensor](), list[Tree](), dict[Values, Source]()
    for key in sorted(arrays, key=int) if is_numbered else arrays:
        member = arrays[key]
        header = attempt(_read_header, member)
        shape, dtype = (header.shape, _dtype_name(header.dtype)) if header else (None, None)
        unread = Tensor(name=key, shape=shape, dtype=dtype)
        if header and header.dtype.hasobject:
            found = attempt(partial(_read_tree, key, member), attempt(partial(_unpickled, header), member))
            trees += [found[0]] if found else []
            tensors += found[1] if found else [unread]
        elif tensor := attempt(partial(_member_tensor, key, member), header):
            originals[values_of(tensor)] = member
            tensors.append(tensor)
        else:
            tensors.append(unread)
    layout: Layout = "empty" if not arrays else "numbered" if is_numbered else "named"
    store = NpzStore(
        path=name, layout=layout, compressed=compressed, originals=originals, others=npz.others, trees=tuple(trees)
    )
    return Stored(store, (name,), _distinct(tensors), (*npz.damage, *attempt.damage))


def _distinct(tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    names = unique_names(tensor.name for tensor in tensors)
    return tuple(t if t.name == name else replace(t, name=name) for t, name in zip(tensors, names, strict=True))


def _read_tree(key: str, member: Source, objects: ObjectArray) -> tuple[Tree, list[Tensor]]:
    if objects.items and all(isinstance(item, str | Bytes | LongText) for item in objects.items):
        tensors, others = [_texts(key or "0", objects, member)], {}
    else:
        found = list(leaves(objects, key, member.name))
        limits.TENSORS.check(len(found), member.name)
        tensors = [_tensor(path or "0", leaf) for path, leaf in found if isinstance(leaf, Npy)]
        others = {path: leaf for path, leaf in found if not isinstance(leaf, Npy)}
    return Tree(key, member, {tensor.name: values_of(tensor) for tensor in tensors}, others), tensors


def _read_list(member: ZipMember) -> tuple[Layout, tuple[Tensor, ...], bool] | None:
    """What `save_npz` wrote, and whether under Python 2. None for any other array that happens to have its name."""
    header = _read_header(member)
    if header.dtype.hasobject:
        objects = _unpickled(header, member)
        arrays = [array for item in objects.items if (array := _listed_array(item, member.name))]
        if len(objects.shape) != 1 or len(arrays) < len(objects.items):
            return None
        return "pickled", tuple(_tensor(str(i), a) for i, a in enumerate(arrays)), any(map(_is_str, objects.items))
    if len(header.shape) < 2 or not 0 < header.shape[0] <= _MOST_STACKED:
        return None
    count, shape = header.shape[0], header.shape[1:]
    values, size = _values(_seekable(header, member)), prod(shape) * header.dtype.itemsize
    rows = (Npy(shape, header.dtype.newbyteorder("<"), False, values.slice(i * size, size)) for i in range(count))
    return "stacked", tuple(_tensor(str(i), row) for i, row in enumerate(rows)), False


def _read_header(member: Source) -> Npy:
    header = read_npy(member)
    check_shape(header.shape, header.dtype, member.name)
    if header.dtype.subdtype:
        raise DamagedError(member.name, "its .npy header is damaged (the type of its elements has a shape).")
    return header


def _seekable(header: Npy, member: Source) -> Npy:
    """For reading in many pieces, each of which would inflate a compressed member from its start."""
    if not (isinstance(member, ZipMember) and member.compressed):
        return header
    body = header.body

    def unpacked() -> Source:
        is_small = body.size <= CHUNK_BYTES
        return MemorySource(body.name, b"".join(body.chunks())) if is_small else spooled(body.name, body.chunks())

    return Npy(header.shape, header.dtype, header.fortran_order, Deferred(body.name, body.size, unpacked))


def _unpickled(header: Npy, member: Source) -> ObjectArray:
    pickle = read_pickle(_seekable(header, member).body)
    if foreign := [printable(str(name)) for name in pickle.globals if name not in TREE_GLOBALS]:
        raise ForeignPickleError(
            member.name,
            f"its pickle asks for {listed(foreign)}, which no NumPy array needs. Nothing was run. "
            "Do not load it with allow_pickle=True unless you trust its author.",
        )
    array = read_array(pickle.value, member.name)
    if not isinstance(array, ObjectArray):
        raise DamagedError(member.name, "its pickle is not the array of objects that its header declares.")
    return array


def _member_tensor(name: str, member: ZipMember, header: Npy) -> Tensor:
    return _tensor(name, header if header.dtype == header.dtype.newbyteorder("<") else _seekable(header, member))


def _texts(name: str, objects: ObjectArray, stored: Source) -> Tensor:
    def decode() -> np.ndarray:
        distinct = {id(item): item for item in objects.items}
        texts = {
            key: item.source.read() if isinstance(item, Bytes) else text_of(item) for key, item in distinct.items()
        }
        return np.array([texts[id(item)] for item in objects.items], object)

    return Tensor(name=name, shape=objects.shape, dtype="string", data=Encoded(stored, decode))


def _listed_array(item: object, file: str) -> Npy | None:
    if isinstance(item, float | int) and (number := np.array(item)).dtype != object:
        return Npy((), number.dtype, False, MemorySource(file, number.tobytes()))
    return array if isinstance(array := read_array(item, file), Npy) else None


def _is_str(item: object) -> bool:
    """Whether the data of a pickled array is a `str` of Python 2."""
    data = item.state[-1] if isinstance(item, Call) and isinstance(item.state, tuple) and item.state else None
    return isinstance(data, Bytes) and data.kind == "str"


def _tensor(name: str, array: Npy) -> Tensor:
    values, element = _values(array), array.dtype.newbyteorder("<")

    def decode() -> np.ndarray:
        return (
            values.elements(element) if element.itemsize else np.broadcast_to(np.zeros((), element), prod(array.shape))
        )

    data = values if element.kind in "biufc" else Encoded(values, decode)
    return Tensor(name=name, shape=array.shape, dtype=_dtype_name(element), data=data)


def _values(array: Npy) -> Source:
    return array.values() if array.dtype.itemsize else array.body.slice(0, 0)


def _dtype_name(dtype: np.dtype) -> str:
    return "string" if dtype.kind in "SU" else dtype.name

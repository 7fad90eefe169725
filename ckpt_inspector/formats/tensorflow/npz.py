"""Reads plain npz files and TensorLayer's layouts of them."""

import re
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.damage import Attempts
from ...core.errors import UnreadableError
from ...core.folder import Folder
from ...core.source import CHUNK_BYTES, MemorySource, Source
from ...core.tensor import Encoded, Tensor
from ...core.text import listed, printable
from ...wire.deferred import Deferred
from ...wire.npy import Npy, read_npy
from ...wire.pickle import Bytes, LongText, read_pickle, text_of
from ...wire.pickle.arrays import ARRAY_GLOBALS, ObjectArray, check_shape, read_array
from ...wire.streams import spooled
from ...wire.zip import ZipMember, read_what_is_whole
from .npz_store import PARAMS, Layout, NpzStore, Values, values_of
from .store import Stored

__all__ = ["NpzStore", "read"]

_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")
_MOST_STACKED = 100_000  # an array of more rows is no list of parameters


def read(folder: Folder, name: str) -> Stored:
    members, cut = read_what_is_whole(folder.open(name))
    compressed = any(member.compressed for member in members.values())
    if not cut and list(members) == [PARAMS] and (found := _read_list(members[PARAMS])):
        layout, tensors = found
        store = NpzStore(
            path=name,
            layout=layout,
            compressed=compressed,
            params=members[PARAMS],
            listed=tuple(map(values_of, tensors)),
        )
        return Stored(store, (name,), tensors)
    stored = _read_members(name, members, compressed)
    return Stored(stored.store, stored.members, stored.tensors, (cut.error, *stored.damage)) if cut else stored


def _read_members(name: str, members: dict[str, ZipMember], compressed: bool) -> Stored:
    others = {key: member for key, member in members.items() if not key.endswith(".npy")}
    arrays = {key.removesuffix(".npy"): member for key, member in members.items() if key not in others}
    is_numbered = all(_NUMBER.fullmatch(key) for key in arrays)
    attempt, tensors, originals = Attempts(), list[Tensor](), dict[Values, Source]()
    for key in sorted(arrays, key=int) if is_numbered else arrays:
        header = attempt(_read_header, arrays[key])
        tensor = attempt(partial(_member_tensor, key, arrays[key]), header)
        if header and tensor and not header.dtype.hasobject:
            originals[values_of(tensor)] = arrays[key]
        shape, dtype = (header.shape, _dtype_name(header.dtype)) if header else (None, None)
        tensors.append(tensor or Tensor(name=key, shape=shape, dtype=dtype))
    layout: Layout = "empty" if not arrays else "numbered" if is_numbered else "named"
    store = NpzStore(path=name, layout=layout, compressed=compressed, originals=originals, others=others)
    return Stored(store, (name,), tuple(tensors), tuple(attempt.damage))


def _read_list(member: ZipMember) -> tuple[Layout, tuple[Tensor, ...]] | None:
    """What `save_npz` wrote, unless this is an ordinary array that happens to have its name."""
    header = _read_header(member)
    if header.dtype.hasobject:
        objects = _unpickled(header, member)
        if len(objects.shape) != 1:
            raise UnreadableError(member.name, "it holds pickled Python objects that are not a list of arrays.")
        return "pickled", tuple(_listed_tensor(str(i), item, member.name) for i, item in enumerate(objects.items))
    if len(header.shape) < 2 or not 0 < header.shape[0] <= _MOST_STACKED:
        return None
    count, shape = header.shape[0], header.shape[1:]
    values, size = _values(_seekable(header, member)), prod(shape) * header.dtype.itemsize
    rows = (Npy(shape, header.dtype.newbyteorder("<"), False, values.slice(i * size, size)) for i in range(count))
    return "stacked", tuple(_tensor(str(i), row) for i, row in enumerate(rows))


def _read_header(member: ZipMember) -> Npy:
    header = read_npy(member)
    check_shape(header.shape, header.dtype, member.name)
    if header.dtype.subdtype:
        raise UnreadableError(member.name, "its .npy header is damaged (the type of its elements has a shape).")
    return header


def _seekable(header: Npy, member: ZipMember) -> Npy:
    """For reading in many pieces, each of which would inflate a compressed member from its start."""
    if not member.compressed:
        return header
    body = header.body

    def unpacked() -> Source:
        is_small = body.size <= CHUNK_BYTES
        return MemorySource(body.name, b"".join(body.chunks())) if is_small else spooled(body.name, body.chunks())

    return Npy(header.shape, header.dtype, header.fortran_order, Deferred(body.name, body.size, unpacked))


def _unpickled(header: Npy, member: ZipMember) -> ObjectArray:
    pickle = read_pickle(_seekable(header, member).body)
    if foreign := [printable(str(name)) for name in pickle.globals if name not in ARRAY_GLOBALS]:
        raise UnreadableError(
            member.name,
            f"its pickle asks for {listed(foreign)}, which no NumPy array needs. Nothing was run. "
            "Do not load it with allow_pickle=True unless you trust its author.",
        )
    array = read_array(pickle.value, member.name)
    if not isinstance(array, ObjectArray):
        raise UnreadableError(member.name, "its pickle is not the array of objects that its header declares.")
    return array


def _member_tensor(name: str, member: ZipMember, header: Npy) -> Tensor:
    if not header.dtype.hasobject:
        return _tensor(name, header if header.dtype == header.dtype.newbyteorder("<") else _seekable(header, member))
    objects = _unpickled(header, member)
    if not all(isinstance(item, str | Bytes | LongText) for item in objects.items):
        raise UnreadableError(member.name, "it holds pickled Python objects, not an array of numbers or text.")

    def decode() -> NDArray[Any]:
        distinct = {id(item): item for item in objects.items}
        texts = {
            key: item.source.read() if isinstance(item, Bytes) else text_of(item) for key, item in distinct.items()
        }
        return np.array([texts[id(item)] for item in objects.items], object)

    return Tensor(name=name, shape=objects.shape, dtype="string", data=Encoded(header.body, decode))


def _listed_tensor(name: str, item: object, file: str) -> Tensor:
    array = read_array(item, file)
    if isinstance(item, float | int) and (number := np.array(item)).dtype != object:
        array = Npy((), number.dtype, False, MemorySource(file, number.tobytes()))
    if not isinstance(array, Npy):
        raise UnreadableError(file, f"item {name} of its pickled list is not an array of numbers or text.")
    return _tensor(name, array)


def _tensor(name: str, array: Npy) -> Tensor:
    values, element = _values(array), array.dtype.newbyteorder("<")

    def decode() -> NDArray[Any]:
        return (
            values.elements(element) if element.itemsize else np.broadcast_to(np.zeros((), element), prod(array.shape))
        )

    data = values if element.kind in "biufc" else Encoded(values, decode)
    return Tensor(name=name, shape=array.shape, dtype=_dtype_name(element), data=data)


def _values(array: Npy) -> Source:
    return array.values() if array.dtype.itemsize else array.body.slice(0, 0)


def _dtype_name(dtype: np.dtype[Any]) -> str:
    return "string" if dtype.kind in "SU" else dtype.name

"""Writes an npz: in its own layout while the tensors are nameless, and as plain members once they have names."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Literal, NamedTuple

import numpy as np

from ....core.computed import joined
from ....core.contents import Output
from ....core.dtypes import is_numeric, numpy_dtype
from ....core.errors import ExportError
from ....core.losses import Loss, Part
from ....core.source import MemorySource, Source
from ....core.tensor import Encoded, Shape, Tensor
from ....wire.npy import Npy, npy_file
from ....wire.npz import write_npz
from ....wire.pickle.array_writer import pickled_object_array
from ..parts import file_part
from ..store import TensorStore

PARAMS = "params"  # the key of a list

Layout = Literal["named", "numbered", "pickled", "stacked", "empty"]
Values = tuple[Source | None, Shape | None, str | None]

_TITLES: dict[Layout, str] = {
    "named": "NumPy npz, arrays by name",
    "numbered": "TensorLayer npz, numbered arrays",
    "pickled": "TensorLayer npz, a pickled list of arrays",
    "stacked": "TensorLayer npz, arrays stacked into one",
    "empty": "NumPy npz, empty",
}


def is_npz_type(dtype: str) -> bool:
    return dtype == "string" or (is_numeric(dtype) and hasattr(np, dtype))


def values_of(tensor: Tensor) -> Values:
    """Equal for a tensor that was at most renamed."""
    return tensor.data if isinstance(tensor.data, Source) else None, tensor.shape, tensor.dtype


class Tree(NamedTuple):
    """A member that is a pickle: its arrays, and its other values. It is copied while those arrays stay as they are."""

    key: str
    source: Source
    arrays: Mapping[str, Values]
    others: Mapping[str, object]


@dataclass(frozen=True, kw_only=True, eq=False)
class NpzStore(TensorStore):
    """`layout` is that of the file that was read; `layout_for` gives that of an export."""

    title = "NumPy npz"

    layout: Layout
    compressed: bool = False
    originals: Mapping[Values, Source] = field(default_factory=dict)  # members that can be copied as they are
    others: Mapping[str, Source] = field(default_factory=dict)  # members that are no arrays
    params: Source | None = None  # the one member of a pickled or stacked list
    listed: tuple[Values, ...] = ()  # and what it holds
    is_from_python_2: bool = False  # that list
    trees: tuple[Tree, ...] = ()
    is_bare: bool = False  # the file is no zip, but its one tree

    def facts(self) -> dict[str, str]:
        title = "NumPy npy, a pickle of arrays" if self.is_bare else _TITLES[self.layout]
        return {"Format": title + (" (compressed)" if self.compressed else "")}

    def is_pickled(self, tensors: Sequence[Tensor]) -> bool:
        return self.layout_for(tensors) == "pickled" or bool(self._intact(tensors))

    def keeps_python_2(self, tensors: Sequence[Tensor]) -> bool:
        """An edited list is pickled anew."""
        return self.is_from_python_2 and tuple(map(values_of, tensors)) == self.listed

    def parts(self, tensors: Sequence[Tensor]) -> list[Part]:
        values = [Part("metadata", name, value) for t in self._intact(tensors) for name, value in t.others.items()]
        return [*values, *(file_part(name, source) for name, source in self.others.items())]

    def layout_for(self, tensors: Sequence[Tensor]) -> Layout:
        if not tensors:
            return self.layout if self.params and not self.listed else "empty"
        if [tensor.name for tensor in tensors] != list(map(str, range(len(tensors)))):
            return "numbered" if all(tensor.name.isdecimal() for tensor in tensors) else "named"
        if self.layout == "stacked" and len({(tensor.shape, tensor.dtype) for tensor in tensors}) == 1:
            return "stacked"
        return "pickled" if self.params else "numbered"

    def outputs(self, tensors: Sequence[Tensor]) -> list[Output]:
        names = {tensor.name for tensor in tensors}
        if hiding := min((name for name in names if f"{name}.npy" in names), default=None):
            raise ExportError(f"{self.path}: np.load would give the values of {hiding} for {hiding}.npy. Rename one.")

        def write(out: IO[bytes]) -> None:
            write_npz(out, self.path, self._members(tensors), self.others.items(), compress=self.compressed)

        if self.is_bare and self._intact(tensors):
            return [Output.copied(self.path, self.trees[0].source)]
        name = f"{self.path.removesuffix('.npy')}.npz" if self.is_bare else self.path
        return [Output(name, sum(tensor.dense_nbytes for tensor in tensors), write)]

    def export_losses(self, tensors: Sequence[Tensor]) -> list[Loss]:
        intact, has_gaps = self._intact(tensors), self.params and tensors and self.layout_for(tensors) == "numbered"
        copied = {name for tree in intact for name in tree.arrays}
        texts = [
            t for t in tensors if t.dtype == "string" and t.name not in copied and values_of(t) not in self.originals
        ]
        losses = [
            Loss(
                "object",
                "The list {} that load_npz reads: its numbers have gaps, so each array is a member.",
                ["'params'"] if has_gaps else [],
            ),
            Loss(
                "object",
                "The nesting in the pickle {}: its arrays are now plain members of an npz.",
                (self.path if self.is_bare else f"{tree.key}.npy" for tree in self.trees if tree not in intact),
            ),
            Loss(
                "values",
                "Any zero bytes that end the strings of {}: they are padded to one width.",
                (tensor.name for tensor in texts if tensor.array().dtype.hasobject),
            ),
        ]
        return [loss for loss in losses if loss.names]

    def _members(self, tensors: Sequence[Tensor]) -> list[tuple[str, Source]]:
        layout = self.layout_for(tensors)
        if self.params:
            if layout == self.layout and tuple(map(values_of, tensors)) == self.listed:
                return [(PARAMS, self.params)]
            deque(self.params.chunks(), 0)  # verifies its checksum, which reading it in parts does not
        if layout == "pickled":
            pickle = pickled_object_array(self.path, [self._array(tensor) for tensor in tensors])
            return [(PARAMS, npy_file((len(tensors),), np.dtype(object), pickle))]
        if layout == "stacked":
            rows = [self._array(tensor) for tensor in tensors]
            body = joined(self.path, [row.body for row in rows])
            return [(PARAMS, npy_file((len(rows), *rows[0].shape), rows[0].dtype, body))]
        trees = self._intact(tensors)
        copied = {name for tree in trees for name in tree.arrays}
        plain = [tensor for tensor in tensors if tensor.name not in copied]
        members = [(t.name, self._member(t)) for t in plain]
        return [*members, *((tree.key, tree.source) for tree in trees)]

    def _intact(self, tensors: Sequence[Tensor]) -> list[Tree]:
        now = {tensor.name: values_of(tensor) for tensor in tensors} if self.trees else {}
        if self.is_bare:
            return [tree for tree in self.trees if tree.arrays == now]
        return [tree for tree in self.trees if all(now.get(name) == held for name, held in tree.arrays.items())]

    def _member(self, tensor: Tensor) -> Source:
        if original := self.originals.get(values_of(tensor)):
            return original
        array = self._array(tensor)
        return npy_file(array.shape, array.dtype, array.body)

    def _array(self, tensor: Tensor) -> Npy:
        data, shape, dtype = tensor.parts()
        if isinstance(data, Encoded):
            values = tensor.array()
            values = np.array(values.tolist() if values.size else [""]) if values.dtype.hasobject else values
            return Npy(shape, values.dtype, False, MemorySource(self.path, values.tobytes() if tensor.size else b""))
        if not is_numeric(dtype) or not hasattr(np, dtype):
            raise ExportError(f"{self.path}: an npz cannot hold {tensor.name!r}, whose type is {dtype}. Drop it.")
        return Npy(shape, numpy_dtype(dtype), False, tensor.dense())

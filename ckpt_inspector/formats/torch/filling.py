"""Gives tensors new values, wherever in a file they are. Tensors that share their storage go on doing so."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from math import prod

import numpy as np

from ...core.errors import FixRefusedError
from ...core.source import Source
from ...core.sparse import Sparse
from ...core.tensor import Tensor
from ...core.text import listed
from ...wire.pickle.records import Call, Persistent
from ...wire.pickle.walking import substituted
from .file import TorchFile
from .objects import by_text, entries, key_text
from .records import is_tensor, sparse_record, view_record, with_core
from .storage import WRITABLE, new_reference, width_of
from .tree import Node
from .values import ValueReader, is_contiguous


class Filling:
    """One edit of `file`. The storages that it makes are added to `storages`."""

    def __init__(self, file: TorchFile) -> None:
        self._file = file
        self.storages = dict(file.storages)

    def record(
        self, tensor: Tensor, *, keep_sparse: bool = False, device: str = "cpu", needs_grad: bool = False
    ) -> Call:
        """With a storage of its own."""
        data, shape, dtype = tensor.parts()
        if dtype not in WRITABLE:
            raise FixRefusedError(f"{tensor.name} has the type {dtype}, which is not written to PyTorch's files.")
        if keep_sparse and isinstance(data, Sparse):
            return sparse_record(tensor, lambda source, kind: self._store(source, kind, device))
        return view_record(self._store(tensor.dense(), dtype, device), dtype, shape, needs_grad=needs_grad)

    def replaced(self, given: Mapping[Node, Tensor]) -> object:
        """The root, with these values. A pickled object stays what it is."""
        file, values = self._file, self._file.values
        constants = {key for key, _ in file.constants}
        if file.packing == "export" or any(leaf.name in constants for leaf in given):
            raise FixRefusedError(
                "these tensors are built into the model's program. Apply drop-objects first, for its state dict."
            )
        users = defaultdict[str, list[Node]](list)
        for leaf, held in values.items():
            users[held.storage.key if held.storage else ""].append(leaf)
        cores: dict[Hashable, Call] = {}
        first: dict[Hashable, Node] = {}
        # One that is the whole of its storage goes first, so that the views of it can follow.
        for leaf in sorted(given, key=lambda leaf: not self._is_whole(leaf, given[leaf])):
            tensor, old = given[leaf], values[leaf]
            if (twin := first.setdefault(old.identity, leaf)) is not leaf:
                if not _hold_the_same(given[twin], tensor):
                    raise FixRefusedError(
                        f"{twin.name} and {leaf.name} are one tensor, and cannot get different values."
                    )
            elif old.identity not in cores or not _hold_the_same(self._read(cores[old.identity]), tensor):
                is_first = old.identity not in cores
                core = cores[old.identity] = self.record(
                    tensor,
                    keep_sparse=old.view is None and not isinstance(old.data, Source),
                    device=old.storage.device if old.storage else "cpu",
                    needs_grad=bool(old.view and old.view.needs_grad),
                )
                if is_first and old.storage and self._is_whole(leaf, tensor):
                    for other in (values[user] for user in users.pop(old.storage.key, ())):
                        if other.view and other.shape is not None and other.dtype == old.dtype:
                            offset, strides, needs_grad = other.view
                            followed = view_record(
                                core.args[0], tensor.parts()[2], other.shape, strides, offset, needs_grad
                            )
                            cores.setdefault(other.identity, followed)
        records = {
            id(leaf.value): with_core(leaf.value, cores[held.identity])
            for leaf, held in values.items()
            if held.identity in cores and isinstance(leaf.value, Call)
        }
        return substituted(file.root, lambda value: records.get(id(value), value) if is_tensor(value) else None)

    def added(self, tensors: Mapping[str, Tensor]) -> object:
        """The root, with each of these in the dictionary that its name leads to."""
        root = self._file.root
        if entries(root) is None or self._file.packing == "export":
            raise FixRefusedError("there is no dictionary to add tensors to. Apply drop-objects first.")
        keys = {name: (id(tensor.data), tensor.shape, tensor.dtype) for name, tensor in tensors.items()}
        # Names of one tensor get one storage, and so stay tied.
        distinct = {keys[name]: tensor for name, tensor in tensors.items()}
        records = {key: self.record(tensor, keep_sparse=True) for key, tensor in distinct.items()}
        return self._added(root, {name: records[key] for name, key in keys.items()})

    def _added(self, container: object, records: Mapping[str, Call]) -> object:
        pairs, left = list(entries(container) or ()), dict(records)
        is_sequence, by_first_word = isinstance(container, list | tuple), defaultdict[str, list[str]](list)
        for name in records:
            by_first_word[name.partition(".")[0]].append(name)
        for at, (key, item) in enumerate(pairs):
            label = key_text(key, at)
            if label in left and item is None:  # as a drop leaves it in a sequence
                pairs[at] = key, left.pop(label)
            elif entries(item) is not None and not is_tensor(item):
                below = [name for name in by_first_word[label.partition(".")[0]] if name.startswith(f"{label}.")]
                inner = {name[len(label) + 1 :]: left.pop(name) for name in below if name in left}
                pairs[at] = key, self._added(item, inner) if inner else item
        if left and (is_sequence or left.keys() & by_text(container).keys()):
            raise FixRefusedError(f"there is no free place for {listed(left)} in the file's dictionaries.")
        return Node(None, "", "", container, "sequence" if is_sequence else "dict").with_entries(
            [*pairs, *left.items()]
        )

    def _store(self, source: Source, dtype: str, device: str) -> Persistent:
        key = f"new {len(self.storages)}"
        while key in self.storages:
            key += "+"
        self.storages[key] = source
        return new_reference(key, dtype, source.size, device)

    def _read(self, record: Call) -> Tensor:
        shape, dtype, data = ValueReader(self._file.name, self.storages, {}).read(record)[:3]
        return Tensor(name="", shape=shape, dtype=dtype, data=data)

    def _is_whole(self, leaf: Node, new: Tensor) -> bool:
        old = self._file.values[leaf]
        if old.view is None or old.storage is None or old.shape is None or old.shape != new.shape:
            return False
        is_all = prod(old.shape) * width_of(old.dtype or "") == old.storage.nbytes
        return is_all and not old.view.offset and is_contiguous(old.shape, old.view.strides)


def _hold_the_same(a: Tensor, b: Tensor) -> bool:
    if (a.shape, a.dtype) != (b.shape, b.dtype) or not a.stored:
        return False
    return a.data is b.data or all(map(np.array_equal, a.dense().chunks(), b.dense().chunks()))

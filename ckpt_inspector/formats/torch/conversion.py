"""Any checkpoint as one file that a safe torch.load accepts on any machine."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial

from ...core.capabilities import ties_of
from ...core.contents import Contents
from ...core.conversion import Converter
from ...core.source import Source
from ...core.tensor import Tensor
from ...wire.pickle.records import Call
from ...wire.pickle.walking import substituted
from .contents import TorchContents
from .file import TorchFile
from .filling import Filling
from .objects import entries
from .records import ORDERED_DICT
from .removing import only_plain
from .storage import WRITABLE, amended
from .tensors import Rows


class HasNestedForm(ABC):
    """For contents whose flat names were made from a nested state dict."""

    @abstractmethod
    def nested_file(self, name: str, tensors: Sequence[Tensor]) -> TorchFile:
        """That state dict, with these tensors and with all its other values."""


def _converted(name: str, tensors: Sequence[Tensor], source: Contents) -> TorchContents:
    if isinstance(source, HasNestedForm):
        rows = Rows(only_plain(Rows(source.nested_file(name, tensors))))
    else:
        rows = Rows(_joined(name, source) if isinstance(source, TorchContents) else _state_dict(name, tensors, source))
    return TorchContents(name=name, members=(name,), tensors=rows.tensors, shards={name: rows})


def _joined(name: str, source: TorchContents) -> TorchFile:
    """With its nesting, plain values, ties and sparse tensors."""
    roots, storages = [], dict[str, Source]()
    for number, file in enumerate(map(only_plain, source.shards.values())):
        roots.append(substituted(file.root, partial(amended, key_prefix=f"{number}/", device="cpu")))
        storages |= {f"{number}/{key}": stored for key, stored in file.storages.items()}
    pairs = [pair for root in roots for pair in entries(root) or ()]
    root = roots[0] if len(roots) == 1 else Call(ORDERED_DICT, (), entries=pairs)
    return TorchFile(name=name, root=root, storages=storages)


def _state_dict(name: str, tensors: Sequence[Tensor], source: Contents) -> TorchFile:
    filling, records = Filling(TorchFile(name=name)), dict[object, Call]()
    tied, pairs = {each for group in ties_of(source) for each in group}, list[tuple[object, object]]()
    for tensor in tensors:
        key = (id(tensor.data), tensor.shape, tensor.dtype) if tensor.name in tied else tensor.name
        records[key] = records.get(key) or filling.record(tensor)
        pairs.append((tensor.name, records[key]))
    return TorchFile(name=name, root=Call(ORDERED_DICT, (), entries=pairs), storages=filling.storages)


CONVERTER = Converter("torch", "PyTorch", (".pt", ".pth", ".bin"), WRITABLE.__contains__, _converted, ("torch",))

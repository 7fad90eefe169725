"""Picks the reader or writer for the container of a .params file."""

from collections.abc import Sequence

from ...core.contents import Output
from ...core.errors import DamagedError
from ...core.source import Source
from ...wire import npy
from ...wire.zip import is_zip
from .ndarray import NDArray
from .npz import npz_output, read_npz, read_single
from .params import LIST_MAGIC, Params, ParamsFile, list_output, read_list


def read_params(name: str, source: Source) -> Params:
    head = source.head(len(LIST_MAGIC))
    if LIST_MAGIC.startswith(head):
        return read_list(name, source)
    if is_zip(head):
        return read_npz(name, source)
    if head.startswith(npy.MAGIC):
        return read_single(name, source)
    raise DamagedError(source.name, f"it starts with {head!r}, so it holds no MXNet arrays, despite its name.")


def params_output(file: ParamsFile, arrays: Sequence[NDArray]) -> Output:
    return (list_output if file.container == "list" else npz_output)(file, arrays)

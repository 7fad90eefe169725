"""A checkpoint from arrays that are already in memory."""

from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import numpy as np

from ..core import limits
from ..core.computed import as_bytes
from ..core.contents import ReadOnlyContents, unique_names
from ..core.dtypes import is_numeric, numpy_dtype
from ..core.errors import OptionError
from ..core.files import Confidence
from ..core.folder import Folder, ListedFolder
from ..core.format import Format
from ..core.source import MemorySource
from ..core.sparse import INDEX, Csr
from ..core.tensor import Tensor, role_by_name
from .origin import Origin

NAME = "arrays in memory"


def _unreadable(folder: Folder, entry: str) -> NoReturn:
    raise OptionError(f"{NAME} are in no file.")


_FORMAT = Format(
    name="memory",
    title="Arrays in memory",
    probe=lambda source, head: Confidence.NO,
    read=_unreadable,
)


def origin_in_memory() -> Origin:
    return Origin(_FORMAT, ListedFolder(NAME, {}), "")


def open_arrays(arrays: Mapping[Any, Any]) -> tuple[Origin, ReadOnlyContents]:
    """Takes a copy, since a checkpoint never changes. Nested keys are joined with dots."""
    items = list(_flattened(arrays, "", 0))
    tensors = tuple(map(_tensor, unique_names(name for name, _ in items), (value for _, value in items)))
    return origin_in_memory(), ReadOnlyContents(name=NAME, members=(), tensors=tensors)


def _flattened(arrays: Mapping[Any, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    if depth > limits.NESTING.value:
        raise OptionError(f"{NAME}: the dictionary holds itself, or is nested too deeply.")
    for key, value in arrays.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.", depth + 1)
        else:
            yield f"{prefix}{key}", value


def _tensor(name: str, value: Any) -> Tensor:
    def held(array: Any, dtype: np.dtype) -> MemorySource:
        return MemorySource(NAME, bytes(as_bytes(np.asarray(array, dtype.newbyteorder("<")))))

    if hasattr(value, "tocsr") and len(value.shape) == 2:  # SciPy's sparse arrays
        matrix = value.tocsr(copy=True)
        matrix.sum_duplicates()
        data = Csr(held(matrix.data, matrix.dtype), held(matrix.indptr, INDEX), held(matrix.indices, INDEX))
        return Tensor(name=name, shape=tuple(matrix.shape), dtype=matrix.dtype.name, data=data)
    try:
        array = _as_array(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise OptionError(f"{NAME}: NumPy cannot make an array of {name!r} ({error}).") from error
    if not is_numeric(array.dtype.name):
        raise OptionError(f"{NAME}: {name!r} is a {type(value).__name__}, and not an array of numbers.")
    return Tensor(
        name=name, shape=array.shape, dtype=array.dtype.name, data=held(array, array.dtype), role=role_by_name(name)
    )


def _as_array(value: Any) -> np.ndarray:
    """NumPy alone refuses a PyTorch tensor that is on a GPU, has a gradient or is bfloat16."""
    if hasattr(value, "asnumpy"):  # MXNet's and TVM's
        return np.asarray(value.asnumpy())
    if not hasattr(value, "detach"):
        return np.asarray(value)
    tensor = value.detach().cpu()
    is_bfloat16 = str(tensor.dtype) == "torch.bfloat16"
    return np.asarray(tensor.float()).astype(numpy_dtype("bfloat16")) if is_bfloat16 else np.asarray(tensor)

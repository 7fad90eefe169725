"""The user's own inputs for a model: reading them, and holding them against what the model takes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core.dtypes import is_float, is_numeric, numpy_dtype
from ..core.errors import OptionError
from ..core.graph import InputSpec
from ..core.shapes import fits, format_shape
from ..core.text import listed

Data = Mapping[str, Any] | str | os.PathLike[str]
_HOW = "Give a dict of arrays by input name, or a file from np.savez(path, NAME=array)"


def read_data(data: Data) -> dict[str, np.ndarray]:
    """From a dict or an `.npz`. No pickle is read."""
    if isinstance(data, str | os.PathLike):
        return _read_npz(Path(data).expanduser())
    if not isinstance(data, Mapping) or not all(isinstance(name, str) for name in data):
        raise OptionError(f"'data' cannot be this {type(data).__name__}. {_HOW}.")
    return {name: _array(name, value) for name, value in data.items()}


def _read_npz(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            read = {name: arrays[name] for name in arrays.files}
    except OSError as error:
        raise OptionError(f"{path}: the data cannot be read: {error.strerror or error}. {_HOW}.") from error
    except Exception as error:  # NumPy passes on whatever a damaged header makes Python's parser raise
        raise OptionError(f"{path} is no .npz of plain arrays ({error}). {_HOW}.") from error
    return read_data(read)


def _array(name: str, value: Any) -> np.ndarray:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise OptionError(f"the data for {name!r} is no array: {error}") from error
    if array.dtype == object and all(isinstance(each, str) for each in array.flat):
        return array.astype(str)
    if array.dtype.kind not in "US" and not is_numeric(array.dtype.name):
        raise OptionError(f"the data for {name!r} holds neither numbers nor text, but {array.dtype}.")
    return array


def what_it_takes(specs: Iterable[InputSpec]) -> str:
    def described(spec: InputSpec) -> str:
        kind = [spec.dtype or "", "" if spec.shape is None else format_shape(spec.shape)]
        return f"{spec.name}: {' '.join(filter(None, kind))}".removesuffix(": ")

    return f"It takes {listed(map(described, specs), 32) or 'no inputs'}."


def require_names(file: str, specs: Sequence[InputSpec], given: Iterable[str], unused: Iterable[str] = ()) -> None:
    """`unused` may be given though the model does without them, as it does without a training head's label."""
    taken, names, faults = [spec.name for spec in specs], list(given), []
    if absent := [name for name in taken if name not in names]:
        faults.append(f"lacks {listed(absent)}")
    known = {*taken, *unused}
    if unknown := [name for name in names if name not in known]:
        faults.append(f"has {listed(unknown)}, which the model does not take")
    if faults:
        raise OptionError(f"{file}: the data {' and '.join(faults)}. {what_it_takes(specs)}")


def fitted_data(
    file: str, specs: Sequence[InputSpec], data: Mapping[str, np.ndarray], unused: Iterable[str] = ()
) -> dict[str, np.ndarray]:
    """In the order and the types of `specs`. Floats are rounded to the model's, and no other value may change."""
    require_names(file, specs, data, unused)
    feeds = {}
    for name, shape, dtype in specs:
        typed = _in_type(data[name], dtype)
        if typed is None or not fits(typed.shape, shape):
            fault = (
                f"is {data[name].dtype} that {dtype} cannot hold" if typed is None else f"has the shape {typed.shape}"
            )
            raise OptionError(f"{file}: the data for {name} {fault}. {what_it_takes(specs)}")
        feeds[name] = typed
    return feeds


def _in_type(array: np.ndarray, dtype: str | None) -> np.ndarray | None:
    is_text = array.dtype.kind in "US"
    if dtype == "string":
        return (np.char.decode(array, errors="replace") if array.dtype.kind == "S" else array) if is_text else None
    if dtype is None or not is_numeric(dtype):
        return array
    if is_text or (array.dtype.kind == "c" and not dtype.startswith("complex")):
        return None
    with np.errstate(all="ignore"):
        typed = array.astype(numpy_dtype(dtype), copy=False)
    is_kept = np.array_equal(*((np.isfinite(typed), np.isfinite(array)) if is_float(dtype) else (typed, array)))
    return typed if is_kept else None

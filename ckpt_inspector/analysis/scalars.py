"""Single numbers that a framework stores as tensors, such as its step."""

from collections.abc import Mapping
from contextlib import suppress

from ..core.dtypes import is_float, is_numeric
from ..core.errors import UnreadableError
from ..core.tensor import Tensor


def numbers_in(tensors: Mapping[str, Tensor]) -> dict[str, int | float]:
    """The value of each that is one real number. What cannot be read is left to the checks."""
    numbers: dict[str, int | float] = {}
    for key, tensor in tensors.items():
        dtype = tensor.dtype or ""
        if tensor.stored and tensor.shape == () and is_numeric(dtype) and (is_float(dtype) or "int" in dtype):
            with suppress(UnreadableError):
                value = tensor.array()[()]
                # By way of its shortest text, so that a float32 is 0.001 and not 0.0010000000474974513.
                numbers[key] = float(str(value)) if is_float(dtype) else int(value)
    return numbers

"""How a format offers to take the tensors of any checkpoint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .contents import Contents
from .tensor import Tensor


@dataclass(frozen=True)
class Converter:
    """`contents(file_name, tensors)` makes a checkpoint of dense tensors whose types it `accepts`."""

    name: str
    title: str
    suffixes: tuple[str, ...]  # those that imply it, the usual one first
    accepts: Callable[[str], bool]
    contents: Callable[[str, Sequence[Tensor]], Contents[Tensor]]

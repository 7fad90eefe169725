"""How a format offers to take the tensors of any checkpoint, or to give its own models to another framework."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .contents import Contents, Output
from .losses import Loss
from .rules import Check
from .target import Framework
from .tensor import Tensor

NamedShapes = Mapping[str, Sequence[int | str | None]]  # a name or None is a dynamic size


@dataclass(frozen=True)
class Converter:
    """`contents(file_name, tensors, source)` makes a checkpoint of dense tensors whose types it `accepts`.

    It carries whatever else of `source` the format can hold. What it leaves is found by comparing the two.
    """

    name: str
    title: str
    suffixes: tuple[str, ...]  # those that imply it, the usual one first
    accepts: Callable[[str], bool]
    contents: Callable[[str, Sequence[Tensor], Contents], Contents[Tensor]]
    read_by: tuple[str, ...]  # the frameworks to suggest it for


class Exported(NamedTuple):
    """`check(file)` examines the first output once it is written. It says what it did, or raises `ExportError`.

    `carried` are the tensors that the translated model takes its weights from. The others are reported as lost.
    """

    outputs: list[Output]
    changes: list[str]
    losses: Sequence[Loss]
    check: Callable[[Path], list[str]]
    carried: Collection[str]


@dataclass(frozen=True)
class Exporter:
    """Translates a whole model of one format, graph and all, for another framework, whose name is that of the format.

    `export(contents, file_name, inputs)` is given None for `inputs` by a preview, which needs no outputs.
    `checks` are made when that framework is the target.
    """

    framework: Framework
    suffixes: tuple[str, ...]
    export: Callable[[Any, str, NamedShapes | None], Exported]
    checks: tuple[Check, ...] = ()

"""How a format offers to take the tensors of any checkpoint, or to give its own models to another framework."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .contents import Contents, Output
from .losses import Loss
from .rules import Check
from .shapes import InputShapes
from .target import Framework
from .tensor import PartialShape, Tensor
from .trial import Trial

NamedShapes = Mapping[str, Sequence[int | str | None]]  # a name or None is a dynamic size

ONNX = Framework("onnx", "ONNX")
TORCH_MODULE = Framework("torch-module", "PyTorch source")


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


@dataclass(frozen=True)
class Request:
    """Which part of a model to translate. What it leaves out, the exporter takes from the graph or refuses to guess.

    `inputs` may name any node, and the graph is cut above it. Their order is that of the translated model's inputs.
    `constants` fix inputs. They have the types that NumPy gave the caller's values, and not yet those of the graph.
    """

    inputs: NamedShapes = field(default_factory=dict)
    outputs: tuple[str, ...] = ()
    constants: Mapping[str, np.ndarray] = field(default_factory=dict)
    opset: int | None = None  # an exporter ignores it: its model is lowered afterwards
    is_for_source: bool = False  # then a loop stays as it was written, with its weights in their layers
    is_preview: bool = False  # then an input of unknown rank gives no files, and no error
    is_for_running: bool = False  # then every value of the source is still computed, in its own layout
    data: Mapping[str, np.ndarray] | None = None  # by input name: what the checks run it on, in place of seeded inputs

    @property
    def shapes(self) -> InputShapes:
        """`inputs`, with None for a size that is given as a name."""
        return {name: tuple(n if isinstance(n, int) else None for n in shape) for name, shape in self.inputs.items()}


class Proposal(NamedTuple):
    """What a request comes to once the graph has filled its gaps. None is a shape or a value that has to be given."""

    inputs: Mapping[str, PartialShape | None]
    outputs: Sequence[str]
    constants: Mapping[str, Any]  # plain values, such as False for a phase flag

    @property
    def unshaped(self) -> list[str]:
        return [name for name, shape in self.inputs.items() if shape is None]

    @property
    def unvalued(self) -> list[str]:
        return [name for name, value in self.constants.items() if value is None]


class OnnxModel(NamedTuple):
    """`proto` is a ModelProto. Its initializers that are named in `weights` have a shape and a type, but no values."""

    proto: Any
    weights: Mapping[str, Tensor]


class OwnValue(NamedTuple):
    """A value of a translated model's source."""

    name: str  # as its framework calls it
    value: str  # as the ONNX model does
    node: str  # the name of its maker


class Exported(NamedTuple):
    """`check(file)` examines the first output once it is written. It says what it did, or raises `ExportError`.

    That of an ONNX model also takes `in_pieces`, as in `translation/checking.py`.
    `carried` are the tensors that the translated model takes its weights from. The others are reported as lost.
    """

    outputs: list[Output]
    changes: list[str]
    losses: Sequence[Loss]
    check: Callable[..., list[str]]
    carried: Collection[str]
    model: OnnxModel | None = None  # what the outputs hold, from which it is translated further
    feeds: Callable[[], Mapping[str, np.ndarray] | None] = lambda: None  # for `model`: the data, or else seeded
    part: Contents | None = None  # what the source's framework is to run for comparison, if not the whole source
    trial: Trial | None = None  # of outputs that are no ONNX model, and so are compared with `model`
    values: Sequence[OwnValue] = ()  # for a request that `is_for_running`; the first name of a value is its maker's


@dataclass(frozen=True)
class Exporter:
    """Translates a whole model of one format, graph and all, for another framework, whose name is that of the format.

    `export(contents, file_name, request)` writes nothing yet. `propose(contents, request)` works in spite of obstacles.
    `checks` are made when that framework is the target.
    """

    framework: Framework
    suffixes: tuple[str, ...]  # none, if it writes a folder
    export: Callable[[Any, str, Request], Exported]
    propose: Callable[[Any, Request], Proposal]
    checks: tuple[Check, ...] = ()

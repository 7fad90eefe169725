"""How an operator's translation is declared, and what it can see and emit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....core.dtypes import numpy_dtype
from ....core.tensor import PartialShape
from ....translation.builder import Builder, DataType, OnnxNode, Value
from ..operators import OPERATORS
from ..operators.table import Settings
from ..settings import as_bool
from ..symbol import SymbolNode

Size = int | Value  # a known size, or an int64 vector of one element that holds it at run time

# These tune speed, memory or training, for every operator.
_NO_EFFECT = frozenset({"workspace", "cudnn_tune", "cudnn_off", "num_args", "ctx", "lr_mult", "wd_mult", "ctx_group"})


class Refusal(Exception):
    """This use of an operator has no translation. The text follows the operator's name."""


class ReadSettings(Settings):
    """Remembers what was read, so that a setting which no translation looked at is refused and never ignored."""

    def __init__(self, node: SymbolNode, defaults: Mapping[str, str]) -> None:
        super().__init__(node, defaults)
        self._read: set[str] = set()

    def text(self, name: str) -> str:
        self._read.add(name)
        return super().text(name)

    def is_set(self, name: str) -> bool:
        self._read.add(name)
        return super().is_set(name)

    def unread(self, ignored: frozenset[str]) -> list[str]:
        """Those that differ from their defaults, as `name=value`."""
        skipped = self._read | ignored | _NO_EFFECT
        return [
            f"{name}={value}"
            for name, value in self.node.settings.items()
            if name not in skipped and not name.startswith("__") and not _is_same(value, self._defaults.get(name))
        ]


def _is_same(text: str, default: str | None) -> bool:
    def plain(value: str) -> str:
        return "".join(c for c in value if c not in "()[] ").rstrip(",")

    if default is None:
        return False
    if default.lower() in ("true", "false"):
        return as_bool(text) == as_bool(default)
    try:
        return float(text) == float(default)
    except ValueError:
        return plain(text) == plain(default)


class Translation:
    """One MXNet node. `shapes` are those of its outputs. Any size can be None, since inputs may be dynamic."""

    def __init__(
        self,
        builder: Builder,
        node: SymbolNode,
        inputs: Sequence[Value],
        shapes: Sequence[PartialShape | None],
        *,
        version: tuple[int, ...],
        is_np_shape: bool,
        input_size: Callable[[int], Size],
    ) -> None:
        self.node = node
        self.settings = ReadSettings(node, OPERATORS[node.op].defaults)
        self.inputs = inputs
        self.shapes = shapes
        self.version = version  # of the MXNet that wrote the graph
        self.is_np_shape = is_np_shape  # otherwise what would be a scalar has the shape (1,)
        self.input_size = input_size  # for a node with no inputs: the graph input's size that an output axis follows
        self._builder = builder

    def op(self, op: str, *inputs: Value | None, dtype: str | None = None, **attributes: Any) -> Value:
        """Emit a node. Its output has the type of its first input, unless `dtype` says otherwise."""
        first = next((value.dtype for value in inputs if value), "float32")
        return self.ops(op, [dtype or first], *inputs, **attributes)[0]

    def ops(self, op: str, dtypes: Sequence[str], *inputs: Value | None, **attributes: Any) -> list[Value]:
        """Emit a node with an output for each of `dtypes`. None leaves an input or an attribute out."""
        outputs = [Value(self._builder.fresh(f"{self.node.name}/{op}"), dtype) for dtype in dtypes]
        given = {name: value for name, value in attributes.items() if value is not None}
        names = [value.name if value else "" for value in inputs]
        self._builder.nodes.append(OnnxNode(op, names, [value.name for value in outputs], given))
        return outputs

    def constant(self, values: Any, dtype: str = "int64") -> Value:
        return self._builder.constant(np.asarray(values, numpy_dtype(dtype)))

    def cast(self, value: Value, dtype: str) -> Value:
        if value.dtype == dtype:
            return value
        return self.op("Cast", value, dtype=dtype, to=DataType(dtype))._replace(shape=value.shape)

    def shape(self, value: Value) -> PartialShape:
        """Of an input, whose rank has to be known."""
        if value.shape is None:
            raise Refusal("needs to know the rank of its inputs")
        return value.shape

    def size(self, value: Value, axis: int) -> Size:
        if value.shape is not None and (known := value.shape[axis]) is not None:
            return known
        return self.op("Shape", value, dtype="int64", start=axis, end=axis + 1 or None)

    def sizes(self, sizes: Sequence[Size]) -> Value:
        """As one int64 vector, such as Reshape takes."""
        if all(isinstance(size, int) for size in sizes):
            return self.constant(sizes)
        return self.op("Concat", *(self.constant([s]) if isinstance(s, int) else s for s in sizes), axis=0)

    def calculate(self, op: str, a: Size, b: Size) -> Size:
        """`Add`, `Sub`, `Mul` or `Div` (rounding down) of two sizes: now if both are known, else at run time."""
        if isinstance(a, int) and isinstance(b, int):
            return a + b if op == "Add" else a - b if op == "Sub" else a * b if op == "Mul" else a // b
        return self.op(op, self.sizes([a]), self.sizes([b]))

    def reshape(self, value: Value, sizes: Sequence[Size]) -> Value:
        """A 0 is a size, and -1 takes the rest."""
        is_empty = any(size == 0 for size in sizes)
        return self.op("Reshape", value, self.sizes(sizes), allowzero=1 if is_empty else None)


Rule = Callable[[Translation], Value | Sequence[Value]]


@dataclass(frozen=True)
class Translator:
    rule: Rule
    ignored: frozenset[str]
    limits: str


TRANSLATORS: dict[str, Translator] = {}  # by the operator's own name in the operator table


def translates(*names: str, ignores: Sequence[str] = (), limits: str = "") -> Callable[[Rule], Rule]:
    """Register a rule, which returns the node's outputs. It serves every spelling of these operators.

    `ignores` are settings with no effect at inference. `limits` says, for the docs, what the rule refuses.
    """

    def register(rule: Rule) -> Rule:
        for name in (OPERATORS[name].name for name in names):
            assert name not in TRANSLATORS, name
            TRANSLATORS[name] = Translator(rule, frozenset(ignores), limits)
        return rule

    return register


def translator_of(op: str) -> Translator | None:
    return TRANSLATORS.get(OPERATORS[op].name) if op in OPERATORS else None

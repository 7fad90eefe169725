"""How an operator's lowering to ONNX is declared, and what it can see."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ....core.tensor import PartialShape
from ....translation.emitting import Builder, Emitter, Size, Value
from ..ndarray import DTYPES
from ..settings import Settings, is_default
from ..symbol import SymbolNode
from . import all_operators
from .table import OPERATORS

# These tune speed, memory or training, for every operator.
_NO_EFFECT = frozenset({"workspace", "cudnn_tune", "cudnn_off", "num_args", "ctx", "lr_mult", "wd_mult", "ctx_group"})


class _WatchedSettings(Settings):
    """Remembers what was read, so that a setting which no translation looked at is refused and never ignored."""

    def __init__(self, node: SymbolNode, defaults: Mapping[str, str]) -> None:
        super().__init__(node, defaults)
        self._read: set[str] = set()

    def text(self, name: str, otherwise: str | None = None) -> str:
        self._read.add(name)
        return super().text(name, otherwise)

    def is_set(self, name: str) -> bool:
        self._read.add(name)
        return super().is_set(name)

    def unread(self, ignored: frozenset[str]) -> list[str]:
        """Those that differ from their defaults, as `name=value`."""
        skipped = self._read | ignored | _NO_EFFECT
        return [
            f"{name}={value}"
            for name, value in self.node.settings.items()
            if name not in skipped and not name.startswith("__") and not is_default(value, self._defaults.get(name))
        ]


class Translation(Emitter):
    """One MXNet node. `shapes` are those of its outputs. Any size can be None, since inputs may be dynamic."""

    def __init__(
        self,
        builder: Builder,
        node: SymbolNode,
        inputs: Sequence[Value],
        shapes: Sequence[PartialShape | None],
        version: tuple[int, ...],
        input_size: Callable[[int], Size],
    ) -> None:
        super().__init__(builder, node.name)
        self.node = node
        self.settings = _WatchedSettings(node, OPERATORS[node.op].defaults)
        self.inputs = inputs
        self.shapes = shapes
        self.version = version  # of the MXNet that wrote the graph
        self.input_size = input_size  # for a node with no inputs: the graph input's size that an output axis follows

    def stated_dtype(self, setting: str = "dtype", *, otherwise: str | None = None) -> str:
        return otherwise if otherwise and not self.settings.is_set(setting) else self.settings.choice(setting, DTYPES)

    def keep_one_axis(self, result: Value) -> Value:
        """For a result that ONNX may make a scalar, where MXNet has the shape (1,)."""
        return self.reshape(result, [1]) if self.shapes[0] == (1,) else result

    def squeeze(self, value: Value, axes: Sequence[int]) -> Value:
        return self.keep_one_axis(self.op("Squeeze", value, self.constant(axes)) if axes else value)

    def reshape_output(self, value: Value, sizes: Sequence[Size]) -> Value:
        """Reshape to the node's output, with a constant shape unless two of its sizes are dynamic."""
        inferred = self.shapes[0]
        if inferred is None:
            return self.reshape(value, sizes)
        if inferred.count(None) <= (0 if 0 in inferred else 1):
            return self.reshape(value, [-1 if size is None else size for size in inferred])
        return self.reshape(
            value, [size if known is None else known for size, known in zip(sizes, inferred, strict=True)]
        )


Rule = Callable[[Translation], Value | Sequence[Value]]
R = TypeVar("R", bound=Rule)


@dataclass(frozen=True)
class Translator:
    rule: Rule
    ignored: frozenset[str]
    limits: str


TRANSLATORS: dict[str, Translator] = {}  # by the operator's own name in the operator table


def translates(*names: str, ignores: Sequence[str] = (), limits: str = "") -> Callable[[R], R]:
    """Register a rule, which returns the node's outputs. It serves every spelling of these operators.

    `ignores` are settings with no effect at inference. `limits` says, for the docs, what the rule refuses.
    """

    def register(rule: R) -> R:
        for name in (OPERATORS[name].name for name in names):
            assert name not in TRANSLATORS, name
            TRANSLATORS[name] = Translator(rule, frozenset(ignores), limits)
        return rule

    return register


def spellings_of(words: str, *patterns: str) -> set[str]:
    """The operators that exist, of those that any of the words makes in any pattern, such as `_npi_{}`."""
    names = (pattern.format(word) for word in words.split() for pattern in patterns)
    return {OPERATORS[name].name for name in names if name in OPERATORS}


def translator_of(op: str) -> Translator | None:
    operator = all_operators().get(op)
    return TRANSLATORS.get(operator.name) if operator else None


def all_translators() -> Mapping[str, Translator]:
    all_operators()  # which imports the families
    return TRANSLATORS

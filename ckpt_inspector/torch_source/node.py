"""What the writer of an operator is given, and how it is declared."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ..core.tensor import PartialShape, Tensor
from ..translation.emitting import Refusal
from .members import Arranged, Layer
from .names import layer_name
from .program import DEVICE, Program
from .values import Size, Value, literal, torch_dtype

if TYPE_CHECKING:
    from onnx import GraphProto

Written = str | Value | Sequence[str | Value]
Writer = Callable[["Node"], Written]

WRITERS: dict[str, Writer] = {}
LAYERS: dict[str, Callable[["Node"], str | None]] = {}  # asked first, for operators of which only some uses are a layer


def writes(*ops: str) -> Callable[[Writer], Writer]:
    """The writer gives an expression or a value for each output, or one expression for the tuple of them all.

    It may use `torch`, `nn`, `F` and `math`, and raises `Refusal` where PyTorch would compute something else.
    """

    def register(writer: Writer) -> Writer:
        if taken := WRITERS.keys() & ops:
            raise ValueError(f"{taken} have two writers")
        WRITERS.update(dict.fromkeys(ops, writer))
        return writer

    return register


class Scope(Protocol):
    """The graph or subgraph that a node is in."""

    program: Program
    opset: int
    lines: list[str]

    def is_used(self, name: str) -> bool: ...
    def is_alone(self, value: Value) -> bool: ...
    def block(self, graph: "GraphProto", arguments: Sequence[Value]) -> tuple[list[str], list[Value]]: ...
    def addend(self, name: str) -> Value | None: ...
    def absorb_addition(self, name: str) -> None: ...


class Node:
    """One node of the ONNX graph. An attribute that its writer does not read is refused."""

    device = DEVICE  # the code for where new tensors go

    def __init__(
        self,
        scope: Scope,
        op: str,
        name: str,
        inputs: Sequence[Value | None],
        outputs: dict[int, str],
        attributes: dict[str, Any],
    ) -> None:
        self.scope, self.op, self.name, self.opset = scope, op, name, scope.opset
        self.inputs = [value for value in inputs if value]
        self.outputs: list[Value] = []  # with their inferred types
        self.output_names = outputs
        self.unread = set(attributes)
        self._inputs, self._attributes = inputs, attributes

    def input(self, index: int) -> Value | None:
        return self._inputs[index] if index < len(self._inputs) else None

    def replace_input(self, index: int, value: Value) -> None:
        self._inputs = [*self._inputs[:index], value, *self._inputs[index + 1 :]]
        self.inputs = [each for each in self._inputs if each]

    def is_used(self, output: int) -> bool:
        return self.scope.is_used(self.output_names.get(output, ""))

    def attribute(self, name: str, default: Any = None) -> Any:
        self.unread.discard(name)
        return self._attributes.get(name, default)

    def ignore(self, *attributes: str) -> None:
        self.unread.difference_update(attributes)

    def constant(self, value: Value) -> np.ndarray:
        """Of an input that is a setting of the operator."""
        if value.array is None:
            raise Refusal("has an input that is computed, where only a constant has a translation")
        return value.array

    def operand(self, value: Value) -> str:
        """A Python number for a scalar that is constant or a size, and else the tensor."""
        is_number = value.shape == () and (value.sizes is not None or value.constant is not None)
        return self.scalar(value) if is_number else value.code

    def scalar(self, value: Value) -> str:
        """A Python number, from a value of one element."""
        if value.array is not None and value.array.size == 1:
            text = literal(value.array.reshape(()))
        else:
            text = str(value.sizes[0]) if value.sizes else f"{value}.item()"
        return f"({text})" if text.startswith("-") else text

    def ints(self, value: Value) -> list[Size] | None:
        """The elements of an integer scalar or vector, if it is known how many there are."""
        if value.array is not None:
            return [int(element) for element in value.array.flat]
        if value.sizes is not None:
            return list(value.sizes)
        if value.shape == ():
            return [self.let(f"int({value})", "size")]
        if value.shape is None or len(value.shape) != 1 or value.shape[0] is None:
            return None
        elements = self.let(f"{value}.tolist()", "sizes")
        return [f"{elements}[{index}]" for index in range(value.shape[0])]

    def int_list(self, value: Value) -> str:
        if value.array is None and value.sizes is None:
            return f"{value}.tolist()"
        return f"[{', '.join(map(str, self.ints(value) or ()))}]"

    def let(self, expression: str, hint: str = "") -> str:
        """A variable for the expression. One with a `hint` keeps that name."""
        code = self.scope.program.variable(hint or self.op.lower(), is_tensor=not hint)
        self.line(f"{code} = {expression}")
        return code

    def line(self, statements: str) -> None:
        self.scope.lines.extend(statements.splitlines())

    def helper(self, source: str) -> str:
        """The name of a function that is written once, above the class."""
        return self.scope.program.helper(source)

    def variable(self, dtype: str, shape: PartialShape | None = None, hint: str = "state") -> Value:
        """One that the writer assigns itself, as often as it likes."""
        return Value(self.scope.program.variable(hint, is_tensor=False), dtype, shape)

    def block(self, graph: "GraphProto", arguments: Sequence[Value]) -> tuple[list[str], list[Value]]:
        """The lines and the results of a subgraph."""
        return self.scope.block(graph, arguments)

    def can_hold(self, *held: Value | Arranged | None) -> bool:
        """Whether a layer can have these as its parameters."""
        return all(self.scope.program.members.can_hold(_arranged(each)) for each in held if each is not None)

    def added_bias(self, size: int, trailing_axes: int = 0) -> Arranged | None:
        """The bias that the next node adds to the output, which the writer then has to add itself."""
        value, shape = self.scope.addend(self.output_names[0]), (size, *[1] * trailing_axes)
        if value is None or value.shape is None or len(value.shape) > len(self.outputs[0].shape or shape):
            return None
        bias = Arranged(value, shape=(size,))
        if value.shape != (1,) * (value.rank - len(shape)) + shape or not self.can_hold(bias):
            return None
        self.scope.absorb_addition(self.output_names[0])
        return bias

    def layer(self, call: str, **held: Value | Arranged | Tensor | None) -> str:
        """A submodule, such as `nn.Linear(3, 4)`, with the entries of its state dict."""
        entries = {key: e if isinstance(e, Tensor) else _arranged(e) for key, e in held.items() if e is not None}
        tensors = [each if isinstance(each, Tensor) else each.tensor for each in entries.values()]
        if tensors and tensors[0].dtype != "float32" and "dtype=" not in call:
            call = f"{call.removesuffix(')')}, dtype={torch_dtype(tensors[0].dtype or '')})"
        name = layer_name((tensor.name for tensor in tensors), self.name, self.op)
        return self.scope.program.members.layer(Layer(name, call, entries))


def _arranged(held: Value | Arranged) -> Arranged:
    return Arranged(held) if isinstance(held, Value) else held

"""What a lowering can see of its node."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....core.tensor import PartialShape
from ....translation.emitting import Emitter, Refusal, Value
from ....wire.protobuf import Message
from ..graphs.releases import is_at_default
from .facts import Facts
from .masks import noise_after, unchanged
from .signatures import output_types, plain, stated, structural_attributes

NEEDS_CONSTANT = "needs a constant for its"


class Translation(Emitter):
    """One TensorFlow node. Every value that it emits comes back with its inferred shape, and folded if it is known."""

    def __init__(self, scope: Any, node: Message, inputs: Sequence[Value]) -> None:
        self.name: str = scope.prefix + node.name
        self.facts: Facts = scope.facts
        super().__init__(self.facts.builder, self.name)
        self.scope = scope  # a `Scope`, for the rules that look beyond their node
        self.node = node
        self.inputs = inputs
        self._read: set[str] = set()

    def attr(self, name: str, otherwise: Any = ...) -> Any:
        """As `signatures.plain` gives it. `otherwise` serves the operators of a rule that lack the attribute."""
        self._read.add(name)
        if (value := stated(self.node, name)) is not None:
            return plain(value)
        if otherwise is ...:
            raise Refusal(f"lacks the attribute {name}")
        return otherwise

    def choice(self, name: str, allowed: Sequence[Any], otherwise: Any = ...) -> Any:
        if (value := self.attr(name, otherwise)) not in allowed:
            raise Refusal(f"has no translation for {name}={value}")
        return value

    def report(self, change: str) -> None:
        """Adds it to the export's changes, once."""
        if change not in self.scope.lowering.changes:
            self.scope.lowering.changes.append(change)

    def unread(self, ignored: frozenset[str]) -> list[str]:
        """The attributes that no rule looked at and that differ from their defaults, as `name=value`."""
        skipped = self._read | ignored | structural_attributes(self.node.op)
        names = (name for name in sorted(self.node.attr) if name not in skipped and not name.startswith("_"))
        return [f"{name}={plain(self.node.attr[name])}" for name in names if not is_at_default(self.node, name)]

    @property
    def dtypes(self) -> list[str]:
        """Of the node's outputs."""
        return output_types(self.node) or []

    def known(self, value: Value) -> np.ndarray | None:
        """Its elements, if they are all known before the model runs."""
        return self.facts.known(value)

    def array(self, value: Value, what: str = "input") -> np.ndarray:
        if (known := self.known(value)) is None:
            raise Refusal(f"{NEEDS_CONSTANT} {what}")
        return known

    def integers(self, value: Value, what: str = "input") -> list[int]:
        return [int(item) for item in self.array(value, what).ravel()]

    def integer(self, value: Value, what: str = "input") -> int:
        if len(items := self.integers(value, what)) != 1:
            raise Refusal(f"has {len(items)} numbers for its {what}, and not one")
        return items[0]

    def partial(self, value: Value) -> PartialShape | None:
        """The elements of a vector of sizes, with None for those known only at run time. None if its length is."""
        return self.facts.partial(value)

    def shaped(self, value: Value, shape: Sequence[int | None] | None) -> Value:
        """With what the rule knows of its shape, beyond what was inferred."""
        if shape is None or (value.shape is not None and len(value.shape) != len(shape)):
            return value
        inferred = value.shape or [None] * len(shape)
        return value._replace(shape=tuple(a if a is not None else b for a, b in zip(inferred, shape, strict=True)))

    def ops(self, op: str, dtypes: Sequence[str], *inputs: Value | None, **attributes: Any) -> list[Value]:
        given, noise, constants = [value for value in inputs if value], self.facts.noise, self._builder.constants
        if same := unchanged(op, given, noise, constants):
            return [same]
        outputs = super().ops(op, dtypes, *inputs, **attributes)
        outputs = self.facts.learn(self._builder.nodes[-1], inputs, outputs)
        if after := noise_after(op, given, attributes, noise, constants):
            if after.is_constant:
                filled = self.op("Expand", self.constant(after.ends[0], dtypes[0]), self.cast(after.sizes, "int64"))
                outputs = [filled]
            noise[outputs[0].name] = after
        return outputs

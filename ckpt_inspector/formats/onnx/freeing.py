"""Rewrites the sizes that an exporter baked into a graph, so that they follow the input.

The graph is solved for the inputs that it was exported with, and then walked with probing inputs, on which each size
that may change is another multiple. An axis varies if it differs between the two.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from ...core.errors import FixRefusedError
from ...core.shapes import InputShapes
from ...core.source import Source
from ...core.tensor import Shape, known_shape
from ...wire.protobuf import Message, remove_from
from .building import Builder
from .examining import domain_of
from .factors import Axis, Factors, Size
from .folding import setting
from .inference import failure
from .ordering import sort_nodes
from .solving import UNKNOWN, Solver, Value, solver
from .view import node_name

_TO_THE_END = (1 << 63) - 1
_BROADCASTING = {"Add", "Sub", "Mul", "Div", "Where", "And", "Or", "Equal", "Less", "Greater", "Min", "Max", "Sum"}
_STATES = {"LSTM": (5, 6), "GRU": (5,), "RNN": (5,)}


@dataclass
class Freed:
    operands: list[tuple[str, int]] = field(default_factory=list)  # a node's first output, and its rewritten input
    nodes: list[str] = field(default_factory=list)
    guessed: list[str] = field(default_factory=list)  # where the old size allows several readings
    repeated: list[str] = field(default_factory=list)  # values that are taken to be the same all along an axis
    fixed: list[str] = field(default_factory=list)  # resizes whose size follows nothing


def free_sizes(builder: Builder, files: Mapping[str, Source], old: Mapping[str, Value], probe: InputShapes) -> Freed:
    """Changes the builder's model, whose nodes are sorted."""
    with solver(builder.model, files, probe) as new:
        walk = _Walk(builder, old, new)
        for node in list(builder.model.graph.node):
            walk.visit(node)
    sort_nodes(builder.model)
    return walk.freed


class _Walk:
    def __init__(self, builder: Builder, old: Mapping[str, Value], new: Solver) -> None:
        self._builder, self._old, self._new = builder, old, new
        self._factors, self.freed = Factors(), Freed()
        self._pictures: dict[Shape, str] = {}  # the latest value with these old spatial sizes, of those that vary
        for value in builder.model.graph.input:
            self._note(value.name)

    def visit(self, node: Message) -> None:
        fault, op = self._new.step(node), "" if domain_of(node) else node.op_type
        count, before = len(self._builder.model.graph.node), (node.op_type, *node.input)
        data, result = (self._shapes(next(iter(names), "")) for names in (node.input, node.output))
        was = known_shape(self._old.get(next(iter(node.output), ""), UNKNOWN).shape)
        if data and was is not None:
            if op in ("Reshape", "Flatten") and data[0] != data[1] and 0 not in was:
                self._reshape(node, *data, was, result[1] if result else None)
            elif op == "Resize" and len(node.input) > 3 and node.input[3]:
                self._resize(node, *data, was)
            elif op == "Expand":
                self._expand(node, *data)
            elif op in ("AveragePool", "MaxPool"):
                self._pool(node, *data, was)
            elif op == "Slice" and len(node.input) > 2:
                self._slice(node, *data)
        if fault and (op in _BROADCASTING or op == "Concat"):
            self._match_operands(node)
        elif op in _STATES and data:
            self._match_states(node, *data)
        if before != (node.op_type, *node.input):
            for added in self._builder.model.graph.node[count:]:
                self._new.step(added)
            self.freed.nodes.append(node_name(node))
            fault = self._new.step(node)
        if fault:
            raise FixRefusedError(
                f"another size would fail {failure(node, self._new.values, fault)}. The old size is built into a "
                "weight or an attribute. Cut the graph above that node, or export the model again."
            )
        for name in node.output:
            self._note(name)

    def _shapes(self, name: str) -> tuple[Shape, Shape] | None:
        old, new = known_shape(self._old.get(name, UNKNOWN).shape), known_shape(self._new[name].shape)
        return None if old is None or new is None or len(old) != len(new) else (old, new)

    def _lists(self, name: str) -> tuple[list[int], list[int]] | None:
        old, new = self._old.get(name, UNKNOWN).integers, self._new[name].integers
        return None if old is None or new is None or len(old) != len(new) else (old, new)

    def _note(self, name: str) -> None:
        if (shapes := self._shapes(name)) and shapes[0][2:] != shapes[1][2:]:
            self._pictures[shapes[0][2:]] = name

    def _reshape(self, node: Message, old: Shape, new: Shape, was: Shape, now: Shape | None) -> None:
        target = self._lists(node.input[1]) if len(node.input) > 1 else None
        open_axis = target[0].index(-1) if target and -1 in target[0] else None
        plan = self._factors.regroup(node.input[0], old, new, was, open_axis)
        if plan is None or target is None or plan.shape == now:
            return
        has_baked_one = any(size.axes and given == 1 for size, given in zip(plan.sizes, target[1], strict=True))
        if now is not None and target[0] != target[1] and not has_baked_one:
            return  # the exporter computes it, and knew better
        sizes = [
            Size(Fraction(0)) if size == Size(Fraction(1), (Axis(node.input[0], axis),)) else size
            for axis, size in enumerate(plan.sizes)
        ]
        if varying := [axis for axis, size in enumerate(sizes) if size.axes]:
            sizes[max(varying, key=lambda axis: len(sizes[axis].axes))] = Size(Fraction(-1))
        remove_from(node.attribute, lambda attribute: attribute.name == "allowzero")
        self._put(node, 1, sizes)
        self.freed.guessed += [node_name(node)] * plan.is_guess

    def _resize(self, node: Message, old: Shape, new: Shape, was: Shape) -> None:
        if (target := self._lists(node.input[3])) is None:
            return
        guide, sizes, is_stale = self._pictures.get(was[2:]), [], False
        for position, axis in enumerate(axis % len(old) for axis in setting(node, "axes") or range(len(old))):
            given, size = target[0][position], Size(Fraction(1), (Axis(node.input[3], position, True),))
            if given == target[1][position]:
                size = Size(Fraction(given))
                if axis > 1 and guide and (self._new[guide].shape or was)[axis] != given:
                    size = Size(Fraction(1), (Axis(guide, axis),))
                elif old[axis] != new[axis] and given % old[axis] == 0:
                    size = Size(Fraction(given, old[axis]), (Axis(node.input[0], axis),))
                elif old[axis] != new[axis] and node_name(node) not in self.freed.fixed:
                    self.freed.fixed.append(node_name(node))
                is_stale |= bool(size.axes)
            sizes.append(size)
        if is_stale:
            self._put(node, 3, sizes)

    def _expand(self, node: Message, old: Shape, new: Shape) -> None:
        """A 1 leaves an axis as it is."""
        if target := self._lists(node.input[1]):
            ends = range(-1, -1 - min(len(old), len(target[0])), -1)
            stale = {k % len(target[0]) for k in ends if new[k] != old[k] == target[0][k] == target[1][k] != 1}
            self._replace(node, 1, target, dict.fromkeys(stale, 1))
            # The reverse: the target follows the input, and what is expanded, such as a first state, does not.
            self._collapse(
                node, 0, [k % len(old) for k in ends if 1 != new[k] == old[k] == target[0][k] != target[1][k]]
            )

    def _pool(self, node: Message, old: Shape, new: Shape, was: Shape) -> None:
        """A window as large as the old picture stands for all of it."""
        is_whole = setting(node, "kernel_shape") == list(old[2:]) and set(was[2:]) == {1} and len(node.output) == 1
        if is_whole and old[2:] != new[2:] and not any(setting(node, "pads") or ()):
            node.op_type = f"Global{node.op_type}"
            del node.attribute[:]
            self.freed.guessed.append(node_name(node))

    def _slice(self, node: Message, old: Shape, new: Shape) -> None:
        """One that ended at the old size would silently crop a larger input."""
        ends, axes = self._lists(node.input[2]), self._lists(node.input[3]) if node.input[3:] else None
        if ends and self._new[node.input[2]].dtype == "int64":
            pairs = enumerate(axes[0] if axes else range(len(ends[0])))
            stale = [k for k, axis in pairs if new[axis] != old[axis] == ends[0][k] == ends[1][k] != 1]
            self._replace(node, 2, ends, dict.fromkeys(stale, _TO_THE_END))
            self.freed.guessed += [node_name(node)] * bool(stale)

    def _replace(self, node: Message, at: int, lists: tuple[list[int], list[int]], entries: Mapping[int, int]) -> None:
        sizes = [
            Size(Fraction(entries.get(k, old))) if old == new else Size(Fraction(1), (Axis(node.input[at], k, True),))
            for k, (old, new) in enumerate(zip(*lists, strict=True))
        ]
        if entries:
            self._put(node, at, sizes)

    def _match_operands(self, node: Message) -> None:
        """An operand, such as a class token, that kept the old size on an axis on which another has the new one."""
        shapes = {position: found for position, name in enumerate(node.input) if (found := self._shapes(name))}
        joins = node.op_type == "Concat"
        guides = {
            (axis - len(old), old[axis]): Axis(node.input[position], axis)
            for position, (old, new) in shapes.items()
            for axis in range(len(old))
            if old[axis] != new[axis] and not (joins and axis == setting(node, "axis", 0) % len(old))
        }
        for position, (old, new) in shapes.items():
            kept = (k for k, size in enumerate(old) if size == new[k] and (joins or size > 1))
            if stale := {k: guides[k - len(old), old[k]] for k in kept if (k - len(old), old[k]) in guides}:
                self._repeat(node, position, old, stale)

    def _match_states(self, node: Message, old: Shape, new: Shape) -> None:
        axis = 0 if setting(node, "layout") else 1
        for position in (position for position in _STATES[node.op_type] if position < len(node.input)):
            if (state := self._shapes(node.input[position])) and state[1][axis] == old[axis] != new[axis]:
                self._repeat(node, position, state[0], {axis: Axis(node.input[0], axis)})

    def _repeat(self, node: Message, position: int, shape: Shape, guides: Mapping[int, Axis]) -> None:
        builder = self._builder
        if builder.opset < 8:  # which brought Expand
            return
        self._collapse(node, position, [axis for axis in guides if shape[axis] > 1])
        name = node.input[position]
        sizes = [Size(Fraction(1), (guides[axis],) if axis in guides else ()) for axis in range(len(shape))]
        node.input[position] = builder.add("Expand", [name, self._list_of(sizes, name)], f"{name}_repeated")
        self.freed.operands.append((node.input[position], 1))

    def _collapse(self, node: Message, position: int, axes: Sequence[int]) -> None:
        """Takes the first entry along these axes for all of them, which the trial has to confirm."""
        for axis in axes:
            self.freed.repeated.append(name := node.input[position])
            first = self._integers([0], f"{name}_at")
            node.input[position] = self._builder.add("Gather", [name, first], f"{name}_first", axis=axis)

    def _put(self, node: Message, position: int, sizes: Sequence[Size]) -> None:
        node.input[position] = self._list_of(sizes, node.output[0])
        self.freed.operands.append((node.output[0], position))

    def _list_of(self, sizes: Sequence[Size], owner: str) -> str:
        if not any(size.axes for size in sizes):
            return self._integers([int(size.scale) for size in sizes], f"{owner}_sizes")
        return self._builder.add("Concat", [self._computed(size, owner) for size in sizes], f"{owner}_sizes", axis=0)

    def _computed(self, size: Size, owner: str) -> str:
        add, label, terms = self._builder.add, f"{owner}_size", []
        for value, position, is_listed in size.axes:
            sizes = value if is_listed else add("Shape", [value], f"{value}_shape")
            terms.append(add("Gather", [sizes, self._integers([position], f"{owner}_axis")], label))
        if size.scale.numerator != 1 or not terms:
            terms.append(self._integers([size.scale.numerator], label))
        result = terms[0]
        for term in terms[1:]:
            result = add("Mul", [result, term], label)
        divisor = size.scale.denominator
        return result if divisor == 1 else add("Div", [result, self._integers([divisor], label)], label)

    def _integers(self, values: Sequence[int], label: str) -> str:
        name = self._builder.integers(values, label)
        self._new.values[name] = Value("int64", (len(values),), np.array(values, float))
        return name
